//! The runs of one pull request, and the messages that they have had.

use std::collections::HashSet;

use serde_json::{Map, Value};
use wink_core::RunId;
use wink_launch::SavedRun;
use wink_mailbox::worker::Request;

use crate::Result;
use crate::context::Context;

/// The start of the label that says that a run has had the message whose id follows.
pub(crate) const MESSAGE_LABEL: &str = "wink.message:";

/// A run that takes no more messages, such as a flow, is followed by a new one, whose id is that of the
/// first with `.2`, `.3` and so on.
pub(super) struct Runs {
    pub(super) latest: SavedRun,
    pub(super) next_id: RunId,
    /// The ids of the messages that any of them has had, or whose turn was cancelled.
    pub(super) given: HashSet<String>,
    pub(super) turns: u32,
}

impl Runs {
    pub(super) async fn load(context: &Context, first: &RunId) -> Result<Option<Self>> {
        let (mut latest, mut id, mut given, mut turns) = (None, first.clone(), HashSet::new(), 0);
        for number in 2_u32.. {
            let Some(saved) = context.launcher.find(&id).await? else { break };
            given.extend(messages(saved.run.labels()));
            given.extend(messages(&Request::cancelled_labels(&saved.run)));
            turns += saved.run.turns().max(1);
            latest = Some(saved);
            id = format!("{first}.{number}").parse().map_err(std::io::Error::other)?;
        }
        Ok(latest.map(|latest| Self { latest, next_id: id, given, turns }))
    }
}

/// The ids of the messages that `labels` name.
pub(super) fn messages(labels: &Map<String, Value>) -> impl Iterator<Item = String> {
    labels.keys().filter_map(|name| name.strip_prefix(MESSAGE_LABEL)).map(str::to_owned)
}

/// The run that now works on what the run `first` began.
pub(crate) async fn latest_run(context: &Context, first: &RunId) -> Result<RunId> {
    let runs = Runs::load(context, first).await?;
    Ok(runs.map_or_else(|| first.clone(), |runs| runs.latest.run.summary().id.clone()))
}
