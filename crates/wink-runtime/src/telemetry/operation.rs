//! An open span, and what is recorded on it when its work ends.

use std::fmt::Display;

use serde_json::{Value, json};
use tracing::Span;
use wink_core::{ModelError, ModelErrorKind, Reply, StopReason};

use super::content;
use crate::journal::{NotRunReason, ToolFinished};
use crate::{ErrorKind, RunError, StartError, Status, Summary};

/// A span, which ends as interrupted unless it is told how its work ended.
pub(crate) struct Operation {
    pub(super) span: Span,
    pub(super) has_content: bool,
    pub(super) is_over: bool,
}

impl Operation {
    pub(crate) fn span(&self) -> Span {
        self.span.clone()
    }

    pub(crate) fn run_ended(mut self, ended: Result<&Summary, &StartError>) {
        if self.span.is_disabled() {
            return;
        }
        self.is_over = true;
        let run = match ended {
            Ok(run) => run,
            Err(error) => return self.fail("not_started", error),
        };
        self.span.record("wink.run.status", run.status.to_string());
        self.span.record("wink.run.steps", i64::from(run.steps));
        if let Some(RunError { kind, message, .. }) = &run.error
            && run.status != Status::Waiting
        {
            self.fail(&run_error_type(*kind), message);
        }
    }

    pub(crate) fn tool_finished(mut self, finished: &ToolFinished) {
        if self.span.is_disabled() {
            return;
        }
        self.is_over = true;
        let error_type = match finished.not_run {
            _ if finished.ok => {
                let result = || content::cut(&finished.content.text());
                return self.content("gen_ai.tool.call.result", result);
            }
            None => "tool_error",
            Some(NotRunReason::Refused) => "refused",
            Some(NotRunReason::Denied) => "denied",
            Some(NotRunReason::InDoubt) => "in_doubt",
            Some(NotRunReason::Skipped) => "skipped",
        };
        self.fail(error_type, finished.content.text());
    }

    /// Ends the span of a call that will be made again once a person has decided.
    pub(crate) fn tool_waits(mut self) {
        self.is_over = true;
    }

    pub(super) fn replied(&mut self, reply: &Reply) {
        self.is_over = true;
        let reason = finish_reason(reply);
        // `tracing` has no lists, so this one is JSON.
        self.span.record("gen_ai.response.finish_reasons", json!([reason]).to_string());
        self.content("gen_ai.output.messages", || content::output(reply, reason));
        let Some(usage) = reply.usage else { return };
        for (field, tokens) in [
            ("gen_ai.usage.input_tokens", usage.total_input()),
            ("gen_ai.usage.output_tokens", usage.output_tokens),
            ("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens),
            ("gen_ai.usage.cache_write.input_tokens", usage.cache_write_tokens),
        ] {
            // OpenTelemetry's integers are signed, and any other is exported as text.
            self.span.record(field, i64::try_from(tokens).unwrap_or(i64::MAX));
        }
    }

    /// An error's text counts as content, since it may quote some.
    pub(super) fn fail(&mut self, error_type: &str, text: impl Display) {
        self.is_over = true;
        self.span.record("error.type", error_type).record("otel.status_code", "error");
        self.content("otel.status_description", || content::cut(&text.to_string()));
    }

    /// The one way by which content gets into a span.
    pub(super) fn content(&self, field: &str, text: impl FnOnce() -> String) {
        if self.has_content && !self.span.is_disabled() {
            self.span.record(field, text());
        }
    }
}

impl Drop for Operation {
    fn drop(&mut self) {
        if !self.is_over && !self.span.is_disabled() {
            // A span's end is taken from when it was last left.
            self.span.in_scope(|| ());
            self.fail("interrupted", "it was stopped before it ended");
        }
    }
}

fn finish_reason(reply: &Reply) -> &str {
    match &reply.stop {
        StopReason::Truncated => "length",
        StopReason::Refused => "content_filter",
        StopReason::Paused => "paused",
        StopReason::Other(reason) => reason,
        _ if reply.calls().next().is_some() => "tool_call",
        _ => "stop",
    }
}

pub(super) fn model_error_type(error: &ModelError) -> &'static str {
    match error.kind() {
        ModelErrorKind::Auth => "auth",
        ModelErrorKind::BadRequest => "bad_request",
        ModelErrorKind::ContextOverflow => "context_overflow",
        ModelErrorKind::Quota => "quota",
        ModelErrorKind::Unavailable => "unavailable",
        ModelErrorKind::BadReply => "bad_reply",
        _ => "_OTHER",
    }
}

/// The kind, as the journal spells it.
fn run_error_type(kind: ErrorKind) -> String {
    match json!(kind) {
        Value::String(name) => name,
        other => other.to_string(),
    }
}
