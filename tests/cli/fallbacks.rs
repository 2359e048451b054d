use serde_json::{Value, json};
use wink_agents::{ModelError, ModelErrorKind};
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer};

use crate::project::{AGENT, Project, Ran, serve};

const ONCE: &str = "[settings.retries]\nattempts = 1\n";

fn project(fallbacks: &str, rest: &str) -> Project {
    let project = Project::empty();
    project.write("agent.toml", format!("fallback_models = {fallbacks}\n{AGENT}{rest}{ONCE}"));
    project
}

fn down() -> ModelError {
    ModelError::new(ModelErrorKind::Unavailable, "down")
}

fn asked(server: &ScriptedServer) -> Vec<Value> {
    server.requests().into_iter().map(|request| request.body["model"].clone()).collect()
}

#[test]
fn a_fallback_with_the_runs_prefix_shares_its_server_on_a_resumption_too() {
    let project = project("['chat:b']", "tools = ['ls']\n");
    let script = ScriptedModel::new().call("ls", json!({})).fail(down()).fail(down()).fail(down());
    let server = serve(&script.text("done"));
    project.run_on(&server, &[]).exits(4).says("no model can serve the run");
    project.wink(&["resume", "r1"]).exits(0).says("Going on with chat:b.");
    assert_eq!(asked(&server), ["scripted", "scripted", "b", "scripted", "b"]);
    let shown = project.wink(&["show", "r1", "--json"]).json();
    assert_eq!(shown["step_models"], json!(["chat:scripted", "chat:b"]));
    assert!(project.wink(&["show", "r1"]).stdout.contains("chat:b: step 2"));
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn another_providers_fallback_gets_none_of_the_first_ones_secrets() {
    let settings = "[settings]\napi_key_env = 'OWN'\nheaders.x-team = 'own-team'\nbody.seed = 1\n\
                    max_output_tokens = 99\n[limits]\nmax_cost_usd = 1\n";
    let project = project("['anthropic:claude-haiku-4-5']", settings);
    let (first, second) =
        (serve(&ScriptedModel::new().fail(down())), serve(&ScriptedModel::new().text("done")));
    let mut run =
        project.wink_command(&["run", "agent.toml", "--json", "--model", "openai:gpt-6.2-sol"]);
    run.args(["--base-url", first.url()]).env("OWN", "own-key");
    Ran::from(&mut run).exits(2).says("the fallback model").says("ANTHROPIC_API_KEY");
    run.env("ANTHROPIC_BASE_URL", second.url()).env("ANTHROPIC_API_KEY", "its-key");
    // 10 tokens in and 5 out, at the catalogue's prices for the fallback.
    assert_eq!(Ran::from(&mut run).exits(0).json()["cost_usd"], 0.000_035);
    let sent = second.requests().remove(0);
    assert!(!format!("{:?}", sent.headers).contains("own-") && sent.body["seed"].is_null());
    assert_eq!((sent.header("x-api-key"), &sent.body["max_tokens"]), (Some("its-key"), &json!(99)));
}

#[test]
fn a_flows_fallbacks_serve_its_stages_and_a_named_experiment_has_none() {
    let project = Project::with_agent(ONCE);
    project.write(
        "flow.toml",
        "fallback_models = ['chat:b']\n[[stages]]\nname = 'one'\nagent = 'agent.toml'",
    );
    let server = serve(&ScriptedModel::new().fail(down()).text("done"));
    project.wink(&["run", "flow.toml", "--model", "chat:a", "--base-url", server.url()]).exits(0);
    assert_eq!(asked(&server), ["a", "b"]);

    project.write("data.jsonl", r#"{"id": "s", "input": {}, "expected": "done"}"#);
    project.write(
        "agent.toml",
        format!("model = 'chat:a'\nfallback_models = ['chat:b']\n{AGENT}{ONCE}"),
    );
    let server = serve(&ScriptedModel::new().fail(down()).text("done").fail(down()));
    let eval = ["eval", "agent.toml", "data.jsonl", "--base-url", server.url()];
    project.wink(&eval).exits(0);
    // The fallback's answer is not reused as the named model's.
    project.wink(&[&eval[..], &["--model", "chat:a"]].concat());
    assert_eq!(asked(&server), ["a", "b", "a"]);
}

#[test]
fn a_files_key_goes_only_to_its_own_models_provider() {
    let settings = "[settings]\napi_key_env = 'OWN'\nbody.seed = 1\ntemperature = 0.2\n";
    let project = Project::empty();
    let models = "model = 'anthropic:claude-haiku-4-5'\nfallback_models = ['openai:gpt-6.2-sol']";
    project.write("agent.toml", format!("{models}\n{AGENT}{settings}{ONCE}"));
    let server = serve(&ScriptedModel::new().fail(down()).text("done"));
    let mut run = project.wink_command(&["run", "agent.toml", "--model", "chat:m"]);
    Ran::from(run.env("OPENAI_BASE_URL", server.url()).env("OWN", "own-key")).exits(0);
    let sent = server.requests();
    assert!(
        sent.iter().all(|it| it.header("authorization").is_none() && it.body["seed"].is_null())
    );
    // The fallback refuses a temperature, so it goes without.
    assert_eq!([0, 1].map(|at| sent[at].body["temperature"].as_f64()), [Some(0.2), None]);
}

#[test]
fn a_key_stays_with_the_model_that_a_run_began_on() {
    let project = Project::with_agent(&format!("[settings]\napi_key_env = 'OWN'\n{ONCE}"));
    let server = serve(&ScriptedModel::from_fn(|_| Err(down())));
    let wink = |args: &[&str]| {
        let mut command = project.wink_command(args);
        command.env("OPENAI_BASE_URL", server.url()).env("ANTHROPIC_BASE_URL", server.url());
        Ran::from(command.env("OWN", "own-key"))
    };
    wink(&["run", "agent.toml", "--id", "r", "--model", "anthropic:m"]).exits(4);
    wink(&["resume", "r", "--model", "chat:m"]).exits(4);
    wink(&["resume", "r"]).exits(4);
    project.write("data.jsonl", r#"{"id": "s", "input": {}, "expected": "done"}"#);
    wink(&["eval", "agent.toml", "data.jsonl", "--model", "anthropic:m", "--model", "chat:m"]);
    wink(&["resume", "r", "--model", "openai:m", "--base-url", server.url()])
        .exits(2)
        .says("unclear which key");
    assert_eq!(server.requests().len(), 5);
    for request in server.requests() {
        let has_key = format!("{:?}", request.headers).contains("own-key");
        assert_eq!(has_key, request.path.ends_with("messages"), "{}", request.path);
    }
}

#[test]
fn one_variables_key_does_not_go_to_two_servers() {
    project("['openai:m']", "").run(&ScriptedModel::new(), &[]).exits(2).says("`api_key_env`");
    assert!(!wink_agents::file::Engine::is_same_provider("azure:claude-x", "azure:gpt-x"));
}

#[test]
fn a_harness_cannot_be_a_fallback() {
    project("['codex:m']", "")
        .run(&ScriptedModel::new(), &[])
        .exits(2)
        .says("`codex:m` is a harness");
}

#[test]
fn the_users_prices_win_and_the_catalogue_fills_the_rest() {
    let project = Project::with_agent(
        "[prices.'chat:gpt-6.2-sol']\ninput = 1\noutput = 0\n[limits]\nmax_cost_usd = 9",
    );
    let details = json!({"cache_write_tokens": 1_000_000});
    let usage = json!({"prompt_tokens": 2_000_000, "completion_tokens": 5, "prompt_tokens_details": details});
    let answer = json!({"choices": [{"message": {"content": "Hi."}}], "usage": usage});
    let server = ScriptedServer::raw([RawResponse::json(200, &answer)]).unwrap();
    let run =
        ["run", "agent.toml", "--json", "--model", "chat:gpt-6.2-sol", "--base-url", server.url()];
    assert_eq!(project.wink(&run).exits(0).json()["cost_usd"], 2.25);
}

#[test]
fn a_managed_identitys_token_is_fetched_once_and_stays_out_of_the_journal() {
    let project = Project::with_agent("tools = ['ls']");
    let token = json!({"access_token": "entra-token", "expires_on": "32503680000", "token_type": "Bearer", "resource": "r"});
    let identity = ScriptedServer::raw([RawResponse::json(200, &token)]).unwrap();
    let server = serve(&ScriptedModel::new().call("ls", json!({})).text("done"));
    let mut run =
        project.wink_command(&["run", "agent.toml", "--id", "r1", "--model", "azure:shop"]);
    run.args(["--base-url", server.url()])
        .env("IDENTITY_ENDPOINT", identity.url())
        .env("IDENTITY_HEADER", "h");
    Ran::from(&mut run).exits(0);
    assert!(
        server.requests().iter().all(|it| it.header("authorization") == Some("Bearer entra-token"))
    );
    assert!(matches!(&identity.requests()[..], [only] if only.path.contains("cognitiveservices")));
    assert!(!project.wink(&["export", "r1"]).exits(0).stdout.contains("entra-token"));
}

#[test]
fn a_request_that_waits_for_a_quota_can_be_tried_at_once() {
    let project = Project::with_agent(ONCE);
    let quota = json!({"error": {"code": "insufficient_quota"}});
    let server =
        ScriptedServer::raw([RawResponse::json(429, &quota).header("retry-after", "3000")])
            .unwrap();
    project.wink(&["submit", "agent.toml", "--id", "r"]).exits(0);
    let mut worker = project.wink_command(&[
        "worker",
        "agent.toml",
        "--model",
        "chat:m",
        "--base-url",
        server.url(),
    ]);
    let mut worker = worker.stderr(std::process::Stdio::null()).spawn().unwrap();
    let state = || project.wink(&["show", "r", "--json"]).json()["queue"]["state"].clone();
    let has_waited = (0..600).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(50));
        state() == "delayed"
    });
    worker.kill().and_then(|()| worker.wait()).unwrap();
    project.wink(&["queue", "retry", "r"]).exits(0);
    assert_eq!((has_waited, state()), (true, json!("pending")));
}

#[test]
fn a_files_builder_has_its_key_only_for_its_own_models_provider() {
    let text = format!("model = 'anthropic:m'\n{AGENT}[settings]\napi_key_env = 'OWN'");
    let project = Project::empty();
    project.write("agent.toml", text);
    let file = wink_agents::file::AgentFile::load(project.path("agent.toml")).unwrap();
    let builds = |name| file.model_builder(name).unwrap().env([("OWN", "own-key")]).build().is_ok();
    assert_eq!(["anthropic:n", "openai:m"].map(builds), [true, false]);
}
