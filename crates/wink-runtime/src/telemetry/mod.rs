//! Spans for runs, model calls and tool calls, by OpenTelemetry's conventions for generative AI.
//!
//! Nothing is formatted or allocated for a span that no subscriber wants. The `otel.*` fields are
//! those from which `tracing-opentelemetry` takes a span's name, kind and status.

mod content;
mod operation;

use std::task::{Poll, ready};

use futures_util::{StreamExt, stream};
use tracing::field::Empty;
use tracing::trace_span;
use wink_core::{Model, ModelEvent, ModelStream, Request, RunId, ToolCall};

pub(crate) use self::operation::Operation;
use self::operation::model_error_type;
use crate::Agent;
use crate::journal::ChildOrigin;

/// The `tracing` target of the spans for runs, model calls and tool calls, whose level is `TRACE`.
/// Keep it from a log's layer: with [content](crate::Runner::with_span_content) they are not fit for logs.
pub const SPAN_TARGET: &str = "wink_genai";

/// Opens a span with the fields that all have, and those given.
macro_rules! operation {
    ($telemetry:expr, $name:literal, $kind:literal, $subject:expr, $($fields:tt)*) => {
        Operation {
            span: trace_span!(
                target: SPAN_TARGET,
                $name,
                otel.name = format_args!("{} {}", $name, $subject),
                otel.kind = $kind,
                otel.status_code = Empty,
                otel.status_description = Empty,
                "error.type" = Empty,
                gen_ai.operation.name = $name,
                gen_ai.conversation.id = %$telemetry.run,
                $($fields)*
            ),
            has_content: $telemetry.has_content,
            is_over: false,
        }
    };
}

/// Opens the spans of one run.
pub(crate) struct Telemetry {
    pub(crate) run: RunId,
    pub(crate) has_content: bool,
}

impl Telemetry {
    pub(crate) fn invoke<O>(
        &self,
        agent: &Agent<O>,
        model: &dyn Model,
        origin: Option<&ChildOrigin>,
    ) -> Operation {
        let (parent, name) = origin.map(|it| (it.parent.as_str(), it.name.as_str())).unzip();
        if agent.function().is_some() {
            return operation!(
                self,
                "invoke_workflow",
                "internal",
                agent.name(),
                gen_ai.workflow.name = agent.name(),
                wink.run.parent = parent,
                wink.run.name = name,
                wink.run.status = Empty,
                wink.run.steps = Empty,
            );
        }
        operation!(
            self,
            "invoke_agent",
            "internal",
            agent.name(),
            gen_ai.agent.name = agent.name(),
            gen_ai.provider.name = names(model).0,
            gen_ai.request.model = names(model).1,
            wink.run.parent = parent,
            wink.run.name = name,
            wink.run.status = Empty,
            wink.run.steps = Empty,
        )
    }

    pub(crate) fn execute_tool(&self, call: &ToolCall, is_known: bool) -> Operation {
        // A name that the model made up may quote content.
        let name = if is_known || self.has_content { &call.name } else { "unknown" };
        let tool = operation!(
            self,
            "execute_tool",
            "internal",
            name,
            gen_ai.tool.name = name,
            "gen_ai.tool.type" = "function",
            gen_ai.tool.call.id = call.id,
            gen_ai.tool.call.arguments = Empty,
            gen_ai.tool.call.result = Empty,
        );
        tool.content("gen_ai.tool.call.arguments", || content::cut(&call.arguments));
        tool
    }

    /// Sends `request` to `model`, in a span that covers its retries.
    pub(crate) fn chat<'a>(
        &self,
        model: &dyn Model,
        request: Request<'a>,
        send: impl FnOnce() -> ModelStream<'a>,
    ) -> ModelStream<'a> {
        let mut chat = operation!(
            self,
            "chat",
            "client",
            names(model).1,
            gen_ai.provider.name = names(model).0,
            gen_ai.request.model = names(model).1,
            "gen_ai.output.type" = request.output_schema.map(|_| "json"),
            // An HTTP adapter fills in these five.
            gen_ai.request.stream = Empty,
            gen_ai.request.temperature = Empty,
            gen_ai.request.max_tokens = Empty,
            server.address = Empty,
            server.port = Empty,
            gen_ai.response.finish_reasons = Empty,
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
            gen_ai.usage.cache_read.input_tokens = Empty,
            gen_ai.usage.cache_write.input_tokens = Empty,
            gen_ai.system_instructions = Empty,
            gen_ai.input.messages = Empty,
            gen_ai.output.messages = Empty,
        );
        if chat.span.is_disabled() {
            return send();
        }
        chat.content("gen_ai.system_instructions", || content::instructions(request.history));
        chat.content("gen_ai.input.messages", || content::input(request.history));
        let mut events = chat.span.in_scope(send);
        let traced = stream::poll_fn(move |cx| {
            let event = ready!(chat.span.in_scope(|| events.poll_next_unpin(cx)));
            match &event {
                _ if chat.is_over => {}
                Some(Ok(ModelEvent::Done(reply))) => chat.replied(reply),
                Some(Ok(_)) => {}
                Some(Err(error)) => chat.fail(model_error_type(error), error),
                None => chat.fail("bad_reply", "the model's stream ended without a reply"),
            }
            Poll::Ready(event)
        });
        traced.boxed()
    }
}

/// The provider, and its own name for the model.
fn names(model: &dyn Model) -> (&str, &str) {
    match model.name().split_once(':') {
        // The conventions name a server by the API that it speaks, when no more is known.
        Some(("chat", name)) => ("openai", name),
        Some(("azure", name)) => ("azure.ai.openai", name),
        Some(("bedrock", name)) => ("aws.bedrock", name),
        Some(("gemini", name)) => ("gcp.gemini", name),
        Some(("vertex", name)) => ("gcp.vertex_ai", name),
        Some(names) => names,
        None => ("unknown", model.name()),
    }
}
