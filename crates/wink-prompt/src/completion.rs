//! The test for "done".

use std::any::Any;
use std::sync::Arc;

use serde_json::Value;
use wink_core::{BoxError, BoxFuture};

use crate::Context;

/// Decides whether a run that has valid output is really done. If not, the model is told why and
/// goes back to work. A check that fails or panics says that it is not.
///
/// An async closure is a check:
///
/// ```
/// use wink_prompt::{Claim, Completion, Prompt, Unfinished};
///
/// let has_report = async |claim: Claim| match claim.context.workspace().exists("report.md") {
///     true => Ok(()),
///     false => Err(Unfinished::new("Write report.md.")),
/// };
/// let declined = async |claim: Claim| match claim.output == "nothing to report" {
///     true => Ok(()),
///     false => Err(Unfinished::new("Answer `nothing to report`.")),
/// };
/// let prompt = Prompt::builder("audit", "report").completion(has_report.or(declined));
/// ```
pub trait Completion: Any + Send + Sync {
    /// Judges `claim`.
    fn check(&self, claim: Claim) -> BoxFuture<'_, Result<(), Unfinished>>;

    /// Looks at the untouched files, before the model's first request. Gives what to tell the model.
    /// The `context` is as for a [`Claim`].
    ///
    /// # Errors
    ///
    /// Says why no work could pass the check. The run then fails before it has spent anything.
    fn baseline(&self, context: Context) -> BoxFuture<'_, Result<Option<String>, Unfinished>> {
        let _ = context;
        Box::pin(std::future::ready(Ok(None)))
    }

    /// Passes if both do.
    fn and(self, other: impl Completion) -> Checks
    where
        Self: Sized,
    {
        Checks::all().with(self).with(other)
    }

    /// Passes if either does.
    fn or(self, other: impl Completion) -> Checks
    where
        Self: Sized,
    {
        Checks::any().with(self).with(other)
    }
}

impl<F, R> Completion for F
where
    F: Fn(Claim) -> R + Send + Sync + 'static,
    R: Future<Output = Result<(), Unfinished>> + Send + 'static,
{
    fn check(&self, claim: Claim) -> BoxFuture<'_, Result<(), Unfinished>> {
        Box::pin(self(claim))
    }
}

/// A model's word that it is done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Claim {
    /// The validated output: a string for text.
    pub output: Value,
    /// A copy of the run's state and files, with its resources and model. Changes to it are dropped,
    /// but for [log](wink_session::SliceKind::Log) events, which are journalled as evidence.
    pub context: Context,
}

impl Claim {
    /// A claim of `output`, to try a check on.
    pub fn new(output: Value, context: Context) -> Self {
        Self { output, context }
    }
}

/// What is left to do, in words for the model. Any error or string converts to one.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{what}")]
pub struct Unfinished {
    what: String,
    is_blocked: bool,
}

impl Unfinished {
    /// Work is left, as `what` says.
    pub fn new(what: impl Into<String>) -> Self {
        Self { what: what.into(), is_blocked: false }
    }

    /// The check cannot be made, and nothing that the model does would help. The run fails at once,
    /// and is checked again if it is resumed.
    pub fn blocked(what: impl Into<String>) -> Self {
        Self { what: what.into(), is_blocked: true }
    }

    /// Whether this ends the run.
    pub fn is_blocked(&self) -> bool {
        self.is_blocked
    }
}

impl<E: Into<BoxError>> From<E> for Unfinished {
    fn from(error: E) -> Self {
        Self::new(error.into().to_string())
    }
}

/// Several checks as one. They run in order until the result is known, and an empty set passes.
#[derive(Clone, Default, derive_more::Debug)]
#[must_use]
#[debug("{}({})", if *needs_any { "Any" } else { "All" }, checks.len())]
pub struct Checks {
    checks: Vec<Arc<dyn Completion>>,
    needs_any: bool,
}

impl Checks {
    /// A set that passes if all of its checks do.
    pub fn all() -> Self {
        Self { checks: Vec::new(), needs_any: false }
    }

    /// A set that passes if any of its checks does.
    pub fn any() -> Self {
        Self { checks: Vec::new(), needs_any: true }
    }

    /// Adds a check.
    pub fn with(mut self, check: impl Completion) -> Self {
        self.checks.push(Arc::new(check));
        self
    }

    pub(crate) fn len(&self) -> usize {
        self.checks.len()
    }

    /// The first check of type `T`, in this set or in one within it.
    pub fn find<T: Completion>(&self) -> Option<&T> {
        self.checks.iter().find_map(|check| {
            let check: &dyn Any = check.as_ref();
            check.downcast_ref().or_else(|| check.downcast_ref::<Self>()?.find())
        })
    }

    /// Whether there is no check.
    pub fn is_empty(&self) -> bool {
        self.checks.is_empty()
    }
}

impl Completion for Checks {
    fn baseline(&self, context: Context) -> BoxFuture<'_, Result<Option<String>, Unfinished>> {
        Box::pin(async move {
            let mut notes = Vec::new();
            let mut hopeless = 0;
            for check in &self.checks {
                match check.baseline(context.clone()).await {
                    Ok(note) => notes.extend(note),
                    Err(_) if self.needs_any && hopeless + 1 < self.checks.len() => hopeless += 1,
                    Err(why) => return Err(why),
                }
            }
            Ok((!notes.is_empty()).then(|| notes.join("\n\n")))
        })
    }

    fn check(&self, claim: Claim) -> BoxFuture<'_, Result<(), Unfinished>> {
        Box::pin(async move {
            let mut alternatives = Vec::new();
            let mut is_blocked = true;
            for check in &self.checks {
                match (check.check(claim.clone()).await, self.needs_any) {
                    (Ok(()), false) => {}
                    (Err(left), true) => {
                        is_blocked &= left.is_blocked;
                        alternatives.push(left.what);
                    }
                    (decisive, _) => return decisive,
                }
            }
            if alternatives.is_empty() {
                Ok(())
            } else {
                Err(Unfinished { what: alternatives.join("\nOr: "), is_blocked })
            }
        })
    }
}
