//! Codex.

use std::io;

use serde_json::{Map, Value, json};

use super::{Launch, Login, Program, Provider, RESULT_BYTES};
use crate::Capability;
use crate::dialect::{Codex, Dialect};
use crate::own::Kind;

pub(super) static PROGRAM: Program = Program {
    command: "codex",
    install: "install it with `npm install --global @openai/codex`",
    capabilities: &[Capability::Budgets, Capability::Sandbox],
    provider: |_| Provider::OPENAI,
    login: Login {
        file: Some(["CODEX_HOME", ".codex", "auth.json"]),
        variables: &[],
        remedy: "run `codex login`",
    },
    skills: Some(".codex/skills"),
    tool_prefix: None,
    prepare,
};

const KEY: &str = "WINK_PROVIDER_KEY";

const FEATURES_OFF: [&str; 11] = [
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "multi_agent",
    "plugins",
    "shell_snapshot",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "view_image",
];

fn prepare(launch: &mut Launch<'_>) -> io::Result<Box<dyn Dialect>> {
    let config = toml::to_string(&config(launch)).map_err(io::Error::other)?;
    launch.write(".codex/config.toml", config)?;
    let key = launch.key().map(|key| (KEY, key.to_owned()));
    launch.command.arg("app-server").envs(key);

    let tools = launch.tools.iter().map(|tool| {
        json!({
            "type": "function", "name": tool.name(), "description": tool.description(),
            "inputSchema": tool.parameters(),
        })
    });
    let sandbox = match launch.own {
        [] => "read-only",
        _ if launch.vendor.commands.is_unconfined => "danger-full-access",
        _ => "workspace-write",
    };
    Ok(Box::new(Codex::new(json!({
        "cwd": launch.cwd.to_string_lossy(),
        // It then asks before every command and patch. Some models keep the patch tool regardless.
        "approvalPolicy": "untrusted",
        "sandbox": sandbox,
        "ephemeral": true,
        "baseInstructions": launch.instructions,
        "dynamicTools": tools.collect::<Value>(),
    }))))
}

fn config(launch: &Launch<'_>) -> Value {
    let vendor = launch.vendor;
    let mut features: Map<_, _> =
        FEATURES_OFF.iter().map(|name| ((*name).to_owned(), false.into())).collect();
    features.insert("shell_tool".to_owned(), launch.own.contains(&Kind::Execute).into());
    let mut config = json!({
        "model": vendor.model,
        "check_for_update_on_startup": false,
        "web_search": "disabled",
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
        "shell_environment_policy": {"exclude": [KEY]},
        "sandbox_workspace_write": {
            "network_access": vendor.commands.has_network,
            "exclude_slash_tmp": true,
        },
    });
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
