//! A shell's commands, as tools.

use std::time::Duration;

use super::site::Leftovers;
use crate::instructions::after_touching;
use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::{BoxError, BoxFuture, Effect, ToolSpec};
use wink_prompt::resources::{Binding, Resources, Scope};
use wink_prompt::{Context, Tool, ToolExample, ToolOutput, Toolset};

use super::{Ending, Invocation, Shell, Site};
use crate::{HostCommand, Result};

/// What a call may take beyond its command's own limit, to copy the workspace and its caches.
const COPYING: Duration = Duration::from_mins(10);

const BRIEF: &str = "Run a program in the workspace, and see its exit code and output. \
    `command` is the program and its arguments; for pipes or globs use [\"sh\", \"-c\", \"...\"]. \
    Its file changes are kept, unless it times out or is killed. Background processes end with it.";

const DESCRIPTION: &str = "Run a command in the workspace's root. It sees your edits, and its own \
    file changes are kept unless it times out or is killed. No `cd`, variable or background process \
    outlasts the call.";

const GIT: &str = " git is read-only.";

/// The words that mean something only to a shell.
const OPERATORS: [&str; 10] = ["|", "||", "&&", ";", ">", ">>", "<", "2>", "2>&1", "&"];

impl Shell {
    /// The `shell` suite: `shell_execute(command, cwd?, timeout_seconds?)`.
    pub fn tools(&self) -> Toolset {
        let list = json!({"type": "array", "items": {"type": "string"}});
        let mut schema = json!({
            "type": "object",
            "properties": {
                "command": list,
                "cwd": {"type": ["string", "null"]},
                "timeout_seconds": {"type": ["number", "null"]},
            },
            "required": ["command"],
            "additionalProperties": false,
        });
        let network = match self.reachable() {
            _ if self.has_host_network() => "",
            Some(_) => " Only some hosts can be reached, by HTTP and HTTPS.",
            None => " There is no network.",
        };
        let brief = ToolSpec::new("shell_execute", &[BRIEF, network].concat(), schema.clone());
        schema["properties"]["command"] = json!({
            "description": "A line for /bin/sh, or a program and its arguments, which no shell reads.",
            "anyOf": [{"type": "string"}, list],
        });
        let description = [DESCRIPTION, if self.discovers { GIT } else { "" }, network].concat();
        self.offer(Kind::Any { spec: ToolSpec::new("shell_execute", &description, schema), brief })
    }

    /// A tool that runs `command` in the sandbox instead of on the host, with the call's arguments
    /// on stdin. Any exit code is a result, as for `shell_execute`.
    ///
    /// Its working folder is one of the workspace, and it inherits no variable. If it is declared
    /// [read-only](Effect::ReadOnly), its file changes are thrown away.
    pub fn command(&self, command: HostCommand) -> Toolset {
        self.offer(Kind::Fixed(Box::new(command)))
    }

    fn offer(&self, kind: Kind) -> Toolset {
        let site = Resources::new().bind(Binding::singleton(|_| Ok(Site::new())));
        Toolset::new().tool(Sandboxed { shell: self.clone(), kind }).resources(&site)
    }

    /// Whether a command can change nothing outside the run.
    pub(super) fn is_sealed(&self) -> bool {
        !self.has_host_network() && self.domains.is_within(&self.read_only_domains)
    }
}

struct Sandboxed {
    shell: Shell,
    kind: Kind,
}

enum Kind {
    /// The model gives the command.
    Any {
        spec: ToolSpec,
        brief: ToolSpec,
    },
    Fixed(Box<HostCommand>),
}

#[derive(Deserialize)]
struct Arguments {
    command: CommandLine,
    cwd: Option<String>,
    timeout_seconds: Option<f64>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum CommandLine {
    Words(Vec<String>),
    Line(String),
}

impl CommandLine {
    fn argv(self) -> Vec<String> {
        match self {
            Self::Words(words) => words,
            // Some models write a list as JSON in a string.
            Self::Line(line) => serde_json::from_str(&line)
                .unwrap_or_else(|_| vec!["/bin/sh".into(), "-c".into(), line]),
        }
    }
}

impl Sandboxed {
    fn fixed(&self) -> Option<&HostCommand> {
        match &self.kind {
            Kind::Any { .. } => None,
            Kind::Fixed(command) => Some(command),
        }
    }

    fn time_limit(&self) -> Duration {
        self.fixed().and_then(|command| command.timeout).unwrap_or(self.shell.timeout)
    }

    fn invocation(&self, arguments: Value, context: &Context) -> Result<Invocation> {
        let limit = self.time_limit();
        if let Some(command) = self.fixed() {
            let argv = [command.program.clone().into()].into_iter().chain(command.args.clone());
            let invocation =
                Invocation { env: command.variables(context), ..Invocation::new(argv) };
            // With the host's network, the command may itself bring its dependencies up to date.
            let invocation = Invocation {
                is_check: !self.shell.network || self.shell.setup.is_some(),
                ..invocation
            };
            let invocation = invocation.with_cwd(&command.cwd).with_timeout(limit);
            return Ok(invocation.with_input(format!("{arguments}\n")));
        }
        let Arguments { command, cwd, timeout_seconds } = serde_json::from_value(arguments)?;
        if timeout_seconds.is_some_and(|seconds| seconds <= 0.0) {
            return Err("Give a `timeout_seconds` above zero, or leave it out.".into());
        }
        let asked = timeout_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let invocation = Invocation::new(command.argv()).with_cwd(cwd.unwrap_or_default());
        Ok(invocation.with_timeout(asked.unwrap_or(limit).min(limit)))
    }
}

impl Tool for Sandboxed {
    fn spec(&self) -> &ToolSpec {
        match &self.kind {
            Kind::Any { spec, .. } => spec,
            Kind::Fixed(command) => command.spec(),
        }
    }

    fn brief_spec(&self) -> &ToolSpec {
        if let Kind::Any { brief, .. } = &self.kind { brief } else { self.spec() }
    }

    fn call(&self, arguments: Value, context: Context) -> BoxFuture<'_, Result<ToolOutput>> {
        Box::pin(async move {
            let invocation =
                Invocation { saves_output: true, ..self.invocation(arguments, &context)? };
            let operator = OPERATORS
                .into_iter()
                .find(|it| self.fixed().is_none() && invocation.argv.iter().any(|word| word == it));
            let folder = context.workspace().relative(&invocation.cwd.to_string_lossy());
            let site = context.resource::<Site>()?;
            let discarded = (self.effect() == Effect::ReadOnly).then(|| context.workspace().fork());
            let workspace = discarded.as_ref().unwrap_or(context.workspace());
            let known = context.state().latest::<Leftovers>().cloned().unwrap_or_default();
            let loss = known.loss().filter(|_| !site.is_used());
            let mut report = self.shell.run(&site, workspace, invocation).await?;
            report.notes.extend(loss.into_iter().chain(operator.map(|word| format!(
                "No shell read `{word}`: the program got it as an argument. For a shell, use [\"sh\", \"-c\", \"...\"]."
            ))));
            let left = site.leftovers();
            if left != known {
                context.dispatch(left)?;
            }
            if self.fixed().is_some() {
                context.report_test();
            }
            if report.ending != Ending::Exited(0) {
                context.report_failure();
            }
            if !matches!(report.ending, Ending::Exited(_)) {
                context.report_doubt();
                return Err(report.to_string().into());
            }
            after_touching(&folder, report.to_string().into(), &context).map(ToolOutput::new)
        })
    }

    fn effect(&self) -> Effect {
        let own = if self.shell.is_sealed() { Effect::Transactional } else { Effect::External };
        self.fixed().and_then(|command| command.effect).unwrap_or(own)
    }

    fn timeout(&self) -> Option<Duration> {
        let setup = self.shell.setup.as_ref().map(super::Setup::time_limit).unwrap_or_default();
        Some(self.time_limit().saturating_add(COPYING).saturating_add(setup))
    }

    fn ready(&self, _: &Scope) -> Result<(), BoxError> {
        Ok(self.shell.check()?)
    }

    fn examples(&self) -> Vec<ToolExample> {
        self.fixed().map(Tool::examples).unwrap_or_default()
    }
}
