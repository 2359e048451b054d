//! The tools that one run has gained and lost.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Bound;
use crate::tree::Origin;

/// How a run's tools differ from its definition's. Its serde form is part of the journal format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolChanges(BTreeMap<String, bool>);

impl ToolChanges {
    /// Says whether the run has the tool `name`.
    pub fn set(&mut self, name: impl Into<String>, is_present: bool) {
        self.0.insert(name.into(), is_present);
    }

    /// These changes, and then the `later` ones.
    #[must_use]
    pub fn followed_by(mut self, later: &Self) -> Self {
        self.0.extend(later.0.clone());
        self
    }

    /// The tools that the run has been given.
    pub fn gained(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter(|(_, is_present)| **is_present).map(|(name, _)| name.as_str())
    }

    /// Whether the tool `name` has been taken from the run.
    pub fn is_removed(&self, name: &str) -> bool {
        self.0.get(name) == Some(&false)
    }

    /// Whether the run has just the tools of its definition.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Bound {
    /// The prompt as a run with these `changes` has it.
    #[must_use]
    pub fn with_tool_changes(self, changes: ToolChanges) -> Self {
        Self { tool_changes: Arc::new(changes), ..self }
    }

    /// The tools that its run has gained and lost.
    pub fn tool_changes(&self) -> &ToolChanges {
        &self.tool_changes
    }

    /// Whether the run has the tool at this index, be its section open or not.
    pub(super) fn has_tool(&self, at: usize) -> bool {
        let guarded = &self.tree.tools[at];
        let name = guarded.tool.spec().name();
        let is_present = self.tool_changes.0.get(name).copied().unwrap_or(!guarded.is_added());
        let is_passed_on = self.narrowing.iter().all(|only| only.tools.iter().any(|it| it == name));
        is_present && (is_passed_on || guarded.is_built_in())
    }

    /// Writes the guidance of each added toolset of which the run has a tool.
    pub(super) fn write_added_guidance(&self, text: &mut String) {
        let mut all: Vec<_> = (self.tree.tools.iter().enumerate())
            .filter_map(|(at, guarded)| match &guarded.origin {
                Origin::Added { guidance } if self.has_tool(at) => guidance.as_deref(),
                _ => None,
            })
            .collect();
        all.dedup();
        text.extend(all.into_iter().flat_map(|guidance| ["\n\n", guidance]));
    }
}
