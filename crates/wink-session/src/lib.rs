//! Typed state that changes only by events.
//!
//! A [`Session`] holds one [`Slice`] of values per [`Stored`] type. Dispatching an event runs
//! the [`Reducers`] registered for its type. Every structure is persistent, so a [`Snapshot`] or
//! a [`Transaction`] costs the same however much state there is.
//!
//! ```
//! use serde::{Deserialize, Serialize};
//! use wink_session::{Reducers, Session, Stored, upsert_by};
//!
//! #[derive(Clone, Serialize, Deserialize)]
//! struct Score {
//!     file: String,
//!     points: u8,
//! }
//!
//! impl Stored for Score {
//!     const NAME: &'static str = "review.score";
//! }
//!
//! let mut session = Session::new(Reducers::new().on(upsert_by(|s: &Score| s.file.clone())));
//! session.dispatch(Score { file: "a.rs".into(), points: 3 })?;
//! let before = session.snapshot();
//!
//! session.dispatch(Score { file: "a.rs".into(), points: 9 })?;
//! assert_eq!(session.slice::<Score>().len(), 1);
//!
//! session.restore(&before);
//! assert_eq!(session.latest::<Score>().map(|score| score.points), Some(3));
//! # Ok::<(), wink_session::SessionError>(())
//! ```

mod error;
pub mod events;
mod export;
mod reducers;
mod session;
mod slice;
mod snapshot;
mod stock;
mod stored;
mod subscribers;
mod successes;
mod transaction;
mod untyped;

pub use error::{BoxError, SessionError};
pub use reducers::Reducers;
pub use session::Session;
pub use slice::Slice;
pub use snapshot::Snapshot;
pub use stock::{append_all, replace_latest, replace_latest_by, upsert_by};
pub use stored::{SliceKind, Stored, StoredEvent};
pub use subscribers::{Event, Subscribers};
pub use successes::WorkTally;
pub use transaction::Transaction;

type Result<T, E = SessionError> = std::result::Result<T, E>;
