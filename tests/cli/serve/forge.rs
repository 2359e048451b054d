//! A project whose jobs work on a repository of a real Gitea. `ada` owns it, `wink` may write to it, and
//! `eve` may only read.

use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::{Value, json};
use test_support::GiteaServer;
use wink_agents::{Message, ModelError, Reply};
use wink_testkit::{ScriptedServer, SeenRequest, calls_reply, text_reply};

use super::server::{Server, eventually};
use crate::project::{Project, Ran};
use crate::proving::{FIX, NEW_TEST, untested};
use crate::verifying::sh;

pub(super) const SECRET: &str = "the secret of the webhook";
pub(super) const FIXER: &str = "[jobs.fix]\nagent = \"agent.toml\"\nrepository = \"main\"\nlabel = \"wink\"\nmention = \"@wink\"\n";

/// The tests that run at once share one.
pub(super) struct Site {
    pub(super) gitea: GiteaServer,
    pub(super) ada: String,
    pub(super) wink: String,
    pub(super) eve: String,
}

fn site() -> Option<Arc<Site>> {
    static SHARED: Mutex<Weak<Site>> = Mutex::new(Weak::new());
    let mut shared = SHARED.lock();
    shared.upgrade().or_else(|| {
        let gitea = GiteaServer::start()?;
        let [ada, wink, eve] = ["ada", "wink", "eve"].map(|name| gitea.create_user(name));
        let site = Arc::new(Site { gitea, ada, wink, eve });
        *shared = Arc::downgrade(&site);
        Some(site)
    })
}

pub(super) struct Hosted {
    /// Its folder `work` is Ada's clone.
    pub(super) project: Project,
    pub(super) site: Arc<Site>,
    pub(super) name: String,
}

impl Hosted {
    /// `rest` follows the table of the repository in `serve.toml`.
    pub(super) fn new(rest: &str) -> Option<Self> {
        Self::of(untested("", "")?, rest)
    }

    pub(super) fn of(project: Project, rest: &str) -> Option<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let (site, name) = (site()?, format!("calc-{}", COUNT.fetch_add(1, Ordering::Relaxed)));
        site.gitea.api(
            &site.ada,
            "POST",
            "/user/repos",
            json!({"name": name, "default_branch": "main"}),
        );
        let hosted = Self { project, site, name };
        hosted.api("PUT", "collaborators/wink", json!({"permission": "write"}));
        hosted.api("POST", "labels", json!({"name": "wink", "color": "#00aabb"}));
        let (url, login) = (hosted.url(), format!("://ada:{}@", hosted.site.ada));
        hosted.project.git(&["remote", "add", "origin", &url.replace("://", &login)]);
        hosted.project.git(&["push", "-q", "origin", "main"]);
        let keys = "token_env = \"FORGE_TOKEN\"\nwebhook_secret_env = \"FORGE_SECRET\"";
        let table = format!("[repositories.main]\nforge = \"gitea\"\nurl = \"{url}\"\n{keys}");
        hosted.project.write("serve.toml", format!("{table}\n{rest}"));
        // Gitea takes in a push in the background.
        let (site, path) = (&hosted.site, format!("/repos/ada/{}", hosted.name));
        let is_empty = || site.gitea.api(&site.ada, "GET", &path, Value::Null)["empty"] == true;
        eventually(|| {
            hosted.api("GET", "branches", Value::Null).get(0).filter(|_| !is_empty()).map(drop)
        });
        Some(hosted)
    }

    pub(super) fn url(&self) -> String {
        format!("{}/ada/{}", self.site.gitea.url(), self.name)
    }

    /// `wink` with `args` and the forge's secrets.
    pub(super) fn command(&self, model: &ScriptedServer, args: &[&str]) -> Command {
        let mut command = self.project.on_model(model, args);
        command.env("FORGE_TOKEN", &self.site.wink).env("FORGE_SECRET", SECRET);
        command.env("XDG_CACHE_HOME", self.project.path("cache"));
        command
    }

    /// `wink trigger fix` with `args`.
    pub(super) fn trigger(&self, model: &ScriptedServer, args: &[&str]) -> Ran {
        Ran::from(self.command(model, &["trigger", "fix"]).args(args).env_remove("FORGE_SECRET"))
    }

    /// Takes issue 1 to pull request 2, and gives its run.
    pub(super) fn open_pull_request(&self, model: &ScriptedServer) -> String {
        self.report();
        self.label();
        text(&self.trigger(model, &["--issue", "1", "--json"]).exits(0).json()["id"]).to_owned()
    }

    /// A server to which the forge sends its webhooks.
    pub(super) fn server(&self, model: &ScriptedServer) -> Server {
        let server = Server::start(&self.project, self.command(model, &["serve", "--port", "0"]));
        self.add_webhook(&server.client.address);
        server
    }

    pub(super) fn add_webhook(&self, address: &str) {
        let url = format!("http://{address}/v1/hooks/main");
        let config = json!({"url": url, "content_type": "json", "secret": SECRET});
        let events = ["issues", "pull_request"];
        self.api(
            "POST",
            "hooks",
            json!({"type": "gitea", "active": true, "events": events, "config": config}),
        );
    }

    /// Calls the repository's API as Ada.
    pub(super) fn api(&self, method: &str, path: &str, body: Value) -> Value {
        self.api_as(&self.site.ada, method, path, body)
    }

    pub(super) fn api_as(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        self.site.gitea.api(token, method, &format!("/repos/ada/{}/{path}", self.name), body)
    }

    pub(super) fn list(&self, path: &str) -> Vec<Value> {
        self.api("GET", path, Value::Null).as_array().unwrap().clone()
    }

    pub(super) fn pulls(&self) -> Vec<Value> {
        self.list("pulls?state=all")
    }

    /// Eve reports the bug, as issue 1.
    pub(super) fn report(&self) {
        let issue = json!({"title": "The sum is wrong", "body": "It should be 4."});
        self.api_as(&self.site.eve, "POST", "issues", issue);
    }

    pub(super) fn label(&self) {
        self.api("POST", "issues/1/labels", json!({"labels": ["wink"]}));
    }

    /// Comments on the first line of `calc.sh` in pull request 2.
    pub(super) fn review(&self, token: &str, text: &str) {
        let comments = [json!({"path": "calc.sh", "new_position": 1, "body": text})];
        self.api_as(
            token,
            "POST",
            "pulls/2/reviews",
            json!({"event": "COMMENT", "comments": comments}),
        );
    }

    /// The first run of a job, once there is one.
    pub(super) fn first_run(&self) -> String {
        eventually(|| self.project.ids(&[]).pop())
    }

    /// The run `id`, once its latest turn is delivered with `count` answers of the model behind it.
    pub(super) fn delivered(&self, id: &str, steps: u32) -> Value {
        let is_delivered = |run: &Value| run["steps"] == steps && run["delivery"].is_object();
        eventually(|| Some(self.project.show(id)).filter(is_delivered))
    }

    /// Checks out the branch of the run `id` in Ada's clone, and gives its authors, the newest first.
    pub(super) fn check_out(&self, id: &str) -> String {
        self.project.git(&["fetch", "-q", "origin", &format!("wink/{id}")]);
        self.project.git(&["checkout", "-q", "--detach", "FETCH_HEAD"]);
        self.project.git(&["log", "--format=%an"]).replace('\n', " ")
    }
}

pub(super) fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The number of the step that `request` is for.
pub(super) fn step(request: &SeenRequest) -> usize {
    request.messages.iter().filter(|it| matches!(it, Message::Assistant { .. })).count() + 1
}

/// It mends the sum in its first turn. A later message that has `Write NAME` makes it write that file.
#[expect(clippy::unnecessary_wraps, reason = "it is a model")]
pub(super) fn fixer(request: &SeenRequest) -> Result<Reply, ModelError> {
    let Some(Message::User(content)) = request.messages.last() else {
        return Ok(text_reply("Done, @eve. Closes #7.\n/close"));
    };
    let message = content.text();
    Ok(match message.split_once("Write ").and_then(|(_, rest)| rest.split_whitespace().next()) {
        Some(name) => calls_reply([sh(&format!("echo new > {name}"))]),
        None => calls_reply([sh(FIX), sh(NEW_TEST)]),
    })
}
