//! `wink init`.

use std::fs::File;
use std::io::{ErrorKind, Write};

use serde_json::json;

use crate::args::Global;
use crate::exit::Failure;
use crate::terminal;

const PATH: &str = "agent.toml";

pub(super) fn init(global: &Global) -> Result<(), Failure> {
    let starter = include_bytes!("starter.toml");
    File::create_new(PATH).and_then(|mut file| file.write_all(starter)).map_err(
        |cause| match cause.kind() {
            ErrorKind::AlreadyExists => format!("{PATH} already exists: edit it, or move it away"),
            _ => format!("cannot write {PATH}: {cause}"),
        },
    )?;
    if global.json {
        return terminal::json(&json!({"written": [PATH]}));
    }
    let program = &global.program.name;
    terminal::report([format!(
        "Wrote {PATH}. Run it with: {program} run {PATH} --model ollama:qwen3"
    )])
}
