//! The append-only record of a run, and the stores that keep it.
//!
//! A journal is a list of [`Record`]s plus the content-addressed blobs that they name. A [`Store`]
//! keeps journals without looking inside them: what the records mean is the runtime's business.
//!
//! ```
//! use serde_json::{json, value::to_raw_value};
//! use wink_core::Timestamp;
//! use wink_journal::{Append, Epoch, MemoryStore, Read, Record, Store};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let store = MemoryStore::new();
//! let record = Record::new("note", Timestamp::default(), to_raw_value(&json!({"n": 1}))?);
//! store.append(Append::new("r1".parse()?, Epoch::FIRST, 0, vec![record])).await?;
//!
//! assert_eq!(store.read(Read::new("r1".parse()?)).await?[0].kind, "note");
//! # Ok(())
//! # }
//! ```

mod error;
mod memory;
mod on_demand;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
#[cfg(feature = "redis")]
mod redis;
mod request;
#[cfg(any(feature = "postgres", feature = "redis"))]
mod signals;
mod spend;
#[cfg(feature = "sqlite")]
mod sqlite;
mod store;
mod transfer;
mod watch;

pub use error::StoreError;
pub use memory::MemoryStore;
pub use on_demand::OnDemandStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
#[cfg(feature = "postgres")]
#[doc(hidden)]
pub use postgres::link as postgres_link;
pub use record::Record;
#[cfg(feature = "redis")]
pub use redis::RedisStore;
#[cfg(feature = "redis")]
#[doc(hidden)]
pub use redis::link as redis_link;
pub use request::{Append, Claim, Epoch, Heading, Listing, Query, Read};
pub use spend::{Balance, Reservation, Spend, SpendCount, SpendEntry};
pub use spend::{SpendQuery, SpendStore, SpendTotal};
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;
pub use store::{Store, StoreFuture};
pub use transfer::{TransferError, export, import, is_imported, run_tree};

type Result<T, E = StoreError> = std::result::Result<T, E>;
