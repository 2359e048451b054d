//! Refusing a gate that would judge other files than those that the run has staged.

use crate::Result;
use crate::document::{Command, Document};
use crate::source::Source;
use crate::values::CommandEffect;

/// Fails if `requires` or `[completion]` waits for a command that runs on the host only by default.
pub(crate) fn check(document: &Document, source: &Source) -> Result<()> {
    let policies =
        document.all_sections().into_iter().map(|it| &it.policies).chain([&document.policies]);
    let required = policies.flat_map(|table| table.requires.values().flatten());
    let mut gates = required.chain(&document.completion.tools);
    // A deferred command runs once the files are written.
    let is_blind =
        |it: &Command| it.sandbox.is_none() && !matches!(it.effect, Some(CommandEffect::Deferred));
    let Some(gate) = gates.find(|name| document.tools.get(*name).is_some_and(is_blind)) else {
        return Ok(());
    };
    let name = gate.get_ref();
    let message = format!(
        "`{name}` runs on the host, where it cannot see staged files: in `[tools.{name}]`, set \
         `sandbox = true`, or `sandbox = false` if it does not depend on them"
    );
    Err(source.error(gate.span(), message))
}
