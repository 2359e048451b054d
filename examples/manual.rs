//! Compiles and runs the Rust examples of the README and the manual.
#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/tutorial.md")]
mod tutorial {}

#[doc = include_str!("../docs/cli.md")]
mod cli {}

#[doc = include_str!("../docs/commands.md")]
mod commands {}

#[doc = include_str!("../docs/evaluate.md")]
mod evaluate {}

#[doc = include_str!("../docs/shell.md")]
mod shell {}

#[doc = include_str!("../docs/macros.md")]
mod macros {}

#[doc = include_str!("../docs/mailboxes.md")]
mod mailboxes {}

#[doc = include_str!("../docs/mcp-client.md")]
mod mcp_client {}

#[doc = include_str!("../docs/mcp-server.md")]
mod mcp_server {}

#[doc = include_str!("../docs/models.md")]
mod models {}
#[doc = include_str!("../docs/providers.md")]
mod providers {}

#[doc = include_str!("../docs/overrides.md")]
mod overrides {}

#[doc = include_str!("../docs/planning.md")]
mod planning {}

#[doc = include_str!("../docs/prompts.md")]
mod prompts {}

#[doc = include_str!("../docs/resources.md")]
mod resources {}

#[doc = include_str!("../docs/runs.md")]
mod runs {}

#[doc = include_str!("../docs/state.md")]
mod state {}

#[doc = include_str!("../docs/stores.md")]
mod stores {}

#[doc = include_str!("../docs/telemetry.md")]
mod telemetry {}

#[doc = include_str!("../docs/tools.md")]
mod tools {}

#[doc = include_str!("../docs/workspace.md")]
mod workspace {}

#[doc = include_str!("../docs/disclosure.md")]
mod disclosure {}

#[doc = include_str!("../docs/guardrails.md")]
mod guardrails {}

#[doc = include_str!("../docs/skills.md")]
mod skills {}

#[doc = include_str!("../docs/approvals.md")]
mod approvals {}

#[doc = include_str!("../docs/conversations.md")]
mod conversations {}

#[doc = include_str!("../docs/durability.md")]
mod durability {}

#[doc = include_str!("../docs/workers.md")]
mod workers {}

#[doc = include_str!("../docs/evals.md")]
mod evals {}

#[doc = include_str!("../docs/tasks.md")]
mod tasks {}

#[doc = include_str!("../docs/optimizers.md")]
mod optimizers {}

#[doc = include_str!("../docs/harnesses.md")]
mod harnesses {}

#[doc = include_str!("../docs/flows.md")]
mod flows {}

#[doc = include_str!("../docs/contracts.md")]
mod contracts {}

#[doc = include_str!("../docs/proofs.md")]
mod proofs {}

#[doc = include_str!("../docs/attempts.md")]
mod attempts {}

#[doc = include_str!("../docs/deferred.md")]
mod deferred {}

#[doc = include_str!("../docs/launching.md")]
mod launching {}

#[doc = include_str!("../docs/viewer.md")]
mod viewer {}

#[doc = include_str!("../docs/serve.md")]
mod serve {}

#[doc = include_str!("../docs/forges.md")]
mod forges {}

#[doc = include_str!("../docs/delivery.md")]
mod delivery {}
