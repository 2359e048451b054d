//! `wink render`.

use wink_agents::session::Session;

use crate::args::{AgentArgs, Global};
use crate::definition::Definition;
use crate::exit::Failure;
use crate::setup::Tagged;
use crate::terminal;

pub(super) fn render(args: &AgentArgs, global: &Global) -> Result<(), Failure> {
    let definition = Definition::named(&args.agent, &global.program)?;
    if definition.agent().is_flow() {
        return Err("a flow has no prompt of its own: render one of its agents".into());
    }
    let params = definition.params(&args.params)?;
    let tagged = Tagged::load(&definition, &args.tag)?.warn(global);
    let prompt = tagged.agent.prompt();
    let mut seeds = Session::new(prompt.reducers().clone()).begin();
    prompt.seed(&mut seeds).map_err(|fault| fault.to_string())?;
    let rendered = prompt.bind(params)?.render(seeds.state());
    if global.json {
        terminal::json(&rendered)
    } else {
        terminal::result(format!("{}\n", rendered.text()))
    }
}
