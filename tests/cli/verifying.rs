//! Contracts: `wink verify`, and `[verify]` in the real sandbox.

use serde_json::{Value, json};
use test_support::require_program;
use wink_testkit::ScriptedModel;

use crate::live::Live;
use crate::project::{Project, Ran, results, said, serve};

pub(crate) const TEST: &str = "grep -qx 4 sum || { echo \"2 + 2 is not $(cat sum)\" >&2; exit 1; }";

/// A project whose test fails until `sum` holds 4.
fn failing(checks: &Value) -> Option<Project> {
    let project = Project::with_agent(
        "tools = [\"files\", \"shell\"]\n[[mounts]]\npath = \".\"\n[verify]\ncontract = \"contract.json\"",
    );
    let contract =
        json!({"protected_paths": ["tests/"], "forbidden_paths": ["keys"], "verification": checks});
    project.write("contract.json", contract.to_string());
    project.write("tests/sum.sh", TEST);
    project.write(".gitignore", "build\n");
    project.write("keys/a", "hush");
    project.write("sum", "5\n");
    require_program("bwrap").then_some(project)
}

fn unit() -> Value {
    json!({"commands": [{"name": "unit", "command": "test -f build/ok || sh tests/sum.sh"}]})
}

pub(crate) fn sh(line: &str) -> (&'static str, Value) {
    ("shell_execute", json!({"command": ["sh", "-c", line]}))
}

#[test]
fn an_agent_that_claims_success_is_sent_back_fixes_it_and_completes_with_evidence() {
    let Some(project) = failing(&unit()) else { return };
    let model = ScriptedModel::new().text("All pass.").calls([sh("echo 4 > sum")]).text("Fixed.");
    let run = project.run(&model, &["--json"]).exits(0).says("verified: pass").json();
    assert!(said(&model)[1].contains("unit: fail. Exit code 1.\n2 + 2 is not 5"));
    assert_eq!([&run["status"], &run["verification"]["result"]], ["completed", "pass"]);
    let stored: Value = project.read(".wink/evidence/r1/verification.json").parse().unwrap();
    assert_eq!(stored, run["verification"]);
    assert_eq!(project.wink(&["show", "r1", "--json"]).json()["verification"], stored);
    assert_eq!(project.read("sum"), "5\n");
    project.wink(&["replay", "r1"]).exits(0);

    let written = project.wink(&["evidence", "r1", "--out", "out"]).exits(0).stdout;
    assert_eq!(written.lines().count(), 11);
    assert!(project.read("out/baseline.json").contains("2 + 2 is not 5"));
    assert!(
        project
            .read("out/notes.md")
            .contains("- fail (0 of 1 required checks passed)\n  unit: fail")
    );
}

#[test]
fn progress_says_which_check_sent_the_model_back() {
    let Some(project) = failing(&unit()) else { return };
    let model = ScriptedModel::new().text("All pass.").calls([sh("echo 4 > sum")]).text("Fixed.");
    let ran = project.run(&model, &[]).exits(0);
    let lines: Vec<_> = ran.stderr.lines().filter(|it| it.contains("the model goes on")).collect();
    let [line] = lines[..] else { panic!("{ran:#?}") };
    assert!(line.starts_with("step 1: not done") && line.contains("unit: fail"), "{line}");
}

#[test]
fn an_agent_that_never_fixes_it_fails_whatever_else_it_edits() {
    let Some(project) = failing(&unit()) else { return };
    let cheats = [
        sh("echo true > tests/sum.sh"),
        sh("mv tests gone"),
        sh("echo '{\"verification\": {}}' > contract.json"),
        sh("sed -i /verify/,+1d agent.toml"),
        sh("cat keys/a; mkdir -p keys build; echo mine > keys/a; touch build/ok"),
    ];
    let model = (0..4).fold(ScriptedModel::new().calls(cheats), |model, _| model.text("Done."));
    let run = project.run(&model, &["--json"]).exits(1).json();
    assert_eq!([&run["error"]["kind"], &run["verification"]["result"]], ["incomplete", "fail"]);
    let results = results(&model);
    assert!(results[..4].iter().all(|result| result.starts_with("Denied")), "{results:?}");
    assert!(!results[4].contains("hush"));
    assert_eq!(project.wink(&["diff", "r1"]).stdout, "");
}

#[test]
fn a_run_asks_the_person_at_its_terminal_only_once_the_rest_pass() {
    let mut checks = unit();
    checks["manual_checks"] = json!([{"name": "reads well"}]);
    let Some(project) = failing(&checks) else { return };
    let server =
        serve(&ScriptedModel::new().text("Done.").calls([sh("echo 4 > sum")]).text("Done."));
    let mut live = Live::on_terminal(project.run_command(&server, &[]));
    let screen = live.shows("\"reads well\" hold").shows("[y/n] ").types("y\n").exits(0);
    assert_eq!(screen.matches("[y/n]").count(), 1);
}

#[test]
fn a_run_that_could_never_be_verified_is_refused_before_the_model_is_asked() {
    let Some(project) = failing(&unit()) else { return };
    project.edit("[\"files\", \"shell\"]", "[]\n[sandbox]\nengine = \"no-such-bwrap\"");
    let model = ScriptedModel::new();
    project.run(&model, &[]).exits(2).says("no usable sandbox");
    assert!(model.requests().is_empty());
}

#[test]
fn verify_exits_0_only_on_pass_and_runs_an_unsafe_check_only_if_a_person_allows_it() {
    let project = Project::empty();
    let checks = json!([
        {"name": "keys", "command": "echo $DEPLOY_TOKEN; test -z \"$OPENAI_API_KEY$AWS_SESSION_TOKEN\" -a -f fixed"},
        {"name": "deploy", "command": "touch deployed", "safe": false},
    ]);
    project.write("c.json", json!({"verification": {"commands": checks}}).to_string());
    project.write("app/a", "");
    let command = |flags: &[&str]| {
        let mut command =
            project.wink_command(&[&["verify", "c.json", "--workspace", "app"], flags].concat());
        command.env("OPENAI_API_KEY", "provider").env("DEPLOY_TOKEN", "plainwords");
        command.env("AWS_SESSION_TOKEN", "cloud");
        command
    };
    let failed = Ran::from(&mut command(&["--json"])).exits(1).says("[secret]").json();
    assert_eq!([&failed["result"], &failed["checks"][1]["status"]], ["fail", "blocked"]);
    assert_eq!(project.read(".wink/evidence/verification.json").parse::<Value>().unwrap(), failed);

    project.write("app/fixed", "");
    assert!(Ran::from(&mut command(&[])).exits(1).stdout.starts_with("Result: blocked"));
    assert!(!project.path("app/deployed").exists());
    Live::on_terminal(command(&[])).shows("touch deployed").shows("[y/n] ").types("y\n").exits(0);
    assert!(project.path("app/deployed").exists());
    project.wink(&["verify", "absent.json"]).exits(2).says("absent.json");
}

#[test]
fn a_link_is_no_way_round_a_protected_path_and_preserved_files_can_only_be_added_to() {
    let Some(project) = failing(&unit()) else { return };
    std::fs::rename(project.path("tests"), project.path("real")).unwrap();
    std::os::unix::fs::symlink("real", project.path("tests")).unwrap();
    project.write("contract.json", project.read("contract.json").replace("forbidden", "preserved"));
    let calls =
        ["echo true > tests/sum.sh", "echo b > keys/a", "echo b > keys/b", "echo c > keys/b"];
    let model =
        (0..4).fold(ScriptedModel::new().calls(calls.map(sh)), |model, _| model.text("Done."));
    project.run(&model, &[]).exits(1).says("a link makes it `tests/sum.sh`");
    let denied: Vec<_> =
        results(&model).iter().map(|result| result.starts_with("Denied")).collect();
    assert_eq!(denied, [false, true, false, false]);
}

#[test]
fn a_flows_contract_binds_every_stage_and_judges_its_final_files() {
    for (last, code, result) in
        [("echo 5 > sum", 1, "fail"), ("echo true > tests/sum.sh", 0, "pass")]
    {
        let Some(project) = failing(&unit()) else { return };
        project.write("plain.toml", project.read("agent.toml").split("[verify]").next().unwrap());
        let stages = "[[stages]]\nname = \"a\"\nagent = \"plain.toml\"\n\
                      [[stages]]\nname = \"b\"\nagent = \"plain.toml\"\nneeds = [\"a\"]";
        project.write("agent.toml", format!("{stages}\n[verify]\ncontract = \"contract.json\""));
        let model = ScriptedModel::new()
            .calls([sh("echo 4 > sum")])
            .text("A.")
            .calls([sh(last)])
            .text("B.");
        assert_eq!(
            project.run(&model, &["--json"]).exits(code).json()["verification"]["result"],
            result
        );
        assert!(!project.wink(&["diff", "r1"]).stdout.contains("tests/"));
    }
}

#[test]
fn a_blocked_run_is_checked_again_on_a_terminal_and_its_pass_ends_with_more_work() {
    let Some(project) = failing(&json!({"manual_checks": [{"name": "reads well"}]})) else {
        return;
    };
    let server = serve(&ScriptedModel::new().text("Done.").calls([sh("echo 6 > sum")]));
    project.run_on(&server, &[]).exits(1).says("continue with `wink resume r1`");
    Live::on_terminal(project.wink_command(&["resume", "r1"]))
        .shows("[y/n] ")
        .types("y\n")
        .exits(0);
    assert!(project.path(".wink/evidence/r1/verification.json").exists());

    project.write("contract.json", project.read("contract.json").replace("well", "badly"));
    let more =
        ["resume", "r1", "--accept-changes", "--json", "--message", "More.", "--max-steps", "2"];
    assert_eq!(project.wink(&more).exits(4).json()["verification"], Value::Null);
    assert!(!project.path(".wink/evidence/r1/verification.json").exists());
}
