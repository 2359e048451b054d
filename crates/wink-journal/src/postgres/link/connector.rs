//! Choosing among the URL's servers, and making the pool's connections.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use tokio::sync::watch;
use tokio::time::timeout;

use super::address::{Address, Target};
use super::connection::{Connection, Server};
use super::fault::{Fault, Kind};
use super::schema;
use crate::signals::Signals;

pub(super) struct Connector {
    pub(super) address: Address,
    /// The link's random name.
    pub(super) handle: i64,
    pub(super) signals: Arc<Signals>,
    pub(super) was_reached: AtomicBool,
    /// The identity of the primary that was reached last. Once there is one no standby is used,
    /// since it could lack what this link has written.
    pub(super) primary: watch::Sender<Option<String>>,
    /// The endpoint that served last, which is tried first.
    latest: AtomicUsize,
    /// Whether connecting creates or migrates the schema.
    prepares: bool,
    pub(super) may_be_missing: AtomicBool,
}

impl Connector {
    pub(super) fn new(address: Address, handle: i64, prepares: bool) -> Self {
        let (signals, was_reached, primary, latest) = Default::default();
        let may_be_missing = AtomicBool::new(!prepares);
        Self { address, handle, signals, was_reached, primary, latest, prepares, may_be_missing }
    }

    /// Notes it if the schema is there, and changes nothing.
    pub(super) async fn look_for_schema(&self, connection: &Connection) -> Result<(), Fault> {
        let exists = schema::exists(connection, &self.address.schema).await?;
        self.may_be_missing.fetch_and(!exists, Relaxed);
        Ok(())
    }

    /// A connection to the best server that answers.
    pub(super) async fn connect(&self) -> Result<Connection, Fault> {
        let endpoints = &self.address.endpoints;
        let mut second_best = None;
        let mut faults = Vec::new();
        let latest = self.latest.load(Relaxed);
        for at in (latest..endpoints.len()).chain(0..latest) {
            let open = Connection::open(&self.address, &endpoints[at], self.handle, &self.signals);
            let opened = timeout(self.address.connect_timeout, open).await;
            let opened = opened.unwrap_or_else(|_| Err(Fault::lost("it does not answer")));
            match opened.and_then(|opened| Ok((self.is_best(&opened.server)?, opened))) {
                Ok((true, connection)) => return Ok(self.adopt(at, connection)),
                Ok((false, connection)) => _ = second_best.get_or_insert((at, connection)),
                Err(fault) => faults.push((at, fault)),
            }
        }
        match second_best {
            Some((at, connection)) => Ok(self.adopt(at, connection)),
            None => Err(self.summarize(faults)),
        }
    }

    /// Whether to look no further than `server`. Fails if it will not do at all.
    fn is_best(&self, server: &Server) -> Result<bool, Fault> {
        let unwanted = |what| {
            Err(Fault::misconfigured(format!(
                "the server is {what}: change `target_session_attrs`"
            )))
        };
        match self.address.target {
            Target::Standby if !server.is_standby => unwanted("not a standby"),
            Target::ReadOnly if !server.is_read_only => unwanted("not read-only"),
            Target::Standby | Target::ReadOnly => Ok(true),
            _ if server.is_standby && self.primary.borrow().is_some() => {
                // A primary has given way to it, so a promotion is to be expected.
                Err(Fault { kind: Kind::Busy, ..Fault::read_only("it is a standby") })
            }
            Target::Primary | Target::ReadWrite if server.is_standby => {
                Err(Fault::read_only("it is a standby"))
            }
            Target::ReadWrite if server.is_read_only => Err(Fault::read_only("by its settings")),
            Target::Primary | Target::ReadWrite => Ok(true),
            Target::PreferStandby => Ok(server.is_standby),
            Target::Any => Ok(!server.is_read_only),
        }
    }

    fn adopt(&self, at: usize, connection: Connection) -> Connection {
        self.was_reached.store(true, Relaxed);
        self.latest.store(at, Relaxed);
        if !connection.server.is_standby {
            self.primary.send_replace(Some(connection.server.identity.clone()));
        }
        connection
    }

    /// Whether a standby is likely to become the primary soon: one is wanted, and there are several servers.
    pub(super) fn expects_promotion(&self) -> bool {
        let wants_primary =
            matches!(self.address.target, Target::Any | Target::Primary | Target::ReadWrite);
        wants_primary && self.address.endpoints.len() > 1
    }

    /// Whether `connection` is open, and not to a server that another has replaced.
    pub(super) fn is_current(&self, connection: &Connection) -> bool {
        let primary = self.primary.borrow();
        !connection.is_closed()
            && primary.as_ref().is_none_or(|it| *it == connection.server.identity)
    }

    /// One fault for all the endpoints, of the kind that leaves the most hope.
    fn summarize(&self, mut faults: Vec<(usize, Fault)>) -> Fault {
        if let [(_, fault)] = &faults[..] {
            return fault.clone();
        }
        faults.sort_by_key(|(at, _)| *at);
        let hopeful: &[Kind] = if self.was_reached.load(Relaxed) {
            &[Kind::Busy, Kind::Lost, Kind::ReadOnly]
        } else {
            &[Kind::Busy, Kind::Misconfigured, Kind::Lost, Kind::ReadOnly]
        };
        let kind = hopeful.iter().find(|kind| faults.iter().any(|(_, it)| it.kind == **kind));
        let name =
            |(at, it): &(usize, Fault)| format!("{}: {}", self.address.endpoints[*at], it.cause);
        let causes: Vec<_> = faults.iter().map(name).collect();
        Fault::new(kind.copied().unwrap_or(Kind::Misconfigured), causes.join("; "))
    }
}

impl Manager for Connector {
    type Type = Arc<Connection>;
    type Error = Fault;

    async fn create(&self) -> Result<Arc<Connection>, Fault> {
        // Boxed, since every operation's future has room for this one.
        Box::pin(async {
            let connection = self.connect().await?;
            if self.prepares {
                schema::prepare(&connection, &self.address.schema, schema::STEPS).await?;
            } else {
                self.look_for_schema(&connection).await?;
            }
            Ok(Arc::new(connection))
        })
        .await
    }

    async fn recycle(&self, connection: &mut Arc<Connection>, _: &Metrics) -> RecycleResult<Fault> {
        if self.is_current(connection) { Ok(()) } else { Err(RecycleError::message("closed")) }
    }
}
