//! `wink completions` and `wink schema`: what shells and editors need to complete a user's typing.

use clap_complete::Shell;
use wink_agents::file::AgentFile;

use crate::args::{FileKind, Global};
use crate::{Result, terminal};

pub(super) fn completions(shell: Shell, global: &Global) -> Result<()> {
    let program = &global.program;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program.command(), &program.name, &mut script);
    terminal::result(script)
}

pub(super) fn schema(kind: FileKind) -> Result<()> {
    let schema = match kind {
        FileKind::Agent => AgentFile::schema(),
        FileKind::Flow => AgentFile::flow_schema(),
        #[cfg(feature = "serve")]
        FileKind::Serve => wink_agents::serve::Config::schema(),
    };
    terminal::result(format!("{schema:#}\n"))
}
