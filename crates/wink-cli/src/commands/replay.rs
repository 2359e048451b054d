//! `wink replay`.

use wink_agents::harness::Vendor;
use wink_agents::journal::Query;
use wink_agents::runtime::{Divergence, Replay, Replayed};
use wink_agents::tools::policies::Allowlist;

use super::list::summaries;
use crate::args::{Global, PastArgs};
use crate::exit::{Exit, Failure};
use crate::setup::{Past, Tagged};
use crate::terminal::{self, counted, unified};

pub(super) async fn replay(args: &PastArgs, global: &Global) -> Result<Exit, Failure> {
    let past = Past::load(&args.id, global).await?;
    past.check_own_loop("replay", "`show` prints what it did")?;
    let root = Past::load_root(&args.id, global).await?;
    let definition = root.definition(args.agent.as_deref(), &global.program)?;
    let tagged = Tagged::load(&definition, &root.tag(&args.tag))?.warn(global);
    let store = global.store().open_existing()?;
    let agents: Vec<_> = [&tagged].into_iter().chain(&tagged.stages).map(|it| &it.agent).collect();
    let (mut pending, mut first) = (vec![past.run.summary().clone()], None);
    let mut divergence = None;
    // Its children are replayed too, if their agents are here.
    while let Some(run) = pending.pop().filter(|_| divergence.is_none()) {
        let stage =
            definition.stages().position(|(stage, _)| Some(&stage.name) == run.child.as_ref());
        let named = agents.iter().copied().find(|agent| agent.name() == run.agent);
        let agent =
            stage.map(|at| agents[at + 1]).or(named).or(first.is_none().then_some(agents[0]));
        let Some(agent) = agent.filter(|_| !Vendor::recognises(&run.model) || first.is_none())
        else {
            continue;
        };
        let mut replay = Replay::new(agent, run.id.clone());
        if !root.remembered.allowed_tools.is_empty() {
            replay = replay.policy(Allowlist::new(root.remembered.allowed_tools.clone()));
        }
        let Replayed { summary, divergence: found, .. } = replay.check(&store).await?;
        divergence = found.map(|mut found| {
            if first.is_some() {
                found.place = format!("{} of its child {}", found.place, run.id);
            }
            found
        });
        first.get_or_insert(summary);
        let mut query = Query::default();
        query.parent = Some(run.id);
        pending.extend(summaries(query, global).await?.into_iter().filter(|it| it.child.is_some()));
    }
    let summary = first.unwrap_or_else(|| past.run.summary().clone());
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
