//! A model that answers from a script.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::Value;
use wink_core::Usage;
use wink_core::{Model, ModelError, ModelErrorKind, ModelEvent, ModelStream, Reply, Request};

use crate::reply::{deltas, numbered_calls};
use crate::{SeenRequest, text_reply};

type Answer = dyn Fn(&SeenRequest) -> Result<Reply, ModelError> + Send + Sync;

/// A [`Model`] that serves its steps in order, one per request, and keeps a copy of each request.
///
/// Clones share the script and the requests, so give one to the agent and keep one to inspect.
/// A request past the end of the script fails as [`ModelErrorKind::BadRequest`].
///
/// ```
/// use serde_json::json;
/// use wink_testkit::ScriptedModel;
///
/// let model = ScriptedModel::new().call("read_file", json!({"file_path": "a.rs"})).text("Fine.");
/// assert_eq!(model.remaining(), 2);
/// ```
#[derive(Clone, Default, derive_more::Debug)]
#[debug("ScriptedModel({:?})", self.script)]
#[must_use]
pub struct ScriptedModel {
    script: Arc<Mutex<Script>>,
    otherwise: Option<Arc<Answer>>,
    profile: wink_core::Profile,
}

#[derive(Debug, Default)]
struct Script {
    steps: VecDeque<Step>,
    calls: usize,
    seen: Vec<SeenRequest>,
}

#[derive(Debug)]
pub(crate) enum Step {
    Reply(Reply),
    Fail(ModelError),
    Hang,
}

impl ScriptedModel {
    /// The usage of a reply that states none: 10 tokens in and 5 out.
    pub const USAGE: Usage = Usage::new(10, 5);

    /// A model with an empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Has runs word their requests to it for `profile`.
    pub fn with_profile(self, profile: wink_core::Profile) -> Self {
        Self { profile, ..self }
    }

    /// A model that computes its replies. Any steps added to it are served first.
    ///
    /// ```
    /// use serde_json::json;
    /// use wink_testkit::{ScriptedModel, calls_reply, text_reply};
    ///
    /// let model = ScriptedModel::from_fn(|request| match request.tool_results().last() {
    ///     None => Ok(calls_reply([("today", json!({}))])),
    ///     Some(result) => Ok(text_reply(result.content.text())),
    /// });
    /// ```
    pub fn from_fn(
        answer: impl Fn(&SeenRequest) -> Result<Reply, ModelError> + Send + Sync + 'static,
    ) -> Self {
        Self { otherwise: Some(Arc::new(answer)), ..Self::default() }
    }

    /// Adds a reply that says `text`, which is streamed in pieces.
    pub fn text(self, text: impl Into<String>) -> Self {
        self.then(text_reply(text))
    }

    /// Adds a reply that calls one tool.
    pub fn call(self, tool: &str, arguments: Value) -> Self {
        self.calls([(tool, arguments)])
    }

    /// Adds a reply that calls several tools. Ids count up through the script from `call_1`.
    pub fn calls<'a>(self, calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let first = self.script.lock().calls + 1;
        let reply = numbered_calls(first, calls);
        self.script.lock().calls += reply.parts.len();
        self.then(reply)
    }

    /// Adds any reply. If it has no usage, it gets [`USAGE`](Self::USAGE).
    pub fn then(self, reply: Reply) -> Self {
        self.step(Step::Reply(reply))
    }

    /// Adds a request that fails with `error`.
    pub fn fail(self, error: ModelError) -> Self {
        self.step(Step::Fail(error))
    }

    /// Adds a request that is never answered.
    pub fn hang(self) -> Self {
        self.step(Step::Hang)
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<SeenRequest> {
        self.script.lock().seen.clone()
    }

    /// How many steps have not been served.
    pub fn remaining(&self) -> usize {
        self.script.lock().steps.len()
    }

    fn step(self, step: Step) -> Self {
        self.script.lock().steps.push_back(step);
        self
    }

    /// Records `request` and takes the step that answers it.
    pub(crate) fn answer(&self, request: &SeenRequest) -> Step {
        let (next, number) = {
            let mut script = self.script.lock();
            script.seen.push(request.clone());
            (script.steps.pop_front(), script.seen.len())
        };
        let mut step = next.unwrap_or_else(|| match &self.otherwise {
            Some(answer) => answer(request).map_or_else(Step::Fail, Step::Reply),
            None => Step::Fail(ModelError::new(
                ModelErrorKind::BadRequest,
                format!("the script has no reply for request {number}; add one to the model"),
            )),
        });
        if let Step::Reply(reply) = &mut step {
            reply.usage.get_or_insert(Self::USAGE);
        }
        step
    }
}

impl Model for ScriptedModel {
    fn name(&self) -> &'static str {
        "scripted"
    }

    fn profile(&self) -> wink_core::Profile {
        self.profile
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        match self.answer(&SeenRequest::copy(request)) {
            Step::Reply(reply) => {
                let text = deltas(&reply.text()).into_iter().map(ModelEvent::Text);
                stream::iter(text.chain([ModelEvent::Done(reply)]).map(Ok)).boxed()
            }
            Step::Fail(error) => stream::iter([Err(error)]).boxed(),
            Step::Hang => stream::pending().boxed(),
        }
    }
}
