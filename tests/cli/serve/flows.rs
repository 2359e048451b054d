//! A flow's own questions, over HTTP.

use serde_json::json;
use wink_testkit::ScriptedModel;

use crate::project::{AGENT, Project, serve};

const FLOW: &str = r#"
ns = "test"
key = "agent"
stages = [
    { name = "tone", ask = "Which tone?", options = ["dry", "warm"] },
    { name = "draft", agent = "step.toml", needs = ["tone"], when = "${tone.output} == warm" },
    { name = "gate", approve = "Ship ${draft.output}?", needs = ["draft"] },
]
"#;

#[test]
fn the_stages_that_ask_a_person_are_decided_over_http() {
    let (project, scripted) = (Project::empty(), serve(&ScriptedModel::new().text("it")));
    project.write("step.toml", AGENT);
    project.write("agent.toml", FLOW);
    let client = &project.server(&scripted).client;
    client.post("/v1/runs", json!({"agent": "test/agent", "id": "r1"})).is(202);
    let decide = |stage: &str, mut body: serde_json::Value| {
        let mut run = client
            .run_when("r1", |it| it["status"] == "waiting" && it["pending"][0]["tool"] == stage);
        body["id"] = run["pending"][0]["id"].take();
        client.post("/v1/runs/r1/decisions", body).is(200);
    };
    decide("tone", json!({"decision": "answer", "answer": "warm"}));
    decide("gate", json!({"decision": "allow"}));
    let output = json!({"tone": "warm", "draft": "it", "gate": true});
    assert_eq!(client.run_in("r1", "completed")["output"], output);
}
