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
const CONTRACT_PATH: &str = "fixer.contract.json";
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
    let project = ProjectCommands::of(&Workspace::open(".").unwrap_or_default());
    let mut files = vec![(PATH, starter(&project))];
    if let Some((path, text)) = args.serve_file() {
        files.extend([(path, text.to_owned())].into_iter().chain(fixer(&project)));
    }
    for (path, text) in files.into_iter().rev() {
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
    let has_model = std::env::var("WINK_MODEL").is_ok_and(|name| !name.is_empty());
    let model = if has_model { String::new() } else { format!(" --model {OLLAMA}") };
    let next = match args.serve_file() {
        Some((path, _)) => format!(
            "Put your repository in {path}, and check the test command in {CONTRACT_PATH}.\n\
             Then run: {program} serve{model}"
        ),
        None => format!("Run it with: {program} run {PATH}{model}"),
    };
    terminal::report(lines.chain(next.lines().map(str::to_owned)))
}

fn with_models(text: &str) -> String {
    let models = [("OLLAMA", OLLAMA), ("OPENAI", OPENAI), ("ANTHROPIC", ANTHROPIC)];
    models.iter().fold(text.to_owned(), |text, (name, model)| text.replace(name, model))
}

/// The agent of a server's first job, and its contract.
fn fixer(project: &ProjectCommands) -> [(&'static str, String); 2] {
    let agent = super::setup::propose(&with_models(include_str!("fixer.toml")), project).0;
    let check = json!({"name": "tests", "command": project.test.unwrap_or("make test")});
    let contract = json!({"verification": {"commands": [check]}});
    [("fixer.toml", agent), (CONTRACT_PATH, format!("{contract:#}\n"))]
}

/// The starter and, where a sandbox works, a shell with the project's test command and setup.
fn starter(project: &ProjectCommands) -> String {
    let plain = with_models(include_str!("starter.toml"));
    if Shell::new(Bubblewrap::new()).check().is_err() {
        return plain;
    }
    let (tools, test) = match &project.test {
        Some(line) => (
            r#"["files", "shell", "test"]"#,
            TEST.replace(
                "COMMAND",
                &json!(line.split(' ').collect::<Vec<_>>()).to_string().replace(',', ", "),
            ),
        ),
        None => (r#"["files", "shell"]"#, String::new()),
    };
    super::setup::propose(&(plain.replace(r#"["files"]"#, tools) + &test), project).0
}
