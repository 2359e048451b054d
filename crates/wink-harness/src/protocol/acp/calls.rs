//! Following a program's tool calls, whose details come in pieces.

use std::collections::HashMap;

use agent_client_protocol_schema::rpc::RequestId;
use agent_client_protocol_schema::v1::{self as acp, ToolCallStatus};
use serde_json::json;

use crate::kind::ToolKind;
use crate::protocol::{AnnouncedCall, CallOutput, Event, Outbox, PermissionRequest, Refusal};
use crate::protocol::{SERVER, rpc};

pub(super) struct Calls {
    /// The names of the agent's tools.
    ours: Vec<String>,
    /// The calls under way, each with its first title and the latest value of every other field.
    open: HashMap<acp::ToolCallId, acp::ToolCall>,
}

impl Calls {
    pub(super) fn new(ours: Vec<String>) -> Self {
        Self { ours, open: HashMap::new() }
    }

    /// Notes what `update` says of a call.
    pub(super) fn update(&mut self, update: acp::ToolCallUpdate) -> Event {
        let id = update.tool_call_id.to_string();
        if !is_over(&update) {
            let call = self.merge(update);
            let arguments = call.raw_input.clone().unwrap_or_else(|| json!({}));
            return Event::Announced(AnnouncedCall { id, name: call.title.clone(), arguments });
        }
        self.open.remove(&update.tool_call_id);
        let texts = update.fields.content.iter().flatten().filter_map(|part| match part {
            acp::ToolCallContent::Content(acp::Content {
                content: acp::ContentBlock::Text(it),
                ..
            }) => Some(&*it.text),
            _ => None,
        });
        let mut output = texts.collect::<Vec<_>>().join("\n");
        if output.is_empty()
            && let Some(raw) = &update.fields.raw_output
        {
            output.extend(raw["content"].as_str().or(raw["message"].as_str()));
        }
        let has_failed = update.fields.status == Some(acp::ToolCallStatus::Failed);
        Event::Finished(CallOutput { id, output, has_failed })
    }

    fn merge(&mut self, update: acp::ToolCallUpdate) -> &acp::ToolCall {
        let acp::ToolCallUpdate { tool_call_id: id, mut fields, .. } = update;
        let title = fields.title.take().unwrap_or_default();
        // Some programs send an empty value for a field that has not changed.
        fields.raw_input.take_if(|input| *input == json!({}) || *input == json!([]));
        fields.locations.take_if(|locations| locations.is_empty());
        fields.content.take_if(|content| content.is_empty());
        let call = self.open.entry(id.clone()).or_insert_with(|| acp::ToolCall::new(id, title));
        call.update(fields);
        call
    }

    pub(super) fn permission(
        &mut self,
        id: &RequestId,
        request: acp::RequestPermissionRequest,
        out: &mut Outbox,
    ) {
        let choose = |kind| {
            let option = request.options.iter().find(|option| option.kind == kind);
            let outcome = option.map_or(acp::RequestPermissionOutcome::Cancelled, |option| {
                let selected = acp::SelectedPermissionOutcome::new(option.option_id.clone());
                acp::RequestPermissionOutcome::Selected(selected)
            });
            rpc::response(id.clone(), acp::RequestPermissionResponse::new(outcome))
        };
        let grant = choose(acp::PermissionOptionKind::AllowOnce);
        let refusal = Refusal::Bare(choose(acp::PermissionOptionKind::RejectOnce));

        let call = self.merge(request.tool_call).clone();
        let kind = match call.kind {
            acp::ToolKind::Other if self.is_ours(&call.title) => return out.send(grant),
            acp::ToolKind::Read | acp::ToolKind::Search => ToolKind::Read,
            acp::ToolKind::Edit | acp::ToolKind::Delete | acp::ToolKind::Move => ToolKind::Edit,
            // An unknown tool may do anything.
            _ => ToolKind::Execute,
        };
        let paths = call.locations.iter().map(|location| location.path.display().to_string());
        let content = Some(&call.content).filter(|content| !content.is_empty());
        out.ask(PermissionRequest {
            id: call.tool_call_id.to_string(),
            kind,
            // A title is often a description, which differs each time that the call is made.
            tool: json!(call.kind).as_str().map(str::to_owned).unwrap_or_default(),
            input: call
                .raw_input
                .unwrap_or_else(|| json!({"title": call.title, "content": content})),
            paths: paths.filter(|_| kind != ToolKind::Execute).collect(),
            grant,
            refusal,
        });
    }

    /// Each program joins the names of a server and its tool in its own way.
    fn is_ours(&self, title: &str) -> bool {
        self.ours.iter().any(|tool| {
            let joined = title.strip_suffix(tool).map(|server| server.trim_start_matches("mcp"));
            joined
                .is_some_and(|server| server.trim_matches(['_', '-', '/', '.', ':', ' ']) == SERVER)
                || title == format!("{tool} ({SERVER} MCP Server)")
        })
    }
}

pub(super) fn is_over(update: &acp::ToolCallUpdate) -> bool {
    matches!(update.fields.status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed))
}
