//! The nodes behind one URL, each kept connected.
//!
//! A hold shows as a subscriber on the node that has the run. So a link stays on every primary,
//! and comes back to a node as soon as it can, whether or not it has anything to say. The `redis`
//! crate's cluster client offers no say in that.

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Shared, join_all};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep, timeout};
use wink_core::BoxFuture;

use super::address::{Address, Host};
use super::fault::Fault;
use super::lock;
use super::node::Node;
use super::signals::Signals;
use super::slots::Slots;

const ROUND: Duration = Duration::from_secs(5);
const ROUND_WHEN_DOWN: Duration = Duration::from_millis(100);

type Connecting = Shared<BoxFuture<'static, Result<Arc<Node>, Fault>>>;

pub(super) struct Nodes {
    pub(super) address: Arc<Address>,
    /// The channel that only this link joins.
    pub(super) channel: String,
    pub(super) signals: Arc<Signals>,
    pub(super) was_reached: AtomicBool,
    by_host: Mutex<HashMap<Host, Connecting>>,
    slots: Mutex<Slots>,
    /// When the slots were last asked for. It is locked while they are.
    surveyed: tokio::sync::Mutex<Option<Instant>>,
    keeper: Mutex<Option<JoinHandle<()>>>,
}

impl Nodes {
    pub(super) fn new(address: Address, channel: String) -> Self {
        let (signals, was_reached, by_host, slots, surveyed, keeper) = Default::default();
        let address = Arc::new(address);
        Self { address, channel, signals, was_reached, by_host, slots, surveyed, keeper }
    }

    pub(super) fn owner(&self, key: &str) -> Host {
        lock(&self.slots).owner(key).unwrap_or(&self.address.host).clone()
    }

    pub(super) fn is_cluster(&self) -> bool {
        *lock(&self.slots) != Slots::default()
    }

    pub(super) fn primaries(&self) -> BTreeSet<Host> {
        let known = lock(&self.slots).primaries();
        if known.is_empty() { [self.address.host.clone()].into() } else { known }
    }

    /// The open node at `host`. All who ask meanwhile share one attempt to connect.
    pub(super) async fn node(self: &Arc<Self>, host: &Host) -> Result<Arc<Node>, Fault> {
        let connecting = {
            let mut by_host = lock(&self.by_host);
            match by_host.get(host).map(|known| (known, known.peek())) {
                Some((_, Some(Ok(node)))) if node.is_open() => return Ok(Arc::clone(node)),
                Some((connecting, None)) => connecting.clone(),
                _ => by_host.entry(host.clone()).insert_entry(self.connect(host)).get().clone(),
            }
        };
        connecting.await
    }

    fn connect(self: &Arc<Self>, host: &Host) -> Connecting {
        let (address, signals) = (Arc::clone(&self.address), Arc::clone(&self.signals));
        let (host, channel, nodes) = (host.clone(), self.channel.clone(), Arc::downgrade(self));
        let task = tokio::spawn(async move {
            let node = Node::connect(&address, &host, &channel, &signals).await?;
            signals.raise_all();
            if let Some(this) = nodes.upgrade() {
                this.was_reached.store(true, Relaxed);
                let mut keeper = lock(&this.keeper);
                if keeper.as_ref().is_none_or(JoinHandle::is_finished) {
                    *keeper = Some(tokio::spawn(keep(nodes, signals)));
                }
            }
            Ok(Arc::new(node))
        });
        task.map(|joined| joined.map_err(Fault::lost)?).boxed().shared()
    }

    /// Asks for the slots, unless that has been done `since`. A lone server refuses to say.
    pub(super) async fn survey(self: &Arc<Self>, since: Instant) {
        // In a task, so that a caller which is not being polled cannot keep the lock.
        let nodes = Arc::clone(self);
        _ = tokio::spawn(async move { nodes.ask_for_slots(since).await }).await;
    }

    async fn ask_for_slots(self: &Arc<Self>, since: Instant) {
        let mut surveyed = self.surveyed.lock().await;
        if surveyed.is_some_and(|at| at > since) {
            return;
        }
        let mut hosts = Vec::from_iter(self.primaries());
        hosts.push(self.address.host.clone());
        hosts.sort_by_cached_key(|host| {
            let by_host = lock(&self.by_host);
            !matches!(by_host.get(host).and_then(Shared::peek), Some(Ok(node)) if node.is_open())
        });
        hosts.dedup();
        for host in hosts {
            let Ok(node) = self.node(&host).await else { continue };
            let answer = node.ask(redis::cmd("CLUSTER").arg("SLOTS").take(), false).await;
            let Some(slots) = answer.ok().and_then(|it| Slots::read(&it, &host)) else { continue };
            let mut known = lock(&self.slots);
            if *known != slots {
                *known = slots;
                self.signals.raise_all();
            }
            break;
        }
        *surveyed = Some(Instant::now());
    }

    /// Connects to every primary and drops other nodes. Gives whether all are up.
    async fn tend(self: &Arc<Self>) -> bool {
        let primaries = self.primaries();
        let tended = primaries
            .iter()
            .map(async |host| self.node(host).await?.leave_unheard(&self.signals).await);
        let are_up = join_all(tended).await.iter().all(Result::is_ok);
        lock(&self.by_host).retain(|host, _| primaries.contains(host));
        are_up
    }
}

/// Tends the nodes until their link is dropped.
fn keep(nodes: Weak<Nodes>, signals: Arc<Signals>) -> BoxFuture<'static, ()> {
    Box::pin(async move {
        let mut is_first = true;
        while let Some(nodes) = nodes.upgrade() {
            if std::mem::take(&mut is_first) || nodes.is_cluster() {
                nodes.survey(Instant::now()).await;
            }
            let are_up = nodes.tend().await;
            drop(nodes);
            if are_up {
                _ = timeout(ROUND, signals.lost.notified()).await;
            }
            sleep(ROUND_WHEN_DOWN).await;
        }
    })
}
