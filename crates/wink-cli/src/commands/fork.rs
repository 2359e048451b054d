//! `wink fork`.

use wink_agents::runtime::Fork;

use crate::args::{ForkArgs, Global, TagArgs};
use crate::{Result, ending};

pub(super) async fn fork(args: ForkArgs, global: &Global) -> Result<()> {
    let fork = args.id.into_iter().fold(Fork::new(args.parent, args.at), Fork::id);
    let fork = args.message.into_iter().fold(fork, Fork::message);
    let summary = global.launcher().fork(fork, &args.model.settings(&TagArgs::default())).await?;
    ending::advise(&summary, global.load(&summary.id).await?.limits(), global);
    global.print(&summary, [summary.id.to_string()])
}
