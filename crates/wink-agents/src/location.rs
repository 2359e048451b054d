//! From the string that names a store to the store, and to the queues that are kept with it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

#[cfg(feature = "postgres")]
use wink_journal::PostgresStore;
#[cfg(feature = "redis")]
use wink_journal::RedisStore;
use wink_journal::{MemoryStore, SqliteStore, Store, StoreError};
#[cfg(feature = "mailbox")]
use wink_mailbox::{Backend, Broker, MemoryBroker, SqliteBroker};

const DEFAULT_STORE: &str = ".wink/runs.db";

/// Where runs are kept: `memory`, the path of a SQLite file, or a server's URL. The feature
/// `postgres` adds `postgres://` and `postgresql://`. The feature `redis` adds `redis://`,
/// `rediss://`, `valkey://` and `valkeys://`.
///
/// It is shown without a URL's login and query, which may hold a password.
///
/// ```
/// let store = wink_agents::StoreLocation::new("memory").open()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq, derive_more::Debug)]
#[debug("StoreLocation({:?})", self.to_string())]
pub struct StoreLocation(PathBuf);

enum Opened {
    Memory,
    Sqlite(SqliteStore),
    #[cfg(feature = "postgres")]
    Postgres(PostgresStore),
    #[cfg(feature = "redis")]
    Redis(RedisStore),
}

impl StoreLocation {
    /// The store that `location` names.
    pub fn new(location: impl Into<PathBuf>) -> Self {
        Self(location.into())
    }

    /// The store that `WINK_STORE` names, or else `.wink/runs.db` in the current folder.
    pub fn from_env() -> Self {
        let named = std::env::var_os("WINK_STORE").filter(|location| !location.is_empty());
        named.map_or_else(Self::default, Self::new)
    }

    /// Opens the store, creating it if it is missing. A server is not reached until it is needed.
    ///
    /// # Errors
    ///
    /// Fails on an unusable URL, or a file that is not a usable store.
    pub fn open(&self) -> Result<Arc<dyn Store>, StoreError> {
        Ok(self.opened(true)?.store())
    }

    /// Opens the store to read it. One that is missing is not created, and has no runs.
    ///
    /// # Errors
    ///
    /// As for [`open`](Self::open).
    pub fn open_existing(&self) -> Result<Arc<dyn Store>, StoreError> {
        Ok(self.opened(false)?.store())
    }

    /// As [`open`](Self::open), with the store's queues. The two share their connections.
    ///
    /// # Errors
    ///
    /// As there.
    #[cfg(feature = "mailbox")]
    pub fn open_with_broker(&self) -> Result<Backend, StoreError> {
        self.opened(true).map(Opened::backend)
    }

    /// As [`open_existing`](Self::open_existing), with the store's queues.
    ///
    /// # Errors
    ///
    /// As there.
    #[cfg(feature = "mailbox")]
    pub fn open_existing_with_broker(&self) -> Result<Backend, StoreError> {
        self.opened(false).map(Opened::backend)
    }

    /// Whether showing it leaves something out, so that what is shown cannot open the store.
    pub fn is_redacted(&self) -> bool {
        self.to_string() != self.0.to_string_lossy()
    }

    /// Whether it is a URL that lacks a slash, or libpq's `host=… dbname=…`. Taken for a path, that would
    /// give each machine of a fleet its own store, with the password in its name.
    fn is_mistyped(&self) -> bool {
        const SCHEMES: &str = "postgres postgresql redis rediss valkey valkeys";
        const KEYWORDS: &str = "host hostaddr port dbname user password sslmode service";
        let text = self.0.to_string_lossy().to_lowercase();
        let begins = |words: &str, mark| {
            text.split_once(mark)
                .is_some_and(|(first, _)| words.split(' ').any(|it| it == first.trim()))
        };
        !text.contains("://")
            && (begins(SCHEMES, ':') || begins(KEYWORDS, '='))
            && !self.0.is_file()
    }

    fn opened(&self, creates: bool) -> Result<Opened, StoreError> {
        let text = self.0.to_string_lossy();
        let fault = match text.split_once("://") {
            None if self.is_mistyped() => {
                "the store looks like a server's address, but is no URL: write it as \
                 `postgres://USER@HOST/DATABASE` or `redis://HOST`, or begin a file's path with `./`"
                    .to_owned()
            }
            None if text == "memory" || !creates && !self.0.exists() => return Ok(Opened::Memory),
            None => return SqliteStore::open(&self.0).map(Opened::Sqlite),
            Some(("postgres" | "postgresql", _)) => {
                #[cfg(feature = "postgres")]
                {
                    let open =
                        if creates { PostgresStore::open } else { PostgresStore::open_existing };
                    return open(&text).map(Opened::Postgres);
                }
                #[cfg(not(feature = "postgres"))]
                format!("{self} needs the feature `postgres` of wink-agents: turn it on")
            }
            Some(("redis" | "rediss" | "valkey" | "valkeys", _)) => {
                #[cfg(feature = "redis")]
                return RedisStore::open(&text).map(Opened::Redis);
                #[cfg(not(feature = "redis"))]
                format!("{self} needs the feature `redis` of wink-agents: turn it on")
            }
            Some((scheme, _)) => format!(
                "there is no `{scheme}://` run store: give the path of a SQLite file, a \
                 `postgres://` or `redis://` URL, or `memory`"
            ),
        };
        Err(StoreError::Misconfigured(fault))
    }
}

impl Opened {
    fn store(&self) -> Arc<dyn Store> {
        match self {
            Self::Memory => Arc::new(MemoryStore::new()),
            Self::Sqlite(store) => Arc::new(store.clone()),
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => Arc::new(store.clone()),
            #[cfg(feature = "redis")]
            Self::Redis(store) => Arc::new(store.clone()),
        }
    }

    #[cfg(feature = "mailbox")]
    fn backend(self) -> Backend {
        let store = self.store();
        let broker: Arc<dyn Broker> = match self {
            Self::Memory => Arc::new(MemoryBroker::new()),
            Self::Sqlite(store) => Arc::new(SqliteBroker::from(store)),
            #[cfg(feature = "postgres")]
            Self::Postgres(store) => Arc::new(wink_mailbox::PostgresBroker::from(store)),
            #[cfg(feature = "redis")]
            Self::Redis(store) => Arc::new(wink_mailbox::RedisBroker::from(store)),
        };
        Backend::new(store, broker)
    }
}

/// `.wink/runs.db` in the current folder.
impl Default for StoreLocation {
    fn default() -> Self {
        Self::new(DEFAULT_STORE)
    }
}

impl fmt::Display for StoreLocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.0.to_string_lossy();
        let Some((scheme, rest)) = text.split_once("://") else {
            return f.write_str(if self.is_mistyped() { "***" } else { &text });
        };
        let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        // With an `@` after a `?`, either side of it may be part of a password.
        if login.contains(['?', '#']) {
            return write!(f, "{scheme}://***");
        }
        let login = if login.is_empty() { "" } else { "***@" };
        match place.split_once(['?', '#']) {
            Some((place, _)) => write!(f, "{scheme}://{login}{place}?***"),
            None => write!(f, "{scheme}://{login}{place}"),
        }
    }
}

#[cfg(feature = "launch")]
impl wink_launch::Storage for StoreLocation {
    fn open(&self) -> Result<Backend, StoreError> {
        self.open_with_broker()
    }

    fn open_existing(&self) -> Result<Backend, StoreError> {
        self.open_existing_with_broker()
    }
}
