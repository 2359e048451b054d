//! Tests of prompts through their public API. The Python original's renderings are checked
//! through the command line, in `tests/cli`.
#![cfg(test)]

mod building;
mod output;
mod overrides;
mod rendering;
mod resources;
mod tools;

use proptest::test_runner::{Config, RngSeed};
use wink_prompt::{Prompt, PromptBuilder, Section, Tool, tool};

fn with(section: Section) -> PromptBuilder {
    Prompt::builder("ns", "key").section(section)
}

fn noop(name: &str) -> impl Tool {
    tool(name, "Does nothing.", async |(), _| Ok(()))
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
