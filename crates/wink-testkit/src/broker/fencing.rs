//! The steps of `specs/Worker.tla`, taken in random order on a real broker and a real store.
//!
//! The invariants have the names that they have there.

use std::ops::Range;

use fastrand::Rng;
use serde_json::value::RawValue;
use wink_core::{RunId, Timestamp};
use wink_journal::{Append, Claim, Epoch, Read, Record, Store, StoreError};
use wink_mailbox::{Action, Broker, Envelope, Letter, MailboxError, Receive, Settle};

use super::sequences::{CONTRACT, Held, answer, holds};
use super::trial::{HOUR, NOW, Q};
use crate::ConformanceError;

const ONE_WRITER: &str = "OneWriter";
const EFFECT_AT_MOST_ONCE: &str = "EffectAtMostOnce";
const ACK_AFTER_RESULT: &str = "AckAfterResult";

const REQUESTS: u32 = 10;
/// Far more than a request takes, unless it is stuck.
const MAX_STEPS: u32 = 20_000;
/// A finished journal. The external call comes between its intent and its result.
const RECORDS: [&str; 4] = ["start", "intent", "result", "end"];

/// Serves ten requests for each of the `seeds`, from an empty broker and store that `open` gives.
/// Three stand-ins for workers take the steps of the worker's protocol in random order, while their
/// leases lapse and they freeze and die. It never waits.
///
/// Only the latest claimant may append, no effect may happen twice, and every request must be
/// acknowledged, though not before its journal is complete.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let open = async || (wink_mailbox::MemoryBroker::new(), wink_journal::MemoryStore::new());
/// wink_testkit::check_fencing_sequences(open, 0..10).await.unwrap();
/// # }
/// ```
///
/// # Errors
/// For each seed that failed, names the invariant and the request.
pub async fn check_fencing_sequences<B: Broker, S: Store>(
    mut open: impl AsyncFnMut() -> (B, S),
    seeds: Range<u64>,
) -> Result<(), ConformanceError> {
    let mut failures = Vec::new();
    for seed in seeds {
        let ((broker, store), mut rng) = (open().await, Rng::with_seed(seed));
        for request in 0..REQUESTS {
            let run = format!("request-{request}");
            if let Err((invariant, problem)) = serve(&broker, &store, &run, &mut rng).await {
                failures.push((invariant, format!("seed {seed}, {run}: {problem}")));
                break;
            }
        }
    }
    ConformanceError::unless_empty("broker or store", failures)
}

async fn serve(broker: &dyn Broker, store: &dyn Store, run: &str, rng: &mut Rng) -> Held {
    answer(broker.send(Letter::new(Q, run, "{}")).await)?;
    let run = answer(run.parse())?;
    let mut world = Fixture { broker, store, run, latest: None, epoch: None, effects: 0 };
    let mut workers = [const { None::<Worker> }; 3];
    let mut awake = 0;
    for _ in 0..MAX_STEPS {
        match rng.u8(..100) {
            0..25 => awake = rng.usize(..workers.len()),
            25..40 => world.lapse().await?,
            40..43 => world.let_go(workers[awake].take().as_ref()),
            _ => workers[awake] = world.step(workers[awake].take()).await?,
        }
        holds(EFFECT_AT_MOST_ONCE, "whether it happened twice", &(world.effects > 1), &false)?;
        let is_deleted = answer(broker.find(Q, world.run.as_str()).await)?.is_none();
        if is_deleted {
            holds(ACK_AFTER_RESULT, "the journal", &world.journal().await?, &RECORDS)?;
        }
        if is_deleted && workers.iter().all(Option::is_none) {
            return Ok(());
        }
    }
    Err((CONTRACT, "it is never acknowledged".to_owned()))
}

/// A worker that has a delivery, and perhaps an epoch.
struct Worker {
    delivery: Envelope,
    epoch: Option<Epoch>,
    next: Step,
}

#[derive(Clone, Copy)]
enum Step {
    Claim,
    Confirm,
    TakeOver,
    Read,
    /// Of the record at this place in [`RECORDS`].
    Write(u32),
    Effect,
    Ack,
    HandBack,
}

struct Fixture<'a> {
    broker: &'a dyn Broker,
    store: &'a dyn Store,
    run: RunId,
    /// The latest delivery, and the epoch of the latest claim.
    latest: Option<Envelope>,
    epoch: Option<Epoch>,
    effects: u32,
}

impl Fixture<'_> {
    /// Whether the receipt was current.
    async fn settle(&self, delivery: &Envelope, action: Action) -> Held<bool> {
        match self.broker.settle(Settle::new(Q, delivery, action)).await {
            Err(MailboxError::LeaseLost(_)) => Ok(false),
            settled => answer(settled).map(|()| true),
        }
    }

    async fn lapse(&self) -> Held {
        let Some(latest) = &self.latest else { return Ok(()) };
        self.settle(latest, Action::Extend { lease: NOW, has_progressed: false }).await.map(drop)
    }

    fn let_go(&self, worker: Option<&Worker>) {
        if let Some(epoch) = worker.and_then(|worker| worker.epoch) {
            self.store.release(&self.run, epoch);
        }
    }

    async fn journal(&self) -> Held<Vec<String>> {
        let records = answer(self.store.read(Read::new(self.run.clone())).await)?;
        Ok(records.iter().map(|record| record.kind.to_string()).collect())
    }

    async fn append(&self, epoch: Epoch, seq: u32) -> Result<(), StoreError> {
        let kind = RECORDS[seq as usize];
        let body = RawValue::NULL.to_owned();
        let records = vec![Record::new(kind, Timestamp::default(), body)];
        self.store.append(Append::new(self.run.clone(), epoch, seq, records)).await
    }

    /// Creates the run, or else claims it.
    async fn claim(&mut self, worker: &mut Worker, take_over: bool) -> Held<Step> {
        let mut claim = Claim::new(self.run.clone());
        claim.take_over = take_over;
        let claimed = match self.append(Epoch::FIRST, 0).await {
            Err(StoreError::Exists(_)) => self.store.claim(claim).await,
            created => created.map(|()| Epoch::FIRST),
        };
        if let Err(StoreError::Held(_)) = claimed {
            return Ok(if worker.delivery.attempts > 1 { Step::Confirm } else { Step::HandBack });
        }
        worker.epoch = Some(answer(claimed)?);
        let is_last = worker.epoch == self.epoch;
        holds(ONE_WRITER, "whether the epoch is the last again", &(is_last), &false)?;
        self.epoch = worker.epoch;
        Ok(Step::Read)
    }

    async fn write(&self, worker: &Worker, seq: u32) -> Held<Step> {
        let is_written = match self.append(worker.epoch.unwrap_or(Epoch::FIRST), seq).await {
            Err(StoreError::Fenced(_)) => false,
            appended => answer(appended).map(|()| true)?,
        };
        let what = format!("whether the writer of {:?} could append", worker.epoch);
        holds(ONE_WRITER, &what, &is_written, &(worker.epoch == self.epoch))?;
        Ok(match RECORDS[seq as usize] {
            _ if !is_written => Step::HandBack,
            "intent" => Step::Effect,
            "end" => Step::Ack,
            _ => Step::Write(seq + 1),
        })
    }

    /// Takes one step of a worker, which is `None` while it is idle.
    async fn step(&mut self, worker: Option<Worker>) -> Held<Option<Worker>> {
        let Some(mut worker) = worker else {
            let delivery = answer(self.broker.receive(Receive::new(Q, HOUR)).await)?.pop();
            self.latest = delivery.clone().or(self.latest.take());
            let worker = |delivery| Worker { delivery, epoch: None, next: Step::Claim };
            return Ok(delivery.map(worker));
        };
        worker.next = match worker.next {
            Step::Claim => self.claim(&mut worker, false).await?,
            Step::Confirm
                if self
                    .settle(&worker.delivery, Action::Extend { lease: HOUR, has_progressed: false })
                    .await? =>
            {
                Step::TakeOver
            }
            Step::Confirm => Step::HandBack,
            Step::TakeOver => self.claim(&mut worker, true).await?,
            // After an intent comes its result, and never the effect again.
            Step::Read => match self.journal().await?.len() {
                length if length >= RECORDS.len() => Step::Ack,
                length => Step::Write(answer(length.try_into())?),
            },
            Step::Write(seq) => self.write(&worker, seq).await?,
            Step::Effect => {
                self.effects += 1;
                Step::Write(2)
            }
            last @ (Step::Ack | Step::HandBack) => {
                self.let_go(Some(&worker));
                let action = if let Step::Ack = last { Action::Ack } else { Action::Release(NOW) };
                return self.settle(&worker.delivery, action).await.map(|_| None);
            }
        };
        Ok(Some(worker))
    }
}
