//! What a program's recipe is given, and what it fills in.

use std::path::{Path, PathBuf};
use std::{fs, io};

use agent_client_protocol_schema::v1::{HttpHeader, McpServer, McpServerHttp, NewSessionRequest};
use tokio::process::Command;
use wink_core::ToolSpec;

use super::SERVER;
use crate::kind::ToolKind;
use crate::programs::Settings;
use crate::protocol::{Acp, Protocol, Quirks};

pub(crate) struct Launch<'a> {
    pub(crate) vendor: &'a Settings,
    pub(crate) instructions: &'a str,
    pub(crate) tools: &'a [ToolSpec],
    /// The kinds of its own tools that are on.
    pub(crate) own: &'a [ToolKind],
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
    pub(super) fn set_flags(&mut self, variables: &[&str]) {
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
    pub(super) fn own_among(&self, tools: &[(&'static str, ToolKind)]) -> Vec<&'static str> {
        tools.iter().filter(|(_, kind)| self.own.contains(kind)).map(|(name, _)| *name).collect()
    }

    /// ACP, with the endpoint given when the session is made.
    pub(super) fn acp(&self, quirks: Quirks) -> Box<dyn Protocol> {
        let server = self.endpoint.iter().map(|url| {
            let headers = vec![HttpHeader::new("Authorization", self.authorization())];
            McpServer::Http(McpServerHttp::new(SERVER, url).headers(headers))
        });
        // The request is JSON, which cannot hold a path that is not text.
        let start =
            NewSessionRequest::new(&*self.cwd.to_string_lossy()).mcp_servers(server.collect());
        let tools = self.tools.iter().map(|tool| tool.name().to_owned()).collect();
        Box::new(Acp::new(start, tools, quirks))
    }
}
