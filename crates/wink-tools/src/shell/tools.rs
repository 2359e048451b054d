//! A shell's commands, as tools.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::{BoxError, BoxFuture, Effect, ToolSpec};
use wink_prompt::resources::{Binding, Resources, Scope};
use wink_prompt::{Context, Tool, ToolExample, ToolOutput, Toolset};

use super::{Ending, Invocation, Shell, Site};
use crate::{HostCommand, Result};

/// What a call may take beyond its command's own limit, to copy the workspace and its caches.
const COPYING: Duration = Duration::from_mins(10);

const DESCRIPTION: &str = "Run a program in the workspace, and see its exit code and output. \
    `command` is the program and its arguments; for pipes or globs use [\"sh\", \"-c\", \"...\"]. \
    Its file changes are kept, unless it times out or is killed. Background processes end with it.";

impl Shell {
    /// The `shell` suite: `shell_execute(command, cwd?, timeout_seconds?)`.
    pub fn tools(&self) -> Toolset {
        let schema = json!({
            "type": "object",
            "properties": {
                "command": {"type": "array", "items": {"type": "string"}},
                "cwd": {"type": ["string", "null"]},
                "timeout_seconds": {"type": ["number", "null"]},
            },
            "required": ["command"],
            "additionalProperties": false,
        });
        let offline = if self.is_sealed() { " There is no network." } else { "" };
        let spec = ToolSpec::new("shell_execute", &[DESCRIPTION, offline].concat(), schema);
        self.offer(Kind::Any(spec))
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

    fn is_sealed(&self) -> bool {
        self.sandbox.confines() && !self.network
    }
}

struct Sandboxed {
    shell: Shell,
    kind: Kind,
}

enum Kind {
    /// The model gives the command.
    Any(ToolSpec),
    Fixed(Box<HostCommand>),
}

#[derive(Deserialize)]
struct Arguments {
    command: Vec<String>,
    cwd: Option<String>,
    timeout_seconds: Option<f64>,
}

impl Sandboxed {
    fn fixed(&self) -> Option<&HostCommand> {
        match &self.kind {
            Kind::Any(_) => None,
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
            let invocation = invocation.with_cwd(&command.cwd).with_timeout(limit);
            return Ok(invocation.with_input(format!("{arguments}\n")));
        }
        let Arguments { command, cwd, timeout_seconds } = serde_json::from_value(arguments)?;
        if timeout_seconds.is_some_and(|seconds| seconds <= 0.0) {
            return Err("Give a `timeout_seconds` above zero, or leave it out.".into());
        }
        let asked = timeout_seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let invocation = Invocation::new(command).with_cwd(cwd.unwrap_or_default());
        Ok(invocation.with_timeout(asked.unwrap_or(limit).min(limit)))
    }
}

impl Tool for Sandboxed {
    fn spec(&self) -> &ToolSpec {
        match &self.kind {
            Kind::Any(spec) => spec,
            Kind::Fixed(command) => command.spec(),
        }
    }

    fn call(&self, arguments: Value, context: Context) -> BoxFuture<'_, Result<ToolOutput>> {
        Box::pin(async move {
            let invocation = self.invocation(arguments, &context)?;
            let site = context.resource::<Site>()?;
            let discarded = (self.effect() == Effect::ReadOnly).then(|| context.workspace().fork());
            let workspace = discarded.as_ref().unwrap_or(context.workspace());
            // With no network, nothing can have brought a cache up to date with a changed manifest.
            let mut shell = self.shell.clone();
            let may_be_stale = self.fixed().is_some() && !shell.network && !shell.caches.is_empty();
            let stale = if may_be_stale { shell.drop_stale_caches(workspace) } else { Vec::new() };
            let fresh = (!stale.is_empty()).then(Site::new);
            let mut report =
                shell.run(fresh.as_ref().unwrap_or(&site), workspace, invocation).await?;
            report.stderr.extend(stale.iter().flat_map(|why| ["\n", why]));
            if self.fixed().is_some() {
                context.report_test();
            }
            if report.ending != Ending::Exited(0) {
                context.report_failure();
            }
            match report.ending {
                Ending::Exited(_) => Ok(ToolOutput::new(report.to_string())),
                _ => Err(report.to_string().into()),
            }
        })
    }

    fn effect(&self) -> Effect {
        let own = if self.shell.is_sealed() { Effect::Transactional } else { Effect::External };
        self.fixed().and_then(|command| command.effect).unwrap_or(own)
    }

    fn timeout(&self) -> Option<Duration> {
        Some(self.time_limit().saturating_add(COPYING))
    }

    fn ready(&self, _: &Scope) -> Result<(), BoxError> {
        Ok(self.shell.check()?)
    }

    fn examples(&self) -> Vec<ToolExample> {
        self.fixed().map(Tool::examples).unwrap_or_default()
    }
}
