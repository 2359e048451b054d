//! A Harbor task's `task.toml`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use toml::{Table, Value};
use wink_internal::toml_errors::parse_toml;

use super::HarborTask;

/// The keys that only describe a task, or that have no effect without an image to build.
const DESCRIPTIVE: [&str; 6] =
    ["version", "schema_version", "task", "metadata", "source", "environment.build_timeout_sec"];
/// Harbor's own limit for a task that sets none.
const CHECK_TIMEOUT: Duration = Duration::from_mins(10);

/// Its values by dotted key. Each is taken out as it is used, so what is left has no effect.
pub(super) struct Config(BTreeMap<String, Value>);

impl Config {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let table: Table = parse_toml(text)
            .map_err(|fault| format!("in task.toml, line {}: {}", fault.line, fault.message))?;
        let mut values = BTreeMap::new();
        for (name, value) in table {
            match value {
                Value::Table(inner) if !DESCRIPTIVE.contains(&name.as_str()) => {
                    values.extend(inner.into_iter().map(|(key, it)| (format!("{name}.{key}"), it)));
                }
                other => _ = values.insert(name, other),
            }
        }
        values.retain(|key, value| !DESCRIPTIVE.contains(&key.as_str()) && !asks_nothing(value));
        Ok(Self(values))
    }

    /// Why the task cannot be run at all.
    pub(super) fn obstacle(&self) -> Option<&'static str> {
        let os = self.0.get("environment.os").and_then(Value::as_str);
        let is_other_os = os.is_some_and(|os| !os.eq_ignore_ascii_case("linux"));
        let of_steps = self.0.contains_key("steps").then_some("of several steps");
        of_steps.or(is_other_os.then_some("for another system than Linux"))
    }

    pub(super) fn workdir(&self) -> Option<&str> {
        self.0.get("environment.workdir")?.as_str()
    }

    pub(super) fn into_task(
        mut self,
        workdir: PathBuf,
        notes: &mut Vec<String>,
    ) -> Result<HarborTask, String> {
        let task = HarborTask {
            workdir,
            agent_timeout: self.seconds("agent.timeout_sec")?,
            check_timeout: self.seconds("verifier.timeout_sec")?.or(Some(CHECK_TIMEOUT)),
            check_env: self.variables("verifier.env", notes),
            solution_env: self.variables("solution.env", notes),
        };
        self.0.retain(|key, _| !matches!(key.as_str(), "environment.os" | "environment.workdir"));
        let ignored =
            |key| format!("`{key}` in task.toml has no effect: the agent's own settings hold");
        notes.extend(self.0.keys().map(ignored));
        Ok(task)
    }

    fn seconds(&mut self, key: &str) -> Result<Option<Duration>, String> {
        let read = |value: Value| {
            let time = value.try_into().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
            time.ok_or_else(|| format!("in task.toml, `{key}` must be a number of seconds"))
        };
        self.0.remove(key).map(read).transpose()
    }

    /// Those that are plain text. Harbor fills `${NAME}` from the host, whose keys may not enter a sandbox.
    fn variables(&mut self, key: &str, notes: &mut Vec<String>) -> BTreeMap<String, String> {
        let mut plain = BTreeMap::new();
        let Some(Value::Table(variables)) = self.0.remove(key) else { return plain };
        for (name, value) in variables {
            match value {
                Value::String(text) if !text.contains("${") => _ = plain.insert(name, text),
                _ => notes.push(format!("`{key}.{name}` is not set, since it is not plain text")),
            }
        }
        plain
    }
}

fn asks_nothing(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.is_empty(),
        Value::Table(entries) => entries.is_empty(),
        other => other.as_integer() == Some(0),
    }
}
