//! Only some tools may be called.

use crate::{Denial, Policy, Proposal};

/// Denies every tool that it does not name.
#[derive(Clone, Debug)]
pub struct Allowlist(Vec<String>);

impl Allowlist {
    /// Allows only the tools in `names`.
    pub fn new(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self(names.into_iter().map(Into::into).collect())
    }
}

impl Policy for Allowlist {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        if !self.applies_to(call.tool) {
            return Ok(());
        }
        let remedy = match &self.0[..] {
            [] => "Answer without it.".to_owned(),
            names => format!("Use `{}` instead.", names.join("` or `")),
        };
        Err(Denial::new(format!("`{}` is not among the allowed tools", call.tool), remedy))
    }

    fn applies_to(&self, tool: &str) -> bool {
        !self.0.iter().any(|allowed| allowed == tool)
    }
}
