//! `wink replay`.

use wink_agents::runtime::{Divergence, Replay, Replayed};
use wink_agents::tools::policies::Allowlist;

use crate::args::{Global, PastArgs};
use crate::exit::{Exit, Failure};
use crate::setup::{Past, Tagged};
use crate::terminal::{self, counted, unified};

pub(super) async fn replay(args: &PastArgs, global: &Global) -> Result<Exit, Failure> {
    let past = Past::load(&args.id, global).await?;
    past.check_own_loop("replay", "`show` prints what it did")?;
    let definition = past.definition(args.agent.as_deref(), &global.program)?;
    let tagged = Tagged::load(&definition, &past.tag(&args.tag))?.warn(global);
    let mut replay = Replay::new(&tagged.agent, args.id.clone());
    if !past.remembered.allowed_tools.is_empty() {
        replay = replay.policy(Allowlist::new(past.remembered.allowed_tools));
    }
    let Replayed { summary, divergence, .. } =
        replay.check(&global.store().open_existing()?).await?;
    let id = &summary.id;
    if global.json {
        let mut object = serde_json::to_value(&summary)?;
        object["divergence"] = serde_json::to_value(&divergence)?;
        terminal::json(&object)?;
    } else if let Some(Divergence { step, place, recorded, current, .. }) = &divergence {
        let diff = unified(recorded, current, ["recorded", "current"]);
        terminal::report([format!("run {id} diverges at step {step}, in {place}:"), diff])?;
    } else {
        let steps = counted(summary.steps, "step");
        terminal::report([format!("run {id} replays with no divergence ({steps})")])?;
    }
    Ok(if divergence.is_some() { Exit::Failed } else { Exit::Success })
}
