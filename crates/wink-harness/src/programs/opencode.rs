//! OpenCode.

use std::io;

use serde_json::{Value, json};

use super::{CALL_MILLIS, Launch, Login, Program, Provider, RESULT_BYTES, SERVER};
use crate::Capability;
use crate::kind::ToolKind;
use crate::protocol::{Counting, Protocol, Quirks};

pub(super) static PROGRAM: Program = Program {
    command: "opencode",
    install: "install it with `npm install --global opencode-ai`",
    capabilities: &[Capability::Budgets, Capability::GatedReads],
    provider: |model| match model.split_once('/') {
        Some(("anthropic", _)) => Provider::ANTHROPIC,
        Some(("openai", _)) | None => Provider::OPENAI,
        // It may be one of OpenCode's own providers, whose variables the author passes.
        Some(_) => Provider { is_only_with_url: true, ..Provider::OPENAI },
    },
    login: Login {
        file: Some(["XDG_DATA_HOME", ".local/share", "opencode/auth.json"]),
        variables: &[],
        remedy: "run `opencode auth login`",
    },
    skills: Some(".config/opencode/skills"),
    tool_prefix: Some("wink_"),
    alias: "",
    reserved: &[],
    prepare,
};

const PERMISSIONS: [(&str, ToolKind); 5] = [
    ("read", ToolKind::Read),
    ("glob", ToolKind::Read),
    ("grep", ToolKind::Read),
    ("edit", ToolKind::Edit),
    ("bash", ToolKind::Execute),
];

fn prepare(launch: &mut Launch<'_>) -> io::Result<Box<dyn Protocol>> {
    let mut permission = json!({"*": "deny", format!("{SERVER}_*"): "allow"});
    for name in launch.own_among(&PERMISSIONS) {
        permission[name] = "ask".into();
    }
    if launch.has_skills {
        let skills = launch.home.join(".config/opencode/skills/*");
        permission["skill"] = "allow".into();
        permission["external_directory"] = json!({skills.to_string_lossy(): "allow"});
    }
    // It expands `{file:…}` and `{env:…}` in its settings, but not in a file that they include.
    let instructions = launch.write("instructions.md", launch.instructions)?;
    let prompt = format!("{{file:{}}}", instructions.display());
    let plugin = launch.write("wink.js", include_str!("opencode.js"))?;
    let (name, model, provider) = provider(launch);
    let config = json!({
        "model": format!("{name}/{model}"),
        "enabled_providers": [name],
        "provider": {name: provider},
        "default_agent": SERVER,
        "agent": {
            SERVER: {"mode": "primary", "prompt": prompt, "permission": permission},
            "title": {"disable": true},
        },
        "plugin": [format!("file://{}", plugin.display())],
        "share": "disabled",
        "snapshot": false,
        "formatter": false,
        "lsp": false,
        "tool_output": {"max_lines": RESULT_BYTES, "max_bytes": RESULT_BYTES},
        "experimental": {"mcp_timeout": CALL_MILLIS},
    });
    launch.write(".config/opencode/opencode.json", config.to_string())?;

    launch.set_flags(&[
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_CLAUDE_CODE",
        "OPENCODE_DISABLE_EXTERNAL_SKILLS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_PROJECT_CONFIG",
    ]);
    if !launch.vendor.uses_login {
        // These are how it renews some logins.
        launch.set_flags(&["OPENCODE_DISABLE_DEFAULT_PLUGINS"]);
    }
    let key = launch.key().map(|key| ("WINK_PROVIDER_KEY", key.to_owned()));
    // It listens on a port of its own, and would install packages as it starts.
    let guards = [("OPENCODE_SERVER_PASSWORD", launch.token), ("npm_config_offline", "true")];
    launch.command.arg("acp").envs(key).envs(guards);
    let counting = Counting::EachRequest;
    Ok(launch.acp(Quirks { counting, announces_calls: true, ..Quirks::default() }))
}

/// The provider's name, the model's name there, and the provider's settings.
fn provider<'a>(launch: &Launch<'a>) -> (&'a str, &'a str, Value) {
    let vendor = launch.vendor;
    let (name, model) = match (vendor.model.split_once('/'), &vendor.base_url) {
        (Some(named @ ("anthropic" | "openai", _)), _) | (Some(named), None) => named,
        (_, Some(_)) => ("compatible", vendor.model.as_str()),
        (None, None) => ("openai", vendor.model.as_str()),
    };
    let mut provider = json!({"options": {}, "models": {model: {}}});
    if let Some(url) = &vendor.base_url {
        // Its library for Anthropic, unlike Anthropic's own, takes the URL with the version.
        let version = if name == "anthropic" { "/v1" } else { "" };
        provider["options"]["baseURL"] = format!("{url}{version}").into();
    }
    if vendor.key.is_some() || vendor.base_url.is_some() && !vendor.uses_login {
        provider["options"]["apiKey"] = "{env:WINK_PROVIDER_KEY}".into();
    }
    if name == "compatible" {
        provider["npm"] = "@ai-sdk/openai-compatible".into();
        provider["models"][model]["modalities"] =
            json!({"input": ["text", "image"], "output": ["text"]});
    }
    if let Some(tokens) = launch.context_tokens {
        provider["models"][model]["limit"] = json!({"context": tokens, "output": tokens / 8});
    }
    (name, model, provider)
}
