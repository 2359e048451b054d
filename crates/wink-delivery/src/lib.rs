//! Delivers a verified run as a pull request or a review.
//!
//! A [`Deliverer`] reads a run that has ended from its store, and gives the forge one of three
//! things: a draft pull request, a review, or a comment that says why there is neither.
//!
//! ```no_run
//! use std::sync::Arc;
//!
//! use wink_delivery::{Deliverer, Target};
//! use wink_forge::{Forge, ForgeKind, Subject};
//!
//! # async fn example(store: wink_journal::MemoryStore, token: String) -> Result<(), Box<dyn std::error::Error>> {
//! let forge = Forge::new(ForgeKind::GitHub, "https://github.com/acme/shop", token)?;
//! let deliverer = Deliverer::new(forge, Arc::new(store));
//!
//! let target = Target::new("wink/issue-7", "main", "Fix leap years").with_subject(Subject::Issue(7));
//! let delivered = deliverer.pull_request(&"fix-7".parse()?, &target).await?;
//! println!("{delivered}");
//! # Ok(())
//! # }
//! ```
//!
//! Every call is safe to repeat, after an error or a crash at any point. It needs the `git` program,
//! tokio and Unix, but not the folder that the run worked in.

mod catch_up;
mod check;
mod delivered;
mod deliverer;
mod error;
mod files;
mod git;
mod message;
mod nothing;
mod protected;
mod pull_request;
mod push;
mod record;
mod review;
mod target;
mod text;
mod verified;
mod withheld;

pub use delivered::Delivered;
pub use deliverer::Deliverer;
pub use error::DeliveryError;
pub use protected::PROTECTED_PATHS;
pub use review::{Finding, Review};
pub use target::Target;
pub use withheld::Withheld;

type Result<T, E = DeliveryError> = std::result::Result<T, E>;
