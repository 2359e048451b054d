//! Stages that ask a person.

use serde_json::json;

use super::{flow, jobs, person, stage, worker};
use crate::live::Live;
use crate::mcp_peers::holds;
use crate::project::serve;

#[test]
fn a_question_waits_while_other_stages_go_on_and_its_answer_is_the_output() {
    let project = flow(&[
        stage("draft", "params.job = 'write b.txt'"),
        person("tone", "needs = ['draft']\nask = 'Tone of ${topic}?'\noptions = ['dry', 'warm']"),
        person(
            "who",
            "ask = 'For whom?'\nfields = [{ name = 'city' }, { name = 'age', options = ['old'] }]",
        ),
        stage("other", "needs = ['draft']\nparams.job = 'other'"),
        stage("dry", "needs = ['tone']\nwhen = '${tone.output} == dry'\nparams.job = 'dry'"),
        stage(
            "warm",
            "needs = ['tone']\nwhen = '${tone.output} == warm'\nparams.job = 'read b.txt'",
        ),
        stage("send", "needs = ['who']\nparams.job = 'to ${who.output.city}'"),
    ]);
    let model = worker();
    let server = serve(&model);
    let run = project.run_on(&server, &["--param", "topic=tides", "--json"]).exits(3).json();
    let asked = json!({"text": "Tone of tides?", "options": ["dry", "warm"]});
    assert_eq!(run["pending"][1]["question"], asked);
    assert_eq!(jobs(&model), ["write b.txt", "other"]);

    project.wink(&["answer", "r1", "cold", "--call", "tone"]).exits(2).says("choose one of");
    project.wink(&["answer", "r1", "2", "--call", "tone"]).exits(0);
    project.wink(&["resume", "r1"]).exits(3).says("For whom?");
    project.wink(&["answer", "r1", r#"{"city": "Oslo", "age": "old"}"#]).exits(0);
    let output = &project.wink(&["resume", "r1", "--json"]).exits(0).json()["output"];
    assert_eq!([&output["tone"], &output["who"]["age"]], ["warm", "old"]);
    holds(output["warm"].as_str().unwrap(), &["\tnew"]);
    assert_eq!(jobs(&model), ["write b.txt", "other", "read b.txt", "to Oslo"]);
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn a_denied_question_is_null_and_a_denied_approval_is_false() {
    let project = flow(&[
        person("note", "ask = 'A note?'"),
        person("gate", "approve = 'Ship?'"),
        stage("ship", "needs = ['gate']\nwhen = '${gate.output}'\nparams.job = 'ship'"),
        stage("drop", "needs = ['gate']\nwhen = 'not ${gate.output}'\nparams.job = 'drop'"),
    ]);
    let server = serve(&worker());
    project.wink(&["submit", "agent.toml", "--id", "q1"]).exits(0);
    project.drain(&server, &[]);
    for call in ["note", "gate"] {
        project.wink(&["deny", "q1", "--call", call]).exits(0);
    }
    project.drain(&server, &[]);
    let output = json!({"note": null, "gate": false, "ship": null, "drop": "drop"});
    assert_eq!(project.show("q1")["output"], output);
}

#[test]
fn a_person_at_the_terminal_sends_a_draft_back_until_they_approve_it() {
    let rounds = "repeat_from = 'draft'\nuntil = '${gate.output}'\nmax_rounds = 3";
    let project = flow(&[
        stage("draft", "params.job = 'draft for ${why.previous}'"),
        person("gate", "needs = ['draft']\napprove = 'Is it good?'"),
        person(
            "why",
            &format!("needs = ['gate']\nwhen = 'not ${{gate.output}}'\nask = 'Why not?'\n{rounds}"),
        ),
    ]);
    let model = worker();
    let server = serve(&model);
    let mut live = Live::on_terminal(project.run_command(&server, &[]));
    live.shows("Is it good?").shows("later: ").types("n\n").shows("(optional): ").types("\n");
    live.shows("Why not?").shows("later): ").types("children\n");
    live.shows("Is it good?").shows("later: ").types("y\n").exits(0);
    assert_eq!(jobs(&model), ["draft for null", "draft for children"]);
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn an_approval_names_the_work_that_it_follows_and_holds_for_no_other() {
    let project = flow(&[
        stage("draft", "params.job = 'write b.txt'"),
        person("gate", "needs = ['draft']\napprove = 'Ship?'"),
    ]);
    let server = serve(&worker());
    let run = project.run_on(&server, &["--json"]).exits(3).json();
    let draft = run["pending"][0]["arguments"]["after"][0].as_str().unwrap();
    holds(&project.wink(&["diff", draft]).exits(0).stdout, &["b.txt"]);
    project.wink(&["approve", "r1"]).exits(0);
    project.edit("b.txt", "c.txt");
    project.wink(&["resume", "r1"]).exits(3);
    project.wink(&["approve", "r1"]).exits(0);
    assert_eq!(project.wink(&["resume", "r1", "--json"]).exits(0).json()["output"]["gate"], true);
}

#[test]
fn a_secret_that_a_person_gave_is_in_no_evidence_of_the_flow_or_its_stages() {
    let project = flow(&[
        person("key", "ask = 'What is the password?'"),
        stage("logs", "needs = ['key']\nparams.job = 'use ${key.output}'"),
        person("gate", "needs = ['logs']\napprove = 'Go on with ${key.output}?'"),
    ]);
    let server = serve(&worker());
    project.run_on(&server, &[]).exits(3);
    project.wink(&["answer", "r1", &format!("hunter2  horse\n{}", "x".repeat(3000))]).exits(0);
    project.wink(&["resume", "r1"]).exits(3);
    for id in ["r1", &project.ids(&["--parent", "r1"])[0]] {
        project.wink(&["evidence", id]).exits(0);
        let files = project.path(&format!(".wink/evidence/{id}")).read_dir().unwrap();
        let all: String =
            files.map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap()).collect();
        assert!(all.contains("[secret]") && !all.contains("hunter2"), "{all}");
    }
}

#[test]
fn only_the_secret_field_of_a_form_is_masked_where_it_is_repeated() {
    let project = flow(&[
        person("login", "ask = 'Who?'\nfields = [{ name = 'site' }, { name = 'password' }]"),
        stage(
            "logs",
            "needs = ['login']\nparams.job = '${login.output.site} ${login.output.password}'",
        ),
    ]);
    let server = serve(&worker());
    project.run_on(&server, &[]).exits(3);
    project.wink(&["answer", "r1", r#"{"site": "staging", "password": "abc12"}"#]).exits(0);
    project.wink(&["resume", "r1"]).exits(0);
    let stage = &project.ids(&["--parent", "r1"])[0];
    project.wink(&["evidence", stage]).exits(0);
    let pack = project.read(&format!(".wink/evidence/{stage}/context-pack.md"));
    assert!(pack.contains("staging [secret]"), "{pack}");
}
