//! A stored run as a model, which makes any real run a regression test.

use std::collections::VecDeque;
use std::io::BufRead;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde_json::json;
use wink_core::{BoxError, Digest, Message, Model, ModelError, ModelErrorKind, ModelEvent};
use wink_core::{ModelStream, Reply, Request};
use wink_journal::MemoryStore;
use wink_runtime::StoredRun;

/// A [`Model`] that gives the replies of a stored run, while the agent's tools run live.
///
/// Each step must send what the run sent then: the same tool results and messages. Otherwise the
/// request fails, with both versions in its error. The instructions may differ, which is for
/// [`Replay`](wink_runtime::Replay) to notice. Clones share their place in the run.
///
/// ```no_run
/// use wink_journal::MemoryStore;
/// use wink_runtime::{Agent, Runner};
/// use wink_testkit::RecordedModel;
///
/// # async fn test(agent: Agent) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
/// // From `wink export ID > tests/refund.jsonl`.
/// let model = RecordedModel::from_export(&*std::fs::read("tests/refund.jsonl")?).await?;
/// Runner::new(model.clone(), MemoryStore::new()).run(&agent, ()).await?.into_output()?;
/// assert_eq!(model.remaining(), 0);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct RecordedModel {
    name: String,
    profile: wink_core::Profile,
    is_strict: bool,
    tape: Arc<Mutex<Recording>>,
}

#[derive(Debug, Default)]
struct Recording {
    exchanges: VecDeque<Exchange>,
    /// The latest step's reply, by which the next step is told from a tool's own request.
    latest: Option<Message>,
}

#[derive(Debug)]
struct Exchange {
    step: Option<u32>,
    request: Option<Digest>,
    /// What the run had added to the conversation since the model last spoke.
    sent: Vec<Message>,
    reply: Reply,
}

impl RecordedModel {
    /// A model with the replies of `run`, those to its tools and checks included.
    pub fn new(run: &StoredRun) -> Self {
        let exchanges = run.replies().iter().map(|stored| Exchange {
            step: stored.step,
            request: stored.request,
            sent: news(&run.transcript()[..stored.position]).to_vec(),
            reply: stored.reply.clone(),
        });
        let tape = Arc::new(Mutex::new(Recording { exchanges: exchanges.collect(), latest: None }));
        Self { name: run.summary().model.clone(), profile: run.profile(), is_strict: true, tape }
    }

    /// A model with the replies of an [exported](wink_journal::export) run.
    ///
    /// # Errors
    ///
    /// Fails if `export` is not a whole export, or is from a newer release.
    pub async fn from_export(export: impl BufRead + Send) -> Result<Self, BoxError> {
        let store = MemoryStore::new();
        let id = wink_journal::import(&store, export, None).await?;
        Ok(Self::new(&StoredRun::load(&store, &id).await?))
    }

    /// Replies whatever it is sent, for tools whose results vary, as with the time.
    #[must_use]
    pub fn lenient(self) -> Self {
        Self { is_strict: false, ..self }
    }

    /// How many replies have not been given.
    pub fn remaining(&self) -> usize {
        self.tape.lock().exchanges.len()
    }

    fn answer(&self, request: Request<'_>) -> Result<Reply, String> {
        let mut tape = self.tape.lock();
        let messages = request.history.messages();
        if tape.latest.as_ref().is_some_and(|latest| messages.contains(latest)) {
            // What the run asked on the side is not needed this time, as after an overflow.
            while tape.exchanges.pop_front_if(|next| next.step.is_none()).is_some() {}
        }
        // Tools that run at once may ask in another order.
        let mut aside = tape.exchanges.iter().map_while(|next| next.request);
        let at = aside.position(|asked| asked == request.digest()).unwrap_or(0);
        let Exchange { step, sent, reply, .. } =
            tape.exchanges.remove(at).ok_or("the recorded run had ended by this request")?;
        let Some(step) = step else { return Ok(reply) };
        tape.latest = Some(Message::Assistant(reply.parts.clone()));
        // The first message is part of the prompt, and a compacted one is not as it was recorded.
        let is_comparable = step > 1 && request.history.carried() < messages.len();
        if self.is_strict && is_comparable && sent != news(messages) {
            let [then, now] = [&sent[..], news(messages)].map(|messages| json!(messages));
            return Err(format!(
                "step {step} is not as recorded: it sent {then}, and now sends {now}"
            ));
        }
        Ok(reply)
    }
}

fn news(messages: &[Message]) -> &[Message] {
    messages.rsplit(|message| matches!(message, Message::Assistant(_))).next().unwrap_or_default()
}

impl Model for RecordedModel {
    fn name(&self) -> &str {
        &self.name
    }

    fn profile(&self) -> wink_core::Profile {
        self.profile
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let events = match self.answer(request) {
            Ok(reply) => {
                vec![Ok(ModelEvent::Text(reply.text().into_owned())), Ok(ModelEvent::Done(reply))]
            }
            Err(why) => vec![Err(ModelError::new(ModelErrorKind::BadRequest, why))],
        };
        stream::iter(events).boxed()
    }
}
