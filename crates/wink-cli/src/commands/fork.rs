//! `wink fork`.

use wink_agents::RunId;
use wink_agents::runtime::Fork;

use crate::args::{ForkArgs, Global, TagArgs};
use crate::{Result, ending};

pub(super) async fn fork(args: ForkArgs, global: &Global) -> Result<()> {
    let step = match args.at {
        Some(step) => step,
        None => last_step(&args.parent, global).await?,
    };
    let fork = args.id.into_iter().fold(Fork::new(args.parent, step), Fork::id);
    let fork = args.message.into_iter().fold(fork, Fork::message);
    let settings =
        args.model.settings(&TagArgs::default()).with_approved_tools(args.approved.names());
    let summary = global.launcher().fork(fork, &settings).await?;
    ending::advise(&summary, global.load(&summary.id).await?.limits(), global);
    global.print(&summary, [summary.id.to_string()])
}

/// A flow has only the step 0, and a fork from there would do all of its work again.
async fn last_step(id: &RunId, global: &Global) -> Result<u32> {
    let run = global.load(id).await?;
    if !run.summary().kind.has_conversation() {
        let remedy = "give `--at 0` for a fork that begins again";
        return Err(
            format!("a flow or a run of several attempts has no last step: {remedy}").into()
        );
    }
    Ok(run.summary().steps)
}
