//! What can be told of an agent file without loading it, which would start its servers.

use std::fs::File;
use std::path::Path;

use toml::Table;
use wink_core::read_text;

use super::{AgentFile, FileError};

/// The keys that choose a model and show files. With these alone a file starts nothing.
const INERT: [&str; 7] = ["ns", "key", "model", "settings", "prices", "mounts", "allowed_roots"];

impl AgentFile {
    /// As [`parse`](Self::parse), but no program is started, and no key goes where the file says. If
    /// it would do either, the result has only its model and its mounts, and the rest is listed.
    #[doc(hidden)]
    pub fn parse_inert(text: &str, path: &Path) -> Result<(Self, Vec<String>), FileError> {
        let mut table: Table = text.parse().unwrap_or_default();
        let stages = table.remove("stages").map(|stages| format!("stages = {stages}"));
        let active: Vec<_> = take_active(&mut table).into_iter().chain(stages).collect();
        if active.is_empty() {
            return Ok((Self::parse(text, path)?, active));
        }
        table.retain(|key, _| INERT.contains(&key));
        let lines = table.iter().map(|(key, value)| format!("{key} = {value}\n"));
        let text: String =
            lines.chain([r#"sections = [{ key = "task", title = "Task" }]"#.to_owned()]).collect();
        Ok((Self::parse(&text, path)?, active))
    }

    /// Whether the file at `path`, or a stage of it, starts a program or says where a key goes.
    #[doc(hidden)]
    pub fn may_send_secrets(path: &Path) -> bool {
        let is_active = |mut file: Table| {
            let tools = file
                .get("tools")
                .and_then(toml::Value::as_table)
                .into_iter()
                .flat_map(Table::values);
            tools.chain(file.get("sandbox")).any(|it| it.get("pass_env").is_some())
                || !take_active(&mut file).is_empty()
        };
        let file = read(path);
        let stages = file.get("stages").and_then(toml::Value::as_array).into_iter().flatten();
        stages.filter_map(toml::Value::as_table).any(|stage| {
            let agent = stage.get("agent").and_then(toml::Value::as_str);
            is_active(stage.clone())
                || agent.is_some_and(|it| is_active(read(&path.with_file_name(it))))
        }) || is_active(file)
    }
}

fn read(path: &Path) -> Table {
    File::open(path).and_then(read_text).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}

/// Removes, and lists, the settings of `file` that start a program or say where a key goes.
fn take_active(file: &mut Table) -> Vec<String> {
    const ROUTING: [&str; 5] =
        ["proxy", "root_certificates", "headers", "header_env", "api_key_env"];
    let take = |table: &mut Table, key: &str| Some(format!("{key} = {}", table.remove(key)?));
    let is_command =
        file.get("model").and_then(toml::Value::as_str).is_some_and(|it| it.starts_with("acp:"));
    let keys = ["mcp", "harness"].into_iter().chain(is_command.then_some("model"));
    let mut active: Vec<_> = keys.filter_map(|key| take(file, key)).collect();
    if let Some(settings) = file.get_mut("settings").and_then(toml::Value::as_table_mut) {
        active.extend(ROUTING.into_iter().filter_map(|key| take(settings, key)));
    }
    active
}
