//! Queues in memory.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::limits::MAX_DELAY;
use crate::settling::Move;
use crate::timer::Timer;
use crate::{Broker, BrokerFuture, Counts, Envelope, Letter, MailboxError, Receive, Result};
use crate::{Settle, State};

/// Keeps queues until it is dropped. Clones share them. Its clock is tokio's, which a test can pause.
#[derive(Clone, Debug, Default)]
pub struct MemoryBroker {
    shared: Arc<(Mutex<Queues>, Notify)>,
    timer: Timer,
}

#[derive(Debug, Default)]
struct Queues {
    by_name: BTreeMap<String, Queue>,
    /// Breaks ties between places, and makes receipts.
    serial: u64,
}

/// When a message is due, or when it died.
type Position = (Duration, u64);

#[derive(Debug, Default)]
struct Queue {
    messages: HashMap<String, Message>,
    live: BTreeMap<Position, String>,
    dead: BTreeMap<Position, String>,
}

#[derive(Debug)]
struct Message {
    /// Its state is the one that it has until it is due.
    envelope: Envelope,
    position: Position,
    is_woken: bool,
}

/// One queue, locked, at one instant.
struct OpenQueue<'a> {
    queue: &'a mut Queue,
    serial: &'a mut u64,
    now: Duration,
    timer: &'a Timer,
    arrivals: &'a Notify,
}

impl OpenQueue<'_> {
    fn take(&mut self, id: &str) -> Option<Message> {
        let message = self.queue.messages.remove(id)?;
        self.queue.live.remove(&message.position);
        self.queue.dead.remove(&message.position);
        Some(message)
    }

    fn put(&mut self, mut envelope: Envelope, Move { state, delay, is_woken }: Move) {
        *self.serial += 1;
        let position = (self.now + delay.min(MAX_DELAY), *self.serial);
        let order = if state == State::Dead { &mut self.queue.dead } else { &mut self.queue.live };
        order.insert(position, envelope.id.clone());
        if order.first_key_value().is_some_and(|(first, _)| *first == position) {
            self.arrivals.notify_waiters();
        }
        envelope.state = state;
        envelope.died_at = (state == State::Dead).then(|| self.timer.now());
        self.queue.messages.insert(envelope.id.clone(), Message { envelope, position, is_woken });
    }

    fn state(&self, message: &Message) -> State {
        let is_due = message.envelope.state != State::Dead && message.position.0 <= self.now;
        if is_due { State::Pending } else { message.envelope.state }
    }

    fn show(&self, id: &str) -> Option<Envelope> {
        let message = self.queue.messages.get(id)?;
        Some(Envelope { state: self.state(message), receipt: None, ..message.envelope.clone() })
    }

    fn lease(&mut self, receive: &Receive) -> Vec<Envelope> {
        let due = self.queue.live.range(..=(self.now, u64::MAX)).take(receive.max as usize);
        let ids: Vec<_> = due.map(|(_, id)| id.clone()).collect();
        let leased = ids.iter().filter_map(|id| {
            let mut envelope = self.take(id)?.envelope;
            let to = envelope.deliver(self.serial.to_string(), receive.lease);
            self.put(envelope.clone(), to);
            Some(envelope)
        });
        leased.collect()
    }

    fn settle(&mut self, Settle { id, receipt, action, .. }: Settle) -> Result<()> {
        let current = self.queue.messages.get(&id).and_then(|m| m.envelope.receipt.as_ref());
        let taken = if current == Some(&receipt) { self.take(&id) } else { None };
        let Message { mut envelope, is_woken, .. } = taken.ok_or(MailboxError::LeaseLost(id))?;
        if let Some(to) = envelope.settle(action, is_woken) {
            self.put(envelope, to);
        }
        Ok(())
    }

    fn wake(&mut self, id: &str) -> bool {
        let state = self.queue.messages.get(id).map(|message| self.state(message));
        if matches!(state, Some(State::Parked | State::Delayed)) {
            self.make_due(id, |_| {});
        } else if let Some(message) = self.queue.messages.get_mut(id) {
            message.is_woken = message.envelope.receipt.is_some();
        }
        state.is_some_and(|state| state != State::Dead)
    }

    fn make_due(&mut self, id: &str, change: impl FnOnce(&mut Envelope)) {
        if let Some(Message { mut envelope, .. }) = self.take(id) {
            change(&mut envelope);
            self.put(envelope, Move::DUE);
        }
    }
}

impl MemoryBroker {
    /// A broker with no messages.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the time for leases, delays and waits from `clock`, as a test may want.
    #[must_use]
    pub fn with_clock(self, clock: impl wink_core::Clock) -> Self {
        Self { timer: Timer::new(clock), ..self }
    }

    fn visit<T>(&self, name: &str, work: impl FnOnce(&mut OpenQueue<'_>) -> T) -> T {
        let Queues { by_name, serial } = &mut *self.shared.0.lock();
        let queue = by_name.entry(name.to_owned()).or_default();
        let now = self.timer.elapsed();
        let arrivals = &self.shared.1;
        let done = work(&mut OpenQueue { queue, serial, now, timer: &self.timer, arrivals });
        if queue.messages.is_empty() {
            by_name.remove(name);
        }
        done
    }

    fn answer<'a, T>(
        &'a self,
        name: &'a str,
        work: impl FnOnce(&mut OpenQueue<'_>) -> T + Send + 'a,
    ) -> BrokerFuture<'a, T> {
        Box::pin(async move { Ok(self.visit(name, work)) })
    }
}

impl Broker for MemoryBroker {
    fn send(&self, letter: Letter) -> BrokerFuture<'_, bool> {
        let Letter { queue, id, body, reply_to, delay, capacity } = letter;
        Box::pin(async move {
            self.visit(&queue, |visit| {
                if visit.queue.messages.contains_key(&id) {
                    return Ok(false);
                }
                if capacity.is_some_and(|capacity| visit.queue.live.len() as u64 >= capacity) {
                    return Err(MailboxError::Full(queue.clone()));
                }
                let envelope = Envelope::new(id, body, self.timer.now());
                visit.put(Envelope { reply_to, ..envelope }, Move::to(State::Delayed, delay));
                Ok(true)
            })
        })
    }

    fn receive(&self, receive: Receive) -> BrokerFuture<'_, Vec<Envelope>> {
        Box::pin(async move {
            let until = self.timer.elapsed() + receive.wait.min(MAX_DELAY);
            loop {
                let arrival = self.shared.1.notified();
                let (leased, next) = self.visit(&receive.queue, |visit| {
                    (visit.lease(&receive), visit.queue.live.keys().next().map(|it| it.0))
                });
                if !leased.is_empty() || receive.max == 0 || self.timer.elapsed() >= until {
                    return Ok(leased);
                }
                self.timer.wait(arrival, next.map_or(until, |next| next.min(until))).await;
            }
        })
    }

    fn settle(&self, settle: Settle) -> BrokerFuture<'_, ()> {
        Box::pin(async move { self.visit(&settle.queue.clone(), |visit| visit.settle(settle)) })
    }

    fn wake<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.answer(queue, |visit| visit.wake(id))
    }

    fn find<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, Option<Envelope>> {
        self.answer(queue, |visit| visit.show(id))
    }

    fn remove<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.answer(queue, |visit| visit.take(id).is_some())
    }

    fn counts<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Counts> {
        self.answer(queue, |visit| {
            let mut counts = Counts::default();
            for message in visit.queue.messages.values() {
                *match visit.state(message) {
                    State::Pending => &mut counts.pending,
                    State::Delayed => &mut counts.delayed,
                    State::InFlight => &mut counts.in_flight,
                    State::Parked => &mut counts.parked,
                    State::Dead => &mut counts.dead,
                } += 1;
            }
            counts
        })
    }

    fn dead_letters<'a>(&'a self, queue: &'a str, limit: u32) -> BrokerFuture<'a, Vec<Envelope>> {
        self.answer(queue, move |visit| {
            visit.queue.dead.values().take(limit as usize).filter_map(|id| visit.show(id)).collect()
        })
    }

    fn parked<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, Vec<String>> {
        self.answer(queue, |visit| {
            let ids = visit.queue.messages.iter().filter(|it| visit.state(it.1) == State::Parked);
            ids.map(|(id, _)| id.clone()).collect()
        })
    }

    fn redrive<'a>(&'a self, queue: &'a str, id: &'a str) -> BrokerFuture<'a, bool> {
        self.answer(queue, |visit| {
            let is_dead =
                visit.queue.messages.get(id).is_some_and(|m| m.envelope.state == State::Dead);
            if is_dead {
                visit.make_due(id, |envelope| envelope.attempts = 0);
            }
            is_dead
        })
    }

    fn purge<'a>(&'a self, queue: &'a str) -> BrokerFuture<'a, u64> {
        self.answer(queue, |visit| {
            visit.queue.messages.retain(|_, message| message.envelope.state == State::Dead);
            std::mem::take(&mut visit.queue.live).len() as u64
        })
    }

    fn queues(&self) -> BrokerFuture<'_, Vec<String>> {
        Box::pin(async { Ok(self.shared.0.lock().by_name.keys().cloned().collect()) })
    }
}
