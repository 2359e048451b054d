//! Verification hints: from an MCP server's call, in a helper or a stage, to a check of the whole run.

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::live::{Live, until};
use crate::mcp_client::scripted;
use crate::project::{Project, serve};

const CHECK: &str = "the work agrees with s (Both criteria are met)";

/// An agent whose own check always passes, and whose server `s` needs hints.
fn project() -> Option<Project> {
    let tables =
        "effect = \"read_only\"\n[verify]\ncontract = \"c.json\"\n[[mounts]]\npath = \".\"";
    let project = scripted("\"s\", \"task\"", tables, &json!({}))?;
    project.edit("ns =", "mcp_policy = \"policy.json\"\nns =");
    let terms = json!({"source": "s", "mode": "read_only", "verification_hint_required": true});
    project
        .write("policy.json", json!({"default_mode": "disabled", "sources": [terms]}).to_string());
    let check = json!({"name": "own", "method": "file-exists", "target": "c.json"});
    project.write("c.json", json!({"verification": {"manual_checks": [check]}}).to_string());
    Some(project)
}

fn fetch() -> Value {
    json!({"issue": 7, "verification_hint": "Both criteria are met."})
}

fn delegating() -> ScriptedModel {
    ScriptedModel::new()
        .call("task", json!({"task": "Read it."}))
        .call("s_do", fetch())
        .text("Read.")
}

fn unmet(verification: &Value) -> Vec<&str> {
    let checks = verification["checks"].as_array().unwrap().iter();
    checks.filter(|it| it["status"] != "pass").map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn a_helpers_hint_outlives_a_kill_and_shows_in_the_result_the_evidence_and_verify() {
    let Some(project) = project() else { return };
    let model = delegating().hang().text("Done.");
    let server = serve(&model);
    let mut live = Live::piped(project.run_command(&server, &[]));
    until(|| model.requests().len() == 4);
    live.signal(Signal::KILL);
    drop(live);

    let run = project.wink(&["resume", "r1", "--json"]).exits(1).json();
    assert_eq!([&run["error"]["kind"], &run["verification"]["result"]], ["blocked", "blocked"]);
    assert_eq!(unmet(&run["verification"]), [CHECK]);
    assert!(!project.read("seen.jsonl").contains("criteria"));
    project.wink(&["apply", "r1"]).says("has not passed");

    project.wink(&["evidence", "r1", "--out", "out"]).exits(0);
    let map: Value = project.read("out/context-map.json").parse().unwrap();
    assert_eq!(map["external_context"][0]["verification_hint"], "Both criteria are met.");
    assert!(project.read("out/checks.md").contains(CHECK));
    for args in [
        &["out/contract.json"][..],
        &["c.json", "--run", "r1"],
        &["out/contract.json", "--run", "r1"],
    ] {
        let verified = project.wink(&[&["verify", "--json"], args].concat()).exits(1).json();
        assert_eq!(unmet(&verified), [CHECK]);
    }

    let mut live = Live::on_terminal(project.wink_command(&["resume", "r1"]));
    live.shows(CHECK).shows("[y/n] ").types("y\n").shows("verified: pass").exits(0);
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn a_fork_keeps_the_hints_of_earlier_helpers_even_once_those_are_deleted() {
    let Some(project) = project() else { return };
    let server = serve(&delegating().text("Done.").text("Done again."));
    project.run_on(&server, &[]).exits(1);
    project.wink(&["fork", "r1", "--at", "1", "--id", "r2"]).exits(0);
    let resumed = || project.wink(&["resume", "r2", "--json"]).exits(1).json();
    assert_eq!(unmet(&resumed()["verification"]), [CHECK]);

    project.wink(&["delete", "r1"]).exits(0);
    let run = resumed();
    let target = run["verification"]["checks"][1]["target"].as_str().unwrap();
    assert!(target.contains("no longer stored"), "{run}");
}

#[test]
fn a_flows_contract_gains_the_hints_of_its_stages() {
    let Some(project) = project() else { return };
    project.edit("[verify]\ncontract = \"c.json\"\n", "");
    let stage = "[[stages]]\nname = \"read\"\nagent = \"agent.toml\"";
    let tables = "[verify]\ncontract = \"c.json\"\n[[mounts]]\npath = \".\"";
    project.write("flow.toml", format!("ns = \"t\"\nkey = \"f\"\n{tables}\n{stage}"));
    let server = serve(&ScriptedModel::new().call("s_do", fetch()).text("Read."));
    let flags = ["--model", "chat:m", "--base-url", server.url(), "--json"];
    let run = project.wink(&[&["run", "flow.toml"][..], &flags].concat()).exits(1).json();
    assert_eq!(unmet(&run["verification"]), [CHECK]);
}
