//! Typed queues with at-least-once delivery, and a worker that serves agents from them.
//!
//! A [`Mailbox`] is one named queue of a [`Broker`]. Receiving a message *leases* it: it is hidden
//! from other receivers for a while, and comes back unless it is acknowledged.
//!
//! ```
//! use std::time::Duration;
//! use wink_mailbox::{Mailbox, MemoryBroker};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), wink_mailbox::MailboxError> {
//! let orders = Mailbox::<String>::new(MemoryBroker::new(), "orders")?;
//! orders.send(&"two teas".to_owned()).await?;
//!
//! for order in orders.receive(10, Duration::from_secs(20)).await? {
//!     assert_eq!(order.body(), "two teas");
//!     order.ack().await?;
//! }
//! # Ok(())
//! # }
//! ```
//!
//! | Feature | Adds | Default |
//! |---|---|---|
//! | `sqlite` | queues in a file, which the processes of one machine can share | yes |
//! | `postgres` | queues in PostgreSQL | no |
//! | `redis` | queues in Redis or Valkey | no |
//! | `worker` | the `worker` module | no |

mod backend;
mod broker;
mod delivery;
mod envelope;
mod error;
mod limits;
mod mailbox;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "redis")]
mod redis;
mod sending;
mod settling;
#[cfg(feature = "source")]
mod source;
#[cfg(feature = "sqlite")]
mod sqlite;
mod timer;
#[cfg(feature = "worker")]
pub mod worker;

pub use backend::Backend;
pub use broker::{Action, Broker, BrokerFuture, Letter, Receive, Settle};
pub use delivery::Delivery;
pub use envelope::{Counts, Envelope, State};
pub use error::MailboxError;
pub use mailbox::Mailbox;
pub use memory::MemoryBroker;
#[cfg(feature = "postgres")]
pub use postgres::PostgresBroker;
#[cfg(feature = "redis")]
pub use redis::RedisBroker;
pub use sending::{Sending, Sent};
#[cfg(feature = "source")]
pub use source::{Checkouts, Source};
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteBroker;

type Result<T, E = MailboxError> = std::result::Result<T, E>;
