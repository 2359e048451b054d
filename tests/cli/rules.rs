//! Calls that an agent file denies or rewrites, and tools that a person denies for a run.

use serde_json::json;
use wink_testkit::ScriptedModel;

use crate::approving::{guarded, page};
use crate::project::{NOTIFY, Project, results, serve};

fn with_policies(policies: &str) -> Project {
    Project::with_agent(&format!("tools = [\"notify\"]{NOTIFY}[policies]\n{policies}"))
}

#[test]
fn a_tool_is_denied_for_the_rest_of_a_run() {
    let model = ScriptedModel::new().calls([page("a"), page("b")]).calls([page("c")]).text("done");
    let (project, server) = (guarded(), serve(&model));
    let call = project.run_on(&server, &["--json"]).exits(3).json()["pending"][0]["id"].take();
    let call = call.as_str().unwrap();
    project.wink(&["deny", "r1", "--call", call, "--always", "--reason", "asleep"]).exits(0);
    project.wink(&["resume", "r1"]).exits(0);

    assert!(!project.path("sent").exists());
    assert!(
        results(&model).iter().all(|it| it.contains("rest of this run") && it.contains("asleep"))
    );
    assert!(project.wink(&["show", "r1"]).stdout.contains("notify was denied for the run"));
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn the_approver_sees_a_rewritten_call_beside_the_models_own() {
    let project =
        with_policies("set_arguments.notify.text = \"test\"\napproval = [{ tool = \"notify\" }]");
    let server = serve(&ScriptedModel::new().calls([page("fire")]).text("done"));
    let ran = project.run_on(&server, &["--json"]).exits(3);
    let pending = ran.says("in place of the model's").says("\"fire\"").json()["pending"][0].take();
    assert_eq!(
        [&pending["arguments"], &pending["rewritten_from"]],
        [&page("test").1, &page("fire").1]
    );
    project.wink(&["approve", "r1"]).exits(0);
    project.wink(&["resume", "r1"]).exits(0);
    assert_eq!(project.read("sent"), "{\"text\":\"test\"}\n");
    let shown = project.wink(&["show", "r1", "--json"]).json();
    assert_eq!(shown["calls"][0]["rewritten_from"], page("fire").1);
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn the_queued_calls_of_a_denied_tool_are_skipped() {
    let project =
        with_policies("approval = [{ tool = \"notify\", argument = \"text\", matches = \"b\" }]");
    project.edit("[policies]", "effect = \"deferred\"\n[policies]");
    let server = serve(&ScriptedModel::new().calls([page("a"), page("b")]).text("done"));
    project.run_on(&server, &[]).exits(3);
    project.wink(&["deny", "r1", "--always"]).exits(0);
    project.wink(&["resume", "r1"]).exits(0);
    assert_eq!(project.wink(&["show", "r1", "--json"]).json()["deferred"][0]["status"], "skipped");
    project.wink(&["apply", "r1"]).exits(0);
    assert!(!project.path("sent").exists());
    project.wink(&["apply", "r1", "--retry", "1"]).exits(0);
    assert_eq!(project.read("sent"), "{\"text\":\"a\"}\n");
}

#[test]
fn a_rule_that_denies_reads_a_boolean_or_a_number_and_asks_for_what_is_left_out() {
    let project =
        with_policies("deny = [{ tool = 'notify', argument = 'to.it', matches = '^(true|0)$' }]");
    project.edit("text = { type = \"string\" }", "to.properties.it = {}");
    let values = [json!(true), json!(0.0), json!(null), json!(false), json!(0.5)];
    let model = ScriptedModel::new().calls(values.map(|it| ("notify", json!({"to": {"it": it}}))));
    project.run(&model.clone().text("ok"), &[]).exits(0);
    assert_eq!(project.read("sent"), "{\"to\":{\"it\":false}}\n{\"to\":{\"it\":0.5}}\n");
    assert!(results(&model)[2].ends_with("Give `to.it`, so that it can be checked."));
    project.edit("'to.it'", "'to.ti'");
    project.wink(&["render", "agent.toml"]).exits(2).says("no argument `ti`");
}

#[test]
fn a_rule_denies_a_call_by_an_argument_at_any_depth() {
    let project = Project::with_agent(
        r#"tools = ["ship"]
[tools.ship]
description = "Ships."
command = ["echo", "shipped"]
schema = { properties = { to = { type = "object" } } }
[policies]
deny = [
  { tool = "ship", argument = "to.site", matches = "prod", reason = "production is frozen" },
  { tool = "ship", argument = "to.site", unless = "dev|test" },
]"#,
    );
    let ship = |site: &str| ("ship", json!({"to": {"site": site}}));
    let model = ScriptedModel::new().calls([ship("eu-prod"), ship("moon"), ship("dev")]).text("ok");
    project.run(&model, &[]).exits(0);
    let told = results(&model);
    assert_eq!(told[0], "Denied: production is frozen. Try another way.");
    assert_eq!(told[1], "Denied: `to.site` must match `dev|test`. Try another way.");
    assert_eq!(told[2].trim(), "shipped");
}

#[test]
fn a_rule_that_could_not_take_effect_is_refused() {
    for (policies, fault) in [
        ("set_arguments.notify.txt = \"a\"", "no argument `txt`: name `text`"),
        ("set_arguments.notify.text = []", "is not of type \"string\""),
        (
            "deny = [{ tool = \"notify\", argument = \"txt\", matches = \"a\" }]",
            "no argument `txt`",
        ),
        ("set_arguments.notfy.text = \"a\"", "`notfy`"),
        ("deny = [{ tool = \"notfy\" }]", "`notfy`"),
        ("deny = [{ tool = \"notify\", argument = \"text\" }]", "`matches`"),
        ("approval = [{ tool = \"notify\", reason = \"a\" }]", "only a rule under `deny`"),
    ] {
        with_policies(policies)
            .wink(&["render", "agent.toml"])
            .exits(2)
            .says(fault)
            .says("agent.toml:");
    }
}
