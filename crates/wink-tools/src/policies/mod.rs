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

/// Checks that the schema of `spec` has the argument to which `path` leads, as far as it can tell.
fn check_argument<'a>(
    spec: &wink_core::ToolSpec,
    path: impl IntoIterator<Item = &'a str>,
) -> Result<(), wink_core::BoxError> {
    let mut schema = spec.parameters();
    for name in path {
        if let Some(known) =
            wink_prompt::schema::listed_keys(schema).filter(|it| !it.contains(&name))
        {
            let known = known.join("` or `");
            return Err(
                format!("`{}` has no argument `{name}`: name `{known}`", spec.name()).into()
            );
        }
        schema = &schema["properties"][name];
    }
    Ok(())
}

/// Picks out some of a tool's calls.
type Rule = dyn Fn(&wink_prompt::Proposal<'_>) -> bool + Send + Sync;
