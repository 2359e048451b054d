//! `wink fork`.

use wink_agents::runtime::Fork;

use crate::args::{ForkArgs, Global, TagArgs};
use crate::failure::Failure;
use crate::{ending, terminal};

pub(super) async fn fork(args: ForkArgs, global: &Global) -> Result<(), Failure> {
    let mut fork = Fork::new(args.parent, args.at);
    if let Some(id) = args.id {
        fork = fork.id(id);
    }
    if let Some(message) = args.message {
        fork = fork.message(message);
    }
    let summary = global.launcher().fork(fork, &args.model.settings(&TagArgs::default())).await?;
    ending::advise(&summary, global.load(&summary.id).await?.limits(), global);
    if global.json { terminal::json(&summary) } else { terminal::report([summary.id.to_string()]) }
}
