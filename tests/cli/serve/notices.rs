//! Notices, to a webhook, to Slack's format and to a command.

use serde_json::{Value, json};
use wink_agents::{ModelError, ModelErrorKind};
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer};

use super::server::{Server, eventually};
use crate::approving::{guarded, page};
use crate::project::{Project, serve};

const KEY: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";

fn receiver(statuses: &[u16]) -> ScriptedServer {
    ScriptedServer::raw(statuses.iter().map(|status| RawResponse::new(*status))).unwrap()
}

fn start(project: &Project, model: &ScriptedServer, url: &str) -> Server {
    let args = ["serve", "agent.toml", "--config", "serve.toml", "--port", "0"];
    let mut command = project.on_model(model, &args);
    command.args(["--lease-seconds", "1"]).env("KEY", KEY).env("URL", url);
    Server::start(project, command)
}

#[test]
fn a_webhook_that_was_refused_is_sent_again_after_a_kill_with_the_same_id() {
    let project = guarded();
    let hook = "[notices.hook]\nkind = \"webhook\"\nurl_env = \"URL\"\nsecret_env = \"KEY\"";
    project.write("serve.toml", format!("public_url = \"https://wink.example.org/\"\n{hook}"));
    let scripted = serve(&ScriptedModel::new().calls([page("private")]).text("done"));
    let (down, up) = (receiver(&[503; 9]), receiver(&[204; 9]));
    let mut first = start(&project, &scripted, down.url());
    first.client.post("/v1/runs", json!({"agent": "test/agent", "id": "r1"})).is(202);
    first.process.shows("will be tried again");
    drop(first);

    let _second = start(&project, &scripted, up.url());
    let waiting = eventually(|| up.requests().pop());
    assert_eq!(waiting.header("webhook-id"), down.requests()[0].header("webhook-id"));
    assert!(waiting.header("webhook-signature").unwrap().starts_with("v1,"));
    assert_eq!(waiting.body["type"], "run.waiting");
    assert_eq!(waiting.body["data"]["url"], "https://wink.example.org/#/inbox");
    assert!(!waiting.body.to_string().contains("private"));

    project.wink(&["approve", "r1"]).exits(0);
    let ended = eventually(|| up.requests().into_iter().nth(1)).body;
    assert_eq!((&ended["type"], &ended["data"]["run"]), (&json!("run.completed"), &json!("r1")));
}

#[test]
fn a_failure_reaches_slack_and_a_command_as_text() {
    let project = Project::with_agent("");
    let slack = "[notices.chat]\nkind = \"slack\"\nurl_env = \"URL\"\non = [\"failed\"]";
    let command =
        "[notices.log]\nkind = \"command\"\ncommand = [\"sh\", \"-c\", \"cat >> notices\"]";
    project.write("serve.toml", format!("{slack}\n{command}"));
    let error = ModelError::new(ModelErrorKind::BadRequest, "<!channel> $(touch ran)");
    let (scripted, chat) =
        (serve(&ScriptedModel::new().text("done").fail(error)), receiver(&[200]));
    let server = start(&project, &scripted, chat.url());
    let lines = || std::fs::read_to_string(project.path("notices")).unwrap_or_default();
    for (count, id) in [(1, "r1"), (2, "r2")] {
        server.client.post("/v1/runs", json!({"agent": "test/agent", "id": id})).is(202);
        eventually(|| (lines().matches('\n').count() == count).then_some(()));
    }
    let kinds: Value =
        lines().lines().map(|it| it.parse::<Value>().unwrap()["type"].take()).collect();
    assert_eq!(kinds, json!(["run.completed", "run.failed"]));
    let message = eventually(|| chat.requests().pop()).body;
    assert!(message["text"].as_str().unwrap().contains("&lt;!channel&gt;"), "{message}");
    assert_eq!(message["blocks"][0]["text"]["type"], "plain_text");
    assert!(chat.requests().len() == 1 && !project.path("ran").exists());
}
