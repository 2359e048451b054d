//! GitHub Copilot CLI.

use std::io;

use serde_json::json;

use super::{CALL_MILLIS, Launch, Login, Program, Provider, RESULT_BYTES, SERVER};
use crate::kind::ToolKind;
use crate::protocol::{Protocol, Quirks};

pub(super) static PROGRAM: Program = Program {
    command: "copilot",
    install: "install it with `npm install --global @github/copilot`",
    capabilities: &[],
    provider,
    login: Login {
        file: None,
        variables: &["COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN"],
        remedy: "set COPILOT_GITHUB_TOKEN, as from `gh auth token`",
    },
    skills: Some(".copilot/skills"),
    tool_prefix: Some("wink-"),
    alias: "",
    reserved: &[],
    prepare,
};

const TOOLS: [(&str, ToolKind); 7] = [
    ("view", ToolKind::Read),
    ("glob", ToolKind::Read),
    ("grep", ToolKind::Read),
    ("create", ToolKind::Edit),
    ("edit", ToolKind::Edit),
    ("apply_patch", ToolKind::Edit),
    ("bash", ToolKind::Execute),
];

/// A server that is named for Copilot gets only the key that is.
fn provider(_: &str) -> Provider {
    let urls = &["COPILOT_PROVIDER_BASE_URL", "OPENAI_BASE_URL"];
    let keys = &["COPILOT_PROVIDER_API_KEY", "OPENAI_API_KEY"];
    let is_named = std::env::var_os(urls[0]).is_some_and(|url| !url.is_empty());
    Provider { needs_url: true, ..Provider::new(if is_named { &keys[..1] } else { keys }, urls) }
}

fn prepare(launch: &mut Launch<'_>) -> io::Result<Box<dyn Protocol>> {
    let vendor = launch.vendor;
    let agent =
        format!("---\nname: {SERVER}\ndescription: The agent\n---\n{}", launch.instructions);
    launch.write(&format!(".copilot/agents/{SERVER}.agent.md"), agent)?;
    // Only here can a server be given a timeout.
    if let Some(url) = launch.endpoint.take() {
        let server = json!({
            "type": "http", "url": url, "headers": {"Authorization": launch.authorization()},
            "tools": ["*"], "timeout": CALL_MILLIS,
        });
        let servers = json!({"mcpServers": {SERVER: server}});
        launch.write(".copilot/mcp-config.json", servers.to_string())?;
    }

    let own = launch.own_among(&TOOLS).into_iter().chain(launch.has_skills.then_some("skill"));
    let ours = launch.tools.iter().map(|tool| format!("{SERVER}-{}", tool.name()));
    // An empty list would leave every tool on.
    let tools: Vec<_> = ours.chain(own.map(str::to_owned)).chain([SERVER.to_owned()]).collect();
    if let Some(url) = &vendor.base_url {
        launch
            .command
            .envs([("COPILOT_PROVIDER_BASE_URL", url.as_str()), ("COPILOT_OFFLINE", "true")])
            .envs(vendor.key.iter().map(|key| ("COPILOT_PROVIDER_API_KEY", key)));
    }
    let secrets = ["COPILOT_PROVIDER_API_KEY"].iter().chain(PROGRAM.login.variables).copied();
    launch
        .command
        .args(["--acp", "--no-auto-update", "--disable-builtin-mcps", "--no-custom-instructions"])
        .args(["--disable-client-telemetry", "--disallow-temp-dir"])
        .arg(format!("--allow-tool={SERVER}"))
        .arg(format!("--available-tools={}", tools.join(",")))
        .arg(format!("--secret-env-vars={}", secrets.collect::<Vec<_>>().join(",")))
        .env("COPILOT_MODEL", &vendor.model)
        .env("COPILOT_LARGE_OUTPUT_THRESHOLD_BYTES", RESULT_BYTES.to_string())
        .envs(launch.context_tokens.map(|n| ("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", n.to_string())));
    let quirks = Quirks { speaks_notices: true, announces_calls: true, ..Quirks::default() };
    Ok(launch.acp(Quirks { agent: Some(SERVER), ..quirks }))
}
