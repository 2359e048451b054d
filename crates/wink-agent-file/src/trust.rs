//! What a file that somebody else wrote would start, and where it would send a key.

use std::fs::File;
use std::path::Path;

use toml::Table;
use wink_internal::text::read_text;

use crate::{AgentFile, ParsedFile, Result};

/// The keys that choose a model and show files. With these alone a file starts nothing.
const HARMLESS: [&str; 8] =
    ["ns", "key", "model", "fallback_models", "settings", "prices", "mounts", "allowed_roots"];

impl ParsedFile {
    /// The same file with only its model and its mounts, if it would otherwise start a program or
    /// say where a key goes. Also gives the settings that would do so.
    ///
    /// # Errors
    ///
    /// Fails if what is left cannot be parsed.
    pub fn without_active_settings(self) -> Result<(Self, Vec<String>)> {
        let mut table: Table = self.source.parse_toml()?;
        let stages = table.remove("stages").map(|stages| format!("stages = {stages}"));
        let active: Vec<_> = take_active(&mut table).into_iter().chain(stages).collect();
        if active.is_empty() {
            return Ok((self, active));
        }
        table.retain(|key, _| HARMLESS.contains(&key));
        let lines = table.iter().map(|(key, value)| format!("{key} = {value}\n"));
        let text: String =
            lines.chain([r#"sections = [{ key = "task", title = "Task" }]"#.to_owned()]).collect();
        Ok((AgentFile::parse(&text, self.source.path())?, active))
    }

    /// Whether the file, or a stage of it, starts a program or says where a key goes.
    pub fn may_send_secrets(&self) -> bool {
        let path = self.source.path();
        let is_active = |mut file: Table| {
            let table = file.get("tools").and_then(toml::Value::as_table);
            let tools = table.into_iter().flat_map(Table::values);
            tools.chain(file.get("sandbox")).any(|it| it.get("pass_env").is_some())
                || !take_active(&mut file).is_empty()
        };
        let file: Table = self.source.parse_toml().unwrap_or_default();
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
    let is_command = |name: &toml::Value| name.as_str().is_some_and(|it| it.starts_with("acp:"));
    let of_attempts = file.get("attempts").and_then(|table| table.get("models")?.as_array());
    let commands = [
        file.get("model").is_some_and(is_command).then_some("model"),
        of_attempts.is_some_and(|names| names.iter().any(is_command)).then_some("attempts"),
    ];
    let keys = ["mcp", "harness"].into_iter().chain(commands.into_iter().flatten());
    let mut active: Vec<_> = keys.filter_map(|key| take(file, key)).collect();
    if let Some(settings) = file.get_mut("settings").and_then(toml::Value::as_table_mut) {
        active.extend(ROUTING.into_iter().filter_map(|key| take(settings, key)));
    }
    active
}
