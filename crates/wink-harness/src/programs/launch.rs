//! What a program's recipe is given, and what it fills in.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::{Value, json};
use tokio::process::Command;
use wink_core::ToolSpec;

use super::SERVER;
use crate::dialect::{Acp, Dialect, Habits};
use crate::own::Kind;
use crate::vendor::Settings;

pub(crate) struct Launch<'a> {
    pub(crate) vendor: &'a Settings,
    pub(crate) instructions: &'a str,
    pub(crate) tools: &'a [ToolSpec],
    /// The kinds of its own tools that are on.
    pub(crate) own: &'a [Kind],
    pub(crate) has_skills: bool,
    pub(crate) context_tokens: Option<u64>,
    pub(crate) home: &'a Path,
    pub(crate) cwd: &'a Path,
    /// The host's paths of the workspace and of the store.
    pub(crate) originals: &'a [PathBuf],
    /// The URL at which it can call the tools.
    pub(crate) endpoint: Option<String>,
    /// The secret of this process, which the endpoint asks for.
    pub(crate) token: &'a str,
    pub(crate) command: Command,
}

impl Launch<'_> {
    /// Writes a file in its home, and gives the whole path.
    pub(super) fn write(&self, path: &str, text: impl AsRef<[u8]>) -> io::Result<PathBuf> {
        let path = self.home.join(path);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&path, text).map(|()| path)
    }

    /// Sets each of the variables to `1`.
    pub(super) fn raise(&mut self, variables: &[&str]) {
        self.command.envs(variables.iter().map(|name| (name, "1")));
    }

    /// The key. Programs insist on one even for a server that does not.
    pub(super) fn key(&self) -> Option<&str> {
        self.vendor.key.as_deref().or((!self.vendor.uses_login).then_some("none"))
    }

    pub(super) fn authorization(&self) -> String {
        format!("Bearer {}", self.token)
    }

    /// Those of the program's `tools` that are on.
    pub(super) fn own_among(&self, tools: &[(&'static str, Kind)]) -> Vec<&'static str> {
        tools.iter().filter(|(_, kind)| self.own.contains(kind)).map(|(name, _)| *name).collect()
    }

    /// ACP, with the endpoint given when the session is made.
    pub(super) fn acp(&self, habits: Habits) -> Box<dyn Dialect> {
        let headers = json!([{"name": "Authorization", "value": self.authorization()}]);
        let server = |url| json!({"type": "http", "name": SERVER, "url": url, "headers": headers});
        let servers: Value = self.endpoint.iter().map(server).collect();
        let start = json!({"cwd": self.cwd.to_string_lossy(), "mcpServers": servers});
        let tools = self.tools.iter().map(|tool| tool.name().to_owned()).collect();
        Box::new(Acp::new(start, tools, habits))
    }
}
