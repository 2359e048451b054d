//! The keys of a queue, and the arguments and answers of `queue.lua`.

use std::time::Duration;

use redis::{FromRedisValue, ToRedisArgs};
use wink_core::Timestamp;
use wink_journal::redis_link::{Link, LinkError, Script};

use crate::timer::Timer;
use crate::{Action, Envelope, Letter, MailboxError, Result, Settle, State};

static QUEUE: Script = Script::new(include_str!("queue.lua"));

/// The last part of each key of a queue, in the script's order.
const PARTS: [&str; 7] = ["waiting", "leased", "parked", "dead", "messages", "bodies", "clock"];

/// The operations that a failover must not undo. Undoing another only delivers a message again.
const REPLICATED: [&str; 5] = ["send", "wake", "remove", "redrive", "purge"];

pub(super) type Args = Vec<Vec<u8>>;

/// An envelope, as the script gives it.
pub(super) type Row = (String, String, u8, u64, u64, u32, u32, Option<String>, String, String);

/// The braces put all the keys of a queue in one slot.
pub(super) fn key(link: &Link, queue: &str, part: &str) -> String {
    link.key(format_args!("{{queue:{queue}}}:{part}"))
}

/// The channel on which a queue says that it has a new first message.
pub(super) fn channel(link: &Link, queue: &str) -> String {
    key(link, queue, PARTS[0])
}

pub(super) async fn call<T: FromRedisValue + Send>(
    link: &Link,
    timer: &Timer,
    queue: &str,
    operation: &str,
    args: impl ToRedisArgs + Sync,
) -> Result<T> {
    let keys = PARTS.map(|part| key(link, queue, part));
    let now = timer.given_time().map(|now| now.as_micros().to_string()).unwrap_or_default();
    let mut replication = None;
    if REPLICATED.contains(&operation) {
        replication = link.prepare_replication().await?;
    }
    let answer = link.run(&QUEUE, &keys, &(operation, now, args)).await?;
    if let Some(replication) = replication {
        link.replicate(replication).await?;
    }
    Ok(answer)
}

/// Capped at 30 years, so that a due time is exact as a Lua number.
pub(super) fn micros(duration: Duration) -> Vec<u8> {
    duration.as_micros().min(10_u128.pow(15)).to_string().into()
}

/// Marks text, so that empty text differs from none.
fn optional(text: Option<String>) -> Vec<u8> {
    text.map(|text| format!("+{text}")).unwrap_or_default().into()
}

pub(super) fn letter(Letter { id, body, reply_to, delay, capacity, .. }: Letter) -> Args {
    let capacity = capacity.map(|capacity| capacity.to_string()).unwrap_or_default();
    vec![id.into(), body.into(), optional(reply_to), micros(delay), capacity.into()]
}

pub(super) fn settle(Settle { id, receipt, action, .. }: Settle) -> Args {
    let (name, delay, detail) = match action {
        Action::Ack => ("ack", Duration::ZERO, None),
        Action::Nack { delay, error } => ("nack", delay, error),
        Action::Extend { lease: delay, has_progressed } => {
            ("extend", delay, has_progressed.then(String::new))
        }
        Action::Release(delay) => ("release", delay, None),
        Action::Park(at_most) => ("park", at_most, None),
        Action::Bury(error) => ("bury", Duration::ZERO, Some(error)),
    };
    vec![id.into(), receipt.into(), name.into(), micros(delay), optional(detail)]
}

pub(super) fn envelopes(rows: Vec<Row>) -> Vec<Envelope> {
    let time = |micros| Timestamp::from_millis(micros / 1000);
    let text = |marked: String| marked.strip_prefix('+').map(str::to_owned);
    let envelope =
        |(id, body, set, due, sent, deliveries, attempts, receipt, reply_to, error): Row| {
            let state = match set {
                0 => State::Pending,
                1 => State::Delayed,
                2 => State::InFlight,
                3 => State::Parked,
                _ => State::Dead,
            };
            let died_at = (state == State::Dead).then(|| time(due));
            Envelope {
                id,
                body,
                reply_to: text(reply_to),
                sent_at: time(sent),
                state,
                deliveries,
                attempts,
                receipt,
                error: text(error),
                died_at,
            }
        };
    rows.into_iter().map(envelope).collect()
}

impl From<LinkError> for MailboxError {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Misconfigured(message) => Self::Invalid(message),
            LinkError::Failed(message) => Self::Backend(message),
        }
    }
}
