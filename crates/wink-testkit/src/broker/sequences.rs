//! Random operations on a broker and on a [`Model`], which must agree after each.
//!
//! The invariants have the names that they have in `specs/Mailbox.tla`.

use std::collections::HashSet;
use std::fmt::{Debug, Display};
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use wink_mailbox::{Action, Broker, Envelope, Letter, Receive, Settle, State};

use super::model::Model;
use super::trial::{HOUR, NOW, STATES, ids, numbers};
use crate::ConformanceError;
use crate::verdict::same;

const ONE_STATE: &str = "OneState";
const RECEIPT_IS_CURRENT: &str = "ReceiptIsCurrent";
const DELIVERIES_RISE: &str = "DeliveriesRise";
const DELIVERIES_SURVIVE: &str = "DeliveriesSurvive";
const NO_ORPHANED_BODY: &str = "NoOrphanedBody";
const FRESH_RECEIPTS: &str = "FreshReceipts";
const NO_DUPLICATE_PENDING: &str = "NoDuplicatePending";
const EVERY_MESSAGE_HAS_BODY: &str = "EveryMessageHasBody";
/// All else that [`Broker`] promises, such as order, attempts and capacity.
pub(super) const CONTRACT: &str = "Contract";

const STEPS: u32 = 250;
const QUEUES: [&str; 2] = ["p", "q"];
const IDS: [&str; 4] = ["a", "b", "c", "d"];

/// The error names an invariant, and says how it broke.
pub(super) type Held<T = ()> = Result<T, (&'static str, String)>;

pub(super) fn holds<A: PartialEq<B> + Debug, B: Debug>(
    invariant: &'static str,
    what: &str,
    found: &A,
    expected: &B,
) -> Held {
    same(what, found, expected).map_err(|problem| (invariant, problem))
}

pub(super) fn answer<T>(result: Result<T, impl Display>) -> Held<T> {
    result.map_err(|error| (CONTRACT, error.to_string()))
}

/// Makes 250 random calls for each of the `seeds`, on an empty broker from `open` and on a model of
/// the contract, and compares them after each call. Old receipts are used again. It never waits.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let open = async || wink_mailbox::MemoryBroker::new();
/// wink_testkit::check_broker_sequences(open, 0..10).await.unwrap();
/// # }
/// ```
///
/// # Errors
/// For each seed that failed, names the invariant, the step and the call.
pub async fn check_broker_sequences<B: Broker>(
    mut open: impl AsyncFnMut() -> B,
    seeds: Range<u64>,
) -> Result<(), ConformanceError> {
    let mut failures = Vec::new();
    for seed in seeds {
        let broker = open().await;
        let mut rng = Rng::with_seed(seed);
        let mut walks = QUEUES.map(|queue| Walk::new(&broker, queue, rng.fork()));
        for step in 0..STEPS {
            // Most calls go to one queue, where they meet. The rest show that queues are apart.
            let at = usize::from(rng.u8(..5) > 0);
            if let Err((invariant, problem)) = step_of(&mut walks, at).await {
                let call = &walks[at].call;
                failures.push((invariant, format!("seed {seed}, step {step}, {call}: {problem}")));
                break;
            }
        }
    }
    ConformanceError::unless_empty("broker", failures)
}

async fn step_of(walks: &mut [Walk<'_>; 2], at: usize) -> Held {
    walks[at].step().await?;
    walks[at].compare().await?;
    let used: Vec<_> = walks.iter().filter(|it| !it.model.is_empty()).map(|it| it.queue).collect();
    holds(CONTRACT, "the queues", &answer(walks[at].broker.queues().await)?, &used)
}

/// The calls on one queue.
struct Walk<'a> {
    broker: &'a dyn Broker,
    queue: &'static str,
    rng: Rng,
    model: Model,
    /// Every delivery so far.
    deliveries: Vec<Envelope>,
    /// The latest call.
    call: String,
}

impl<'a> Walk<'a> {
    fn new(broker: &'a dyn Broker, queue: &'static str, rng: Rng) -> Self {
        let (model, deliveries, call) = Default::default();
        Self { broker, queue, rng, model, deliveries, call }
    }

    fn duration(&mut self) -> Duration {
        if self.rng.bool() { NOW } else { HOUR }
    }

    async fn step(&mut self) -> Held {
        let broker = self.broker;
        let queue = self.queue;
        let id = IDS[self.rng.usize(..IDS.len())];
        let (call, found, expected) = match self.rng.u8(..100) {
            0..18 => return self.send(id).await,
            18..42 => return self.receive().await,
            42..76 => return self.settle().await,
            76..90 => ("wake", broker.wake(queue, id).await, self.model.wake(id)),
            90..96 => ("redrive", broker.redrive(queue, id).await, self.model.redrive(id)),
            96..99 => {
                ("remove", broker.remove(queue, id).await, self.model.take(id, |_| true).is_some())
            }
            _ => {
                self.call = format!("purge `{queue}`");
                let purged = broker.purge(queue).await;
                return holds(CONTRACT, "the answer", &purged, &Ok(self.model.purge()));
            }
        };
        self.call = format!("{call} `{id}` in `{queue}`");
        holds(CONTRACT, "the answer", &found, &Ok(expected))
    }

    async fn send(&mut self, id: &str) -> Held {
        let mut letter = Letter::new(self.queue, id, self.rng.u32(..).to_string());
        letter.delay = self.duration().min(self.duration());
        letter.capacity = self.rng.bool().then(|| self.rng.u64(1..5));
        self.call = format!("{letter:?}");
        let sent = self.broker.send(letter.clone()).await;
        holds(CONTRACT, "the answer", &sent, &self.model.send(letter))
    }

    async fn receive(&mut self) -> Held {
        let mut receive = Receive::new(self.queue, self.duration());
        receive.max = self.rng.u32(1..4);
        self.call = format!("{receive:?}");
        let leased = answer(self.broker.receive(receive.clone()).await)?;
        let different = ids(&leased).into_iter().collect::<HashSet<_>>().len();
        holds(NO_DUPLICATE_PENDING, "the different messages", &different, &leased.len())?;
        let mut due = self.model.ids(State::Pending);
        let strays: Vec<_> = ids(&leased).into_iter().filter(|id| !due.contains(id)).collect();
        holds(ONE_STATE, "those delivered though not pending", &strays, &[""; 0])?;
        due.truncate(receive.max as usize);
        holds(CONTRACT, "the messages", &ids(&leased), &due)?;
        for delivery in leased {
            let Envelope { id, receipt, .. } = &delivery;
            let is_old = self.deliveries.iter().any(|old| (&old.id, &old.receipt) == (id, receipt));
            holds(FRESH_RECEIPTS, &format!("whether {receipt:?} is old"), &is_old, &false)?;
            self.model.deliver(id, receipt.clone(), receive.lease);
            let Some(expected) = self.model.get(id) else { continue };
            holds(DELIVERIES_RISE, "the deliveries", &delivery.deliveries, &expected.deliveries)?;
            holds(EVERY_MESSAGE_HAS_BODY, "the body", &delivery.body, &expected.body)?;
            holds(CONTRACT, "the attempts", &delivery.attempts, &expected.attempts)?;
            self.deliveries.push(delivery);
        }
        Ok(())
    }

    async fn settle(&mut self) -> Held {
        let duration = self.duration();
        let error = self.rng.u8(..).to_string();
        let action = match self.rng.u8(..9) {
            0 => Action::Ack,
            1 => Action::Bury(error),
            2 | 3 => Action::Nack { delay: duration, error: self.rng.bool().then_some(error) },
            4 | 5 => Action::Extend { lease: duration, has_progressed: self.rng.bool() },
            6 => Action::Release(duration),
            _ => Action::Park(duration),
        };
        // A recent receipt is often current, and one from any time seldom.
        let reach = if self.rng.u8(..4) > 0 { 3 } else { usize::MAX };
        let recent = &self.deliveries[self.deliveries.len().saturating_sub(reach)..];
        let Some(delivery) = self.rng.choice(recent) else { return Ok(()) };
        let settle = Settle::new(self.queue, delivery, action);
        self.call = format!("{settle:?}");
        let settled = self.broker.settle(settle.clone()).await;
        let expected = self.model.settle(&settle.id, &settle.receipt, settle.action);
        holds(RECEIPT_IS_CURRENT, "the answer", &settled, &expected)
    }

    async fn compare(&self) -> Held {
        for id in IDS {
            let what = format!("`{id}`");
            let found = answer(self.broker.find(self.queue, id).await)?;
            let Some(expected) = self.model.get(id) else {
                holds(NO_ORPHANED_BODY, &what, &found, &None)?;
                continue;
            };
            let body = found.as_ref().map(|found| &found.body);
            holds(EVERY_MESSAGE_HAS_BODY, &what, &body, &Some(&expected.body))?;
            let Some(found) = found else { continue };
            holds(ONE_STATE, &what, &found.state, &expected.state)?;
            holds(DELIVERIES_SURVIVE, &what, &found.deliveries, &expected.deliveries)?;
            let rest = (expected.attempts, expected.error.clone());
            holds(CONTRACT, &what, &(found.attempts, found.error), &rest)?;
        }
        let counts = numbers(answer(self.broker.counts(self.queue).await)?);
        let expected = STATES.map(|(_, state)| self.model.ids(state).len() as u64);
        holds(ONE_STATE, "the counts", &counts, &expected)?;
        let dead = answer(self.broker.dead_letters(self.queue, 9).await)?;
        holds(CONTRACT, "the dead letters", &ids(&dead), &self.model.ids(State::Dead))
    }
}
