//! The definition of an agent: a tree of sections that carry their own tools.
//!
//! A [`Prompt`] is checked when it is built, and renders to numbered Markdown plus the tools of
//! its enabled sections. Nothing here calls a model or needs an async runtime.
//!
//! ```
//! use serde_json::json;
//! use wink_prompt::{Prompt, Section};
//!
//! let prompt = Prompt::builder("harbor", "review")
//!     .param("focus")
//!     .section(
//!         Section::new("task", "Task", "Review this repository for ${focus}.")
//!             .child(Section::new("style", "Style", "Be brief.")),
//!     )
//!     .build()?;
//!
//! assert_eq!(
//!     prompt.render(json!({"focus": "races"}))?.text(),
//!     "## 1. Task (task)\n\nReview this repository for races.\n\n### 1.1. Style (task.style)\n\n\
//!      Be brief.",
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod allowlist;
mod ask;
mod builder;
mod chapter;
mod completion;
mod digits;
mod error;
mod feedback;
mod fingerprint;
mod names;
mod output;
pub mod overrides;
mod params;
mod policy;
mod prompt;
mod render;
pub mod resources;
pub mod schema;
mod section;
mod template;
mod tool;
mod tree;
mod visibility;

pub use allowlist::Allowlist;
pub use ask::{Ask, Field, Question};
pub use builder::PromptBuilder;
pub use chapter::{Chapter, ChapterInfo, ChapterPolicy};
pub use completion::{Checks, Claim, Completion, Unfinished};
pub use error::{BuildError, ParamError};
pub use feedback::{Feedback, FeedbackProvider, Progress, Severity, Trigger};
pub use fingerprint::Fingerprint;
pub use output::{Output, OutputError};
pub use params::{ParamValues, is_set};
pub use policy::{Denial, Policy, Proposal};
pub use prompt::Prompt;
pub use render::{Bound, Disclosure, Narrowing, Opened, Rendered, ToolChanges};
pub use section::Section;
pub use tool::{
    CallReport, Context, ContextBuilder, FnTool, Tool, ToolError, ToolExample, ToolFuture,
    ToolOutput, ToolValue, Toolset, tool,
};
pub use tree::GuardedTool;
pub use visibility::{SetVisibility, Visibility};
