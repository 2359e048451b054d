use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use test_support::require_program;
use wink_agents::{ModelError, ModelErrorKind};
use wink_testkit::ScriptedModel;

use crate::project::{Project, Ran, repository_root, serve};

/// The name of each check, with the remedy of each fault.
fn findings(ran: &Ran) -> Value {
    let report = ran.json();
    let checks = report["checks"].as_array().unwrap().iter();
    let found = |it: &Value| if it["ok"] == true { json!(true) } else { it["remedy"].clone() };
    checks.map(|it| (it["name"].as_str().unwrap().to_owned(), found(it))).collect()
}

fn doctor(project: &Project, model: &ScriptedModel, path: Option<String>) -> Ran {
    let server = serve(model);
    let mut command =
        project.wink_command(&["doctor", "agent.toml", "--json", "--model", "chat:m"]);
    Ran::from(command.args(["--base-url", server.url()]).envs(path.map(|path| ("PATH", path))))
}

#[test]
fn a_working_setup_passes_every_check_with_one_request() {
    if !require_program("bwrap") || !require_program("python3") {
        return;
    }
    let server = repository_root().join("tests/mcp/scripted.py");
    let project = Project::with_agent(&format!(
        "tools = ['shell', 's']\n[[mounts]]\npath = '.'\n[mcp.s]\ncommand = ['python3', {server:?}]\n\
         [sandbox]\nsetup = ['python3 -c 1/0']"
    ));
    project.write("script.json", "{}");
    let model = ScriptedModel::new().call("ping", json!({}));
    let ran = doctor(&project, &model, None).exits(0);
    let all = json!({"agent": true, "mcp:s": true, "model": true, "sandbox": true, "toolchains": true, "store": true});
    assert_eq!((findings(&ran), model.requests().len()), (all, 1));
    assert!(ran.stdout.contains("python3 (Python 3."), "{ran:?}");
    assert_eq!(project.ids(&[]), [""; 0]);
    assert!(!project.wink(&["queue", "--json"]).exits(0).stdout.contains("doctor"));
}

#[test]
fn each_fault_is_found_with_its_remedy_whatever_else_is_broken() {
    let project =
        Project::with_agent("tools = ['shell', 's']\n[mcp.s]\ncommand = ['no-such-server']");
    project.write(
        "bin/bwrap",
        "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1",
    );
    std::fs::set_permissions(project.path("bin/bwrap"), PermissionsExt::from_mode(0o755)).unwrap();
    project.write(".wink/runs.db", "This is no database, and is long enough to show it.");
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    let refusing = ScriptedModel::new().fail(ModelError::new(ModelErrorKind::Auth, "No."));
    insta::assert_snapshot!(format!(
        "{:#}",
        findings(&doctor(&project, &refusing, Some(path)).exits(1))
    ));
}

#[test]
fn a_model_that_calls_no_tool_or_is_not_set_up_is_a_fault() {
    let project = Project::with_agent("");
    let found = findings(&doctor(&project, &ScriptedModel::new().text("Hello."), None).exits(1));
    assert!(found["model"].as_str().unwrap().contains("calls tools") && found["sandbox"] == true);
    for (model, remedy) in [(&[][..], "WINK_MODEL"), (&["--model", "gemini:m"], "GEMINI_API_KEY")] {
        let ran = project.wink(&[&["doctor", "agent.toml"], model].concat()).exits(1);
        assert!(ran.stdout.contains("FAULT  model") && ran.stdout.contains(remedy), "{ran:?}");
    }
}

#[test]
fn a_toolchain_that_the_sandbox_lacks_is_a_fault() {
    if !require_program("bwrap") {
        return;
    }
    let project = Project::with_agent(
        "tools = ['shell']\n[[mounts]]\npath = '.'\n[sandbox]\nenv.PATH = '/nowhere'",
    );
    project.write("go.mod", "module shop");
    let ran = doctor(&project, &ScriptedModel::new().call("ping", json!({})), None).exits(1);
    assert!(findings(&ran)["toolchains"].is_string() && ran.stdout.contains("`go`"), "{ran:?}");
}

#[test]
fn a_fallback_or_a_stages_server_is_named_as_the_fault() {
    let project = Project::with_agent("");
    let agent = crate::project::AGENT;
    project.write("agent.toml", format!("fallback_models = ['gemini:m']\n{agent}"));
    let found = findings(&doctor(&project, &ScriptedModel::new().call("ping", json!({})), None));
    assert!(
        found["model"] == true && found["fallback:gemini:m"] == "Set GEMINI_API_KEY.",
        "{found}"
    );

    project.write(
        "stage.toml",
        format!("{agent}tools = ['s']\n[mcp.s]\ncommand = ['no-such-server']"),
    );
    project.write("agent.toml", "[[stages]]\nname = 'one'\nagent = 'stage.toml'");
    let found = findings(&doctor(&project, &ScriptedModel::new().call("ping", json!({})), None));
    assert!(found["mcp:s"].is_string() && found["model"] == true, "{found}");
}
