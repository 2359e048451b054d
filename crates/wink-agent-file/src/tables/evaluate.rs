//! The `[evaluate]` table.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::values::Seconds;

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an `[evaluate]` table")]
#[cfg_attr(not(feature = "evaluate"), expect(dead_code, reason = "the file is valid in any build"))]
pub(crate) struct Evaluate {
    /// The time limit for one call. Default: 10.
    timeout_seconds: Option<Seconds>,
    /// The memory limit for one call, in MiB. Default: 256.
    max_memory_mb: Option<NonZeroU32>,
    /// The `wink` binary that runs the code. Default: the running program.
    program: Option<PathBuf>,
}

#[cfg(feature = "evaluate")]
impl Evaluate {
    pub(crate) fn suite(&self, source: &crate::source::Source) -> wink_prompt::Toolset {
        use crate::values::Maybe;
        let mut evaluator = wink_tools::Evaluator::new();
        evaluator = evaluator.maybe(self.timeout_seconds, |it, timeout| it.with_timeout(timeout.0));
        evaluator = evaluator.maybe(self.max_memory_mb, |it, megabytes| {
            it.with_max_memory_bytes(u64::from(megabytes.get()) << 20)
        });
        if let Some(program) = &self.program {
            let is_bare = program.components().count() == 1;
            let program = if is_bare { program.clone() } else { source.resolve(program) };
            evaluator = evaluator.with_program(program);
        }
        wink_prompt::Toolset::new().tool(evaluator)
    }
}
