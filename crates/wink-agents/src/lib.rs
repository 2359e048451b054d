//! Agents that work with nobody watching: every wink crate behind one name.
//!
//! ```no_run
//! use schemars::JsonSchema;
//! use serde::Deserialize;
//! use wink_agents::prelude::*;
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Verdict {
//!     safe: bool,
//! }
//!
//! # async fn review() -> Result<(), Box<dyn std::error::Error>> {
//! let task = Section::new("task", "Task", "Is the code in src/ free of SQL injection?");
//! let prompt = Prompt::builder("audit", "sql").section(task.tools(read_only_files()));
//! let agent = Agent::new(prompt.output::<Verdict>().build()?)?;
//!
//! let run = wink_agents::runner("ollama:qwen3")?.run(&agent, ());
//! let verdict = run.workspace(Workspace::open(".")?).await?.into_output()?;
//! println!("safe: {}", verdict.safe);
//! # Ok(())
//! # }
//! ```
//!
//! | Feature | Adds | Default |
//! |---|---|---|
//! | `http` | models behind an HTTP API | yes |
//! | `sqlite` | the SQLite run store | yes |
//! | `tools` | the file and planning tools, the stock guardrails, and mounts of host folders | yes |
//! | `command` | tools that run a program on the host | no |
//! | `macros` | tools from functions, reducers from methods, checked templates | no |
//! | `shell` | commands in a sandbox, whose file changes join the transaction | no |
//! | `evaluate` | Python without Python | no |
//! | `mcp` | the Model Context Protocol, as a client and as a server | no |
//! | `flow` | delegation and stages | no |
//! | `harness` | Claude Code, Codex, OpenCode, Copilot and other ACP agents as the loop | no |
//! | `skills` | Agent Skills | no |
//! | `verify` | contracts, evidence, memory and playbooks | no |
//! | `launch` | agents defined in TOML, and the launcher | no |
//! | `agent-file` | `launch`, `evaluate` and `harness` | no |
//! | `mailbox` | queues | no |
//! | `worker` | a worker that serves agents from those | no |
//! | `evals` | datasets, scorers, experiments and optimizers | no |
//! | `delivery` | pull requests and reviews on GitHub, GitLab, Gitea and Forgejo | no |
//! | `view` | the viewer, as an axum router | no |
//! | `serve` | the service behind `wink serve`: the HTTP API, triggers and notices | no |
//! | `postgres` | the run store and the queues in PostgreSQL | no |
//! | `redis` | the run store and the queues in Redis or Valkey | no |
//! | `otlp` | export of spans to an OpenTelemetry collector | no |

#[cfg(feature = "sqlite")]
mod location;
#[cfg(feature = "otlp")]
pub mod otlp;
#[cfg(all(feature = "sqlite", feature = "http"))]
mod setup;

#[cfg(feature = "sqlite")]
pub use location::StoreLocation;
#[cfg(all(feature = "sqlite", feature = "http"))]
pub use setup::{SetupError, runner};
#[cfg(feature = "http")]
pub use wink_adapters as adapters;
pub use wink_core::*;
#[cfg(feature = "evals")]
pub use wink_evals as evals;
#[cfg(feature = "flow")]
pub use wink_flow as flow;
#[cfg(feature = "harness")]
pub use wink_harness as harness;
#[cfg(feature = "macros")]
pub use wink_macros as macros;
#[cfg(feature = "mailbox")]
pub use wink_mailbox as mailbox;
#[cfg(feature = "mailbox")]
pub use wink_mailbox::Backend;
#[cfg(feature = "mcp")]
pub use wink_mcp as mcp;
#[cfg(feature = "serve")]
pub use wink_serve as serve;
#[cfg(feature = "tools")]
pub use wink_tools as tools;
#[cfg(feature = "verify")]
pub use wink_verify as verify;
#[cfg(feature = "view")]
pub use wink_view as view;
#[cfg(feature = "launch")]
pub use {wink_agent_file as file, wink_launch as launch};
#[cfg(feature = "delivery")]
pub use {wink_delivery as delivery, wink_forge as forge};
pub use {wink_fs as fs, wink_prompt as prompt, wink_runtime as runtime, wink_session as session};

/// The record of a run, and the stores that keep it.
pub mod journal {
    pub use wink_journal::*;
    // This takes the place of the journal's own, which cannot export every child run.
    pub use wink_runtime::export;
}

/// The names that most agents use.
pub mod prelude {
    pub use wink_core::{Effect, Limits};
    pub use wink_fs::Workspace;
    pub use wink_journal::MemoryStore;
    #[cfg(feature = "macros")]
    pub use wink_macros::{Params, Stored, reducers, template, tool};
    pub use wink_prompt::{Chapter, ChapterPolicy, Completion, Trigger};
    pub use wink_prompt::{Context, Output, Prompt, Section, Tool, ToolError, Toolset, tool};
    pub use wink_runtime::{Agent, Outcome, Runner, Status};
    pub use wink_session::{Reducers, Slice, Stored};
    #[cfg(feature = "tools")]
    pub use wink_tools::{
        Strategy, completion, feedback, files, planning, policies, read_only_files,
    };
}
