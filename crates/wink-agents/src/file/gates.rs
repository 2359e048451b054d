//! Refusing a gate that would judge other files than those that the run has staged.

use super::FileError;
use super::format::{CommandEffect, Document, Section};
use super::source::Source;

/// The suites and stock tools that change workspace files.
const STAGING: [&str; 9] = [
    "files",
    "write_file",
    "edit_file",
    "rm",
    "shell",
    "shell_execute",
    "evaluate",
    "evaluate_python",
    "vendor",
];

pub(super) fn can_stage(document: &Document) -> bool {
    sections(document).into_iter().flat_map(|section| &section.tools).any(|name| {
        let command = document.tools.get(name).filter(|it| it.sandbox == Some(true));
        STAGING.contains(&name.get_ref().as_str())
            || command.is_some_and(|it| !matches!(it.effect, Some(CommandEffect::ReadOnly)))
    })
}

/// Fails if `requires` or `[completion]` waits for a command that runs on the host only by default.
pub(super) fn check(document: &Document, source: &Source) -> Result<(), FileError> {
    let policies =
        sections(document).into_iter().map(|it| &it.policies).chain([&document.policies]);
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

fn sections(document: &Document) -> Vec<&Section> {
    let in_chapters = document.chapters.iter().flat_map(|chapter| &chapter.sections);
    let (mut all, mut next): (Vec<_>, _) =
        (document.sections.iter().chain(in_chapters).collect(), 0);
    while let Some(&section) = all.get(next) {
        all.extend(&section.children);
        next += 1;
    }
    all
}
