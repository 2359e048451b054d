//! What the names in a section's `tools` stand for.

use std::path::Path;

use wink_harness::vendor_tools;
use wink_prompt::{ToolExample, Toolset};
use wink_tools::shell::Shell;
use wink_tools::{HostCommand, Strategy, ask_user, files, planning, read_only_files};

use super::FileError;
use super::format::{Command, Document, Example, Name};
use super::servers::Servers;
use super::source::Source;

/// The suite that comes with a section of its own.
pub(super) const MEMORY: &str = "memory";

/// The suites, and the file's own commands and MCP servers.
pub(super) struct Catalogue<'a> {
    source: &'a Source,
    sets: Vec<(&'a str, Toolset)>,
    servers: Servers<'a>,
    /// The file and planning tools can also be named one by one.
    files: Toolset,
    planning: Toolset,
}

impl<'a> Catalogue<'a> {
    pub(super) fn new(document: &'a Document, source: &'a Source) -> Result<Self, FileError> {
        let strategy = document.planning.as_ref().map_or(Strategy::React, |table| table.strategy);
        let [files, read_only, planning, ask] =
            [files(), read_only_files(), planning(strategy), ask_user()]
                .map(|set| set.accepts_overrides(document.override_stock_tools));
        let evaluate = document.evaluate.suite(source);
        let shell = super::sandbox::shell(document, source)?;
        let mut sets = vec![
            ("files", files.clone()),
            ("files:read", read_only),
            ("planning", planning.clone()),
            ("ask_user", ask),
            ("shell", shell.tools().accepts_overrides(document.override_stock_tools)),
            ("evaluate", evaluate.accepts_overrides(document.override_stock_tools)),
            (MEMORY, Toolset::new()),
            ("vendor", vendor_tools()),
            ("task", document.task.suite().accepts_overrides(document.override_stock_tools)),
        ];
        for (name, table) in &document.tools {
            if sets.iter().any(|(suite, _)| suite == name.get_ref()) {
                let message =
                    format!("`{}` is the name of a suite: rename the tool", name.get_ref());
                return Err(source.error(name.span(), message));
            }
            let secrets = document.secret_variables().filter(|v| !table.pass_env.contains(v));
            let command = command(name.get_ref(), table, source)?;
            let set = if table.sandbox == Some(true) {
                table.pass_env.iter().fold(shell.clone(), Shell::passing_env).command(command)
            } else {
                let command = command.with_cwd(source.resolve(Path::new(".")));
                Toolset::new().tool(secrets.fold(command, HostCommand::withholding_env))
            };
            sets.push((
                name.get_ref(),
                set.accepts_overrides(table.accepts_overrides != Some(false)),
            ));
        }
        let servers = Servers::new(document, source, &sets)?;
        Ok(Self { source, sets, servers, files, planning })
    }

    /// The sets that a section's `tools` name. Single planning tools become one set, so that their
    /// guidance is written once.
    pub(super) fn find_all(&self, entries: &[Name]) -> Result<Vec<Toolset>, FileError> {
        let (mut found, mut planning) = (Vec::new(), Vec::new());
        for entry in entries {
            let name = entry.get_ref().as_str();
            if let Some((_, set)) = self.sets.iter().find(|(known, _)| *known == name) {
                found.push(set.clone());
            } else if let Some(set) = self.servers.connect(name)? {
                found.push(set);
            } else if names(&self.files).any(|known| known == name) {
                found.push(self.files.clone().only(&[name]));
            } else if names(&vendor_tools()).any(|known| known == name) {
                found.push(vendor_tools().only(&[name]));
            } else if names(&self.planning).any(|known| known == name) {
                planning.push(name);
            } else {
                return Err(self.unknown(entry));
            }
        }
        found.extend((!planning.is_empty()).then(|| self.planning.clone().only(&planning)));
        Ok(found)
    }

    fn unknown(&self, entry: &Name) -> FileError {
        let sets = self.sets.iter().map(|(known, _)| *known).chain(self.servers.names());
        let known: Vec<_> = sets.chain(names(&self.files)).chain(names(&self.planning)).collect();
        let name = entry.get_ref();
        let message = format!(
            "unknown tool `{name}`{}: define it as `[tools.{name}]`, or use one of `{}`",
            guess(name, known.iter().copied()),
            known.join("`, `")
        );
        self.source.error(entry.span(), message)
    }
}

pub(super) fn names(set: &Toolset) -> impl Iterator<Item = &str> {
    set.iter().map(|tool| tool.spec().name())
}

fn guess<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let near = wink_core::closest(name, known);
    near.map(|near| format!(" (did you mean `{near}`?)")).unwrap_or_default()
}

/// Checks that each of `named` is one of `tools`, which are those `place`.
pub(super) fn check_known<'a>(
    named: impl IntoIterator<Item = &'a Name>,
    tools: &[String],
    place: &str,
    source: &Source,
) -> Result<(), FileError> {
    let Some(entry) = named.into_iter().find(|name| !tools.contains(name.get_ref())) else {
        return Ok(());
    };
    let name = entry.get_ref();
    let guess = guess(name, tools.iter().map(String::as_str));
    let choice = match tools {
        [] => String::new(),
        _ => format!(", or use one of `{}`", tools.join("`, `")),
    };
    let message =
        format!("no tool `{name}` is {place}{guess}: add it to a section's `tools`{choice}");
    Err(source.error(entry.span(), message))
}

fn command(name: &str, table: &Command, source: &Source) -> Result<HostCommand, FileError> {
    let Some((program, args)) = table.argv.get_ref().split_first() else {
        let message = "`command` is empty: list a program and its arguments";
        return Err(source.error(table.argv.span(), message));
    };
    let mut command = HostCommand::new(name, &table.description, program).with_args(args);
    if let Some(effect) = table.effect {
        command = command.with_effect(effect.into());
    }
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
    for Example { description, input, output } in &table.examples {
        command =
            command.with_example(ToolExample::new(description.get_ref(), input.clone(), output));
    }
    command =
        table.env.iter().fold(command, |command, (name, value)| command.with_env(name, value));
    Ok(table.pass_env.iter().fold(command, |command, name| command.passing_env(name)))
}
