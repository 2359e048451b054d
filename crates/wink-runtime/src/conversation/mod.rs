//! Many turns with one agent. Each turn resumes the run with a message, so a conversation goes on in
//! any process. Between turns it keeps the run's state, and reads the journal again only if it must.

mod tools;
mod turn;

use std::collections::VecDeque;
use std::sync::Arc;

use futures_channel::oneshot;
use parking_lot::Mutex;
use wink_core::{Content, RunId};
use wink_session::events::Compacted;

pub use self::tools::AddToolsError;
pub use self::turn::{Turn, TurnEvent};
use crate::run::IdleSlot;
use crate::{Run, StartError};

/// A run that takes one message after another. Make one with [`Run::into_conversation`].
///
/// State, staged files and limits span all turns. The run's singleton resources are created again
/// for each turn, so bind an instance if one must last for the whole conversation.
///
/// ```
/// # use wink_journal::MemoryStore;
/// # use wink_prompt::{Prompt, Section};
/// # use wink_runtime::{Agent, Runner, TurnEvent};
/// # use wink_testkit::ScriptedModel;
/// use futures_util::StreamExt;
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let agent = Agent::new(Prompt::builder("a", "b").section(Section::new("c", "C", "Help.")).build()?)?;
/// # let runner = Runner::new(ScriptedModel::new().text("Hello.").text("Paris."), MemoryStore::new());
/// let mut chat = runner.run(&agent, ()).into_conversation();
///
/// let mut turn = chat.send("Hi!");
/// while let Some(event) = turn.next().await {
///     if let TurnEvent::Text(piece) = event {
///         print!("{}", piece.text);
///     }
/// }
/// assert_eq!(chat.send("The capital of France?").outcome().await?.into_output()?, "Paris.");
/// # Ok(())
/// # }
/// ```
#[derive(Debug)]
pub struct Conversation<O = String> {
    run: Run<O>,
    handle: ConversationHandle,
}

impl<O> Conversation<O> {
    pub(crate) fn new(mut run: Run<O>) -> Self {
        let handle = ConversationHandle(Arc::default());
        // If no id can be made, each turn says so.
        run.options.id = run.options.id.or_else(|| RunId::random().ok());
        run.options.inbox = Some(handle.clone());
        run.options.idle = Some(IdleSlot::default());
        Self { run, handle }
    }

    /// The id of its run, which is stored from the first turn on.
    pub fn id(&self) -> Option<&RunId> {
        self.run.options.id.as_ref()
    }

    /// A handle with which to stage messages and cancel, while a turn is under way.
    pub fn handle(&self) -> ConversationHandle {
        self.handle.clone()
    }

    /// Prepares a turn that answers `message`. Polling it starts it.
    pub fn send(&mut self, message: impl Into<Content>) -> Turn<'_, O> {
        Turn::new(self.run.clone().message(message), self.handle.arm())
    }

    /// Prepares to go on with a turn that was cancelled, killed or left waiting.
    pub fn resume(&mut self) -> Turn<'_, O> {
        let mut run = self.run.clone();
        run.options.message = None;
        Turn::new(run, self.handle.arm())
    }

    /// As [`Run::compact`].
    ///
    /// # Errors
    ///
    /// Also fails before the first turn.
    pub async fn compact(&mut self) -> Result<Option<Compacted>, StartError> {
        self.run.clone().compact().await
    }
}

/// Reaches a [`Conversation`] from anywhere. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct ConversationHandle(Arc<Mutex<Inbox>>);

#[derive(Debug, Default)]
struct Inbox {
    staged: VecDeque<Content>,
    cancel: Option<oneshot::Sender<()>>,
}

impl ConversationHandle {
    /// Adds `message` to the turn that is under way, once the calls of its current step are done.
    /// If it comes too late for that turn, it follows the next turn's message.
    ///
    /// It is journalled only when it is delivered.
    pub fn stage(&self, message: impl Into<Content>) {
        self.0.lock().staged.push_back(message.into());
    }

    /// Takes back the staged messages that have not been delivered.
    pub fn take_staged(&self) -> Vec<Content> {
        self.0.lock().staged.drain(..).collect()
    }

    /// Stops the turn that is under way, if one is. The conversation can go on.
    pub fn cancel(&self) {
        if let Some(cancel) = self.0.lock().cancel.take() {
            _ = cancel.send(());
        }
    }

    pub(crate) fn next(&self) -> Option<Content> {
        self.0.lock().staged.pop_front()
    }

    pub(crate) fn put_back(&self, message: Content) {
        self.0.lock().staged.push_front(message);
    }

    fn arm(&self) -> oneshot::Receiver<()> {
        let (cancel, cancelled) = oneshot::channel();
        self.0.lock().cancel = Some(cancel);
        cancelled
    }
}
