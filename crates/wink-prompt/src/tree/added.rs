//! Tools that a conversation adds to a prompt that is built already.
//!
//! They belong to no section and are no part of the fingerprint. A run has one only if its
//! [`ToolChanges`](crate::ToolChanges) say so, so one prompt serves every turn of a replay.

use std::sync::Arc;

use super::{GuardedTool, Origin};
use crate::{BuildError, Prompt, Toolset};

impl<O> Prompt<O> {
    /// The same prompt with the tools of `toolset` too, under the policies of the whole prompt. A tool
    /// that was added earlier under one of their names is replaced. No run is offered them until its
    /// [`ToolChanges`](crate::ToolChanges) name them, as those of a conversation do.
    ///
    /// # Errors
    ///
    /// Fails if a tool is invalid, if the prompt's definition has one of that name, or if the set
    /// needs a seed, which only a new run gets.
    pub fn with_added_tools(&self, toolset: &Toolset) -> Result<Self, BuildError> {
        if !toolset.seeds.is_empty() {
            let message =
                "these tools need the state that a run starts with: put them in a section";
            return Err(BuildError::new("tools", "seed", message.to_owned()));
        }
        let mut tree = Arc::unwrap_or_clone(Arc::clone(&self.tree));
        tree.settings.take_from(toolset);
        for tool in &toolset.tools {
            let name = tool.spec().name();
            let is_namesake = |other: &GuardedTool| other.tool.spec().name() == name;
            tree.tools.retain(|other| !(other.is_added() && is_namesake(other)));
            if tree.tools.iter().any(is_namesake) {
                let message =
                    format!("the agent has a tool `{name}` already: give this another name");
                return Err(BuildError::new("tools", name, message));
            }
            let policies = toolset.policies.iter().chain(&tree.settings.policies);
            let origin = Origin::Added { guidance: toolset.guidance.clone() };
            tree.tools.push(GuardedTool::new(tool, policies, origin)?);
        }
        let named = toolset.policies.iter().flat_map(|policy| policy.named_tools());
        tree.check_guarded(&named.map(str::to_owned).collect::<Vec<_>>())?;
        Ok(Self { tree: Arc::new(tree), output: self.output.clone() })
    }
}
