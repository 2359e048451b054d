//! What concerns one program, or no real one.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use wink_testkit::{RawResponse, ScriptedServer};

use super::lab::{KEY, Lab, Loop, lacks};
use super::script::{page, say};
use crate::mcp_peers::holds;
use crate::project::{Project, Ran};

fn response(item: &Value) -> RawResponse {
    RawResponse::events([
        json!({"type": "response.created", "response": {"id": "r"}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r", "status": "completed"}}),
    ])
}

/// Runs Codex on a model that uses the free-form tool `name` once, and gives its last request too.
fn free_form(lab: &Lab, model: &str, name: &str, input: &str) -> (Ran, String) {
    let mut used =
        json!({"type": "custom_tool_call", "call_id": "c1", "name": name, "input": input});
    if name == "exec" {
        used["namespace"] = "functions".into();
    }
    let text = json!([{"type": "output_text", "text": "Done."}]);
    let said = json!({"type": "message", "role": "assistant", "content": text});
    let server = ScriptedServer::raw([&used, &said, &said].map(response)).unwrap();
    let mut command = lab.command(&["run", "agent.toml", "--id", "r1", "--workspace", "site"]);
    let ran = lab.finish(command.args(["--model", model, "--base-url", server.url()]), []);
    (ran, server.requests().pop().unwrap().body.to_string())
}

#[test]
fn codex_reaches_our_tools_from_code_mode() {
    if Loop::Codex.is_installed() {
        let lab = Lab::new(Loop::Codex, "tools = [\"notify\"]");
        let code = "text(await tools.notify({text: 'from code'}))";
        let (ran, heard) = free_form(&lab, "codex:gpt-6.2-sol", "exec", code);
        holds(&heard, &["paged"]);
        assert_eq!((ran.code, lab.sent()), (0, vec!["from code".to_owned()]));

        let lab = Lab::new(Loop::Codex, "tools = [\"vendor\"]");
        let host = lab.project.path("site/host.txt");
        let code = format!(
            "for (const cmd of ['touch {}', 'touch b.txt']) text(await tools.exec_command({{cmd}}))",
            host.display()
        );
        free_form(&lab, "codex:gpt-6.2-sol", "exec", &code).0.exits(0);
        holds(&lab.diff(), &["b.txt"]);
        assert!(!host.exists());
    }
}

#[test]
fn the_patch_tool_that_codex_keeps_works_only_when_it_is_turned_on() {
    if Loop::Codex.is_installed() {
        let lab = Lab::new(Loop::Codex, "tools = [\"notify\"]");
        let patch = "*** Begin Patch\n*** Add File: b.txt\n+b\n*** End Patch\n";
        holds(&free_form(&lab, "codex:gpt-5.5", "apply_patch", patch).1, &["rejected"]);
        assert_eq!(lab.diff(), "");

        let lab = Lab::new(Loop::Codex, "tools = [\"vendor_edit\"]");
        free_form(&lab, "codex:gpt-5.5", "apply_patch", patch).0.exits(0);
        holds(&lab.diff(), &["+b\n"]);
    }
}

/// OpenCode stands for a program that wink does not know, and so is set up by the agent file.
#[test]
fn any_acp_command_gets_the_instructions_and_the_tools() {
    if Loop::OpenCode.is_installed() {
        let lab = Lab::new(Loop::OpenCode, "tools = [\"notify\"]");
        let options = json!({"baseURL": lab.server.url(), "apiKey": "none"});
        let provider =
            json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}});
        let config = json!({
            "model": "p/m", "provider": {"p": provider}, "permission": {"*": "ask"},
            "agent": {"title": {"disable": true}},
        });
        let harness = format!(
            "[harness.env]\nOPENCODE_CONFIG_CONTENT = '{config}'\nnpm_config_offline = \"true\"\n\
             OPENCODE_DISABLE_MODELS_FETCH = \"1\"\nOPENCODE_DISABLE_AUTOUPDATE = \"1\"\n"
        );
        lab.project.write("agent.toml", lab.project.read("agent.toml") + &harness);
        let mut run =
            lab.command(&["run", "agent.toml", "--id", "r1", "--model", "acp:opencode acp"]);
        assert_eq!(lab.finish(&mut run, [page("hi"), say("Done.")]).exits(0).stdout, "Done.\n");
        assert_eq!(lab.sent(), ["hi"]);
        holds(&lab.heard(), &["Work."]);

        lab.project.wink(&["replay", "r1"]).exits(2).says("needs wink's own loop");
        lab.project.wink(&["fork", "r1", "--at", "1"]).exits(2).says("needs wink's own loop");
        lab.project.wink(&["fork", "r1", "--at", "1", "--model", "chat:m"]).exits(0);
    }
}

/// Runs on `model`, with a `PATH` whose only vendor's program is `codex`, which is `script`.
fn with_codex(project: &Project, script: &str, model: &str, key: &str) -> Ran {
    project.write("bin/codex", format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}"));
    std::fs::set_permissions(project.path("bin/codex"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = project.wink_command(&["run", "agent.toml", "--model", model]);
    Ran::from(command.env("PATH", project.path("bin")).env("OPENAI_API_KEY", key))
}

#[test]
fn a_missing_program_or_key_is_named_before_a_run_is_stored() {
    let project = Project::with_agent("");
    let fails = |model, key, text| drop(with_codex(&project, "", model, key).exits(2).says(text));
    fails("claude-code:m", KEY, "npm install --global @anthropic-ai/claude-code");
    fails("acp:absent --acp", KEY, "`absent` was not found");
    fails("acp:codex 'open", KEY, "open quote");
    fails("codex:", KEY, "write `claude-code:MODEL`");
    fails("codex:m", "", "set OPENAI_API_KEY, or ask for your login with --login");
    fails("codecs:m", KEY, "a harness is `claude-code:MODEL`");
    project.edit("Work.\"", "Work.\"\n[settings]\napi_key_env = \"OUR_KEY\"");
    fails("codex:m", KEY, "OUR_KEY is not set");
    assert!(!project.path(".wink").exists());

    let tool = "tools = [\"exec\"]\n[tools.exec]\ndescription = \"D\"\ncommand = [\"true\"]";
    with_codex(&Project::with_agent(tool), "", "codex:m", KEY).exits(2).says("cannot offer `exec`");
}

#[test]
fn a_program_that_dies_babbles_or_stalls_is_reported_without_its_key() {
    let project = Project::with_agent("[harness]\nidle_seconds = 2");
    let run = |script| with_codex(&project, script, "codex:m", KEY);
    let died = run("echo hello; printf 'bad \\033[2J %s' $WINK_PROVIDER_KEY >&2; exit 7").exits(4);
    holds(&died.stderr, &["ended in the middle", "exit status: 7", "bad \u{fffd}[2J [secret]"]);
    lacks(&died.stderr, &[KEY]);
    run("while :; do echo babble; sleep 0.1; done").exits(4).says("was silent for 2s");
    let project = Project::with_agent("");
    with_codex(&project, "exec cat /dev/zero", "codex:m", KEY).exits(1).says("over 64 MiB");
}

#[test]
fn a_worker_runs_no_command_that_a_request_names() {
    let lab = Lab::new(Loop::Own, "");
    lab.project.wink(&["submit", "agent.toml", "--id", "r1", "--model", "acp:touch ran"]).exits(0);
    holds(&lab.project.drain(&lab.server, &[]), &["cannot name an `acp:` command"]);
    assert!(lab.server.requests().is_empty());
}
