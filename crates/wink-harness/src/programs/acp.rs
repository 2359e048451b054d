//! Any other program that speaks ACP. Nothing is known of its settings.

use super::{Login, Program, Provider};
use crate::protocol::Quirks;

pub(super) static PROGRAM: Program = Program {
    command: "",
    install: "install it, or give its path",
    capabilities: &[],
    provider: |_| Provider::default(),
    login: Login { file: None, variables: &["HOME"], remedy: "set HOME" },
    skills: None,
    tool_prefix: Some(""),
    alias: "",
    reserved: &[],
    prepare: |launch| {
        let preamble = Some(launch.instructions.to_owned());
        Ok(launch.acp(Quirks { preamble, ..Quirks::default() }))
    },
};
