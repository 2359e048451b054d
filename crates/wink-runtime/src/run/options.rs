//! All that a caller can set for one run.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::Shared;
use serde_json::{Map, Value};
use wink_core::{BoxFuture, Budget, Content, Limits, RunId};
use wink_fs::{ChangeSet, Workspace};
use wink_prompt::resources::Resources;
use wink_prompt::{Bound, Narrowing, ParamError, Policy, ToolChanges};
use wink_session::{SessionError, StoredEvent, Transaction};

use super::IdleSlot;
use crate::children::Parent;
use crate::journal::{CheckFinished, ChildOrigin, StoredLayer};
use crate::{ConversationHandle, InputHandler};

type Seed = dyn Fn(&mut Transaction) -> Result<(), SessionError> + Send + Sync;

/// What a [`Run`](crate::Run) does if the store already has a run with its id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfStored {
    /// It fails to start.
    #[default]
    Fail,
    /// It resumes that run. One with other params is another job, and is refused.
    Resume,
    /// It resumes that run with the params that it has.
    ResumeWithItsParams,
    /// The same, but a run that was [cancelled](crate::cancel) only gives its outcome.
    ResumeUnlessCancelled,
    /// It gives the outcome that the run has so far, and does no more work on it.
    GiveOutcome,
}

/// A run's place in its tree.
#[derive(Clone, Default)]
pub(crate) enum Role {
    #[default]
    Root,
    /// A stage of a flow, or an attempt.
    Stage(ParentLink),
    /// A run of its parent's own definition, which gets a last turn after `last_step`.
    Helper { link: ParentLink, narrowing: Arc<Narrowing>, last_step: u32 },
}

/// A child's parent, and the name that it has there.
#[derive(Clone)]
pub(crate) struct ParentLink {
    pub(crate) parent: Parent,
    pub(crate) name: String,
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) id: Option<RunId>,
    pub(crate) role: Role,

    /// The params of a new run. Without them the run must be stored already.
    pub(crate) bound: Option<Result<Bound, ParamError>>,
    pub(super) seeds: Vec<Arc<Seed>>,
    /// The initial state of an attempt, which is its parent's and replaces all seeds.
    pub(crate) initial_events: Option<Arc<[StoredEvent]>>,
    /// The baseline that its parent has taken for it.
    pub(crate) baseline: Option<Arc<CheckFinished>>,
    pub(crate) if_stored: IfStored,
    pub(super) accepts_changes: bool,
    pub(super) takes_over: bool,

    pub(crate) policies: Vec<Arc<dyn Policy>>,
    /// The tools of the first of `policies`, if that is the run's allowlist.
    pub(super) allowlist: Option<Vec<String>>,
    /// What follows the changes that a stored run has.
    pub(crate) tool_changes: ToolChanges,
    pub(crate) resources: Resources,
    pub(crate) limits: Option<Limits>,
    pub(super) shared_budget: Option<Budget>,
    /// The name and the limits of the agent that pays for it.
    pub(super) payer: Option<(String, Limits)>,
    pub(super) workspace: Option<Arc<Workspace>>,
    /// For a new child, the layer that holds the staged files of `workspace`, but for these changes.
    pub(crate) layer: Option<Arc<(StoredLayer, ChangeSet)>>,
    pub(super) hidden: Vec<PathBuf>,
    pub(super) shown_at: Option<PathBuf>,
    pub(super) labels: Map<String, Value>,

    pub(crate) message: Option<Content>,
    /// What follows the first message of a new run.
    pub(crate) attachments: Vec<wink_core::Part>,
    /// The message is added only if the run has had fewer requests than this.
    pub(crate) turn: Option<u32>,
    /// The only tools that the message allows.
    pub(crate) allowed_tools: Option<Vec<String>>,

    pub(crate) signal: Option<Shared<BoxFuture<'static, ()>>>,
    /// Once it is set, the children at any depth begin no further step or call.
    pub(crate) pause_children: Arc<AtomicBool>,
    /// The tools whose calls are approved with nobody being asked.
    pub(crate) approved_tools: Vec<String>,
    pub(crate) handler: Option<Arc<dyn InputHandler>>,
    pub(crate) inbox: Option<ConversationHandle>,
    /// Set if it is one of several turns in this process.
    pub(crate) idle: Option<IdleSlot>,
}

impl Options {
    fn link(&self) -> Option<&ParentLink> {
        match &self.role {
            Role::Root => None,
            Role::Stage(link) | Role::Helper { link, .. } => Some(link),
        }
    }

    pub(crate) fn parent(&self) -> Option<&Parent> {
        self.link().map(|link| &link.parent)
    }

    /// What the journal of a child says of its parent.
    pub(super) fn origin(&self) -> Option<ChildOrigin> {
        let ParentLink { parent, name } = self.link()?;
        let narrowing = match &self.role {
            Role::Helper { narrowing, .. } => Some(Arc::clone(narrowing)),
            _ => None,
        };
        let files = self.layer.as_deref().map(|(layer, _)| layer.digest);
        Some(ChildOrigin { parent: parent.id().clone(), name: name.clone(), narrowing, files })
    }

    /// Whether someone hears each answer and can act on it: a helper's parent, or a person who converses.
    pub(crate) fn is_attended(&self) -> bool {
        matches!(self.role, Role::Helper { .. }) || self.inbox.is_some() && self.handler.is_some()
    }

    pub(crate) fn is_told_to_pause(&self) -> bool {
        self.link().is_some() && self.pause_children.load(Ordering::Relaxed)
    }
}
