//! Operations of one kind on one queue go in groups: those that arrive while a call is out make up
//! the next. A lone operation waits for nothing.

use std::collections::VecDeque;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use redis::{FromRedisValue, Value};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use wink_journal::redis_link::Link;

use super::wire::{self, Args};
use crate::timer::Timer;
use crate::{MailboxError, Result};

/// A group ends once it has this many messages or bytes, so that it does not block the server.
const GROUP_MESSAGES: u32 = 500;
const GROUP_BYTES: usize = 1 << 20;

/// A queue, and the name of an operation.
type Lane = (String, &'static str);

#[derive(Debug)]
struct Waiting {
    args: Args,
    messages: u32,
    answer: oneshot::Sender<Result<Value>>,
}

/// A lane is in the map for exactly as long as a [`Driver`] serves it.
#[derive(Debug)]
pub(super) struct Lanes {
    pub(super) link: Link,
    pub(super) timer: Timer,
    waiting: Mutex<HashMap<Lane, VecDeque<Waiting>>>,
}

impl Lanes {
    pub(super) fn new(link: Link, timer: Timer) -> Self {
        Self { link, timer, waiting: Mutex::default() }
    }

    /// Does an operation that concerns at most so many `messages`.
    pub(super) async fn call<T: FromRedisValue>(
        self: &Arc<Self>,
        lane: Lane,
        messages: u32,
        args: Args,
    ) -> Result<T> {
        let no_runtime =
            || MailboxError::Backend(self.link.explain("it needs a running tokio runtime"));
        let runtime = Handle::try_current().map_err(|_| no_runtime())?;
        let (answer, answered) = oneshot::channel();
        let waiting = Waiting { args, messages, answer };
        let opened = match self.waiting.lock().entry(lane) {
            Entry::Occupied(mut lane) => {
                lane.get_mut().push_back(waiting);
                None
            }
            Entry::Vacant(lane) => Some(lane.insert_entry([waiting].into()).key().clone()),
        };
        if let Some(lane) = opened {
            runtime.spawn(Driver { lanes: Arc::clone(self), lane, is_closed: false }.run());
        }
        let answer = answered.await.map_err(|_| no_runtime())??;
        self.link.parse(answer).map_err(MailboxError::from)
    }
}

struct Driver {
    lanes: Arc<Lanes>,
    lane: Lane,
    is_closed: bool,
}

impl Driver {
    async fn run(mut self) {
        while let Some(group) = self.next_group() {
            let args: Vec<_> = group.iter().flat_map(|waiting| &waiting.args).collect();
            match wire::call::<Vec<Value>>(
                &self.lanes.link,
                &self.lanes.timer,
                &self.lane.0,
                self.lane.1,
                args,
            )
            .await
            {
                Ok(answers) => {
                    for (waiting, answer) in group.into_iter().zip(answers) {
                        _ = waiting.answer.send(Ok(answer));
                    }
                }
                // Those behind would each wait as long, to fail alike.
                Err(error) => {
                    let behind = self.lanes.waiting.lock().remove(&self.lane).unwrap_or_default();
                    self.is_closed = true;
                    for waiting in group.into_iter().chain(behind) {
                        _ = waiting.answer.send(Err(error.clone()));
                    }
                    return;
                }
            }
            // Those just answered may have more.
            tokio::task::yield_now().await;
        }
    }

    /// Takes the next group, or closes the lane.
    fn next_group(&mut self) -> Option<Vec<Waiting>> {
        let mut lanes = self.lanes.waiting.lock();
        let lane = lanes.get_mut(&self.lane)?;
        let mut group = Vec::new();
        let (mut messages, mut bytes) = (0, 0);
        while messages < GROUP_MESSAGES
            && bytes < GROUP_BYTES
            && let Some(waiting) = lane.pop_front()
        {
            // A receiver that has left would lease messages for nobody.
            if self.lane.1 != "receive" || !waiting.answer.is_closed() {
                messages += waiting.messages;
                bytes += waiting.args.iter().map(Vec::len).sum::<usize>();
                group.push(waiting);
            }
        }
        self.is_closed = group.is_empty() && lanes.remove(&self.lane).is_some();
        (!self.is_closed).then_some(group)
    }
}

/// The broker may outlive the runtime that served a lane.
impl Drop for Driver {
    fn drop(&mut self) {
        if !self.is_closed {
            self.lanes.waiting.lock().remove(&self.lane);
        }
    }
}
