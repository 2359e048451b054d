//! `wink fork`.

use wink_agents::harness::Vendor;
use wink_agents::runtime::{Fork, Summary};

use crate::args::{ForkArgs, Global};
use crate::exit::Failure;
use crate::setup::{BASE_URL, FORK_LIMITS, Past, fork_url};
use crate::{ending, terminal};

pub(super) async fn fork(args: ForkArgs, global: &Global) -> Result<(), Failure> {
    let past = Past::load(&args.parent, global).await?;
    let Summary { id, steps, child_steps, .. } = past.run.summary();
    if let Some(parent) = past.run.summary().child_of() {
        // Alone it would be rid of its parent's policies.
        return Err(format!("run `{id}` is a child: fork `{parent}`").into());
    }
    if args.message.is_some() && *steps == 0 && *child_steps > 0 {
        return Err("a flow has no conversation, and so takes no message".into());
    }
    if args.model.model.as_deref().is_none_or(Vendor::recognises) {
        past.check_own_loop("a fork", "give --model with a model, to go on from its transcript")?;
    }
    let mut fork = Fork::new(args.parent, args.at);
    // It is set up as its parent is now, and not as that was at the step.
    for (name, value) in past.run.labels() {
        fork = fork.label(name, value.clone());
    }
    fork = fork.label(FORK_LIMITS, serde_json::to_value(past.limits())?);
    fork = fork.label(BASE_URL, fork_url(&args.model, &past)?);
    if args.model.login {
        fork = fork.label("login", true);
    }
    fork = fork.model(args.model.model.unwrap_or_else(|| past.run.summary().model.clone()));
    if let Some(id) = args.id {
        fork = fork.id(id);
    }
    if let Some(message) = args.message {
        fork = fork.message(message);
    }
    let summary = fork.create(&global.store().open_existing()?).await?;
    ending::advise(&summary, past.limits(), global);
    if global.json { terminal::json(&summary) } else { terminal::report([summary.id.to_string()]) }
}
