//! Grouped commits: what is asked for while one batch is on its way goes together in the next.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use futures_channel::oneshot;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::time::Instant;

use super::{Link, LinkError, RETRY_TIME};

const MOST_ITEMS: usize = 256;
const MOST_BYTES: usize = 4 << 20;

/// A request that can share a statement with others of its type.
pub trait Batched: Send + Sync + Sized + 'static {
    /// What one request gets back. A refusal belongs here, so that it does not fail the others.
    type Answer: Send + 'static;

    /// Roughly how many bytes it sends.
    fn size(&self) -> usize;

    /// Two requests with the same key never share a batch.
    fn key(&self) -> Option<&str> {
        None
    }

    /// Performs `batch` as one transaction, and gives an answer for each, in order.
    fn perform(
        link: &Link,
        batch: &[Self],
    ) -> impl Future<Output = Result<Vec<Self::Answer>, LinkError>> + Send;
}

type Reply<T> = oneshot::Sender<Result<<T as Batched>::Answer, LinkError>>;

/// Performs requests in the order of their submission, one batch at a time. Clones share a line.
#[derive(derive_more::Debug)]
#[debug("Batcher")]
pub struct Batcher<T: Batched> {
    link: Link,
    line: Arc<Mutex<Line<T>>>,
}

struct Line<T: Batched> {
    /// Each with when it was submitted.
    waiting: VecDeque<(T, Reply<T>, Instant)>,
    is_served: bool,
}

impl<T: Batched> Clone for Batcher<T> {
    fn clone(&self) -> Self {
        Self { link: self.link.clone(), line: Arc::clone(&self.line) }
    }
}

impl<T: Batched> Batcher<T> {
    /// An empty line.
    pub fn new(link: Link) -> Self {
        Self {
            link,
            line: Arc::new(Mutex::new(Line { waiting: VecDeque::new(), is_served: false })),
        }
    }

    /// Puts `request` in line at once. It is performed even if the future is dropped. Outside a
    /// runtime it waits for the next request.
    pub fn submit(
        &self,
        request: T,
    ) -> impl Future<Output = Result<T::Answer, LinkError>> + Send + use<T> {
        let (reply, answer) = oneshot::channel();
        self.line.lock().waiting.push_back((request, reply, Instant::now()));
        let is_started = self.start();
        let this = self.clone();
        async move {
            if !is_started && !this.start() {
                return Err(this.link.outside_runtime());
            }
            answer.await.unwrap_or_else(|_| Err(this.link.outside_runtime()))
        }
    }

    /// Sees to it that a task serves the line, if there is a runtime.
    pub fn start(&self) -> bool {
        let Ok(runtime) = Handle::try_current() else { return false };
        if !std::mem::replace(&mut self.line.lock().is_served, true) {
            runtime.spawn(Server { batcher: self.clone(), is_done: false }.serve());
        }
        true
    }

    async fn perform(&self, requests: Vec<T>, replies: Vec<Reply<T>>) {
        match T::perform(&self.link, &requests).await {
            Ok(answers) => {
                replies.into_iter().zip(answers).for_each(|(to, it)| _ = to.send(Ok(it)));
            }
            // The batch was undone, perhaps because of one request.
            Err(LinkError::Refused(_)) if requests.len() > 1 => {
                for (request, reply) in requests.into_iter().zip(replies) {
                    Box::pin(self.perform(vec![request], vec![reply])).await;
                }
            }
            Err(error) => {
                let mut failed = replies;
                if matches!(error, LinkError::Failed(_)) {
                    // Or each batch behind this one would add a wait of its own for the server.
                    let waiting = &mut self.line.lock().waiting;
                    let count =
                        waiting.partition_point(|(.., since)| since.elapsed() >= RETRY_TIME);
                    failed.extend(waiting.drain(..count).map(|(_, reply, _)| reply));
                }
                for reply in failed {
                    _ = reply.send(Err(error.clone()));
                }
            }
        }
    }
}

/// The task that serves a line.
struct Server<T: Batched> {
    batcher: Batcher<T>,
    is_done: bool,
}

impl<T: Batched> Server<T> {
    async fn serve(mut self) {
        loop {
            // Tasks that are ready to run may have requests too.
            tokio::task::yield_now().await;
            let Some((requests, replies)) = self.next_batch() else { return };
            self.batcher.perform(requests, replies).await;
        }
    }

    fn next_batch(&mut self) -> Option<(Vec<T>, Vec<Reply<T>>)> {
        let mut line = self.batcher.line.lock();
        if line.waiting.is_empty() {
            line.is_served = false;
            self.is_done = true;
            return None;
        }
        let mut bytes = 0;
        let mut keys = HashSet::new();
        let fitting = line.waiting.iter().take(MOST_ITEMS).take_while(|(request, ..)| {
            bytes += request.size();
            bytes <= MOST_BYTES && request.key().is_none_or(|key| keys.insert(key))
        });
        let count = fitting.count().max(1);
        Some(line.waiting.drain(..count).map(|(request, reply, _)| (request, reply)).unzip())
    }
}

impl<T: Batched> Drop for Server<T> {
    /// If its runtime has ended, another may serve the line.
    fn drop(&mut self) {
        if !self.is_done {
            self.batcher.line.lock().is_served = false;
        }
    }
}
