//! Some calls wait for a person's approval.

use std::sync::Arc;

use wink_prompt::{Ask, Denial, Policy, Proposal};

use super::Rule;
use crate::names::owned;

/// Has a person approve a call before it runs.
///
/// ```
/// use wink_prompt::Prompt;
/// use wink_tools::policies::Approval;
///
/// let is_small = |amount: u64| amount <= 100;
/// let prompt = Prompt::builder("shop", "support")
///     .policy(Approval::always(["close_account"]))
///     .policy(Approval::when("refund", move |call| !call.arguments["amount"].as_u64().is_some_and(is_small)));
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Approval({:?})", self.tools)]
pub struct Approval {
    tools: Vec<String>,
    rule: Arc<Rule>,
}

impl Approval {
    /// For every call of the tools in `names`.
    pub fn always(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { tools: owned(names), rule: Arc::new(|_| true) }
    }

    /// For the calls of `tool` of which `rule` holds.
    pub fn when(
        tool: impl Into<String>,
        rule: impl Fn(&Proposal<'_>) -> bool + Send + Sync + 'static,
    ) -> Self {
        Self { tools: vec![tool.into()], rule: Arc::new(rule) }
    }
}

impl Policy for Approval {
    fn check(&self, _: &Proposal<'_>) -> Result<(), Denial> {
        Ok(())
    }

    fn ask(&self, call: &Proposal<'_>) -> Option<Ask> {
        (self.applies_to(call.tool) && (self.rule)(call)).then_some(Ask::Approval)
    }

    fn named_tools(&self) -> Vec<&str> {
        self.tools.iter().map(String::as_str).collect()
    }

    fn applies_to(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool)
    }
}
