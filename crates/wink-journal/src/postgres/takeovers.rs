//! Noticing that a run has been taken over. A claim notifies the old holder, which then looks.

use std::time::Duration;

use tokio::time::timeout;
use wink_core::RunId;

use super::link::{Batched, Batcher, Link, LinkError};
use crate::Epoch;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(5);

const WRITERS: &str = "
    SELECT (SELECT epoch = given.epoch AND holder = $1 FROM runs WHERE id = given.id)
    FROM unnest($2::text[], $3::bigint[]) AS given (id, epoch)";

/// Asks whether this handle is a run's writer in an epoch. After a reconnection every run asks.
pub(super) struct IsWriter(RunId, Epoch);

impl Batched for IsWriter {
    /// Nothing if the run is not stored.
    type Answer = Option<bool>;

    fn size(&self) -> usize {
        self.0.as_str().len()
    }

    async fn perform(link: &Link, batch: &[Self]) -> Result<Vec<Option<bool>>, LinkError> {
        let (runs, epochs): (Vec<_>, Vec<_>) =
            batch.iter().map(|Self(run, epoch)| (run.as_str(), i64::from(epoch.0))).unzip();
        let rows = link.read(WRITERS, &[&link.handle(), &runs, &epochs]).await?;
        (0..batch.len()).map(|at| rows.get(at).map_or(Ok(None), |row| link.get(row, 0))).collect()
    }
}

pub(super) async fn superseded(link: Link, questions: Batcher<IsWriter>, run: RunId, epoch: Epoch) {
    let mut listener = link.listen(run.as_str());
    let mut was_seen = false;
    loop {
        match questions.submit(IsWriter(run.clone(), epoch)).await {
            Ok(Some(true)) => was_seen = true,
            Ok(None) if !was_seen => {}
            Ok(_) => return,
            Err(_) => {
                _ = timeout(PAUSE_AFTER_FAILURE, listener.next()).await;
                continue;
            }
        }
        listener.next().await;
    }
}
