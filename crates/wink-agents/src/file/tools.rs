//! What the names in a section's `tools` stand for.

use std::path::Path;

use toml::Spanned;
use wink_core::Effect;
use wink_prompt::Toolset;
use wink_tools::{HostCommand, Strategy, files, planning, read_only_files};

use super::FileError;
use super::format::{Command, CommandEffect, Document};
use super::source::Source;

/// The suites, and the file's own commands.
pub(super) struct Catalogue<'a> {
    source: &'a Source,
    sets: Vec<(&'a str, Toolset)>,
    /// The file tools, which can also be named one by one.
    files: Toolset,
}

impl<'a> Catalogue<'a> {
    pub(super) fn new(document: &'a Document, source: &'a Source) -> Result<Self, FileError> {
        let strategy = document.planning.as_ref().map_or(Strategy::React, |table| table.strategy);
        let files = files();
        let mut sets = vec![
            ("files", files.clone()),
            ("files:read", read_only_files()),
            ("planning", planning(strategy)),
        ];
        for (name, table) in &document.tools {
            if sets.iter().any(|(suite, _)| suite == name.get_ref()) {
                let message =
                    format!("`{}` is the name of a suite: rename the tool", name.get_ref());
                return Err(source.error(name.span(), message));
            }
            let command = command(name.get_ref(), table, source)?;
            sets.push((name.get_ref(), Toolset::new().tool(command)));
        }
        Ok(Self { source, sets, files })
    }

    pub(super) fn find(&self, entry: &Spanned<String>) -> Result<Toolset, FileError> {
        let name = entry.get_ref().as_str();
        if let Some((_, set)) = self.sets.iter().find(|(known, _)| *known == name) {
            return Ok(set.clone());
        }
        let single = || self.files.iter().map(|tool| tool.spec().name());
        if single().any(|known| known == name) {
            return Ok(self.files.clone().only(&[name]));
        }
        let known: Vec<_> = self.sets.iter().map(|(known, _)| *known).chain(single()).collect();
        let guess = wink_core::closest(name, known.iter().copied());
        let guess = guess.map(|near| format!(" (did you mean `{near}`?)")).unwrap_or_default();
        let message = format!(
            "unknown tool `{name}`{guess}: define it as `[tools.{name}]`, or use one of `{}`",
            known.join("`, `")
        );
        Err(self.source.error(entry.span(), message))
    }
}

fn command(name: &str, table: &Command, source: &Source) -> Result<HostCommand, FileError> {
    let Some((program, args)) = table.argv.get_ref().split_first() else {
        let message = "`command` is empty: list a program and its arguments";
        return Err(source.error(table.argv.span(), message));
    };
    let effect = match table.effect {
        Some(CommandEffect::External) | None => Effect::External,
        Some(CommandEffect::Idempotent) => Effect::Idempotent,
        Some(CommandEffect::ReadOnly) => Effect::ReadOnly,
    };
    let mut command = HostCommand::new(name, &table.description, program)
        .with_args(args)
        .with_cwd(source.resolve(Path::new(".")))
        .with_effect(effect);
    if let Some(schema) = &table.schema {
        let mut schema = source.schema(schema)?;
        if let Some(keywords) = schema.as_object_mut() {
            keywords.entry("type").or_insert_with(|| "object".into());
        }
        command = command.with_schema(schema);
    }
    if let Some(timeout) = table.timeout_seconds {
        command = command.with_timeout(timeout.0);
    }
    command =
        table.env.iter().fold(command, |command, (name, value)| command.with_env(name, value));
    Ok(table.pass_env.iter().fold(command, |command, name| command.passing_env(name)))
}
