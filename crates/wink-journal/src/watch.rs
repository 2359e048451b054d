//! Writers that wait to hear that they are superseded.

use futures_channel::oneshot;
use wink_core::{BoxFuture, RunId};

use crate::Epoch;

#[derive(Debug)]
pub(crate) struct Watch {
    pub(crate) run: RunId,
    pub(crate) epoch: Epoch,
    signal: oneshot::Sender<()>,
}

impl Watch {
    /// A watch, and a future that completes if it fires. Dropping the watch completes nothing.
    pub(crate) fn new(run: &RunId, epoch: Epoch) -> (Self, BoxFuture<'static, ()>) {
        let (signal, fired) = oneshot::channel();
        let future = Box::pin(async {
            if fired.await.is_err() {
                std::future::pending::<()>().await;
            }
        });
        (Self { run: run.clone(), epoch, signal }, future)
    }

    pub(crate) fn fire(self) {
        _ = self.signal.send(());
    }

    /// Whether its future has been dropped.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.signal.is_canceled()
    }
}
