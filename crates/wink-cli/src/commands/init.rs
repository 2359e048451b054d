//! `wink init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use wink_agents::file::AgentFile;
use wink_agents::verify::install;

use super::cast::{TEMPLATE, TEMPLATE_PATH};
use crate::args::Global;
use crate::folder::FOLDER;
use crate::{Result, terminal};

const PATH: &str = "agent.toml";
const CONFIG: &str = "{\n  \"language\": \"en\",\n  \"guards\": []\n}\n";

pub(super) fn init(global: &Global) -> Result<()> {
    let schema = format!("{:#}\n", AgentFile::schema());
    let own = [("config.json", CONFIG), ("agent.schema.json", &schema), (TEMPLATE_PATH, TEMPLATE)];
    let mut done = install(FOLDER, &own)?;
    let starter = include_bytes!("starter.toml");
    match File::create_new(PATH).and_then(|mut file| file.write_all(starter)) {
        Ok(()) => done.written.insert(0, PATH.into()),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => done.kept.insert(0, PATH.into()),
        Err(cause) => return Err(format!("cannot write {PATH}: {cause}").into()),
    }
    if global.json {
        return terminal::json(&done);
    }
    let lists = [("Wrote", &done.written), ("Updated", &done.updated), ("Left alone", &done.kept)];
    let line = |verb, path: &PathBuf| format!("{verb} {}", path.display());
    let lines =
        lists.into_iter().flat_map(|(verb, paths)| paths.iter().map(move |it| line(verb, it)));
    let program = &global.program.name;
    terminal::report(
        lines.chain([format!("Run it with: {program} run {PATH} --model ollama:qwen3")]),
    )
}
