//! A program on the host, as a tool.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::process::Command;
use wink_core::{BoxFuture, Effect, RunId, ToolSpec};
use wink_internal::process::{self, Finished};
use wink_prompt::{Context, Tool, ToolExample, ToolOutput};

use crate::Result;
use crate::page::PAGE_BYTES;

/// What a host command inherits by default: who and where the user is, and where toolchains lie.
const INHERITED: [&str; 21] = [
    "CARGO_HOME",
    "GOPATH",
    "GOROOT",
    "HOME",
    "JAVA_HOME",
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LC_MESSAGES",
    "LOGNAME",
    "PATH",
    "RUSTUP_HOME",
    "SHELL",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "VIRTUAL_ENV",
];

/// A tool that runs a program, without a shell.
///
/// The arguments of the call go to its stdin as one line of JSON, and its stdout is the result. A
/// non-zero exit fails the call. If the call is dropped, its whole process group is killed.
///
/// It acts outside the transaction: it sees no staged file, and nothing that it does rolls back.
///
/// ```
/// use serde_json::json;
/// use wink_tools::HostCommand;
///
/// let notify = HostCommand::new("notify", "Page the owner.", "./notify.sh")
///     .with_args(["--urgent"])
///     .with_schema(json!({"type": "object", "properties": {"text": {"type": "string"}}}))
///     .with_cwd("scripts");
/// ```
#[derive(Clone, derive_more::Debug)]
#[must_use]
// It leaves out all that may hold a secret.
#[debug("HostCommand({spec:?}, {program:?})")]
pub struct HostCommand {
    spec: ToolSpec,
    pub(crate) program: PathBuf,
    pub(crate) args: Vec<OsString>,
    pub(crate) cwd: PathBuf,
    env: BTreeMap<OsString, OsString>,
    /// The variables that it gets from this process.
    inherited: Vec<String>,
    pub(crate) effect: Option<Effect>,
    pub(crate) timeout: Option<Duration>,
    examples: Vec<ToolExample>,
}

impl HostCommand {
    /// A tool that runs `program`. A bare name is looked up in `PATH`, and any other relative path
    /// starts at the [working folder](Self::with_cwd).
    pub fn new(name: &str, description: &str, program: impl Into<PathBuf>) -> Self {
        Self {
            spec: ToolSpec::new(name, description, json!({"type": "object", "properties": {}})),
            program: program.into(),
            args: Vec::new(),
            cwd: PathBuf::new(),
            env: BTreeMap::new(),
            inherited: INHERITED.map(str::to_owned).into(),
            effect: None,
            timeout: None,
            examples: Vec::new(),
        }
    }

    /// Adds fixed arguments. Nothing that a model writes ever becomes one.
    pub fn with_args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets the JSON Schema of the call's arguments. By default there are none.
    pub fn with_schema(self, schema: Value) -> Self {
        Self { spec: ToolSpec::new(self.spec.name(), self.spec.description(), schema), ..self }
    }

    /// Runs the program in `folder` instead of the current one.
    pub fn with_cwd(self, folder: impl Into<PathBuf>) -> Self {
        Self { cwd: folder.into(), ..self }
    }

    /// Declares what the program touches. The default is [`Effect::External`], which also stands
    /// in for [`Effect::Transactional`], since no program can be rolled back.
    pub fn with_effect(self, effect: Effect) -> Self {
        Self {
            effect: Some(effect)
                .filter(|effect| !matches!(effect, Effect::Transactional | Effect::Delegating)),
            ..self
        }
    }

    /// Kills the program after `timeout`, instead of ten minutes. The model gets its output so far.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Shows the model a call, in the tool's section.
    pub fn with_example(mut self, example: ToolExample) -> Self {
        self.examples.push(example);
        self
    }

    /// Sets a variable in the program's environment.
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Lets the program inherit a variable. By default it gets only a few that hold no secret,
    /// such as `PATH`, `HOME` and the locale's.
    pub fn passing_env(mut self, name: &str) -> Self {
        self.inherited.push(name.to_owned());
        self
    }

    /// Keeps the program from inheriting one of the variables that it gets by default.
    pub fn withholding_env(mut self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.inherited.retain(|key| *key != name);
        self
    }

    fn command(&self, context: &Context) -> io::Result<Command> {
        let mut command = process::command_in(&self.cwd, &self.program)?;
        let values = self.inherited.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command.env_clear().envs(values);
        command.args(&self.args).envs(self.variables(context));
        Ok(command)
    }

    /// What is set in the environment of a call.
    pub(crate) fn variables(&self, context: &Context) -> BTreeMap<OsString, OsString> {
        let mut env = self.env.clone();
        env.insert("WINK_RUN_ID".into(), context.run_id().map_or("", RunId::as_str).into());
        env.insert("WINK_IDEMPOTENCY_KEY".into(), context.idempotency_key().into());
        env
    }

    fn time_limit(&self) -> Duration {
        self.timeout.unwrap_or(Duration::from_mins(10))
    }
}

/// `headline`, and under it each stream that is not empty, with its name.
pub(crate) fn with_streams(mut headline: String, streams: [(&str, &str); 2]) -> String {
    for (name, text) in streams.into_iter().filter(|(_, text)| !text.is_empty()) {
        headline.extend(["\n", name, ":\n", text]);
    }
    headline
}

impl Tool for HostCommand {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn call(&self, arguments: Value, context: Context) -> BoxFuture<'_, Result<ToolOutput>> {
        Box::pin(async move {
            let program = self.program.display();
            let input = format!("{arguments}\n");
            let finished = async {
                let command = self.command(&context)?;
                let kept = [PAGE_BYTES, PAGE_BYTES / 4];
                process::run_watched(command, input.as_bytes(), kept, self.time_limit()).await
            };
            let Finished { status, stdout, stderr } = finished.await.map_err(|error| {
                format!(
                    "Could not run `{program}`: {error}. Check the tool's command and folder. A \
                     script needs a `#!` line, LF line ends and no byte order mark."
                )
            })?;
            let message = match status {
                Some(status) if status.success() => {
                    let text = stdout.to_string();
                    return Ok(ToolOutput::new(if text.is_empty() {
                        "(no output)"
                    } else {
                        &text
                    }));
                }
                Some(status) => match status.code() {
                    Some(code) => format!("`{program}` failed with exit code {code}."),
                    None => format!("`{program}` failed with {status}."),
                },
                None => format!(
                    "`{program}` timed out after {:?} and was killed. What it did is not undone.",
                    self.time_limit()
                ),
            };
            context.report_failure();
            if status.is_none_or(|status| status.code().is_none()) {
                context.report_doubt();
            }
            let stderr = stderr.to_string();
            let stdout = stdout.to_string();
            Err(with_streams(message, [("stderr", &stderr), ("stdout", &stdout)]).into())
        })
    }

    fn effect(&self) -> Effect {
        self.effect.unwrap_or(Effect::External)
    }

    fn examples(&self) -> Vec<ToolExample> {
        self.examples.clone()
    }

    /// A little longer than the command's own, which can report the output.
    fn timeout(&self) -> Option<Duration> {
        Some(self.time_limit().saturating_add(Duration::from_secs(1)))
    }
}
