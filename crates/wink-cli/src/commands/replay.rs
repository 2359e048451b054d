//! `wink replay`.

use wink_agents::runtime::{Divergence, Replayed};

use crate::Result;
use crate::args::{Global, StoredArgs};
use crate::exit::Exit;
use crate::terminal::{self, counted, unified};

pub(super) async fn replay(args: &StoredArgs, global: &Global) -> Result<Exit> {
    let launcher = global.launcher();
    let definition = args.agent.as_ref().map(|name| launcher.definition(name)).transpose()?;
    let Replayed { summary, divergence, .. } =
        launcher.replay(&args.id, definition.as_ref(), &args.tag.settings()).await?;
    let id = &summary.id;
    if global.json {
        let mut object = serde_json::to_value(&summary)?;
        object["divergence"] = serde_json::to_value(&divergence)?;
        terminal::json(&object)?;
    } else if let Some(Divergence { step, place, recorded, current, .. }) = &divergence {
        let diff = unified(recorded, current, ["recorded", "current"]);
        terminal::report([format!("run {id} diverges at step {step}, in {place}:"), diff])?;
    } else {
        let steps = counted(summary.steps + summary.child_steps, "step");
        terminal::report([format!("run {id} replays with no divergence ({steps})")])?;
    }
    Ok(if divergence.is_some() { Exit::Failed } else { Exit::Success })
}
