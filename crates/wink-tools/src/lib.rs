//! The stock tools: [files](files()), [planning](planning()), [`ask_user()`] and, with the `command` feature,
//! host commands. Also the stock [`policies`], [`feedback`] and [`completion`] checks, the
//! [workspace digest](workspace_digest) and, with the `skills` feature, Agent Skills. The
//! `evaluate` feature adds a Python interpreter, `shell` a sandbox, and `web` a tool that fetches pages.
//!
//! ```
//! use wink_prompt::Section;
//! use wink_tools::{Strategy, files, planning};
//!
//! let section = Section::new("task", "Task", "Fix the typos in docs/.")
//!     .tools(files().only(&["grep", "read_file", "edit_file"]))
//!     .tools(planning(Strategy::React));
//! ```

mod ask_user;
#[cfg(feature = "command")]
mod command;
pub mod completion;
mod digest;
#[cfg(any(feature = "shell", feature = "web"))]
mod domains;
#[cfg(feature = "evaluate")]
mod evaluate;
pub mod feedback;
mod files;
mod instructions;
mod names;
mod page;
mod planning;
pub mod policies;
mod schema;
#[cfg(feature = "shell")]
pub mod shell;
#[cfg(feature = "skills")]
mod skills;
#[cfg(feature = "web")]
mod web;

pub use ask_user::ask_user;
#[cfg(feature = "command")]
pub use command::HostCommand;
pub use digest::{WorkspaceDigest, workspace_digest};
#[cfg(any(feature = "shell", feature = "web"))]
pub use domains::{BadDomain, Domains};
#[cfg(feature = "evaluate")]
pub use evaluate::Evaluator;
pub use files::{files, read_only_files};
pub use instructions::{FolderInstructions, RootInstructions, project_instructions};
pub use planning::{Plan, PlanEvent, PlanStatus, Step, StepStatus, Strategy, planning};
#[cfg(feature = "skills")]
pub use skills::{SkillError, Skills};
#[cfg(feature = "web")]
pub use web::web;

type Result<T, E = wink_prompt::ToolError> = std::result::Result<T, E>;
