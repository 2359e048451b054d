//! What the names in a section's `tools` stand for: suites, the file's commands, and MCP servers.

use std::cell::Cell;
use std::path::Path;

use crate::suites::WEB;
use wink_core::{BoxError, Effect};
use wink_prompt::{Section, ToolExample, Toolset};
use wink_tools::HostCommand;
use wink_tools::shell::Shell;

use crate::document::{Command, Document, Example};
use crate::names::{guess, names};
use crate::servers::Servers;
use crate::source::Source;
use crate::values::{Maybe, Name};
use crate::{FileError, Result, Suite, SuiteContext, Suites};

pub(crate) struct Catalogue<'a> {
    source: &'a Source,
    entries: Vec<Entry<'a>>,
    servers: Servers<'a>,
    changes_files: Cell<bool>,
}

/// A suite, or one of the file's commands.
struct Entry<'a> {
    name: &'a str,
    tools: Toolset,
    /// Those of its tools that may change workspace files.
    writers: Vec<String>,
    suite: Option<(&'a dyn Suite, SuiteContext<'a>)>,
}

impl<'a> Catalogue<'a> {
    pub(crate) fn new(
        document: &'a Document,
        source: &'a Source,
        suites: &'a Suites,
    ) -> Result<Self> {
        let mut entries = Vec::new();
        let is_shadowed = document.tools.contains_key(WEB) || document.mcp.contains_key(WEB);
        let suites: Vec<_> =
            suites.0.iter().filter(|suite| !(is_shadowed && suite.name() == WEB)).collect();
        for &suite in &suites {
            let name = suite.name();
            let context =
                SuiteContext { document, source, name, has_read_settings: Cell::new(false) };
            let tools = suite.tools(&context).map_err(|error| locate(error, &context))?;
            let writers = tools.iter().filter(|tool| suite.changes_files(*tool));
            let writers = writers.map(|tool| tool.spec().name().to_owned()).collect();
            entries.push(Entry { name, tools, writers, suite: Some((suite.as_ref(), context)) });
        }
        let contexts = || entries.iter().filter_map(|entry| entry.suite.as_ref()).map(|it| &it.1);
        let is_read = |name: &Name| {
            contexts().any(|it| it.name == name.get_ref() && it.has_read_settings.get())
        };
        if let Some(name) = document.suites.keys().find(|name| !is_read(name)) {
            let message = format!(
                "this program has no suite `{}` that takes settings: remove the table",
                name.get_ref()
            );
            return Err(source.error(name.span(), message));
        }
        for (name, table) in &document.tools {
            if suites.iter().any(|suite| suite.name() == name.get_ref()) {
                let message =
                    format!("`{}` is the name of a suite: rename the tool", name.get_ref());
                return Err(source.error(name.span(), message));
            }
            entries.push(Entry::of_command(name.get_ref(), table, document, source)?);
        }
        entries.sort_by_key(|entry| entry.name == WEB);
        let taken = entries
            .iter()
            .filter(|entry| is_shadowed || entry.name != WEB)
            .flat_map(|entry| names(&entry.tools).chain([entry.name]));
        let servers = Servers::new(document, source, taken.map(str::to_owned).collect())?;
        Ok(Self { source, entries, servers, changes_files: Cell::new(false) })
    }

    /// Whether any tool that has been found may change workspace files.
    pub(crate) fn changes_files(&self) -> bool {
        self.changes_files.get()
    }

    /// The toolsets that a section's `tools` name. Single tools of a suite that has guidance become
    /// one set, so that the guidance is written once.
    pub(crate) fn find_all(&self, wanted: &[Name]) -> Result<Vec<Toolset>> {
        let mut found = Vec::new();
        let mut guided = vec![Vec::new(); self.entries.len()];
        for written in wanted {
            let name = written.get_ref().as_str();
            let has_tool = |entry: &Entry<'_>| names(&entry.tools).any(|tool| tool == name);
            if let Some(entry) = self.entries.iter().find(|entry| entry.name == name) {
                self.changes_files.update(|earlier| earlier || !entry.writers.is_empty());
                found.push(entry.tools.clone());
            } else if let Some(tools) = self.servers.connect(name)? {
                found.push(tools);
            } else {
                let at =
                    self.entries.iter().position(has_tool).ok_or_else(|| self.unknown(written))?;
                let Entry { tools, writers, .. } = &self.entries[at];
                self.changes_files.update(|earlier| earlier || writers.contains(written.get_ref()));
                if tools.has_guidance() {
                    guided[at].push(name);
                } else {
                    found.push(tools.clone().only(&[name]));
                }
            }
        }
        let guided = self.entries.iter().zip(guided).filter(|(_, names)| !names.is_empty());
        found.extend(guided.map(|(entry, names)| entry.tools.clone().only(&names)));
        Ok(found)
    }

    /// The sections that the suites among `wanted` bring with them.
    pub(crate) fn sections(&self, wanted: &[Name]) -> Result<Vec<Section>> {
        let named =
            self.entries.iter().filter(|it| wanted.iter().any(|name| name.get_ref() == it.name));
        let sections =
            named.filter_map(|entry| entry.suite.as_ref()).filter_map(|(suite, context)| {
                suite.section(context).map_err(|error| locate(error, context)).transpose()
            });
        sections.collect()
    }

    fn unknown(&self, written: &Name) -> FileError {
        let name = written.get_ref();
        if ["evaluate", "vendor"].contains(&name.as_str()) {
            let feature = if name == "vendor" { "harness" } else { name };
            let message = format!("`{name}` needs the feature `{feature}`, which this build lacks");
            return self.source.error(written.span(), message);
        }
        let mut known: Vec<_> =
            self.entries.iter().map(|it| it.name).chain(self.servers.names()).collect();
        for tool in self.entries.iter().flat_map(|entry| names(&entry.tools)) {
            known.extend((!known.contains(&tool)).then_some(tool));
        }
        let (guess, known) = (guess(name, known.iter().copied()), known.join("`, `"));
        let remedy = format!("define it as `[tools.{name}]`, or use one of `{known}`");
        let message = format!("unknown tool `{name}`{guess}: {remedy}");
        self.source.error(written.span(), message)
    }
}

impl<'a> Entry<'a> {
    fn of_command(
        name: &'a str,
        table: &Command,
        document: &Document,
        source: &Source,
    ) -> Result<Self> {
        let command = command(name, table, source)?;
        let is_sandboxed = table.sandbox == Some(true);
        let tools = if is_sandboxed {
            table.pass_env.iter().fold(document.shell(source)?, Shell::passing_env).command(command)
        } else {
            let secrets = document.secret_variables().filter(|name| !table.pass_env.contains(name));
            let command = command.with_cwd(source.resolve(Path::new(".")));
            Toolset::new().tool(secrets.fold(command, HostCommand::withholding_env))
        };
        let writes = is_sandboxed
            && !matches!(table.effect.map(Effect::from), Some(Effect::ReadOnly | Effect::Deferred));
        let tools = tools.accepts_overrides(table.accepts_overrides != Some(false));
        let changers = writes.then(|| name.to_owned()).into_iter().collect();
        Ok(Self { name, tools, writers: changers, suite: None })
    }
}

fn locate(error: BoxError, context: &SuiteContext<'_>) -> FileError {
    let unplaced =
        |error| context.source.error_somewhere(format!("the suite `{}`: {error}", context.name));
    error.downcast().map_or_else(unplaced, |placed| *placed)
}

fn command(name: &str, table: &Command, source: &Source) -> Result<HostCommand> {
    let Some((program, args)) = table.argv.get_ref().split_first() else {
        let message = "`command` is empty: list a program and its arguments";
        return Err(source.error(table.argv.span(), message));
    };
    let mut command = HostCommand::new(name, &table.description, program).with_args(args);
    command = command.maybe(table.effect, |it, effect| it.with_effect(effect.into()));
    if let Some(schema) = &table.schema {
        let mut schema = source.schema(schema)?;
        if let Some(keywords) = schema.as_object_mut() {
            keywords.entry("type").or_insert_with(|| "object".into());
        }
        command = command.with_schema(schema);
    }
    command = command.maybe(table.timeout_seconds, |it, timeout| it.with_timeout(timeout.0));
    for Example { description, input, output } in &table.examples {
        command =
            command.with_example(ToolExample::new(description.get_ref(), input.clone(), output));
    }
    command =
        table.env.iter().fold(command, |command, (name, value)| command.with_env(name, value));
    Ok(table.pass_env.iter().fold(command, |command, name| command.passing_env(name)))
}
