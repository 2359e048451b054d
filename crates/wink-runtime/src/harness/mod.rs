//! Running on a loop that someone else owns.
//!
//! A harness decides what to do next, as a model does, but it keeps its own conversation and lives
//! for a whole run. The runtime sees each call that it makes as a reply with that call, and the end
//! of its turn as a reply with none. So the gateway, the journal, approvals, completion checks and
//! limits are the very ones of wink's own loop.

mod active;
mod as_model;

use wink_core::ToolSpec;
use wink_core::{BoxError, BoxFuture, Effect, Limits, Message, ModelStream, Request, RunId};
use wink_fs::Workspace;
use wink_prompt::resources::Resources;

pub(crate) use self::active::ActiveHarness;
pub(crate) use self::as_model::HarnessAsModel;
use crate::RunKind;

/// A loop that is not wink's, such as a vendor's program or an MCP client. See
/// [`Runner::on_harness`](crate::Runner::on_harness).
pub trait Harness: Send + Sync + 'static {
    /// The name that the journal records, such as `codex:MODEL`. It holds no secret.
    fn name(&self) -> &str;

    /// The kind of its runs: [`Served`](RunKind::Served) if it only passes on a client's calls.
    fn kind(&self) -> RunKind {
        RunKind::Harness
    }

    /// Prepares for one attempt of a run: from its start, or from a resumption. This comes before
    /// anything is journalled, and should leave slow work to the first
    /// [`advance`](HarnessSession::advance).
    ///
    /// # Errors
    ///
    /// Refuses the run, saying what it lacks and the remedy.
    fn open(&self, config: SessionConfig<'_>) -> Result<Box<dyn HarnessSession>, BoxError>;
}

/// A [`Harness`] at work on one run. Dropping it must end whatever it has started.
pub trait HarnessSession: Send {
    /// Passes on what is [new](TurnInput::new_messages), and gives the harness's next action as a reply: the calls
    /// that it now waits for, or else the text with which it ended its turn. The reply's usage is
    /// what was spent since the last, and the harness's own messages go in its opaque parts.
    ///
    /// The stream is dropped if the run is stopped, and the session is then closed.
    fn advance<'a>(&'a mut self, input: TurnInput<'a>) -> ModelStream<'a>;

    /// Says how things stand when a resumed run is about to run calls of an earlier session, such as
    /// one that has now been approved. This comes before the first [`advance`](Self::advance).
    fn resume_calls(&mut self, input: TurnInput<'_>) {
        let _ = input;
    }

    /// Resources that it adds for the run's tools.
    fn resources(&self) -> Resources {
        Resources::new()
    }

    /// Ends it in good order, once the run has ended in any way. It may have calls with no result.
    fn close(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// What a [`Harness`] is told before a run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct SessionConfig<'a> {
    /// The run, unless this is a lone request, as of a tool that asks the model something.
    pub run: Option<&'a RunId>,
    /// Every tool that the run may come to offer, with its effect. A call of one that is not offered
    /// yet is refused.
    pub tools: &'a [(ToolSpec, Effect)],
    /// Those of the tools that a policy singles out, as against one that covers all.
    pub guarded: &'a [&'a str],
    /// The run's limits. The runtime enforces them, by the usage that replies report.
    pub limits: &'a Limits,
    /// The run's files, as they stand.
    pub workspace: &'a Workspace,
}

/// What a [`HarnessSession`] is to move on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TurnInput<'a> {
    /// What wink's own loop would now ask a model: the instructions, the whole conversation and the
    /// tools that are offered.
    pub request: Request<'a>,
    /// The tools of sections that may yet open, for a harness that must declare all at its start.
    pub withheld: &'a [ToolSpec],
    /// The messages since this session's last reply: the results of its calls, or a message from
    /// the user. At first that is the whole conversation, which for a resumed run has earlier
    /// replies and results too.
    pub new_messages: &'a [Message],
    /// The run's files, as they stand.
    pub workspace: &'a Workspace,
}
