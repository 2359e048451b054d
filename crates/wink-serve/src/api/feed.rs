//! Following a run for many clients at once. One task reads the journal, and each client reads what that
//! has gathered at its own pace, so a slow client loses nothing and holds up nobody.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{Notify, watch};
use tokio::time::{Instant, sleep, timeout};
use wink_core::RunId;
use wink_runtime::{EventReader, RunEvent, Status};

use crate::Result;
use crate::context::Context;

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The feeds that have clients.
#[derive(Clone, Default)]
pub(super) struct Feeds(Arc<Mutex<HashMap<RunId, Arc<Feed>>>>);

#[derive(Default)]
struct Feed {
    state: watch::Sender<FeedState>,
    joined: Notify,
}

#[derive(Default)]
pub(super) struct FeedState {
    pub(super) events: Vec<WrittenEvent>,
    /// The run was over at this time. A client that came later must wait for another look.
    pub(super) over_at: Option<Instant>,
    /// Why the run has no end to tell of, as the kind and the data of a last event.
    pub(super) fault: Option<(&'static str, String)>,
}

/// An event, as JSON.
pub(super) struct WrittenEvent {
    pub(super) id: u32,
    pub(super) kind: String,
    pub(super) data: String,
}

impl Feeds {
    pub(super) fn join(&self, context: &Arc<Context>, id: &RunId) -> watch::Receiver<FeedState> {
        let mut feeds = self.0.lock();
        let feed = feeds.entry(id.clone()).or_insert_with(|| {
            let feed = Arc::<Feed>::default();
            tokio::spawn(self.clone().keep(Arc::clone(context), id.clone(), Arc::clone(&feed)));
            feed
        });
        feed.joined.notify_one();
        feed.state.subscribe()
    }

    /// Reads the run for as long as it has clients.
    async fn keep(self, context: Arc<Context>, id: RunId, feed: Arc<Feed>) {
        let mut follower = Follower::new(id.clone());
        let mut pause = SHORTEST_PAUSE;
        loop {
            pause = match follower.look(&context, &feed.state).await {
                Ok(true) => SHORTEST_PAUSE,
                Ok(false) => (pause * 5 / 4).min(LONGEST_PAUSE),
                Err(error) if error.is_transient() => LONGEST_PAUSE,
                Err(error) => {
                    let fault = Some(("error", json!({"message": error.to_string()}).to_string()));
                    feed.state
                        .send_modify(|it| (it.over_at, it.fault) = (Some(Instant::now()), fault));
                    LONGEST_PAUSE
                }
            };
            sleep(SHORTEST_PAUSE).await;
            _ = timeout(pause.saturating_sub(SHORTEST_PAUSE), feed.joined.notified()).await;
            let mut feeds = self.0.lock();
            if feed.state.is_closed() {
                feeds.remove(&id);
                return;
            }
        }
    }
}

struct Follower {
    id: RunId,
    reader: EventReader,
    /// Whether the run was at work, by its latest event.
    is_working: bool,
    /// Whether its latest end was no mere wait for a person.
    has_ended: bool,
    /// What came after that end. It is kept until the run goes on, so that the end is the last event.
    held: Vec<RunEvent>,
}

impl Follower {
    fn new(id: RunId) -> Self {
        Self {
            reader: EventReader::new(id.clone()),
            id,
            is_working: false,
            has_ended: false,
            held: Vec::new(),
        }
    }

    /// Passes on what is new, and gives whether there was any.
    async fn look(&mut self, context: &Context, state: &watch::Sender<FeedState>) -> Result<bool> {
        let (began, was_working) = (Instant::now(), self.is_working);
        // Before the journal, since a worker ends the run before it removes the request.
        let queued =
            if was_working { None } else { context.launcher.queued(&self.id, None).await? };
        let (events, exists) = match self.reader.read(context.store()).await {
            Err(error) if error.is_not_found() => (Vec::new(), false),
            events => (events?, true),
        };
        let events: Vec<_> = events.into_iter().flat_map(|event| self.take(event)).collect();
        let is_new = !events.is_empty();

        let is_left = queued.as_ref().is_none_or(wink_launch::Queued::is_dead);
        let fault = match queued.filter(wink_launch::Queued::is_dead) {
            Some(dead) => Some(("request.dead", json!({"reason": dead.message.error}))),
            None if !exists && is_left => {
                Some(("error", json!({"message": "the run was deleted"})))
            }
            None => None,
        };
        let is_over = fault.is_some() || !was_working && is_left && self.has_ended;
        if is_new || is_over {
            state.send_modify(|gathered| {
                gathered.events.extend(events.into_iter().map(written));
                gathered.over_at = is_over.then_some(began);
                gathered.fault = fault.map(|(kind, data)| (kind, data.to_string()));
            });
        }
        Ok(is_new)
    }

    /// The events to pass on, now that `event` has come.
    fn take(&mut self, event: RunEvent) -> Vec<RunEvent> {
        match event.kind.as_str() {
            "run.started" | "run.resumed" | "run.forked" => {
                (self.is_working, self.has_ended) = (true, false);
            }
            "run.ended" => {
                (self.is_working, self.has_ended) =
                    (false, event.body["status"] != json!(Status::Waiting));
            }
            _ if self.has_ended => {
                self.held.push(event);
                return Vec::new();
            }
            _ => {}
        }
        self.held.drain(..).chain([event]).collect()
    }
}

/// Writes it once, for all clients.
fn written(RunEvent { id, kind, at, body, .. }: RunEvent) -> WrittenEvent {
    WrittenEvent { id, data: json!({"kind": kind, "at": at, "body": body}).to_string(), kind }
}
