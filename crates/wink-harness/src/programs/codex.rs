//! Codex.

use std::io;

use serde_json::{Map, Value, json};

use super::{Launch, Login, Program, Provider, RESULT_BYTES, SERVER};
use crate::Capability;
use crate::kind::ToolKind;
use crate::protocol::{Codex, HOOK_SECONDS, Protocol};

pub(super) static PROGRAM: Program = Program {
    command: "codex",
    install: "install it with `npm install --global @openai/codex`",
    capabilities: &[Capability::Budgets, Capability::GatedReads, Capability::Sandbox],
    provider: |_| Provider::OPENAI,
    login: Login {
        file: Some(["CODEX_HOME", ".codex", "auth.json"]),
        variables: &[],
        remedy: "run `codex login`",
    },
    skills: Some(".codex/skills"),
    tool_prefix: None,
    alias: "",
    reserved: &[
        "apply_patch",
        "exec",
        "exec_command",
        "request_user_input",
        "tool_search",
        "write_stdin",
    ],
    prepare,
};

const KEY: &str = "WINK_PROVIDER_KEY";

const TOKEN: &str = "WINK_ENDPOINT_TOKEN";

const FEATURES_OFF: [&str; 10] = [
    "apps",
    "goals",
    "image_generation",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "view_image",
];

fn prepare(launch: &mut Launch<'_>) -> io::Result<Box<dyn Protocol>> {
    let config = toml::to_string(&config(launch)).map_err(io::Error::other)?;
    launch.write(".codex/config.toml", config)?;
    if launch.endpoint.is_some() {
        launch.write(".codex/hooks.json", hooks().to_string())?;
    }
    let key = launch.key().map(|key| (KEY, key.to_owned()));
    launch.command.arg("app-server").envs(key).env(TOKEN, launch.token);

    let tools = launch.tools.iter().map(|tool| {
        json!({
            "type": "function", "name": tool.name(), "description": tool.description(),
            "inputSchema": tool.parameters(),
        })
    });
    Ok(Box::new(Codex::new(json!({
        "cwd": launch.cwd.to_string_lossy(),
        // Nothing may leave the sandbox. With its own tools off, that also stops the patch tool,
        // which some models have regardless.
        "approvalPolicy": {
            "granular": {"sandbox_approval": false, "rules": false, "mcp_elicitations": false},
        },
        // The hooks are ours: a workspace's are never read.
        "config": {"bypass_hook_trust": true},
        "ephemeral": true,
        // Only these show the order of the calls.
        "experimentalRawEvents": true,
        "baseInstructions": launch.instructions,
        "dynamicTools": tools.collect::<Value>(),
    }))))
}

fn config(launch: &Launch<'_>) -> Value {
    let vendor = launch.vendor;
    let mut features: Map<_, _> =
        FEATURES_OFF.iter().map(|name| ((*name).to_owned(), false.into())).collect();
    features.insert("shell_tool".to_owned(), launch.own.contains(&ToolKind::Execute).into());
    let mut config = json!({
        "model": vendor.model,
        "check_for_update_on_startup": false,
        "web_search": "disabled",
        "allow_login_shell": false,
        "project_doc_max_bytes": 0,
        "project_root_markers": [],
        "tool_output_token_limit": RESULT_BYTES,
        "include_permissions_instructions": !launch.own.is_empty(),
        "include_environment_context": !launch.own.is_empty(),
        "analytics": {"enabled": false},
        "feedback": {"enabled": false},
        "agents": {"enabled": false},
        "features": features,
        "skills": {"bundled": {"enabled": false}, "include_instructions": launch.has_skills},
        "projects": {launch.cwd.to_string_lossy(): {"trust_level": "untrusted"}},
        "shell_environment_policy": {"exclude": [KEY, TOKEN]},
    });
    if let Some(url) = &launch.endpoint {
        config["mcp_servers"] = json!({SERVER: {
            "url": url, "bearer_token_env_var": TOKEN, "required": true,
            "tool_timeout_sec": HOOK_SECONDS,
        }});
    }
    match launch.own {
        [] => config["sandbox_mode"] = "read-only".into(),
        _ if vendor.commands.is_unconfined => config["sandbox_mode"] = "danger-full-access".into(),
        _ => {
            config["default_permissions"] = "wink".into();
            config["permissions"] = json!({"wink": sandbox(launch)});
        }
    }
    if let Some(tokens) = launch.context_tokens {
        config["model_context_window"] = tokens.into();
    }
    if launch.key().is_some() || vendor.base_url.is_some() {
        let url = vendor.base_url.as_deref().unwrap_or("https://api.openai.com/v1");
        let mut provider = json!({"name": "wink", "base_url": url, "wire_api": "responses"});
        match launch.key() {
            Some(_) => provider["env_key"] = KEY.into(),
            None => provider["requires_openai_auth"] = true.into(),
        }
        config["model_provider"] = "wink".into();
        config["model_providers"] = json!({"wink": provider});
    }
    config
}

fn hooks() -> Value {
    let hook = |input: &Value| {
        json!([{"matcher": "^(Bash|apply_patch)$", "hooks": [{
            "type": "mcp_tool", "server": SERVER, "tool": "hook", "input": input,
            "timeout": HOOK_SECONDS, "onFailure": "block",
        }]}])
    };
    let before = json!({"id": "${tool_use_id}", "tool": "${tool_name}", "input": "${tool_input}"});
    let after = json!({"id": "${tool_use_id}", "output": "${tool_response}"});
    json!({"hooks": {"PreToolUse": hook(&before), "PostToolUse": hook(&after)}})
}

fn sandbox(launch: &Launch<'_>) -> Value {
    let temporary = launch.home.join("tmp");
    let access = [(launch.cwd, "write"), (&temporary, "write")].into_iter();
    let access = access.chain(launch.vendor.login_file.iter().map(|login| (&**login, "deny")));
    let mut files = json!({":root": "read"});
    // Codex cannot open a path below one that it denies.
    for path in super::home::closed_around_open(launch) {
        files[&*path.to_string_lossy()] = "deny".into();
    }
    for (path, access) in access {
        files[&*path.to_string_lossy()] = access.into();
    }
    json!({"filesystem": files, "network": {"enabled": launch.vendor.commands.has_network}})
}
