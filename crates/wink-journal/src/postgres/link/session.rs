//! The one connection outside the pool. It holds the advisory lock that shows the link to be alive,
//! and it listens for notifications. Once opened, it is opened again whenever it ends.

use std::collections::HashSet;
use std::fmt::Write;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::future::select;
use tokio::time::sleep;
use wink_core::Digest;

use super::connection::Connection;
use super::fault::{Fault, Kind};
use super::{Inner, Link, LinkError};

const RECONNECT_PAUSE: Duration = Duration::from_millis(100);
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(5);

/// The server may not know yet that this link's last session has ended.
const END_EARLIER_SESSION: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_locks
    WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND objsubid = 1
    AND classid::bigint = $1::bigint >> 32 AND objid::bigint = $1::bigint & 4294967295";

#[derive(Default)]
pub(super) struct Session {
    connection: Option<Arc<Connection>>,
    /// The topics to listen to.
    topics: HashSet<String>,
}

impl Link {
    /// Makes `is_alive(handle)` true for as long as this link lives, and has it hear the channel
    /// `wink_HANDLE`.
    pub async fn announce(&self) -> Result<(), LinkError> {
        self.retry(|| async { self.0.session().await.map(drop) }).await
    }

    /// Has this link hear the SQL function `signal(topic)`, until nothing [listens](Self::listen)
    /// to it. Listen first, then join, then look at the tables.
    pub async fn join(&self, topic: &str) -> Result<(), LinkError> {
        // Whoever waits for a message is there to take it.
        if self.is_missing().await? {
            self.create().await?;
        }
        self.retry(|| async {
            let connection = self.0.session().await?;
            let mut session = self.0.session.lock().await;
            if session.topics.contains(topic) {
                return Ok(());
            }
            let mut script = format!("LISTEN {};", self.0.channel(topic));
            let signals = &self.0.connector().signals;
            for unheard in session.topics.extract_if(|topic| !signals.is_heard(topic)) {
                _ = write!(script, "UNLISTEN {};", self.0.channel(&unheard));
            }
            connection.script::<0>(&script).await?;
            if !session.connection.as_ref().is_some_and(|now| Arc::ptr_eq(now, &connection)) {
                return Err(Fault::lost("the connection was replaced"));
            }
            session.topics.insert(topic.to_owned());
            Ok(())
        })
        .await
    }
}

impl Inner {
    /// As the SQL function `signal` names it.
    fn channel(&self, topic: &str) -> String {
        let name = format!("{}/{topic}", self.connector().address.schema);
        format!("wink_{:.32}", Digest::of(name.as_bytes()).to_string())
    }

    async fn session(self: &Arc<Self>) -> Result<Arc<Connection>, Fault> {
        let mut session = self.session.lock().await;
        let current = session.connection.as_ref().filter(|it| self.connector().is_current(it));
        if let Some(connection) = current {
            return Ok(Arc::clone(connection));
        }
        let connection = Arc::new(Box::pin(self.open_session(&session)).await?);
        if let Some(earlier) = session.connection.replace(Arc::clone(&connection)) {
            earlier.close();
            self.connector().signals.raise_all();
        }
        self.keep(&connection);
        Ok(connection)
    }

    async fn open_session(&self, session: &Session) -> Result<Connection, Fault> {
        let handle = self.connector().handle;
        let connection = self.connector().connect().await?;
        if connection.server.is_standby {
            return Err(Fault::read_only("it is a standby"));
        }
        // Others take the lock for an instant, to see whether it is free.
        let lock = connection.query("SELECT WHERE pg_try_advisory_lock($1)", &[&handle]).await?;
        if lock.is_empty() {
            match connection.query(END_EARLIER_SESSION, &[&handle]).await {
                Err(fault) if fault.kind == Kind::Lost => return Err(fault),
                _ => connection.query("SELECT pg_advisory_lock($1)", &[&handle]).await?,
            };
        }
        let mut script = format!("LISTEN wink_{handle};");
        for topic in &session.topics {
            _ = write!(script, "LISTEN {};", self.channel(topic));
        }
        connection.script::<0>(&script).await?;
        Ok(connection)
    }

    /// Opens the next session when this one ends, or another server becomes the primary.
    fn keep(self: &Arc<Self>, connection: &Connection) {
        let link = Arc::downgrade(self);
        let mut ended = connection.ended.clone();
        let identity = connection.server.identity.clone();
        let mut primary = self.connector().primary.subscribe();
        tokio::spawn(async move {
            let replaced =
                async { _ = primary.wait_for(|it| it.as_ref() != Some(&identity)).await };
            select(pin!(ended.changed()), pin!(replaced)).await;
            while let Some(link) = Weak::upgrade(&link) {
                let Err(fault) = link.session().await else { return };
                drop(link);
                let is_refused = fault.kind == Kind::Misconfigured;
                sleep(if is_refused { PAUSE_AFTER_REFUSAL } else { RECONNECT_PAUSE }).await;
            }
        });
    }
}
