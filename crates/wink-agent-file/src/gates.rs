//! Refusing a gate that would judge other files than those that the run has staged.

use crate::Result;
use crate::document::Document;
use crate::source::Source;

/// Fails if `requires` or `[completion]` waits for a command that runs on the host only by default.
pub(crate) fn check(document: &Document, source: &Source) -> Result<()> {
    let policies =
        document.all_sections().into_iter().map(|it| &it.policies).chain([&document.policies]);
    let required = policies.flat_map(|table| table.requires.values().flatten());
    let mut gates = required.chain(&document.completion.tools);
    let Some(gate) =
        gates.find(|name| document.tools.get(*name).is_some_and(|it| it.sandbox.is_none()))
    else {
        return Ok(());
    };
    let name = gate.get_ref();
    let message = format!(
        "`{name}` runs on the host, where it cannot see staged files: in `[tools.{name}]`, set \
         `sandbox = true`, or `sandbox = false` if it does not depend on them"
    );
    Err(source.error(gate.span(), message))
}
