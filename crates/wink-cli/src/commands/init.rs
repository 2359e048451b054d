//! `wink init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use serde_json::json;
use wink_agents::adapters::suggested::{ANTHROPIC, OLLAMA, OPENAI};
use wink_agents::file::AgentFile;
use wink_agents::fs::Workspace;
use wink_agents::tools::shell::{Bubblewrap, Shell};
use wink_agents::verify::{ProjectCommands, install};

use super::cast::{TEMPLATE, TEMPLATE_PATH};
use crate::args::{Global, InitArgs};
use crate::folder::FOLDER;
use crate::{Result, terminal};

const PATH: &str = "agent.toml";
const TEST: &str = "
[tools.test]
description = \"Run the project's tests.\"
command = COMMAND
sandbox = true
";
const CONFIG: &str = "{\n  \"language\": \"en\",\n  \"guards\": []\n}\n";

pub(super) fn init(args: &InitArgs, global: &Global) -> Result<()> {
    let schema = format!("{:#}\n", AgentFile::schema());
    let own = [("config.json", CONFIG), ("agent.schema.json", &schema), (TEMPLATE_PATH, TEMPLATE)];
    let mut done = install(FOLDER, &own)?;
    for (path, text) in args.serve_file().into_iter().chain([(PATH, starter().as_str())]) {
        let list = match File::create_new(path).and_then(|mut it| it.write_all(text.as_bytes())) {
            Ok(()) => &mut done.written,
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => &mut done.kept,
            Err(cause) => return Err(format!("cannot write {path}: {cause}").into()),
        };
        list.insert(0, path.into());
    }
    if global.json {
        return terminal::json(&done);
    }
    let lists = [("Wrote", &done.written), ("Updated", &done.updated), ("Left alone", &done.kept)];
    let line = |verb, path: &PathBuf| format!("{verb} {}", path.display());
    let lines =
        lists.into_iter().flat_map(|(verb, paths)| paths.iter().map(move |it| line(verb, it)));
    let program = &global.program.name;
    terminal::report(lines.chain([format!("Run it with: {program} run {PATH} --model {OLLAMA}")]))
}

/// The starter and, where a sandbox works, a shell with the project's test command and setup.
fn starter() -> String {
    let models = [("OLLAMA", OLLAMA), ("OPENAI", OPENAI), ("ANTHROPIC", ANTHROPIC)];
    let plain = (models.iter())
        .fold(include_str!("starter.toml").to_owned(), |text, (name, model)| {
            text.replace(name, model)
        });
    if Shell::new(Bubblewrap::new()).check().is_err() {
        return plain;
    }
    let project = ProjectCommands::of(&Workspace::open(".").unwrap_or_default());
    let (tools, test) = match project.test {
        Some(line) => (
            r#"["files", "shell", "test"]"#,
            TEST.replace(
                "COMMAND",
                &json!(line.split(' ').collect::<Vec<_>>()).to_string().replace(',', ", "),
            ),
        ),
        None => (r#"["files", "shell"]"#, String::new()),
    };
    super::setup::propose(&(plain.replace(r#"["files"]"#, tools) + &test), &project).0
}
