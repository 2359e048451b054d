//! Claude Code.

use std::io;

use serde_json::{Map, json};

use super::{CALL_MILLIS, Launch, Login, Program, Provider, RESULT_BYTES, SERVER};
use crate::Capability::{Budgets, Domains, GatedReads, Sandbox};
use crate::kind::ToolKind;
use crate::protocol::{Claude, Protocol};

pub(super) static PROGRAM: Program = Program {
    command: "claude",
    install: "install it with `npm install --global @anthropic-ai/claude-code`",
    capabilities: &[Budgets, GatedReads, Sandbox, Domains],
    provider: |_| Provider::ANTHROPIC,
    login: Login {
        file: Some(["CLAUDE_CONFIG_DIR", ".claude", ".credentials.json"]),
        variables: &["CLAUDE_CODE_OAUTH_TOKEN"],
        remedy: "run `claude auth login`, or set CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`",
    },
    skills: Some(".claude/skills"),
    tool_prefix: Some("mcp__wink__"),
    alias: "",
    reserved: &[],
    prepare,
};

fn prepare(launch: &mut Launch<'_>) -> io::Result<Box<dyn Protocol>> {
    let vendor = launch.vendor;
    let commands = &launch.vendor.commands;
    let headers = json!({"Authorization": launch.authorization()});
    let server = |url| (SERVER.to_owned(), json!({"type": "http", "url": url, "headers": headers}));
    let servers: Map<_, _> = launch.endpoint.iter().map(server).collect();
    let servers = launch.write("mcp.json", json!({"mcpServers": servers}).to_string())?;
    let closed = super::home::closed(launch);
    let open = super::home::open(launch);
    let denied = vendor.login_file.iter().chain(&closed).map(|path| path.to_string_lossy());
    let open = open.iter().filter(|path| closed.iter().any(|it| path.starts_with(it)));
    let open = open.map(|path| path.to_string_lossy());
    let settings = json!({
        "permissions": {"allow": [format!("mcp__{SERVER}"), "Skill"]},
        "includeGitInstructions": false,
        "disableSkillShellExecution": true,
        "sandbox": {
            "enabled": launch.own.contains(&ToolKind::Execute) && !commands.is_unconfined,
            "failIfUnavailable": true,
            "allowUnsandboxedCommands": false,
            "filesystem": {"denyRead": denied.collect::<Vec<_>>(), "allowRead": open.collect::<Vec<_>>()},
            "network": {"allowedDomains": commands.domains},
        },
    });
    launch.write(".claude/settings.json", settings.to_string())?;
    let instructions = launch.write("instructions.md", launch.instructions)?;
    // It reads this before each of its commands.
    let prelude =
        launch.write("prelude.sh", "unset ANTHROPIC_API_KEY CLAUDE_CODE_OAUTH_TOKEN\n")?;
    let mut tools = launch.own_among(&Claude::TOOLS);
    tools.extend(launch.has_skills.then_some("Skill"));

    launch.set_flags(&[
        "CLAUDE_CODE_DISABLE_ATTACHMENTS",
        "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
        "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
        "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    ]);
    let key = launch.key().map(str::to_owned);
    launch
        .command
        .args(["--input-format=stream-json", "--output-format=stream-json", "--verbose"])
        .args(["--include-partial-messages", "--no-session-persistence", "--strict-mcp-config"])
        .args(["--permission-mode=default", "--permission-prompt-tool=stdio"])
        // The user's settings are the ones just written. A workspace's are never read.
        .arg("--setting-sources=user")
        .args([format!("--model={}", vendor.model), format!("--tools={}", tools.join(","))])
        .arg("--system-prompt-file")
        .arg(instructions)
        .arg("--mcp-config")
        .arg(servers)
        .env("CLAUDE_ENV_FILE", prelude)
        .env("CLAUDE_CODE_TMPDIR", launch.home.join("tmp"))
        .env("CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT", "0")
        .env("ENABLE_CLAUDEAI_MCP_SERVERS", "false")
        .env("ENABLE_TOOL_SEARCH", "false")
        .env("MAX_MCP_OUTPUT_TOKENS", RESULT_BYTES.to_string())
        .env("MCP_TOOL_TIMEOUT", CALL_MILLIS.to_string())
        .envs(key.map(|key| ("ANTHROPIC_API_KEY", key)))
        .envs(vendor.base_url.iter().map(|url| ("ANTHROPIC_BASE_URL", url)))
        .envs(launch.context_tokens.map(|n| ("CLAUDE_CODE_AUTO_COMPACT_WINDOW", n.to_string())));
    Ok(Box::new(Claude::new(commands.has_network && commands.domains.is_empty())))
}
