//! A hash of what an agent file's tools do.

use std::path::Path;
use std::{env, fs};

use serde_json::json;
use toml::{Table, Value};
use wink_core::Digest;
use wink_fs::{Mount, Workspace};

use super::AgentFile;

const TABLES: [&str; 8] = ["tools", "mcp", "sandbox", "harness", "policies", "completion", "task", "evaluate"];
/// A variable with one of these in its name changes when it is renewed, and its tool does not.
const SECRET: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL"];

impl AgentFile {
    /// A hash of how its commands and servers are set up, of the variables that they get, and of the
    /// programs, scripts, skills and contract that it names.
    #[doc(hidden)]
    pub fn tools_digest(&self) -> Digest {
        let file: Table = self.source.text.parse().unwrap_or_default();
        let programs = ["tools", "mcp"].into_iter().filter_map(|key| file.get(key)?.as_table());
        let programs = programs.flat_map(Table::values).chain(file.get("sandbox"));
        let passed = programs.clone().flat_map(|it| texts(it.get("pass_env")));
        let passed = passed.filter(|name| !SECRET.iter().any(|it| name.to_uppercase().contains(it)));
        // A word may be a shell line that names a script.
        let words = programs.flat_map(|it| texts(it.get("command")));
        let ends_word = |c: char| c.is_whitespace() || ";&|<>()=\"'".contains(c);
        let words = words.flat_map(|it| {
            // What a line writes to is no part of its program.
            let read = it.split('>').enumerate().map(|(at, part)| if at == 0 { part } else { part.trim_start().trim_start_matches(|c| !ends_word(c)) });
            read.flat_map(move |part| part.split(ends_word)).chain([it])
        });
        let contract = file.get("verify").and_then(|it| it.get("contract")?.as_str());
        let skills = texts(file.get("skills")).filter_map(|path| {
            Workspace::builder().mount(Mount::new(self.source.resolve(Path::new(path)))).build().ok()
        });
        Digest::of_json(json!([
            TABLES.map(|key| file.get(key)),
            passed.map(|name| env::var(name).ok()).collect::<Vec<_>>(),
            words.chain(contract).filter_map(|word| self.named_file(word)).collect::<Vec<_>>(),
            skills.map(|files| files.digest()).collect::<Vec<_>>(),
        ]))
    }

    /// A hash of the file beside it, the Python module or the program that `word` may name.
    fn named_file(&self, word: &str) -> Option<Digest> {
        let module = word.replace('.', "/");
        let beside = [word.to_owned(), format!("{module}.py"), format!("{module}/__main__.py")];
        let on_path = env::var_os("PATH").unwrap_or_default();
        let on_path = env::split_paths(&on_path).map(|folder| folder.join(word));
        let mut places = beside.iter().map(|it| self.source.resolve(Path::new(it))).chain(on_path);
        fs::read(places.find(|it| it.is_file())?).ok().map(Digest::of)
    }
}

fn texts(list: Option<&Value>) -> impl Iterator<Item = &str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str)
}
