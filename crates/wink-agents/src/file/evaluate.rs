//! The `[evaluate]` table.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;
use wink_prompt::Toolset;
use wink_tools::Evaluator;

use super::format::Seconds;
use super::source::Source;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an `[evaluate]` table")]
pub(super) struct Evaluate {
    timeout_seconds: Option<Seconds>,
    max_memory_mb: Option<NonZeroU32>,
    program: Option<PathBuf>,
}

impl Evaluate {
    pub(super) fn suite(&self, source: &Source) -> Toolset {
        let mut evaluator = Evaluator::new();
        if let Some(timeout) = self.timeout_seconds {
            evaluator = evaluator.with_timeout(timeout.0);
        }
        if let Some(megabytes) = self.max_memory_mb {
            evaluator = evaluator.with_max_memory_bytes(u64::from(megabytes.get()) << 20);
        }
        if let Some(program) = &self.program {
            let is_bare = program.components().count() == 1;
            let program = if is_bare { program.clone() } else { source.resolve(program) };
            evaluator = evaluator.with_program(program);
        }
        Toolset::new().tool(evaluator)
    }
}
