//! The stock tools: [files](files()), [planning](planning()) and, with the `command` feature,
//! host commands.
//!
//! ```
//! use wink_prompt::Section;
//! use wink_tools::{Strategy, files, planning};
//!
//! let section = Section::new("task", "Task", "Fix the typos in docs/.")
//!     .tools(files().only(&["grep", "read_file", "edit_file"]))
//!     .tools(planning(Strategy::React));
//! ```

#[cfg(feature = "command")]
mod command;
mod files;
mod page;
mod planning;
mod schema;

#[cfg(feature = "command")]
pub use command::HostCommand;
pub use files::{files, read_only_files};
pub use planning::{Plan, PlanEvent, PlanStatus, Step, StepStatus, Strategy, planning};
