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
mod deny;
mod paths;
mod read_before_write;
mod set_arguments;

pub use approval::Approval;
pub use counting::{CallLimit, SequentialDependency};
pub use deny::Deny;
pub use paths::{BadGlob, PathRules};
pub use read_before_write::ReadBeforeWrite;
pub use set_arguments::SetArguments;
pub use wink_prompt::Allowlist;

/// Checks that the schema of `spec` lists the argument `name`, if it lists any.
fn check_argument(spec: &wink_core::ToolSpec, name: &str) -> Result<(), wink_core::BoxError> {
    match spec.parameters()["properties"].as_object() {
        Some(known) if !known.is_empty() && !known.contains_key(name) => {
            let known = crate::names::quoted(known.keys(), " or ");
            Err(format!("`{}` has no argument `{name}`: name {known}", spec.name()).into())
        }
        _ => Ok(()),
    }
}

/// Picks out some of a tool's calls.
type Rule = dyn Fn(&wink_prompt::Proposal<'_>) -> bool + Send + Sync;
