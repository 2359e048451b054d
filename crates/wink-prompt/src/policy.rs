//! Rules that a call must pass before its tool runs.

use serde_json::Value;
use wink_core::{BoxError, ToolSpec};
use wink_fs::{ChangeSet, Workspace};
use wink_session::{Reducers, Snapshot};

use crate::Ask;

/// A rule about tool calls. Every policy of a tool must allow a call, and one that fails or
/// panics denies it. A policy is synchronous and changes nothing.
///
/// A closure is a policy:
///
/// ```
/// use wink_prompt::{Denial, Proposal, Section};
///
/// let section = Section::new("mail", "Mail", "").policy(|call: &Proposal<'_>| {
///     match call.arguments["to"].as_str() {
///         Some(to) if to.ends_with("@example.com") => Ok(()),
///         _ => Err(Denial::new("mail stays inside the company", "Write to example.com.")),
///     }
/// });
/// ```
#[expect(unused_variables, reason = "the defaults name what an implementation gets")]
pub trait Policy: Send + Sync + 'static {
    /// Decides whether `call` may run.
    ///
    /// # Errors
    ///
    /// Returns the denial that the model is shown.
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial>;

    /// Gives the arguments that `call` is to run with, if they are not the model's.
    ///
    /// Policies rewrite in turn, and each result must fit the tool's schema. All of them then
    /// [check](Self::check) the last one, which is journalled, shown to whoever approves the call, and
    /// told to the model. Arguments that a person wrote are checked, but never rewritten,
    /// so `check` must refuse any value that nobody may choose.
    ///
    /// # Errors
    ///
    /// Returns the denial that the model is shown.
    fn rewrite(&self, call: &Proposal<'_>) -> Result<Option<Value>, Denial> {
        Ok(None)
    }

    /// Decides whether a call that has run may commit the file `changes` that it staged. This sees
    /// what really changed, whatever the arguments said.
    ///
    /// # Errors
    ///
    /// Returns the denial that the model is shown. The call is rolled back.
    fn check_changes(&self, call: &Proposal<'_>, changes: &ChangeSet) -> Result<(), Denial> {
        Ok(())
    }

    /// What a person must be asked before `call` runs, once every policy has allowed it.
    fn ask(&self, call: &Proposal<'_>) -> Option<Ask> {
        None
    }

    /// Whether the policy has anything to say about `tool`. A call under a policy waits for all
    /// earlier calls to commit, so narrowing this lets other read-only calls run at once.
    fn applies_to(&self, tool: &str) -> bool {
        true
    }

    /// The tools that it names. A prompt that lacks one does not build, so that a misspelt name
    /// cannot leave a tool unguarded.
    fn named_tools(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Given the names of all the prompt's tools, when it is built.
    ///
    /// # Errors
    ///
    /// Says why the policy could not take effect, and what to change.
    fn check_tools(&self, tools: &[&str]) -> Result<(), BoxError> {
        Ok(())
    }

    /// Given each tool that it [applies to](Self::applies_to), before any run calls that.
    ///
    /// # Errors
    ///
    /// Says why the policy could not take effect, and what to change.
    fn check_spec(&self, spec: &ToolSpec) -> Result<(), BoxError> {
        Ok(())
    }

    /// Given a new run's files, before its first step.
    ///
    /// # Errors
    ///
    /// Says why the policy could not take effect, and what to change.
    fn check_files(&self, files: &Workspace) -> Result<(), BoxError> {
        Ok(())
    }

    /// Whether a call can use up what would allow another. If so, a run's children take turns, so
    /// that each starts from what the last one did.
    fn limits_calls(&self) -> bool {
        false
    }

    /// The reducers that keep the policy's state, usually from
    /// [`ToolInvoked`](wink_session::events::ToolInvoked) events that are `ok`. Policies that share
    /// state must return clones of one `Reducers`, or it runs once for each.
    fn reducers(&self) -> Reducers {
        Reducers::new()
    }
}

impl<F: Fn(&Proposal<'_>) -> Result<(), Denial> + Send + Sync + 'static> Policy for F {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        self(call)
    }
}

/// A call that has not run yet.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Proposal<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// The arguments, which match the tool's schema.
    pub arguments: &'a Value,
    /// The state that the call would start from.
    pub state: &'a Snapshot,
    /// The files that the call would start from.
    pub workspace: &'a Workspace,
}

impl<'a> Proposal<'a> {
    /// A call of `tool`, to try a policy on.
    pub fn new(
        tool: &'a str,
        arguments: &'a Value,
        state: &'a Snapshot,
        workspace: &'a Workspace,
    ) -> Self {
        Self { tool, arguments, state, workspace }
    }

    /// The argument `name`, in which dots lead into an object. `None` if it is left out, or null.
    pub fn argument(&self, name: &str) -> Option<&'a Value> {
        let nested = || name.split('.').try_fold(self.arguments, |value, key| value.get(key));
        self.arguments.get(name).or_else(nested).filter(|value| !value.is_null())
    }
}

/// Why a call may not run, and what would change that. Any error or string converts to one.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("Denied: {}. {}", self.reason.trim_end_matches('.'), self.remedy)]
pub struct Denial {
    reason: String,
    remedy: String,
}

impl Denial {
    /// A denial for `reason`, a clause. `remedy` is a sentence that says what would satisfy the
    /// policy.
    pub fn new(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { reason: reason.into(), remedy: remedy.into() }
    }
}

impl<E: Into<BoxError>> From<E> for Denial {
    fn from(error: E) -> Self {
        let error = error.into();
        Self::new(format!("a policy could not be checked: {error}"), "Try another way.")
    }
}
