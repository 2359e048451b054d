//! Stock [policies](wink_prompt::Policy). Only calls that succeeded count towards their state.
//!
//! ```
//! use wink_prompt::Prompt;
//! use wink_tools::policies::{CallLimit, PathRules, SequentialDependency};
//!
//! let prompt = Prompt::builder("harbor", "release")
//!     .policy(SequentialDependency::new("deploy", ["test", "build"]))
//!     .policy(CallLimit::new("deploy", 1))
//!     .policy(PathRules::new().allow("docs/**")?.deny("*.lock")?);
//! # Ok::<(), wink_tools::policies::BadGlob>(())
//! ```

mod approval;
mod counting;
mod paths;
mod read_before_write;

pub use approval::Approval;
pub use counting::{CallLimit, SequentialDependency};
pub use paths::{BadGlob, PathRules};
pub use read_before_write::ReadBeforeWrite;
pub use wink_prompt::Allowlist;
