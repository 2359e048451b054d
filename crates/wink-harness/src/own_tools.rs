//! The vendor's own tools, as tools of the agent.
//!
//! A request for permission becomes a call, and so meets the policies and approvals of any other.
//! The handler grants it, waits until the program has done the work, and stages what changed.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use wink_core::{BoxError, Effect, ToolCall, ToolSpec};
use wink_prompt::ToolFuture;
use wink_prompt::resources::Scope;
use wink_prompt::{Context, Tool, ToolOutput, Toolset};

use crate::kind::ToolKind;
use crate::session::SessionResource;

/// Turns on the vendor's own tools for reading, editing and running commands. They work on a
/// private copy of the workspace, and what they change is staged like any other change.
///
/// Policies and approvals see each use as a call of `vendor_read`, `vendor_edit` or
/// `vendor_execute`, with the arguments `tool`, `input` and `paths`. [`Toolset::only`] turns on
/// fewer. An agent with any of them is refused anywhere but on a [`Vendor`](crate::Vendor).
pub fn vendor_tools() -> Toolset {
    let schema = json!({"type": "object", "required": ["tool", "input", "paths"], "properties": {
        "tool": {"type": "string"},
        "input": {},
        "paths": {"type": "array", "items": {"type": "string"}},
    }});
    let about = "Stands for some of the vendor's own tools. No model calls it by this name.";
    let own = |kind: ToolKind| Own(kind, ToolSpec::new(kind.tool(), about, schema.clone()));
    ToolKind::ALL.into_iter().map(own).fold(Toolset::new(), Toolset::tool).accepts_overrides(false)
}

struct Own(ToolKind, ToolSpec);

impl Tool for Own {
    fn has_trusted_schema(&self) -> bool {
        true
    }

    fn spec(&self) -> &ToolSpec {
        &self.1
    }

    fn call(&self, arguments: Value, context: Context) -> ToolFuture<'_> {
        Box::pin(async move {
            let shared: Arc<SessionResource> = context.resource()?;
            let call = ToolCall::new("", self.0.tool(), arguments.to_string());
            shared.0.lock().await.perform(&call, &context).await.map(ToolOutput::new)
        })
    }

    fn effect(&self) -> Effect {
        match self.0 {
            ToolKind::Read => Effect::ReadOnly,
            ToolKind::Edit => Effect::Transactional,
            // The sandbox, if there is one, is not ours to vouch for.
            ToolKind::Execute => Effect::External,
        }
    }

    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_hours(1))
    }

    fn ready(&self, resources: &Scope) -> Result<(), BoxError> {
        resources.get::<SessionResource>().map(drop).map_err(|_| {
            let remedy = "use one, or the suites `files` and `shell`, which work everywhere";
            format!("`{}` needs a vendor's harness, such as `codex:MODEL`: {remedy}", self.0.tool())
                .into()
        })
    }
}
