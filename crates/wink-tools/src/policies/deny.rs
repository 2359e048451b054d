//! Some calls never run.

use std::sync::Arc;

use wink_core::{BoxError, ToolSpec};
use wink_prompt::{Denial, Policy, Proposal};

use super::{Rule, check_argument};

/// Denies those calls of a tool of which a rule holds.
///
/// ```
/// use wink_prompt::Prompt;
/// use wink_tools::policies::Deny;
///
/// let policy = Deny::when("deploy", "production is frozen", |call| call.arguments["target"] == "production");
/// let prompt = Prompt::builder("harbor", "release").policy(policy);
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Deny({:?})", self.tool)]
pub struct Deny {
    tool: String,
    reason: String,
    rule: Arc<Rule>,
    argument: Option<String>,
}

impl Deny {
    /// For the calls of `tool` of which `rule` holds. The model is told `reason`.
    pub fn when(
        tool: impl Into<String>,
        reason: impl Into<String>,
        rule: impl Fn(&Proposal<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { tool: tool.into(), reason: reason.into(), rule: Arc::new(rule), argument: None }
    }

    /// Names the [argument](Proposal::argument) that the rule reads, so that a prompt whose tool lacks it
    /// does not build.
    #[must_use]
    pub fn with_argument(self, name: impl Into<String>) -> Self {
        Self { argument: Some(name.into()), ..self }
    }
}

impl Policy for Deny {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        if self.applies_to(call.tool) && (self.rule)(call) {
            let missing = self.argument.as_ref().filter(|name| call.argument(name).is_none());
            let remedy = missing.map(|name| format!("Give `{name}`, so that it can be checked."));
            return Err(Denial::new(&self.reason, remedy.as_deref().unwrap_or("Try another way.")));
        }
        Ok(())
    }

    fn check_spec(&self, spec: &ToolSpec) -> Result<(), BoxError> {
        let whole = self.argument.iter().filter(|it| spec.parameters()["properties"][it].is_null());
        whole.map(|name| name.split('.')).try_for_each(|path| check_argument(spec, path))
    }

    fn named_tools(&self) -> Vec<&str> {
        vec![&self.tool]
    }

    fn applies_to(&self, tool: &str) -> bool {
        self.tool == tool
    }
}
