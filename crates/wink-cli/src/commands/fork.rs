//! `wink fork`.

use wink_agents::runtime::Fork;

use crate::args::{ForkArgs, Global};
use crate::exit::Failure;
use crate::setup::{AGENT_LIMITS, BASE_URL, Past, fork_url, load};
use crate::{ending, terminal};

pub(super) async fn fork(args: ForkArgs, global: &Global) -> Result<(), Failure> {
    let past = Past::load(&args.parent, global).await?;
    let mut fork = Fork::new(args.parent, args.at);
    // It is set up as its parent is now, but its limits are those that held at that step.
    for (name, value) in past.run.labels().iter().filter(|(name, _)| *name != AGENT_LIMITS) {
        fork = fork.label(name, value.clone());
    }
    fork = fork.label(BASE_URL, fork_url(&args.model, &past)?);
    fork = fork.model(args.model.model.unwrap_or_else(|| past.run.summary().model.clone()));
    if let Some(id) = args.id {
        fork = fork.id(id);
    }
    if let Some(message) = args.message {
        fork = fork.message(message);
    }
    let summary = fork.create(&global.store().open_existing()?).await?;
    ending::advise(&summary, load(&summary.id, global).await?.limits(), global);
    if global.json { terminal::json(&summary) } else { terminal::report([summary.id.to_string()]) }
}
