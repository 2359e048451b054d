//! Plumbing that wink's crates share. It knows nothing of agents, prompts or runs.
//!
//! Do not depend on this crate: any release may change any part of it.

#[cfg(all(feature = "process", not(unix)))]
compile_error!(
    "running programs needs Unix: on Windows use WSL, or leave out the features that do"
);

#[cfg(feature = "secret-shapes")]
pub mod external;
#[cfg(unix)]
pub mod folders;
#[cfg(feature = "front-matter")]
pub mod front_matter;
pub mod git;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "json")]
pub mod numbers;
pub mod placeholders;
pub mod private;
#[cfg(feature = "process")]
pub mod process;
#[cfg(feature = "json")]
pub mod redact;
#[cfg(feature = "schema")]
pub mod schema;
pub mod store_password;
pub mod suggest;
#[cfg(feature = "json")]
pub mod surrogates;
pub mod text;
#[cfg(feature = "toml")]
pub mod toml_errors;
