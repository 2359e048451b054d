//! `wink render`.

use wink_agents::file::AgentFile;
use wink_agents::session::Session;

use crate::args::{AgentArgs, Global};
use crate::{Result, terminal};

pub(super) fn render(args: &AgentArgs, global: &Global) -> Result<()> {
    let definition = global.launcher().definition(&args.agent)?;
    if definition.agent().is_flow() {
        return Err("a flow has no prompt of its own: render one of its agents".into());
    }
    let params = args.params.read(&definition)?;
    definition.check_params(&params)?;
    let applied = global.launcher().apply_overrides(&definition, &args.tag.settings())?;
    let prompt = applied.agent.prompt();
    let mut seeds = Session::new(prompt.reducers().clone()).begin();
    let files = prompt.conceal(definition.workspace(None).unwrap_or_default());
    prompt.seed(&mut seeds, &files).map_err(|fault| fault.to_string())?;
    let profile = definition.file().map(AgentFile::profile).unwrap_or_default();
    let rendered = prompt.bind(params)?.with_profile(profile).render(seeds.state());
    if global.json {
        terminal::json(&rendered)
    } else {
        terminal::result(format!("{}\n", rendered.text()))
    }
}
