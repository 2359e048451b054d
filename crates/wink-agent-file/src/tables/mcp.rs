//! An agent file's `[mcp.NAME]` tables.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use wink_mcp::McpClient;
use wink_verify::{ExternalSource, Sensitivity};

use crate::Result;
use crate::source::Source;
use crate::values::{CommandEffect, Maybe, Name, Seconds, Spanned};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an `[mcp.name]` table")]
pub(crate) struct Server {
    /// The server's program and its arguments. Give either this or `url`.
    command: Option<Spanned<Vec<String>>>,
    /// The server's streamable HTTP endpoint.
    url: Option<String>,
    /// Environment variables to set for `command`.
    #[serde(default)]
    env: BTreeMap<String, String>,
    /// The names of secret host variables that `command` inherits.
    #[serde(default)]
    pass_env: Vec<String>,
    /// HTTP headers to send to `url`.
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Secret HTTP headers, each with the name of the variable that contains its value.
    #[serde(default)]
    header_env: BTreeMap<String, Name>,
    /// The environment variable that contains a bearer token for `url`.
    bearer_token_env: Option<Name>,
    /// The server's tools to offer to the model. Default: all.
    tools: Option<Vec<String>>,
    /// The kind of side effect that the server's tools have. Default: `external`.
    effect: Option<CommandEffect>,
    /// Exceptions to `effect`, by tool name.
    #[serde(default)]
    effects: BTreeMap<String, CommandEffect>,
    /// The tools whose calls wait for a person's approval, or true for all.
    approval: Option<Guarded>,
    /// The time limit for one call. Default: 600.
    timeout_seconds: Option<Seconds>,
    /// The time limit for connecting, and again for listing tools. Default: 30.
    start_timeout_seconds: Option<Seconds>,
    /// The server's name in the `mcp_policy`. Default: NAME.
    source: Option<String>,
    /// The kind of content, which the `mcp_policy` checks against its `allowed_kinds`.
    kind: Option<String>,
    /// How sensitive the server's content is, for the `mcp_policy`. Default: `internal`.
    sensitivity: Option<Sensitivity>,
    /// Exceptions to `sensitivity`, by tool name.
    #[serde(default)]
    sensitivities: BTreeMap<Name, Sensitivity>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give `true`, `false` or a list of the server's tools")]
enum Guarded {
    All(bool),
    Only(Vec<String>),
}

impl Server {
    /// The variables that no host command may inherit.
    pub(crate) fn secret_variables(&self) -> impl Iterator<Item = &String> {
        let of_headers = self.header_env.values().chain(&self.bearer_token_env);
        of_headers.map(Spanned::get_ref).chain(self.passed())
    }

    fn passed(&self) -> impl Iterator<Item = &String> {
        self.pass_env.iter().filter(|name| !McpClient::INHERITED_ENV.contains(&name.as_str()))
    }

    /// All that can be checked with no secret and no connection.
    pub(crate) fn client(&self, name: &Name, source: &Source) -> Result<McpClient> {
        let refuse = |message: &str| Err(source.error(name.span(), message));
        let has_env = !self.env.is_empty() || !self.pass_env.is_empty();
        let has_headers = !self.headers.is_empty()
            || !self.header_env.is_empty()
            || self.bearer_token_env.is_some();
        let mut client = match (&self.command, &self.url) {
            (Some(_), None) if has_headers => {
                return refuse("headers and tokens need `url`: for `command`, use `pass_env`");
            }
            (None, Some(_)) if has_env => {
                return refuse("`env` and `pass_env` need `command`: for `url`, use `header_env`");
            }
            (Some(argv), None) => {
                let Some((program, rest)) = argv.get_ref().split_first() else {
                    let message = "`command` is empty: list a program and its arguments";
                    return Err(source.error(argv.span(), message));
                };
                let folder = source.resolve(Path::new("."));
                McpClient::stdio(name.get_ref(), program).with_args(rest).with_cwd(folder)
            }
            (None, Some(url)) => McpClient::http(name.get_ref(), url),
            _ => return refuse("an MCP server has `command` or `url`: give exactly one"),
        };
        for (name, value) in &self.env {
            client = client.with_env(name, value);
        }
        for (name, value) in &self.headers {
            client = client.with_header(name, value);
        }
        Ok(self.with_terms(client))
    }

    /// Whether it has keys that only a policy heeds.
    pub(crate) fn describes_itself(&self) -> bool {
        let has_level = self.sensitivity.is_some() || !self.sensitivities.is_empty();
        has_level || self.source.is_some() || self.kind.is_some()
    }

    pub(crate) fn as_source(&self, name: &str) -> ExternalSource {
        let mut source = ExternalSource::new(self.source.as_deref().unwrap_or(name));
        (source.kind, source.sensitivity) =
            (self.kind.clone(), self.sensitivity.unwrap_or_default());
        let levels = self.sensitivities.iter();
        source.sensitivities =
            levels.map(|(tool, level)| (format!("{name}_{}", tool.get_ref()), *level)).collect();
        source
    }

    fn with_terms(&self, mut client: McpClient) -> McpClient {
        client = client.maybe(self.tools.as_ref(), wink_mcp::McpClient::only);
        client = client.maybe(self.effect, |it, effect| it.with_effect(effect.into()));
        for (tool, effect) in &self.effects {
            client = client.with_tool_effect(tool, (*effect).into());
        }
        client = client.maybe(self.timeout_seconds, |it, timeout| it.with_timeout(timeout.0));
        client = client
            .maybe(self.start_timeout_seconds, |it, timeout| it.with_start_timeout(timeout.0));
        match &self.approval {
            Some(Guarded::All(true)) => client.with_approval(),
            Some(Guarded::Only(tools)) => tools.iter().fold(client, McpClient::with_tool_approval),
            Some(Guarded::All(false)) | None => client,
        }
    }

    pub(crate) fn with_secrets(&self, mut client: McpClient, source: &Source) -> Result<McpClient> {
        // The name is not repeated, in case it is the secret itself.
        let required = |variable: &Name| {
            let value = std::env::var(variable.get_ref()).ok().filter(|v| !v.trim().is_empty());
            let message = "the environment variable that is named here is not set: set it to the \
                           server's secret";
            value.ok_or_else(|| source.error(variable.span(), message))
        };
        for (name, value) in self.passed().filter_map(|n| Some((n, std::env::var(n).ok()?))) {
            client = client.with_secret_env(name, &value);
        }
        for (header, variable) in &self.header_env {
            client = client.with_secret_header(header, &required(variable)?);
        }
        if let Some(variable) = &self.bearer_token_env {
            client = client.with_bearer_token(&required(variable)?);
        }
        Ok(client)
    }
}
