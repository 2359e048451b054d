//! `wink prove`, in the real sandbox.

use serde_json::{Value, json};
use test_support::require_program;
use wink_testkit::ScriptedModel;

use crate::project::{Project, Ran, serve};
use crate::verifying::sh;

const SOURCE: &str = "sum=5\n#\n#\n#\n#\n#\n#\n#\n#\nname=old\n";
pub(crate) const FIX: &str = "sed -i 's/=5/=4/; s/old/new/' calc.sh";
pub(crate) const NEW_TEST: &str =
    "echo '. ./calc.sh; echo sum is $sum; test $sum = 4' > tests/sum.sh";

/// A project in `work` whose sum is wrong, and has no test. `rest` follows its agent's tools.
pub(crate) fn untested(tools: &str, rest: &str) -> Option<Project> {
    let project = Project::with_agent(&format!(
        "tools = [\"shell\"{tools}]\n[[mounts]]\npath = \"work\"\nat = \"/\"\n[verify]\ncontract = \"contract.json\"\n{rest}"
    ));
    let check = json!({"name": "unit", "command": "for t in tests/*; do sh $t || exit; done"});
    project.write("contract.json", json!({"verification": {"commands": [check]}}).to_string());
    project.commit(&[("calc.sh", SOURCE), ("tests/syntax.sh", "sh -n calc.sh\n")]);
    require_program("bwrap").then_some(project)
}

fn doing(lines: &[&str]) -> ScriptedModel {
    ScriptedModel::new().calls(lines.iter().map(|line| sh(line))).text("Done.")
}

fn findings(proof: &Value) -> Value {
    let hunks = proof["hunks"].as_array().unwrap().iter();
    hunks.map(|hunk| json!([hunk["path"], hunk["header"], hunk["needed"]])).collect()
}

#[test]
fn prove_reports_a_needed_and_an_idle_hunk_and_its_proof_joins_the_evidence() {
    let Some(project) = untested("", "") else { return };
    project
        .run(&doing(&[FIX, NEW_TEST]), &[])
        .exits(0)
        .says("the checks passed before the change too");
    let proof = project.wink(&["prove", "r1", "--json"]).exits(0).says("sum is 5").json();
    assert_eq!([&proof["before"], &proof["after"], &proof["untouched"]], ["fail", "pass", "pass"]);
    let expected = json!([
        ["calc.sh", "@@ -1,4 +1,4 @@", true],
        ["calc.sh", "@@ -7,4 +7,4 @@", false],
        ["tests/sum.sh", "@@ -0,0 +1 @@", false],
    ]);
    assert_eq!(findings(&proof), expected);
    assert_eq!(project.read("work/calc.sh"), SOURCE);
    assert_eq!(findings(&project.show("r1")["proof"]), expected);
    project.wink(&["evidence", "r1", "--out", "out"]).exits(0);
    assert_eq!(findings(&project.read("out/proof.json").parse().unwrap()), expected);

    // Applied files make no difference.
    project.wink(&["apply", "r1"]).exits(0);
    assert_eq!(findings(&project.wink(&["prove", "r1", "--json"]).exits(0).json()), expected);

    // The proof is of these files, and of no later ones.
    let server = serve(&doing(&["echo '#' >> calc.sh"]));
    project.wink(&["resume", "r1", "--message", "More.", "--base-url", server.url()]).exits(0);
    assert_eq!(project.show("r1")["proof"], Value::Null);
}

#[test]
fn prove_exposes_a_test_that_passes_either_way() {
    let Some(project) = untested("", "") else { return };
    project.run(&doing(&[FIX, "echo 'grep -q sum calc.sh' > tests/sum.sh"]), &[]).exits(0);
    let report = project.wink(&["prove", "r1"]).exits(1).stdout;
    assert!(report.contains("the new or changed tests pass without a fix too"), "{report}");
}

#[test]
fn a_workers_run_has_its_baseline_and_output_and_can_be_proven() {
    let Some(project) = untested("", "") else { return };
    project.submit(&["--id", "r1"]).exits(0);
    project.drain(&serve(&doing(&[FIX, NEW_TEST])), &[]);
    let run = project.show("r1");
    assert_eq!(run["baseline"]["result"], "pass");
    assert_eq!(run["verification"]["checks"][0]["evidence"], "Exit code 0.\nsum is 4");
    project.wink(&["prove", "r1"]).exits(0);
}

#[test]
fn a_run_whose_check_lacks_its_program_stops_before_the_model_is_asked_and_can_go_on() {
    let Some(project) = untested("", "") else { return };
    let contract = project.read("contract.json");
    project.write(
        "contract.json",
        contract.replace("for t in tests/*; do sh $t || exit; done", "no-such-runner tests"),
    );
    let model = doing(&[FIX]);
    let server = serve(&model);
    project.run_on(&server, &[]).exits(1).says("cannot find `no-such-runner`").says("`setup`");
    assert!(model.requests().is_empty());
    project.write("contract.json", contract);
    project.wink(&["resume", "r1", "--accept-changes"]).exits(0);
}

#[test]
fn a_run_without_a_contract_has_nothing_to_prove() {
    let project = Project::with_agent("");
    project.run(&ScriptedModel::new().text("Done."), &[]).exits(0);
    project.wink(&["prove", "r1"]).exits(2).says("[verify]");
}

#[test]
fn a_proof_outlives_the_projects_later_faults_but_not_its_contract() {
    let Some(project) = untested("", "") else { return };
    project.run(&doing(&[FIX, NEW_TEST]), &[]).exits(0);
    project.wink(&["prove", "r1"]).exits(0);
    project.write("work/tests/later.sh", "false");
    project.wink(&["prove", "r1"]).exits(1).says("have changed since");
    assert_eq!(project.show("r1")["proof"]["after"], "pass");

    project.write("contract.json", project.read("contract.json").replace("for t", "exit 0; for t"));
    let server = serve(&ScriptedModel::new().text("Done."));
    let resume =
        ["resume", "r1", "--accept-changes", "--message", "More.", "--base-url", server.url()];
    project.wink(&resume).exits(0);
    assert_eq!(project.show("r1")["proof"], Value::Null);
}

#[test]
fn a_program_on_the_path_is_found_once_its_folder_is_shown() {
    let Some(project) = untested("", "") else { return };
    let tools = Project::empty();
    tools.write("own/runner", "#!/bin/sh\n");
    let folder = tools.path("own").display().to_string();
    Ran::from(tools.command("chmod").args(["+x", "own/runner"])).exits(0);
    let check = json!({"name": "unit", "command": "runner"});
    project.write("contract.json", json!({"verification": {"commands": [check]}}).to_string());
    let path = format!("{}:{folder}", std::env::var("PATH").unwrap());
    let server = serve(&doing(&[FIX]));
    Ran::from(project.run_command(&server, &[]).env("PATH", &path)).exits(1).says("`paths`");

    project.edit("[verify]", &format!("[sandbox]\npaths = [{folder:?}]\n[verify]"));
    let mut resume = project.wink_command(&["resume", "r1", "--accept-changes"]);
    Ran::from(resume.env("PATH", &path)).exits(0);
}
