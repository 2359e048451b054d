//! Another program's tools, over MCP.
//!
//! Nothing that a server says is trusted: it sets no effect, and its text is cleared of the
//! secrets that it was given before anyone sees it.

mod catalogue;
mod connection;
mod content;
mod fault;
mod http;
mod names;
mod post;
mod session;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use wink_core::Effect;
use wink_internal::redact::Redactor;
use wink_prompt::Toolset;

use self::connection::Connection;

/// How to reach an MCP server, and the terms on which an agent gets its tools.
///
/// The tools act outside the transaction: they see no staged file, and nothing that they do rolls
/// back.
///
/// ```no_run
/// use wink_core::Effect;
/// use wink_mcp::McpClient;
/// use wink_prompt::Section;
///
/// let tracker = McpClient::stdio("tracker", "tracker-mcp")
///     .with_tool_effect("search", Effect::ReadOnly)
///     .connect()?;
/// let section = Section::new("task", "Task", "Triage the new tickets.").tools(tracker);
/// # Ok::<(), wink_mcp::ConnectError>(())
/// ```
#[derive(Clone, derive_more::Debug)]
#[must_use]
// It leaves out all that may hold a secret.
#[debug("McpClient({name:?})")]
pub struct McpClient {
    name: String,
    address: Address,
    args: Vec<OsString>,
    cwd: PathBuf,
    env: BTreeMap<OsString, OsString>,
    headers: Vec<(String, String)>,
    secrets: Redactor,
    only: Option<Vec<String>>,
    effect: Effect,
    effects: BTreeMap<String, Effect>,
    guards_all: bool,
    guarded: Vec<String>,
    timeout: Duration,
    start_timeout: Duration,
    /// Whether the server was found to speak only versions without `initialize`.
    is_stateless: Arc<AtomicBool>,
}

#[derive(Clone)]
enum Address {
    Program(PathBuf),
    Url(String),
}

/// Why a server's tools could not be had.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the MCP server `{server}` {problem}")]
pub struct ConnectError {
    server: String,
    problem: String,
}

impl McpClient {
    /// The only variables that a stdio server inherits.
    pub const INHERITED_ENV: &[&str] =
        &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"];

    /// A server that is started as `program`, without a shell. A bare name is looked up in `PATH`,
    /// and any other relative path starts at the [working folder](Self::with_cwd). Its tools are
    /// called `NAME_TOOL`.
    pub fn stdio(name: &str, program: impl Into<PathBuf>) -> Self {
        Self::new(name, Address::Program(program.into()))
    }

    /// A server that speaks streamable HTTP at `url`. Redirects are not followed.
    pub fn http(name: &str, url: impl Into<String>) -> Self {
        Self::new(name, Address::Url(url.into()))
    }

    fn new(name: &str, address: Address) -> Self {
        Self {
            name: name.to_owned(),
            address,
            args: Vec::new(),
            cwd: PathBuf::new(),
            env: BTreeMap::new(),
            headers: Vec::new(),
            secrets: Redactor::default(),
            only: None,
            effect: Effect::External,
            effects: BTreeMap::new(),
            guards_all: false,
            guarded: Vec::new(),
            timeout: Duration::from_mins(10),
            start_timeout: Duration::from_secs(30),
            is_stateless: Arc::default(),
        }
    }

    /// Adds arguments of a stdio server.
    pub fn with_args(mut self, args: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Starts a stdio server in `folder` instead of the current one.
    pub fn with_cwd(self, folder: impl Into<PathBuf>) -> Self {
        Self { cwd: folder.into(), ..self }
    }

    /// Sets a variable of a stdio server.
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// As [`with_env`](Self::with_env), and hides `value` wherever the server repeats it.
    pub fn with_secret_env(mut self, name: impl Into<OsString>, value: &str) -> Self {
        self.secrets.add(value);
        self.with_env(name, value)
    }

    /// Sends a header with every request to an HTTP server.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// As [`with_header`](Self::with_header), and hides `value` wherever the server repeats it.
    pub fn with_secret_header(mut self, name: impl Into<String>, value: &str) -> Self {
        self.secrets.add(value);
        // Such as the token of `Bearer TOKEN`.
        self.secrets.add(value.split_whitespace().next_back().unwrap_or_default());
        self.with_header(name, value.trim())
    }

    /// Sends `token` as a secret `Authorization` header.
    pub fn with_bearer_token(self, token: &str) -> Self {
        self.with_secret_header("authorization", &format!("Bearer {}", token.trim()))
    }

    /// Offers only these tools. Here and below, tools go by the server's own names.
    pub fn only(self, tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { only: Some(tools.into_iter().map(Into::into).collect()), ..self }
    }

    /// Declares what the tools touch. The default is [`Effect::External`], which also stands in
    /// for [`Effect::Transactional`], since no server can be rolled back.
    pub fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    /// As [`with_effect`](Self::with_effect), for one tool.
    pub fn with_tool_effect(mut self, tool: impl Into<String>, effect: Effect) -> Self {
        self.effects.insert(tool.into(), effect);
        self
    }

    /// Has every call wait for a person's approval.
    pub fn with_approval(self) -> Self {
        Self { guards_all: true, ..self }
    }

    /// Has every call of `tool` wait for a person's approval.
    pub fn with_tool_approval(mut self, tool: impl Into<String>) -> Self {
        self.guarded.push(tool.into());
        self
    }

    /// Has a run cancel a call after `timeout`, instead of ten minutes.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Gives the server `timeout` to start, and as long again to list its tools, instead of 30
    /// seconds.
    pub fn with_start_timeout(self, timeout: Duration) -> Self {
        Self { start_timeout: timeout, ..self }
    }

    /// Connects and lists the tools, blocking until then. It works inside and outside any async
    /// runtime, as the connection has a thread of its own.
    ///
    /// Every run with these tools shares the connection. Dropping the last of them ends the
    /// session and a stdio server's processes, and waits a few seconds at most for that.
    ///
    /// # Errors
    ///
    /// Fails if the server cannot be reached, does not answer in time, lists too many tools, or
    /// lacks a tool that was named.
    pub fn connect(&self) -> Result<Toolset, ConnectError> {
        let connected = names::check_server(&self.name).and_then(|()| Connection::open(self));
        let tools = connected.and_then(|(to, listed)| catalogue::toolset(self, to, &listed));
        tools.map_err(|problem| ConnectError { server: self.name.clone(), problem })
    }
}
