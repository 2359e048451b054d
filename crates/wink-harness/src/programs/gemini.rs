//! Gemini CLI, which an `acp:` command that runs `gemini` is taken for.

use std::io;

use serde_json::json;

use super::{CALL_MILLIS, Launch, Login, Program, Provider, SERVER};
use crate::kind::ToolKind;
use crate::protocol::{Counting, Protocol, Quirks};

pub(super) static PROGRAM: Program = Program {
    command: "gemini",
    install: "install it with `npm install --global @google/gemini-cli`",
    capabilities: &[],
    provider: |_| Provider::new(&["GEMINI_API_KEY"], &["GOOGLE_GEMINI_BASE_URL"]),
    login: Login {
        file: Some(["", ".gemini", "oauth_creds.json"]),
        variables: &[],
        remedy: "run `gemini`, and sign in",
    },
    skills: None,
    tool_prefix: Some("mcp_wink_agent_"),
    // A rule for one of its own tools would catch one of ours that had the same name.
    alias: "agent_",
    reserved: &[],
    prepare,
};

const TOOLS: [(&str, ToolKind); 7] = [
    ("read_file", ToolKind::Read),
    ("list_directory", ToolKind::Read),
    ("glob", ToolKind::Read),
    ("grep_search", ToolKind::Read),
    ("write_file", ToolKind::Edit),
    ("replace", ToolKind::Edit),
    ("run_shell_command", ToolKind::Execute),
];

/// A rule for all tools would catch the agent's too, so these are turned off by name.
const OTHER_TOOLS: [&str; 9] = [
    "activate_skill",
    "enter_plan_mode",
    "google_web_search",
    "invoke_agent",
    "list_background_processes",
    "read_background_output",
    "update_topic",
    "web_fetch",
    "write_todos",
];

fn prepare(launch: &mut Launch<'_>) -> io::Result<Box<dyn Protocol>> {
    let vendor = launch.vendor;
    let method = if launch.key().is_some() { "gemini-api-key" } else { "oauth-personal" };
    let mut settings = json!({
        "security": {
            "auth": {"selectedType": method},
            "environmentVariableRedaction": {"enabled": true, "blocked": ["GEMINI_API_KEY"]},
        },
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false},
    });
    if let Some(url) = launch.endpoint.take() {
        let headers = json!({"Authorization": launch.authorization()});
        let server = json!({"httpUrl": url, "headers": headers, "timeout": CALL_MILLIS});
        settings["mcpServers"] = json!({SERVER: server});
    }
    launch.write(".gemini/settings.json", settings.to_string())?;
    let own = launch.own_among(&TOOLS);
    let rules = TOOLS.iter().map(|(name, _)| name).chain(&OTHER_TOOLS).map(|name| {
        let decision = if own.contains(name) { "ask_user" } else { "deny" };
        json!({"toolName": name, "decision": decision, "priority": 200})
    });
    let ours = json!({"toolName": "*", "mcpName": SERVER, "decision": "allow", "priority": 200});
    let rules: Vec<_> = rules.chain([ours]).collect();
    let rules = toml::to_string(&json!({"rule": rules})).map_err(io::Error::other)?;
    launch.write(".gemini/policies/wink.toml", rules)?;
    let instructions = launch.write("instructions.md", launch.instructions)?;

    let key = launch.key().map(|key| ("GEMINI_API_KEY", key.to_owned()));
    let has_flag = vendor.args.iter().any(|arg| arg.ends_with("-acp"));
    launch
        .command
        .args((!has_flag).then_some("--acp"))
        .env("GEMINI_SYSTEM_MD", instructions)
        // It has no MCP tools in a folder that it does not trust. The folder is empty as it starts.
        .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
        .envs(key)
        .envs(vendor.base_url.iter().map(|url| ("GOOGLE_GEMINI_BASE_URL", url)));
    Ok(launch.acp(Quirks { counting: Counting::EachTurn, ..Quirks::default() }))
}
