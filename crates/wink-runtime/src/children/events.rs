//! What a run's subscribers hear of its children.

use wink_core::RunId;
use wink_session::events::ToolInvoked;

use crate::Summary;

/// Something that a child, or a child of that, has done. The root run's subscribers get it, in
/// place of the child's own events.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChildEvent {
    /// The child.
    pub run: RunId,
    /// The name that it has in its parent.
    pub name: String,
    /// 1 for a child of the root run.
    pub depth: u32,
    /// What it has done.
    pub progress: ChildProgress,
}

/// The kinds of [`ChildEvent`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ChildProgress {
    /// It has begun or resumed, on the model of this name.
    Started(String),
    /// Its model has replied.
    Replied,
    /// Its model is asked again, or a fallback is.
    Retrying(wink_core::Retry),
    /// One of its calls has finished.
    Called(ToolInvoked),
    /// It has completed, failed, stopped or begun to wait. A stored result is reported too.
    Ended(Box<Summary>),
}

impl wink_session::Event for ChildEvent {}
