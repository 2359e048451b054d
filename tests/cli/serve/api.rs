//! The HTTP API and its tokens.

use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

use super::server::eventually;
use crate::approving::{guarded, page};
use crate::live::until;
use crate::project::{Project, said, serve};
use crate::submitting::{echo, topical};

fn order(id: &str, topic: &str) -> Value {
    json!({"agent": "test/agent", "id": id, "params": {"topic": topic}})
}

#[test]
fn an_id_gives_one_run_on_any_server_of_the_store() {
    let (project, model) = (topical(), echo());
    let scripted = serve(&model);
    let (mut first, second) = (project.server(&scripted), project.server(&scripted));
    assert!(first.client.address.starts_with("127.0.0.1:"));
    assert_eq!(first.client.post("/v1/runs", order("r1", "bees")).is(202)["new"], true);
    assert_eq!(second.client.post("/v1/runs", order("r1", "bees")).is(200)["new"], false);
    second.client.post("/v1/runs", order("r1", "ants")).blames(409, "id");

    let run = second.client.run_when("r1", |it| it["output"] == "bees" && it["queue"].is_null());
    assert_eq!(run, project.show("r1"));
    first.process.signal(Signal::TERM).exits(0);
    assert_eq!(second.client.post("/v1/runs", order("r1", "bees")).is(200)["output"], "bees");
    second.client.post("/v1/runs", order("r1", "ants")).blames(409, "id");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn runs_are_listed_in_pages_and_the_tokens_are_none_of_them() {
    let (project, scripted) = (topical(), serve(&echo()));
    for id in ["r1", "r2", "r3"] {
        project.submit(&["--id", id, "--param", "topic=x"]).exits(0);
        project.drain(&scripted, &[]);
    }
    let server = project.server(&scripted);
    let ids = |query: &str| -> Value {
        let runs = server.client.get(&format!("/v1/runs?{query}")).is(200);
        runs.as_array().unwrap().iter().map(|run| run["id"].clone()).collect()
    };
    assert_eq!(ids("limit=2"), json!(["r3", "r2"]));
    assert_eq!(ids("limit=2&before=r2"), json!(["r1"]));
    assert_eq!(ids("status=failed"), json!([]));
    assert_eq!(ids("agent=test/agent&limit=1"), json!(["r3"]));
    assert_eq!(project.ids(&["--limit", "1"]), ["r3"]);
    server.client.get("/v1/runs?limit=0").blames(400, "limit");
    for path in ["", "/diff", "/events"] {
        server.client.get(&format!("/v1/runs/wink.tokens{path}")).is(404);
    }
    server.client.post("/v1/runs/wink.tokens/cancel", json!({})).is(404);
    project.wink(&["show", "wink.tokens"]).exits(2).says("token list");
}

#[test]
fn spend_is_served_to_a_viewer_and_to_nobody_without_a_token() {
    let (project, scripted) = (topical(), serve(&echo()));
    project.submit(&["--param", "topic=x"]).exits(0);
    project.drain(&scripted, &[]);
    let server = project.server(&scripted);
    let viewer = server.client.with_token(&project.token("reader", "viewer"));
    let total = &viewer.get("/api/spend?days=2").is(200)["total"];
    assert_eq!(total["completed"], 1);
    assert_eq!(total, &project.wink(&["spend", "--json"]).exits(0).json()["total"]);
    viewer.get("/api/spend?days=0").is(400);
    server.client.with_token("wrong").get("/api/spend").is(401);
    let described = &viewer.get("/openapi.json").is(200)["paths"]["/api/spend"]["get"];
    assert_eq!(described["security"], json!([{"token": ["viewer"]}]));
}

#[test]
fn a_token_does_only_what_its_role_allows_until_it_is_revoked() {
    let (project, scripted) = (topical(), serve(&echo()));
    let server = project.server(&scripted);
    let made = project.wink(&["token", "create", "vic", "--role", "viewer", "--json"]).json();
    assert_eq!((&made["name"], &made["role"]), (&json!("vic"), &json!("viewer")));
    let secret = made["token"].as_str().unwrap();
    let approver = server.client.with_token(&project.token("ana", "approver"));
    let (viewer, stranger) = (server.client.with_token(secret), server.client.with_token("wink_x"));

    let description = stranger.get("/openapi.json").is(200);
    let mut guarded = 0;
    for (path, operations) in description["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let Some(role) = operation["security"][0]["token"][0].as_str() else { continue };
            let line = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            let refusals =
                [&stranger, &viewer, &approver].map(|it| it.send(&line, &[], "{}").status);
            let expected =
                [Some(401), (role != "viewer").then_some(403), (role == "operator").then_some(403)];
            assert_eq!(
                refusals.map(|it| [401, 403].contains(&it).then_some(it)),
                expected,
                "{line}"
            );
            guarded += 1;
        }
    }
    assert!(guarded > 15);

    project
        .wink(&["token", "create", "vic", "--role", "operator"])
        .exits(2)
        .says("revoke it first");
    let listed = project.wink(&["token", "list"]).exits(0).stdout;
    let stored = project.wink(&["export", "wink.tokens"]).exits(0).stdout;
    assert!([listed, stored].iter().all(|it| it.contains("vic") && !it.contains(secret)));
    project.wink(&["token", "revoke", "vic"]).exits(0);
    viewer.get("/v1/me").is(401);
    assert_eq!(approver.get("/v1/me").is(200)["name"], "ana");
}

#[test]
fn a_mistake_names_its_field() {
    let (project, scripted) = (topical(), serve(&echo()));
    let client = &project.server(&scripted).client;
    for (status, field, value) in [
        (422, "agent", json!("test/other")),
        (400, "agent", json!(7)),
        (422, "id", json!("no spaces")),
        (422, "id", json!("wink.tokens")),
        (422, "params", json!({"colour": "red"})),
        (422, "labels", json!({"wink.job": {}})),
        (422, "workspace", json!(Project::empty().path(""))),
        (422, "workspace", json!({"git": scripted.url(), "commit": "main"})),
        (400, "surprise", json!(1)),
    ] {
        let mut body = order("r1", "bees");
        body[field] = value;
        client.post("/v1/runs", body).blames(status, field);
    }
    let limited = json!({"agent": "test/agent", "limits": {"max_steps": "many"}});
    client.post("/v1/runs", limited).blames(400, "limits.max_steps");
    client.send("POST /v1/runs", &[], "{").is(400);
    client.post("/v1/runs", order("r1", &"x".repeat(1 << 20))).is(413);
    client.get("/v1/nothing").is(404);
    client.send("DELETE /v1/runs", &[], "").is(405);
    assert!(project.ids(&[]).is_empty() && scripted.requests().is_empty());
}

#[test]
fn a_token_over_its_rate_is_told_when_to_return_and_others_go_on() {
    let (project, scripted) = (topical(), serve(&echo()));
    project.write("serve.toml", "requests_per_second = 1");
    let client = &project.server(&scripted).client;
    let refusal = (0..500).map(|_| client.get("/v1/me")).find(|it| it.status != 200).unwrap();
    assert!(refusal.status == 429 && refusal.head.contains("retry-after: "), "{refusal:?}");
    client.with_token(&project.token("vic", "viewer")).get("/v1/me").is(200);
}

#[test]
fn a_decision_is_made_once_and_the_journal_has_who_made_it() {
    let (project, model) = (guarded(), ScriptedModel::new().calls([page("hi")]).text("done"));
    let scripted = serve(&model);
    let client = &project.server(&scripted).client;
    let ana = client.with_token(&project.token("ana", "approver"));
    client.post("/v1/runs", json!({"agent": "test/agent", "id": "r1"})).is(202);
    let id = client.run_in("r1", "waiting")["pending"][0]["id"].take();
    let decide = |body| ana.post("/v1/runs/r1/decisions", body);

    decide(json!({"id": "other", "decision": "allow"})).blames(409, "id");
    decide(json!({"id": id, "decision": "answer", "answer": "yes"})).blames(422, "answer");
    decide(json!({"id": id, "decision": "answer", "always": true})).blames(422, "always");
    client.post("/v1/runs/r1/messages", json!({"message": "Hurry."})).is(409);
    let edited = json!({"id": id, "decision": "allow", "arguments": {"text": "hello"}});
    decide(edited.clone()).is(200);
    let run = client.run_in("r1", "completed");
    decide(edited).is(200);
    decide(json!({"id": id, "decision": "deny"})).blames(409, "decision");
    assert_eq!(project.read("sent"), "{\"text\":\"hello\"}\n");
    assert_eq!(run["decisions"][0]["by"], "ana");
    assert!(project.wink(&["export", "r1"]).stdout.contains("\"ana\""));
}

#[test]
fn a_tool_is_denied_for_the_rest_of_a_run_and_a_request_may_have_a_moment() {
    let project = guarded();
    let scripted = serve(&ScriptedModel::new().calls([page("a")]).calls([page("b")]).text("done"));
    let client = &project.server(&scripted).client;
    let start = |id, moment| {
        let limits = json!({"deadline_at": moment, "max_steps_per_message": 3});
        client.post("/v1/runs", json!({"agent": "test/agent", "id": id, "limits": limits}))
    };
    start("vague", "18:00").is(400);
    start("late", "2020-01-01T00:00:00Z").is(202);
    assert_eq!(client.run_in("late", "stopped")["error"]["detail"], "deadline_at");

    start("r1", "2999-01-01T00:00:00Z").is(202);
    let id = client.run_in("r1", "waiting")["pending"][0]["id"].take();
    let decide = |always| {
        client
            .post("/v1/runs/r1/decisions", json!({"id": id, "decision": "deny", "always": always}))
    };
    decide(true).is(200);
    client.run_in("r1", "completed");
    decide(true).is(200);
    decide(false).blames(409, "decision");
    assert!(!project.path("sent").exists());
}

#[test]
fn the_requests_of_several_stages_are_decided_one_right_after_the_other() {
    let project = guarded();
    let stage = |n| format!("[[stages]]\nname = \"s{n}\"\nagent = \"stage.toml\"\n");
    project.write("stage.toml", project.read("agent.toml"));
    project.write("agent.toml", (0..6).map(stage).collect::<String>());
    let scripted = serve(&ScriptedModel::from_fn(|request| {
        let is_first = request.tool_results().is_empty();
        Ok(if is_first { calls_reply([page("hi")]) } else { text_reply("done") })
    }));
    let client = &project.server(&scripted).client;
    client.post("/v1/runs", json!({"agent": "flow/agent", "id": "r1"})).is(202);
    let run =
        client.run_when("r1", |run| run["status"] == "waiting" && run["pending"][5].is_object());
    for request in run["pending"].as_array().unwrap() {
        let decision = json!({"id": request["id"], "decision": "allow"});
        let decide = || Some(client.post("/v1/runs/r1/decisions", decision.clone()));
        eventually(|| decide().filter(|it| it.status != 503)).is(200);
    }
    client.run_in("r1", "completed");
    assert_eq!(project.read("sent").lines().count(), 6);
}

#[test]
fn a_request_that_nobody_decides_expires_and_is_denied() {
    let (project, model) = (guarded(), ScriptedModel::new().calls([page("hi")]).text("unsent"));
    project.write("serve.toml", "expire_after = \"1s\"");
    let scripted = serve(&model);
    let client = &project.server(&scripted).client;
    // One that did not come through the server expires too.
    project.submit(&["--id", "r1"]).exits(0);
    assert_eq!(client.run_in("r1", "completed")["decisions"][0]["by"], "wink.expiry");
    assert!(crate::project::results(&model)[0].contains("expired"));
    assert!(!project.path("sent").exists());
}

#[test]
fn a_message_gives_one_more_turn_on_the_same_files() {
    let project = Project::with_agent("tools = [\"files\"]");
    let write = |path| json!({"file_path": path, "content": "new\n"});
    let model = ScriptedModel::new().call("write_file", write("a")).text("One.");
    let model = model.call("write_file", write("b")).text("Two.");
    let scripted = serve(&model);
    let client = &project.server(&scripted).client;
    project.write("work/old", "old\n");
    let order =
        json!({"agent": "test/agent", "id": "r1", "workspace": "work", "message": "First."});
    client.post("/v1/runs", order).is(202);
    client.run_in("r1", "completed");

    let message = json!({"message": "Second.", "id": "m1"});
    client.post("/v1/runs/r1/messages", message.clone()).is(202);
    client.post("/v1/runs/r1/messages", message.clone()).is(200);
    client.run_when("r1", |run| run["output"] == "Two.");
    client.post("/v1/runs/r1/messages", message).is(200);
    assert_eq!(said(&model), ["First.", "Second."]);
    let patch = client.get("/v1/runs/r1/diff").body;
    assert_eq!(patch, project.wink(&["diff", "r1"]).stdout);
    assert_eq!(patch.matches("+new").count(), 2);
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn a_run_is_cancelled_while_its_model_works() {
    let (project, model) = (Project::with_agent(""), ScriptedModel::new().hang());
    let scripted = serve(&model);
    let client = &project.server(&scripted).client;
    client.post("/v1/runs", json!({"agent": "test/agent", "id": "r1"})).is(202);
    until(|| model.requests().len() == 1);
    assert_eq!(client.post("/v1/runs/r1/cancel", json!({})).is(200)["error"]["kind"], "cancelled");
    eventually(|| (project.queue()["in_flight"] == 0).then_some(()));
    client.post("/v1/runs/r2/cancel", json!({})).is(404);
}
