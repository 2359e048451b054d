//! The bodies of records about children and flows. Their serde forms are permanent too.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wink_core::{Digest, RunId, Usage};
use wink_fs::Manifest;
use wink_prompt::Narrowing;
use wink_session::StoredEvent;

use crate::summary::is_zero;
use crate::{ErrorKind, Summary};

/// Whose child a run is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ChildOrigin {
    pub(crate) parent: RunId,
    pub(crate) name: String,
    /// Set if it is a helper, which runs its parent's own definition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) narrowing: Option<Arc<Narrowing>>,
    /// The [layer](super::Layer) of the staged files that it began with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) files: Option<Digest>,
}

/// All that a child and its own children have spent so far. It replaces any earlier record of that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ChildSpent {
    pub(crate) run: RunId,
    pub(crate) steps: u32,
    pub(crate) usage: Usage,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub(crate) estimated_usage: Usage,
    pub(crate) cost_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cut_short: Option<ErrorKind>,
}

impl ChildSpent {
    pub(crate) fn of(child: &Summary) -> Self {
        let steps = child.steps.saturating_add(child.child_steps);
        Self {
            run: child.id.clone(),
            steps,
            usage: child.usage,
            estimated_usage: child.estimated_usage,
            cut_short: child.cut_short,
            cost_usd: child.cost_usd,
        }
    }

    /// What it adds to an `earlier` record.
    pub(crate) fn since(&self, earlier: Option<&Self>) -> Self {
        let cost_usd = self.cost();
        let Some(earlier) = earlier else { return Self { cost_usd, ..self.clone() } };
        Self {
            run: self.run.clone(),
            steps: self.steps.saturating_sub(earlier.steps),
            usage: self.usage.since(earlier.usage),
            estimated_usage: self.estimated_usage.since(earlier.estimated_usage),
            cut_short: self.cut_short,
            cost_usd: cost_usd.map(|usd| usd - earlier.cost().unwrap_or(usd)),
        }
    }

    /// A child that has spent nothing has cost nothing, even on a model without prices.
    fn cost(&self) -> Option<f64> {
        let has_spent = self.steps > 0 || (self.usage + self.estimated_usage).total() > 0;
        if has_spent { self.cost_usd } else { Some(0.0) }
    }
}

/// Something that a flow's function must find again when it is rerun.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct FlowNoted {
    pub(crate) name: String,
    pub(crate) value: Value,
    /// Whether the flow is about to act on the outside world.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_intent: bool,
    /// The flow's file changes, in the note of its result.
    #[serde(default, skip_serializing_if = "Manifest::is_empty")]
    pub(crate) changes: Manifest,
    /// The events that it takes over from its children, in that note too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) events: Vec<StoredEvent>,
    /// The attempt whose result this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) winner: Option<RunId>,
}

impl FlowNoted {
    pub(crate) fn new(name: impl Into<String>, value: Value) -> Self {
        Self { name: name.into(), value, ..Self::default() }
    }
}
