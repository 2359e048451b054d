//! How a completion check waits for a person.

use futures_channel::mpsc::UnboundedSender;
use futures_channel::oneshot;

use crate::children::DriverCommand;

/// A resource of each run that has completion checks, with which they wait for a person. That time does
/// not count as work for the run, nor for those above it while they have no other child at work. Only
/// `deadline_at` ends the wait.
#[derive(derive_more::Debug)]
#[debug("Waiter")]
pub struct Waiter(pub(crate) UnboundedSender<DriverCommand>);

impl Waiter {
    /// Has the run await `answer`, and do nothing else meanwhile. Gives `None` if the run ends first.
    pub fn wait<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        answer: F,
    ) -> impl Future<Output = Option<T>> + use<T, F> {
        let (reply, replied) = oneshot::channel();
        let wait = async move { _ = reply.send(answer.await) };
        _ = self.0.unbounded_send(DriverCommand::Wait(Box::pin(wait)));
        async { replied.await.ok() }
    }
}
