use serde_json::json;
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer};

use crate::project::{Project, Ran, results};

const QUICK: &str = "[settings.retries]\nattempts = 3\nfirst_delay_seconds = 0.001\n";

fn run(project: &Project, model: &str, server: &ScriptedServer) -> std::process::Command {
    project.wink_command(&[
        "run",
        "agent.toml",
        "--json",
        "--model",
        model,
        "--base-url",
        server.url(),
    ])
}

fn error(status: u16, code: &str) -> RawResponse {
    RawResponse::json(status, &json!({"error": {"code": code, "message": "The provider's words."}}))
}

#[test]
fn one_agent_gives_the_same_result_on_every_protocol() {
    let project = Project::with_agent(
        "tools = [\"files\", \"planning\"]\n[completion]\nplan = true\n[[mounts]]\npath = \".\"\n\
         [output.schema]\ntype = \"array\"\nitems.type = \"integer\"",
    );
    project.write("n.txt", "7");
    for name in ["openai:m", "anthropic:m", "chat:m"] {
        let plan = json!({"objective": "Count.", "initial_steps": ["Read."]});
        let model = ScriptedModel::new()
            .calls([
                ("planning_setup_plan", plan),
                ("read_file", json!({"file_path": "n.txt", "limit": null})),
            ])
            .text("[1]")
            .call("planning_update_step", json!({"step_id": 1, "title": null, "status": "done"}))
            .text("It is seven.")
            .text(r#"{"items": [7]}"#);
        let server = ScriptedServer::start(model.clone()).unwrap();
        let ran = Ran::from(&mut run(&project, name, &server)).exits(0).json();
        assert_eq!((&ran["output"], &ran["steps"]), (&json!([7]), &json!(5)), "{name}");
        assert!(results(&model)[1].ends_with("1\t7"), "{name}");
    }
}

#[test]
fn retries_show_in_progress_and_end_by_their_cause() {
    let answer = || RawResponse::json(200, &json!({"choices": [{"message": {"content": "Hi."}}]}));
    for (responses, exit, retries) in [
        (vec![error(429, "rate_limit_exceeded"), error(503, ""), answer()], 0, 2),
        (vec![error(503, ""), error(503, ""), error(503, ""), answer()], 4, 2),
        (vec![error(429, "insufficient_quota"), answer()], 4, 0),
        (vec![error(401, ""), answer()], 1, 0),
        (vec![error(400, ""), answer()], 1, 0),
    ] {
        let (project, server) =
            (Project::with_agent(QUICK), ScriptedServer::raw(responses).unwrap());
        let ran = Ran::from(&mut run(&project, "chat:m", &server)).exits(exit);
        assert_eq!(
            (ran.stderr.matches("retrying in").count(), server.requests().len()),
            (retries, retries + 1)
        );
        assert!(ran.stderr.contains("The provider's words"), "{ran:?}");
    }
}

#[test]
fn settings_reach_the_request_and_their_secrets_reach_no_command() {
    let project = Project::with_agent(
        r#"tools = ["env"]
        [tools.env]
        description = "Shows secrets."
        command = ["sh", "-c", "echo \"[$TEAM_KEY$GATE]\""]
        [settings]
        temperature = 0.5
        max_output_tokens = 99
        reasoning_effort = "low"
        tool_choice = { tool = "env" }
        api_key_env = "TEAM_KEY"
        headers = { x-team = "blue" }
        header_env = { x-gate = "GATE" }
        body = { seed = 7 }"#,
    );
    let model = ScriptedModel::new().call("env", json!({})).text("done");
    let server = ScriptedServer::start(model.clone()).unwrap();
    Ran::from(run(&project, "chat:m", &server).envs([("TEAM_KEY", "key-1"), ("GATE", "gate-2")]))
        .exits(0);

    let [first, second] = &server.requests()[..] else { panic!() };
    let headers = ["authorization", "x-team", "x-gate"].map(|name| first.header(name).unwrap());
    assert_eq!(headers, ["Bearer key-1", "blue", "gate-2"]);
    let fields =
        ["temperature", "max_tokens", "reasoning_effort", "seed"].map(|name| &first.body[name]);
    assert_eq!(json!(fields), json!([0.5, 99, "low", 7]));
    assert_eq!(first.body["tool_choice"]["function"]["name"], "env");
    assert_eq!((second.body.get("tool_choice"), results(&model)[0].trim()), (None, "[]"));
    assert!(
        Ran::from(&mut run(&project, "chat:m", &server))
            .exits(2)
            .stderr
            .contains("GATE is not set")
    );
}

#[test]
fn a_cost_limit_needs_the_prices_of_the_model_in_use() {
    let project = Project::with_agent(
        "[limits]\nmax_cost_usd = 1\n[prices.\"chat:m\"]\ninput = 1000\noutput = 3000",
    );
    let server = ScriptedServer::start(ScriptedModel::new().text("done")).unwrap();
    let refused = Ran::from(&mut run(&project, "chat:other", &server)).exits(2);
    assert!(
        refused.stderr.contains("agent.toml:9: `max_cost_usd` needs")
            && server.requests().is_empty()
    );
    assert_eq!(Ran::from(&mut run(&project, "chat:m", &server)).exits(0).json()["cost_usd"], 0.025);

    let unmetered = RawResponse::json(200, &json!({"choices": [{"message": {"content": "Hi."}}]}));
    let server = ScriptedServer::raw([unmetered]).unwrap();
    assert_eq!(
        Ran::from(&mut run(&project, "chat:m", &server)).exits(0).json()["cost_usd"],
        json!(null)
    );
}
