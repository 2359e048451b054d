//! What can be told of an agent file without loading it, which would start its servers.

use std::fs::File;
use std::path::Path;

use serde_json::{Value, json};
use toml::Table;
use wink_core::{Digest, read_text};

use super::{AgentFile, FileError};

/// The keys that choose a model and show files. With these alone a file starts nothing.
const INERT: [&str; 7] = ["ns", "key", "model", "settings", "prices", "mounts", "allowed_roots"];

impl AgentFile {
    /// As [`parse`](Self::parse), but no program is started and no server is reached. If the file
    /// would do either, the result has only its model and its mounts, and those things are listed.
    #[doc(hidden)]
    pub fn parse_inert(text: &str, path: &Path) -> Result<(Self, Vec<String>), FileError> {
        let mut table: Table = text.parse().unwrap_or_default();
        let is_command =
            |model: &&toml::Value| model.as_str().is_some_and(|it| it.starts_with("acp:"));
        let command = table.get("model").filter(is_command).cloned();
        let active = ["mcp", "harness", "stages"]
            .into_iter()
            .filter_map(|key| Some(format!("{key} = {}", table.get(key)?)));
        let active: Vec<_> =
            active.chain(command.iter().map(|it| format!("model = {it}"))).collect();
        if active.is_empty() {
            return Ok((Self::parse(text, path)?, active));
        }
        table.retain(|key, _| INERT.contains(&key) && (key != "model" || command.is_none()));
        let section = toml::Value::try_from(json!([{"key": "task", "title": "Task"}]));
        table.extend(section.map(|section| ("sections".to_owned(), section)));
        let lines: Vec<_> = table.iter().map(|(key, value)| format!("{key} = {value}")).collect();
        Ok((Self::parse(&lines.join("\n"), path)?, active))
    }

    /// Whether the file at `path`, or a stage of it, may hand variables to a server or a program.
    #[doc(hidden)]
    pub fn may_send_secrets(path: &Path) -> bool {
        fn names_variables(value: &toml::Value) -> bool {
            let named =
                |(key, value): (&String, _)| key.ends_with("_env") || names_variables(value);
            value.as_table().is_some_and(|table| table.iter().any(named))
        }
        let file = toml::Value::Table(read(path));
        let stages = file.get("stages").and_then(toml::Value::as_array).into_iter().flatten();
        let stages =
            stages.filter_map(|stage| Some(path.with_file_name(stage.get("agent")?.as_str()?)));
        names_variables(&file) || stages.map(|it| read(&it).into()).any(|it| names_variables(&it))
    }

    /// A hash of what its tools do: how its commands and servers are set up, and the contents of
    /// the programs and scripts that they name.
    #[doc(hidden)]
    pub fn tools_digest(&self) -> Digest {
        let (path, file) = (
            self.source.resolve(Path::new(".")),
            self.source.text.parse::<Table>().unwrap_or_default(),
        );
        let programs = ["tools", "mcp"].into_iter().filter_map(|key| file.get(key)?.as_table());
        let commands =
            programs.flat_map(Table::values).filter_map(|it| it.get("command")?.as_array());
        let digest = |word: &str| {
            let on_path = std::env::var_os("PATH").unwrap_or_default();
            let mut places = std::iter::once(path.clone()).chain(std::env::split_paths(&on_path));
            let file = places.find_map(|folder| Some(folder.join(word)).filter(|it| it.is_file()));
            file.and_then(|file| std::fs::read(file).ok()).map(Digest::of)
        };
        // A word may be a shell line that names a script.
        let words = commands.flatten().filter_map(toml::Value::as_str);
        let words = words.flat_map(|it| it.split([' ', ';', '&', '|', '"', '\'']).chain([it]));
        let contract = file.get("verify").and_then(|it| it.get("contract")?.as_str());
        let contents: Vec<_> = words.chain(contract).filter_map(digest).collect();
        let keys =
            ["tools", "mcp", "sandbox", "harness", "policies", "completion", "task", "evaluate"];
        let tables: Value = keys.iter().map(|key| json!(file.get(*key))).collect();
        Digest::of_json(json!([tables, contents]))
    }
}

fn read(path: &Path) -> Table {
    File::open(path).and_then(read_text).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
}
