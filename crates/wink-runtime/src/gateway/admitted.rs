//! A call that its policies allow: what they want asked first, and running it under guard.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use serde_json::Value;
use wink_core::{Clock, Content, Effect, Part};
use wink_fs::{ChangeSet, Workspace};
use wink_prompt::{Ask, Context, Denial, Policy, Proposal, Question, Tool, ToolError};
use wink_session::Snapshot;

use super::{CallContext, Refused};
use crate::{DeferredCall, Refusal, wording};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);
/// The most text that one result may put in the conversation.
const MAX_RESULT_BYTES: usize = 256 << 10;

/// A call that may run.
pub(crate) struct Admitted<'a> {
    pub(crate) tool: &'a dyn Tool,
    pub(crate) arguments: Value,
    pub(crate) needs_approval: bool,
    pub(crate) question: Option<Question>,
    /// Its policies, if it has any, and what they judged it on.
    review: Option<Box<Review<'a>>>,
}

struct Review<'a> {
    policies: Vec<&'a dyn Policy>,
    arguments: Value,
    state: Snapshot,
    workspace: Workspace,
}

impl Review<'_> {
    /// Puts `question` to every policy.
    fn ask(
        &self,
        tool: &dyn Tool,
        mut question: impl FnMut(&dyn Policy, &Proposal<'_>) -> Result<(), Denial>,
    ) -> Result<(), Refused> {
        let call = Proposal::new(tool.spec().name(), &self.arguments, &self.state, &self.workspace);
        verdict(|| self.policies.iter().try_for_each(|policy| question(*policy, &call)))
    }
}

/// What a policy says in `judge`. If it panics, that is a denial.
pub(super) fn verdict<T>(judge: impl FnOnce() -> Result<T, Denial>) -> Result<T, Refused> {
    catch_unwind(AssertUnwindSafe(judge))
        .unwrap_or_else(|panic| Err(std::io::Error::other(panic_message(&*panic)).into()))
        .map_err(|denial| Refused::new(Refusal::Policy, denial.to_string()))
}

impl<'a> Admitted<'a> {
    /// A call of which `policies` judge only the changes.
    pub(super) fn unchecked(
        policies: Vec<&'a dyn Policy>,
        tool: &'a dyn Tool,
        arguments: Value,
        call_context: &CallContext<'_>,
    ) -> Self {
        let review = (!policies.is_empty()).then(|| {
            let state = call_context.state.clone();
            let workspace = call_context.workspace.fork();
            Box::new(Review { policies, arguments: arguments.clone(), state, workspace })
        });
        Self { tool, arguments, needs_approval: false, question: None, review }
    }

    /// Has `policies` judge a call, or gives the denial.
    pub(super) fn by(
        policies: Vec<&'a dyn Policy>,
        tool: &'a dyn Tool,
        arguments: Value,
        call_context: &CallContext<'_>,
    ) -> Result<Self, Refused> {
        let mut admitted = Self::unchecked(policies, tool, arguments, call_context);
        let Some(review) = &admitted.review else { return Ok(admitted) };
        review.ask(tool, Policy::check)?;
        review.ask(tool, |policy, call| {
            match policy.ask(call) {
                Some(Ask::Question(question)) => _ = admitted.question.get_or_insert(question),
                ask => admitted.needs_approval |= ask.is_some(),
            }
            Ok(())
        })?;
        Ok(admitted)
    }

    /// Has its policies judge the `changes` that it staged.
    pub(crate) fn check_changes(&self, changes: impl FnOnce() -> ChangeSet) -> Result<(), Refused> {
        match self.review.as_ref().map(|review| (review, changes())) {
            Some((review, changes)) if changes.changes_files() => {
                review.ask(self.tool, |policy, call| policy.check_changes(call, &changes))
            }
            _ => Ok(()),
        }
    }

    /// Runs the tool, or queues the call if the tool is deferred.
    pub(crate) async fn run(
        &mut self,
        context: Context,
        clock: &dyn Clock,
    ) -> Result<Content, ToolError> {
        let arguments = self.arguments.take();
        if self.tool.effect() == Effect::Deferred {
            context.dispatch(DeferredCall::new(self.tool.spec().name(), arguments, &context)?)?;
            return Ok(wording::QUEUED.into());
        }
        call_guarded(self.tool, arguments, &context, clock).await
    }
}

/// Calls `tool`. A panic or a timeout is an ordinary failure.
pub(crate) async fn call_guarded(
    tool: &dyn Tool,
    arguments: Value,
    context: &Context,
    clock: &dyn Clock,
) -> Result<Content, ToolError> {
    let limit = tool.timeout().unwrap_or(DEFAULT_TIMEOUT);
    // Both start at their first poll, so a call that is ready at once sets no timer.
    let call = pin!(
        AssertUnwindSafe(async { tool.call(arguments, context.clone()).await }).catch_unwind()
    );
    let timeout = pin!(async { clock.sleep(limit).await });
    let message = match select(call, timeout).await {
        Either::Left((Ok(result), _)) => return Ok(result?.content().clone()),
        Either::Left((Err(panic), _)) => wording::panicked(panic_message(&*panic), tool.effect()),
        Either::Right(_) => wording::timed_out(limit, tool.effect()),
    };
    context.report_doubt();
    Err(ToolError::new(message))
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref().copied()).unwrap_or("no message")
}

/// Cuts a result whose text is too long, and says so.
pub(crate) fn capped(content: Content) -> Content {
    let text = content.text();
    if text.len() <= MAX_RESULT_BYTES {
        return content;
    }
    let head = &text[..text.floor_char_boundary(MAX_RESULT_BYTES)];
    let texts = [head.to_owned(), wording::cut(head.len(), text.len())].map(Part::Text);
    let images = content.parts().iter().filter(|part| !matches!(part, Part::Text(_)));
    texts.into_iter().chain(images.cloned()).collect()
}
