//! The params given on the command line.

use std::fs::File;
use std::io;

use serde_json::{Map, Value};
use wink_agents::file::{AgentFile, read_text};
use wink_agents::prompt::ParamError;

use crate::args::AgentArgs;
use crate::exit::Failure;

/// Loads the agent file, and params that fit it.
pub(super) fn load(args: &AgentArgs) -> Result<(AgentFile, Map<String, Value>), Failure> {
    let file = AgentFile::load(&args.agent)?;
    if args.param_files.iter().filter(|(_, path)| path == "-").count() > 1 {
        return Err("only one --param-file can read stdin: give the others a path".into());
    }
    let mut given = args.params.clone();
    for (name, path) in &args.param_files {
        let text =
            if path == "-" { read_text(io::stdin()) } else { File::open(path).and_then(read_text) };
        let text =
            text.map_err(|cause| format!("{path}: cannot read the param `{name}`: {cause}"))?;
        given.push((name.clone(), text));
    }
    // As with other flags, the last value wins.
    let params: Map<_, _> = given.into_iter().map(|(name, text)| (name, text.into())).collect();
    file.agent().prompt().bind(&params).map_err(|error| {
        let remedy = match &error {
            ParamError::Missing { name, .. } => format!(": add `--param {name}=VALUE`"),
            _ => String::new(),
        };
        format!("{}: {error}{remedy}", args.agent.display())
    })?;
    Ok((file, params))
}
