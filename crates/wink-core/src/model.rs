//! The contract between the loop and a model: one request, one streamed reply.

use std::borrow::Cow;
use std::future::poll_fn;

use futures_core::stream::BoxStream;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::message::join;
use crate::{BoxFuture, Deadline, History, ModelError, ModelErrorKind, ReplyPart, Retry, ToolCall};
use crate::{Prices, Profile, ToolSpec, Usage};

/// Answers one request at a time, always as a stream.
///
/// ```
/// # async fn example(model: impl wink_core::Model, history: wink_core::History) -> Result<(), Box<dyn std::error::Error>> {
/// let reply = model.reply(wink_core::Request::new(&history)).await?;
/// println!("{} made {} calls", model.name(), reply.calls().count());
/// # Ok(())
/// # }
/// ```
#[auto_impl::auto_impl(Arc)]
pub trait Model: Send + Sync + 'static {
    /// The name that the journal records, such as `ollama:qwen3`. It holds no secret.
    fn name(&self) -> &str;

    /// How requests to it are best worded.
    fn profile(&self) -> Profile {
        Profile::Standard
    }

    /// What its tokens cost. By default that is unknown.
    fn prices(&self) -> Prices {
        Prices::default()
    }

    /// The most tokens that a request to it may have, if that is known. It may have to ask its server.
    fn context_tokens(&self) -> BoxFuture<'_, Option<u64>> {
        Box::pin(std::future::ready(None))
    }

    /// The most tokens that one of its replies can have, if that is known. A run with a limit on cost
    /// reserves their price for each request.
    fn max_output_tokens(&self) -> Option<u64> {
        None
    }

    /// Sends `request`. The stream ends with one [`ModelEvent::Done`] or one error, and dropping
    /// it abandons the request.
    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a>;

    /// Sends `request`, and waits for the whole reply.
    fn reply<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(Reply::collect(self.stream(request), drop))
    }
}

/// A reply as it arrives.
pub type ModelStream<'a> = BoxStream<'a, Result<ModelEvent, ModelError>>;

/// One item of a [`ModelStream`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ModelEvent {
    /// More of the reply's text, for display. `Done` holds all of it again.
    Text(String),
    /// The request is being sent again.
    Retrying(Retry),
    /// The whole reply.
    Done(Reply),
}

/// What a model is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The conversation so far.
    pub history: &'a History,
    /// The tools of the run.
    pub tools: &'a [ToolSpec],
    /// Whether the model may call them now.
    pub tool_choice: ToolChoice,
    /// A JSON Schema for the reply's text, which the adapter enforces where its server can.
    /// The caller still validates the reply.
    pub output_schema: Option<&'a Value>,
    /// Whether the history asks in words for an answer without calls, in the schema's form. An adapter
    /// may then leave both unenforced at first, where enforcing them would miss the provider's cache.
    pub favours_cache: bool,
    /// When the caller will stop waiting, so that no retry is planned beyond it.
    pub deadline: Option<&'a Deadline>,
    /// The most tokens that the reply may have, where that is below the model's own cap. The runtime
    /// sets it to what a limit on cost still pays for.
    pub max_output_tokens: Option<u64>,
}

impl<'a> Request<'a> {
    /// A hash of all that it asks, which is the same in every release.
    pub fn digest(&self) -> crate::Digest {
        let Self { history, tools, tool_choice, output_schema, .. } = self;
        let instructions = history.instructions();
        let may_call = *tool_choice != ToolChoice::None;
        let asked =
            serde_json::json!([instructions, history.messages(), tools, may_call, output_schema]);
        crate::Digest::of_json(asked)
    }

    /// A request for the next reply of `history`, with no tools and no schema.
    pub fn new(history: &'a History) -> Self {
        Self {
            history,
            tools: &[],
            tool_choice: ToolChoice::Auto,
            output_schema: None,
            favours_cache: false,
            deadline: None,
            max_output_tokens: None,
        }
    }
}

/// Whether a model may call tools in its next reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It may not. An adapter whose server ignores this leaves the tools out instead.
    None,
}

/// A model's whole reply.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Reply {
    /// What the model wrote, in order.
    pub parts: Vec<ReplyPart>,
    /// Why it stopped.
    pub stop: StopReason,
    /// The tokens used. `None` is unknown, not zero.
    pub usage: Option<Usage>,
    /// What the server billed for attempts that failed before this reply. `usage` includes it.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub failed_usage: Usage,
    /// What the runtime takes the request to have used, where the server did not say.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub estimated_usage: Usage,
    /// The name of the model that gave it. The runtime sets it in a run that has fallback models.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

fn is_zero(usage: &Usage) -> bool {
    usage.total() == 0
}

impl Reply {
    /// A reply whose usage is unknown.
    pub fn new(parts: Vec<ReplyPart>, stop: StopReason) -> Self {
        Self {
            parts,
            stop,
            usage: None,
            failed_usage: Usage::default(),
            estimated_usage: Usage::default(),
            model: None,
        }
    }

    /// All that the server says it billed for, failed attempts included.
    pub fn reported_usage(&self) -> Usage {
        self.usage.unwrap_or(self.failed_usage)
    }

    /// Reads `stream` to its end, passing every event before the last to `on_event`.
    ///
    /// # Errors
    ///
    /// Fails if the stream does, or ends without a reply.
    pub async fn collect(
        mut stream: ModelStream<'_>,
        mut on_event: impl FnMut(ModelEvent),
    ) -> Result<Self, ModelError> {
        while let Some(event) = poll_fn(|cx| stream.as_mut().poll_next(cx)).await {
            match event? {
                ModelEvent::Done(reply) => return Ok(reply),
                other => on_event(other),
            }
        }
        Err(ModelError::new(ModelErrorKind::BadReply, "the model's stream ended without a reply"))
    }

    /// The text parts, joined.
    pub fn text(&self) -> Cow<'_, str> {
        let texts = self.parts.iter().filter_map(|part| match part {
            ReplyPart::Text(text) => Some(text.as_str()),
            _ => None,
        });
        join(texts, "")
    }

    /// The tool calls, in order.
    pub fn calls(&self) -> impl Iterator<Item = &ToolCall> {
        self.parts.iter().filter_map(ReplyPart::as_call)
    }
}

/// Why a model stopped writing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// It finished its text or its calls.
    Finished,
    /// The output cap cut it off. None of its calls may run.
    Truncated,
    /// It, or the provider's filter, declined. The text says why, where the provider does.
    Refused,
    /// The provider paused a long turn, which goes on if the conversation is sent again.
    Paused,
    /// A reason that the adapter does not know, which is never taken for success.
    Other(String),
}
