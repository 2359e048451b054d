//! `wink render`.

use super::overrides::Tagged;
use super::params;
use crate::args::{AgentArgs, Global};
use crate::exit::Failure;
use crate::terminal;

pub(super) fn render(args: &AgentArgs, global: &Global) -> Result<(), Failure> {
    let (file, params) = params::load(args)?;
    let tagged = Tagged::load(&file, &args.agent, &args.tag)?.warn(global);
    let rendered = tagged.agent.prompt().render(params)?;
    if global.json {
        terminal::json(&rendered)
    } else {
        terminal::result(format!("{}\n", rendered.text()))
    }
}
