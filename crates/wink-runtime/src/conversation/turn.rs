//! One turn of a conversation, as a stream of what happens in it.

use std::any::Any;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use futures_channel::oneshot;
use futures_util::future::select;
use futures_util::{FutureExt, Stream, StreamExt};
use wink_core::BoxFuture;
use wink_session::events::{Compacted, ModelReplied, Retry, StepStarted, TextStreamed};
use wink_session::events::{ToolInvoked, ToolStarted};

use crate::{Outcome, Pending, Run, RunError, StartError};

/// What happens in a [`Turn`].
#[derive(Debug)]
#[non_exhaustive]
pub enum TurnEvent<O = String> {
    /// The model is being asked.
    StepStarted(StepStarted),
    /// More of its text arrived.
    Text(TextStreamed),
    /// The request is being sent again, so the text since the step started is void.
    Retrying(Retry),
    /// Its reply is whole, and journalled.
    Replied(ModelReplied),
    /// A call needs a person.
    InputRequested(Pending),
    /// A tool is about to run.
    ToolStarted(ToolStarted),
    /// A call has its result.
    ToolFinished(ToolInvoked),
    /// The conversation was made smaller.
    Compacted(Compacted),
    /// The turn is over. This is always the last event.
    Ended(Box<Result<Outcome<O>, StartError>>),
}

/// A stream of the [events](TurnEvent) of one turn. The agent works only while it is polled, and
/// dropping it is like a crash: prefer to [cancel](crate::ConversationHandle::cancel).
#[derive(derive_more::Debug)]
#[must_use = "a turn does nothing until it is polled"]
#[debug("Turn({:?})", self.work.is_some())]
pub struct Turn<'a, O = String> {
    /// Until the first poll, with what cancels it.
    unstarted: Option<Box<(Run<O>, oneshot::Receiver<()>)>>,
    work: Option<BoxFuture<'static, ()>>,
    events: Option<UnboundedReceiver<TurnEvent<O>>>,
    conversation: PhantomData<&'a mut ()>,
}

impl<O> Turn<'_, O> {
    pub(super) fn new(run: Run<O>, cancelled: oneshot::Receiver<()>) -> Self {
        let unstarted = Some(Box::new((run, cancelled)));
        Self { unstarted, work: None, events: None, conversation: PhantomData }
    }

    /// Denies every tool but `names`, until the next message. The model's list of tools stays the
    /// same, which keeps its provider's cache valid.
    pub fn allow_tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if let Some(unstarted) = &mut self.unstarted {
            unstarted.0.options.allowed_tools = Some(names.into_iter().map(Into::into).collect());
        }
        self
    }
}

impl<O: Send + 'static> Turn<'_, O> {
    /// Takes the turn to its end, passing over its events.
    ///
    /// # Errors
    ///
    /// Fails if the turn could not start, or its end has been taken from the stream already.
    pub async fn outcome(mut self) -> Result<Outcome<O>, StartError> {
        while let Some(event) = self.next().await {
            if let TurnEvent::Ended(ended) = event {
                return *ended;
            }
        }
        Err(StartError::Failed(RunError::new(crate::ErrorKind::Interrupted, "the turn is over")))
    }

    fn start(&mut self, run: Run<O>, cancelled: oneshot::Receiver<()>) {
        let (sender, events) = mpsc::unbounded();
        let stop = match run.options.signal.clone() {
            Some(signal) => select(signal, cancelled).map(drop).boxed(),
            None => cancelled.map(drop).boxed(),
        };
        let run = run
            .stop_on(stop)
            .on(forward(&sender, TurnEvent::StepStarted))
            .on(forward(&sender, TurnEvent::Text))
            .on(forward(&sender, TurnEvent::Retrying))
            .on(forward(&sender, TurnEvent::Replied))
            .on(forward(&sender, TurnEvent::InputRequested))
            .on(forward(&sender, TurnEvent::ToolStarted))
            .on(forward(&sender, TurnEvent::ToolFinished))
            .on(forward(&sender, TurnEvent::Compacted));
        let work = run.into_future().map(move |ended| {
            _ = sender.unbounded_send(TurnEvent::Ended(Box::new(ended)));
            sender.close_channel();
        });
        (self.work, self.events) = (Some(work.boxed()), Some(events));
    }
}

fn forward<O: Send, E: Any + Clone>(
    sender: &UnboundedSender<TurnEvent<O>>,
    wrap: fn(E) -> TurnEvent<O>,
) -> impl Fn(&E) + Send + Sync + use<O, E> {
    let sender = sender.clone();
    move |event| _ = sender.unbounded_send(wrap(event.clone()))
}

impl<O: Send + 'static> Stream for Turn<'_, O> {
    type Item = TurnEvent<O>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(unstarted) = self.unstarted.take() {
            self.start(unstarted.0, unstarted.1);
        }
        // Events go first, so that the agent gets no further ahead of a slow reader.
        if let Some(event) = self.events.as_mut().and_then(|events| events.try_recv().ok()) {
            return Poll::Ready(Some(event));
        }
        self.work.take_if(|work| work.as_mut().poll(cx).is_ready());
        self.events.as_mut().map_or(Poll::Ready(None), |events| events.poll_next_unpin(cx))
    }
}
