//! `GET /v1/runs/ID/events`. An event's id is its place in the journal, so any server can continue a stream.

use std::convert::Infallible;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep_until};

use super::auth::bearer;
use super::extract::Id;
use super::feed::FeedState;
use super::{Api, ApiError, Result};

const MAX_STREAMS: usize = 10_000;
/// How soon a stream ends after its token has been revoked.
const RECHECK: Duration = Duration::from_secs(5);
/// The most events that are copied for a client at once.
const BATCH: usize = 64;

/// Of the process, since each stream holds one of its open files.
static STREAMS: Semaphore = Semaphore::const_new(MAX_STREAMS);

pub(super) async fn follow(
    State(api): State<Api>,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>> {
    let last = headers.get("last-event-id").filter(|value| !value.is_empty());
    let last =
        last.map_or(Some(0), |value| value.to_str().ok()?.parse().ok()).ok_or_else(|| {
            ApiError::malformed("Last-Event-ID: give the id of an event, which is a number")
                .at("Last-Event-ID")
        })?;
    let launcher = &api.context.launcher;
    let is_queued = launcher.queued(&id, None).await?.is_some();
    if launcher.summary(&id).await?.is_none() && !is_queued {
        return Err(ApiError::no_run(&id));
    }
    let permit = STREAMS.try_acquire().map_err(|_| {
        let message = format!("this server has {MAX_STREAMS} streams open: use another");
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, message).retry_after(RECHECK)
    })?;
    let joined_at = Instant::now();
    let client = Client {
        feed: api.feeds.join(&api.context, &id),
        api,
        secret: bearer(&headers).to_owned(),
        last,
        joined_at,
        checked_at: joined_at,
        is_done: false,
        _permit: permit,
    };
    let batches =
        stream::unfold(client, |mut client| async { Some((client.next().await?, client)) });
    Ok(Sse::new(batches.flat_map(stream::iter).map(Ok)).keep_alive(KeepAlive::default()))
}

struct Client {
    api: Api,
    feed: watch::Receiver<FeedState>,
    secret: String,
    /// The id of the latest event that it has had.
    last: u32,
    joined_at: Instant,
    checked_at: Instant,
    is_done: bool,
    _permit: SemaphorePermit<'static>,
}

impl Client {
    /// Waits for more events. Gives `None` at the end of the stream.
    async fn next(&mut self) -> Option<Vec<Event>> {
        while !self.is_done {
            if self.checked_at.elapsed() >= RECHECK {
                self.api.context.tokens.check(&self.secret).await.ok()??;
                self.checked_at = Instant::now();
            }
            let events = self.unsent();
            if !events.is_empty() || self.is_done {
                return Some(events);
            }
            tokio::select! {
                changed = self.feed.changed() => changed.ok()?,
                () = sleep_until(self.checked_at + RECHECK) => {}
                () = self.api.context.stopping() => return None,
            }
        }
        None
    }

    fn unsent(&mut self) -> Vec<Event> {
        let state = self.feed.borrow_and_update();
        let unsent = &state.events[state.events.partition_point(|event| event.id <= self.last)..];
        if unsent.is_empty() && state.over_at >= Some(self.joined_at) {
            self.is_done = true;
            return state
                .fault
                .iter()
                .map(|(kind, data)| Event::default().event(kind).data(data))
                .collect();
        }
        let batch = unsent.iter().take(BATCH).inspect(|event| self.last = event.id);
        batch
            .map(|it| Event::default().id(it.id.to_string()).event(&it.kind).data(&it.data))
            .collect()
    }
}
