//! The operations that share commits: sends and settlements, of any queues.

use std::time::Duration;

use wink_journal::postgres_link::{Batched, Link, LinkError, Parameters, Replication};

use super::wire::{encode, micros};
use crate::{Action, Letter, Settle};

pub(super) struct Sending {
    pub(super) letter: Letter,
    pub(super) clock: Option<i64>,
}

impl Batched for Sending {
    /// Whether the letter is new, or `None` if its queue is full.
    type Answer = (Option<bool>, Replication);

    fn size(&self) -> usize {
        self.letter.body.len()
    }

    async fn perform(link: &Link, batch: &[Self]) -> Result<Vec<Self::Answer>, LinkError> {
        let capacity = |capacity: u64| i64::try_from(capacity).unwrap_or(i64::MAX);
        let parameters: Parameters<'_> = &[
            &batch.last().and_then(|it| it.clock),
            &column(batch, |it| encode(&it.letter.queue)),
            &column(batch, |it| encode(&it.letter.id)),
            &column(batch, |it| it.letter.body.as_bytes()),
            &column(batch, |it| it.letter.reply_to.as_deref().map(encode)),
            &column(batch, |it| micros(it.letter.delay)),
            &column(batch, |it| it.letter.capacity.map(capacity)),
        ];
        let call = "queue_send($1, $2, $3, $4, $5, $6, $7)";
        let (answers, replication): (Vec<_>, _) = link.write_to_replicate(call, parameters).await?;
        Ok(answers.into_iter().map(|answer| (answer, replication.clone())).collect())
    }
}

pub(super) struct Settling {
    pub(super) settle: Settle,
    pub(super) clock: Option<i64>,
}

impl Settling {
    /// The action's name, its delay and its error.
    fn parts(&self) -> (&'static str, Duration, Option<&str>) {
        match &self.settle.action {
            Action::Ack => ("ack", Duration::ZERO, None),
            Action::Nack { delay, error } => ("nack", *delay, error.as_deref()),
            Action::Extend { lease, has_progressed: false } => ("extend", *lease, None),
            Action::Extend { lease, has_progressed: true } => ("progress", *lease, None),
            Action::Release(delay) => ("release", *delay, None),
            Action::Park(at_most) => ("park", *at_most, None),
            Action::Bury(error) => ("bury", Duration::ZERO, Some(error)),
        }
    }
}

impl Batched for Settling {
    /// Whether the receipt was good.
    type Answer = bool;

    fn size(&self) -> usize {
        self.parts().2.map_or(0, str::len)
    }

    async fn perform(link: &Link, batch: &[Self]) -> Result<Vec<bool>, LinkError> {
        let parameters: Parameters<'_> = &[
            &batch.last().and_then(|it| it.clock),
            &column(batch, |it| encode(&it.settle.queue)),
            &column(batch, |it| encode(&it.settle.id)),
            &column(batch, |it| encode(&it.settle.receipt)),
            &column(batch, |it| it.parts().0),
            &column(batch, |it| micros(it.parts().1)),
            &column(batch, |it| it.parts().2.map(str::as_bytes)),
        ];
        link.write("queue_settle($1, $2, $3, $4, $5, $6, $7)", parameters).await
    }
}

fn column<'a, T, V>(batch: &'a [T], value: impl Fn(&'a T) -> V) -> Vec<V> {
    batch.iter().map(value).collect()
}
