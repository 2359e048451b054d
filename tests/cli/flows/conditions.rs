//! Stages that run only `when` something holds, and what stages read of each other.

use serde_json::{Value, json};

use super::{flow, jobs, judge, stage, worker};
use crate::attempting::{failing, guessing};
use crate::mcp_peers::holds;
use crate::project::serve;

#[test]
fn a_skipped_stage_is_null_and_passes_on_the_files_of_what_it_needed() {
    let project = flow(&[
        stage("writes", "params.job = 'write b.txt'"),
        judge("review", "needs = ['writes']\nparams.job = '{\"failed\": ${failed}}'"),
        stage(
            "fix",
            "needs = ['review']\nwhen = '${review.output.failed}'\nparams.job = 'write c.txt'",
        ),
        judge("again", "needs = ['fix']\nwhen = '${fix.output}'\nparams.job = '{\"count\": 1}'"),
        stage("reads", "needs = ['again']\nparams.job = 'read b.txt'"),
        stage(
            "tells",
            "needs = ['again']\nparams.job = '${again.output.count} <${fix.transcript}> ${fix.messages}'",
        ),
    ]);
    let flags = ["--workspace", "site", "--json", "--param"];
    let run = project.run(&worker(), &[&flags[..], &["failed=false"]].concat()).exits(0).json();
    let output = &run["output"];
    assert_eq!([output.get("fix"), output.get("again")], [Some(&Value::Null); 2]);
    assert_eq!(output["tells"], "null <> []");
    holds(output["reads"].as_str().unwrap(), &["\tnew"]);
    assert_eq!(project.ids(&["--parent", "r1"]).len(), 4);
    let diff = project.wink(&["diff", "r1"]).exits(0).stdout;
    assert!(diff.contains("b.txt") && !diff.contains("c.txt"), "{diff}");
    project.wink(&["replay", "r1"]).exits(0);

    project.wink(&["delete", "r1"]).exits(0);
    let run = project.run(&worker(), &[&flags[..], &["failed=true"]].concat()).exits(0).json();
    assert_eq!(run["output"]["again"], json!({"count": 1}));
    holds(&project.wink(&["diff", "r1"]).stdout, &["b.txt", "c.txt"]);
}

#[test]
fn a_condition_is_true_as_for_enabled_if_and_may_be_negated_or_compared() {
    let conditions = [
        ("${off}", false),
        ("not ${off}", true),
        ("${tone}", true),
        ("${tone} == 'very DRY'", true),
        ("${tone} != dry", true),
        ("${tone} == dry", false),
        ("${says.output}", false),
        ("${list.output.count}", false),
        ("${number.output.count} == 2", true),
    ];
    let mut stages = vec![
        stage("says", "params.job = 'False'"),
        judge("list", "params.job = '{\"count\": []}'"),
        judge("number", "params.job = '{\"count\": 2.0}'"),
    ];
    stages.extend(conditions.iter().enumerate().map(|(n, (when, _))| {
        let needs = "needs = ['says', 'list', 'number']";
        stage(&format!("s{n}"), &format!("{needs}\nwhen = \"{when}\"\nparams.job = 'ran'"))
    }));
    let flags = ["--param", "off=false", "--param", "tone=Very dry", "--json"];
    let run = flow(&stages).run(&worker(), &flags).exits(0).json();
    for (n, (when, runs)) in conditions.into_iter().enumerate() {
        assert_eq!(run["output"][format!("s{n}")] == "ran", runs, "{when}");
    }
}

#[test]
fn a_key_that_an_output_lacks_fails_the_flow_and_is_never_taken_for_false() {
    let project = flow(&[
        judge("review", "params.job = '{\"failed\": true}'"),
        stage("fix", "needs = ['review']\nwhen = '${review.output.count}'\nparams.job = 'fix'"),
    ]);
    let model = worker();
    let server = serve(&model);
    project.run_on(&server, &[]).exits(1).says("stage `fix` cannot tell").says("has no `count`");
    project.edit("output.count", "output.faild");
    project.wink(&["resume", "r1"]).exits(2).says("is not asked for `faild`");
    project.edit("output.faild", "output");
    project.wink(&["resume", "r1"]).exits(2).says("true whatever it says");
    project.edit("review.output", "review.output.failed");
    project.wink(&["resume", "r1"]).exits(0);
    assert_eq!(jobs(&model), ["{\"failed\": true}", "fix"]);
}

#[test]
fn a_stage_reads_the_raw_messages_of_an_earlier_one_in_params_files_and_turns() {
    let project = flow(&[
        stage("writes", "params.job = 'write b.txt'"),
        stage("param", "needs = ['writes']\nparams.job = '${writes.messages}'"),
        stage("file", "needs = ['writes']\nparams.job = 'read m'\nfiles.m = '${writes.messages}'"),
        stage("turn", "needs = ['writes']\nparams.job = 'talk'\nturns = ['${writes.messages}']"),
    ]);
    let model = worker();
    let run = project.run(&model, &["--json"]).exits(0).json();
    let text = run["output"]["param"].as_str().unwrap();
    let messages: Vec<wink_agents::Message> = serde_json::from_str(text).unwrap();
    let raw = json!(messages);
    assert_eq!(raw[1]["assistant"][0]["call"]["name"], "write_file");
    assert_eq!(raw[2]["tool"]["call_id"], raw[1]["assistant"][0]["call"]["id"]);
    assert_eq!(raw[3]["assistant"][0]["text"], run["output"]["writes"]);
    holds(run["output"]["file"].as_str().unwrap(), &[text]);
    let said = wink_agents::Message::user(text);
    assert!(model.requests().iter().any(|request| request.messages.contains(&said)));
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn the_conversation_of_a_stage_that_made_attempts_is_its_winners() {
    let Some(project) = failing("[attempts]\ncount = 2") else { return };
    project.write("step.toml", project.read("agent.toml"));
    let asks = "needs = ['fix']\nask = '${fix.messages} ${fix.transcript}'";
    project.write("agent.toml", stage("fix", "") + &super::person("asks", asks));
    let run = project.run(&guessing(&[3, 4]), &["--json"]).exits(3).json();
    let text = run["pending"][0]["question"]["text"].as_str().unwrap();
    assert!(text.matches("It is 4.").count() == 2 && !text.contains("It is 3."), "{text}");
}

#[test]
fn scratch_files_reach_later_stages_and_are_no_part_of_the_flows_changes() {
    let project = flow(&[
        "scratch = ['/plan.md', 'notes/']\n".to_owned(),
        stage("plans", "params.job = 'write plan.md'"),
        stage("notes", "params.job = 'write notes/a.md'"),
        stage("works", "params.job = 'write docs/plan.md'"),
        stage("reads", "needs = ['plans']\nparams.job = 'read plan.md'"),
    ]);
    project.write("site/notes/mine.md", "mine\n");
    project.write(
        "agent.toml",
        project.read("agent.toml") + &stage("tidies", "params.job = 'remove notes/mine.md'"),
    );
    let run = project.run(&worker(), &["--workspace", "site", "--json"]).exits(0).json();
    holds(run["output"]["reads"].as_str().unwrap(), &["\tnew"]);
    project.wink(&["replay", "r1"]).exits(0);
    project.wink(&["apply", "r1"]).exits(0);
    assert!(!project.path("site/notes/mine.md").exists());
    let is_there =
        ["plan.md", "notes/a.md", "docs/plan.md"].map(|it| project.path("site").join(it).exists());
    assert_eq!(is_there, [false, false, true]);
}

#[test]
fn a_condition_follows_a_schemas_references_and_refuses_nothing_that_another_part_may_list() {
    let nested = "properties.v.'$ref' = '#/$defs/v', '$defs'.v.properties.ok = {}";
    for (schema, key, code) in [
        (nested, "v.ok", 0),
        (nested, "v.okk", 2),
        (nested, "v", 2),
        ("properties.kind = {}, allOf = [{ properties.ok = {} }]", "ok", 0),
        ("properties.kind = {}, required = ['ok']", "ok", 0),
    ] {
        let project = flow(&[
            judge("s", "params.job = '{\"ok\": true, \"v\": {\"ok\": true}}'"),
            stage(
                "next",
                &format!("needs = ['s']\nwhen = '${{s.output.{key}}}'\nparams.job = 'go'"),
            ),
        ]);
        let listed = "properties = { failed = { type = 'boolean' }, count = {} }";
        project.write("judge.toml", project.read("judge.toml").replace(listed, schema));
        project.run(&worker(), &[]).exits(code);
    }
}
