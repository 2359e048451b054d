//! Compiles and runs the Rust examples of the README and the manual.
#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/concepts/delivery.md")]
mod delivery {}

#[doc = include_str!("../docs/concepts/flows.md")]
mod flows {}

#[doc = include_str!("../docs/concepts/models.md")]
mod models {}

#[doc = include_str!("../docs/concepts/runs.md")]
mod runs {}

#[doc = include_str!("../docs/concepts/shell.md")]
mod shell {}

#[doc = include_str!("../docs/concepts/state.md")]
mod state {}

#[doc = include_str!("../docs/concepts/stores.md")]
mod stores {}

#[doc = include_str!("../docs/concepts/tools.md")]
mod tools {}

#[doc = include_str!("../docs/concepts/workers.md")]
mod workers {}

#[doc = include_str!("../docs/concepts/workspace.md")]
mod workspace {}

#[doc = include_str!("../docs/guides/embedding.md")]
mod embedding {}

#[doc = include_str!("../docs/reference/telemetry.md")]
mod telemetry {}
