//! The whole way from a label to an updated pull request, with the server killed at each stage.

use std::collections::HashSet;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use wink_testkit::{ScriptedModel, ScriptedServer};

use super::forge::{FIXER, Hosted, fixer, step, text};
use super::proxy;
use super::server::{Server, eventually};
use crate::browsing::{has_browser, script};
use crate::project::{Ran, serve};

/// A stage that the server has reached. It goes on once this is dropped.
type Stage = (String, Sender<()>);

fn reach(stages: &Sender<Stage>, name: String) {
    let (sender, receiver) = mpsc::channel();
    _ = stages.send((name, sender));
    _ = receiver.recv();
}

/// Kills the server the first time that it reaches each stage, and starts another on its port.
struct Killer<'a> {
    hosted: &'a Hosted,
    model: &'a ScriptedServer,
    stages: Receiver<Stage>,
    server: Option<Server>,
    port: String,
    killed_at: HashSet<String>,
}

impl Killer<'_> {
    fn restart(&mut self) -> String {
        self.server = None;
        let args = ["serve", "--port", &self.port, "--lease-seconds", "1"];
        let mut command = self.hosted.command(self.model, &args);
        command.env("KEY", "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
        let address =
            self.server.insert(Server::start(&self.hosted.project, command)).client.address.clone();
        address.split_once(':').unwrap().1.clone_into(&mut self.port);
        address
    }

    fn kill_once(&mut self, stage: &str) {
        if self.killed_at.insert(stage.to_owned()) {
            self.restart();
        }
    }

    /// The run, once it `holds`.
    #[track_caller]
    fn until(&mut self, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            while let Ok((stage, _held)) = self.stages.recv_timeout(Duration::from_millis(50)) {
                self.kill_once(&stage);
            }
            let project = &self.hosted.project;
            let run = project.show(&project.ids(&[]).pop()?);
            if run["status"] == "completed" && run["proof"].is_null() {
                self.kill_once("proving");
            }
            holds(&run).then_some(run)
        })
    }

    /// Takes one turn from its cause to its delivery, through an approval in the browser.
    fn turn(&mut self, steps: u32, diff_line: &str) -> Value {
        self.killed_at.clear();
        let asked = self.until(|run| run["steps"] == steps && run["pending"][0].is_object());
        assert_eq!(asked["pending"][0]["tool"], "wink.deliver");
        // A notice tells of the request.
        while !self.killed_at.iter().any(|stage| stage.starts_with("notice")) {
            self.until(|_| true);
        }
        let url = format!("http://{}/", self.restart());
        let mut approval = script(&self.hosted.project, "approve.js");
        Ran::from(approval.args([&url, &self.hosted.project.read("approver"), diff_line])).exits(0);
        let waited_at = std::mem::take(&mut self.killed_at);
        self.restart();
        let run = self.until(|run| run["delivery"].is_object());
        self.killed_at.extend(waited_at);
        run
    }

    #[track_caller]
    fn has_killed_at(&self, stages: &[&str]) {
        for stage in stages {
            assert!(
                self.killed_at.iter().any(|it| it.contains(stage)),
                "{stage}: {:?}",
                self.killed_at
            );
        }
    }
}

#[test]
fn a_label_leads_to_one_proven_pull_request_and_a_review_updates_it() {
    let Some(hosted) = has_browser().then(|| Hosted::new("KEYS")).flatten() else { return };
    let (project, (stages, reached)) = (&hosted.project, mpsc::channel());
    let to_killer = stages.clone();
    let proxy = proxy::start(hosted.site.gitea.url(), move |name| reach(&to_killer, name));
    let notice =
        format!("kind = \"webhook\"\nurl = \"{proxy}{}\"\nsecret_env = \"KEY\"", proxy::NOTICES);
    let keys =
        format!("api_url = \"{proxy}/api/v1\"\n{FIXER}approve = true\n[notices.team]\n{notice}");
    project.write("serve.toml", project.read("serve.toml").replace("KEYS", &keys));
    // Slow enough to be seen at work.
    project
        .write("contract.json", project.read("contract.json").replace("for t", "sleep 0.3; for t"));
    project.write("approver", project.token("ana", "approver"));
    let stages = Mutex::new(stages);
    let model = ScriptedModel::from_fn(move |request| {
        reach(&stages.lock().clone(), format!("model {}", step(request)));
        fixer(request)
    });
    let (model, port) = (&serve(&model), "0".to_owned());
    let mut killer = Killer {
        hosted: &hosted,
        model,
        stages: reached,
        server: None,
        port,
        killed_at: HashSet::new(),
    };
    hosted.add_webhook(&killer.restart());

    hosted.report();
    hosted.label();
    let first = killer.turn(2, "+sum=4");
    killer.has_killed_at(&["/timeline", "model 1", "model 2", "proving", "notice", "POST /api/v1"]);
    let id = text(&first["id"]);
    let described = || {
        let mut pulls = hosted.pulls();
        assert!(pulls.len() == 1 && pulls[0]["draft"] == true, "{pulls:?}");
        let body = text(&pulls[0]["body"].take()).to_owned();
        crate::mcp_peers::holds(&body, &["### Checks", "Result: proven", "calc.sh", "tokens"]);
        assert!(!body.contains("@eve") && !body.contains("\n/close"), "{body}");
        body
    };
    let description = described();
    assert_eq!(hosted.check_out(id), "wink test");

    hosted.review(&hosted.site.ada, "Write notes");
    let second = killer.turn(4, "notes");
    killer.has_killed_at(&["/reviews", "model 3", "model 4", "proving", "POST /api/v1"]);
    assert_eq!(described(), description);
    let comments = hosted.list("issues/2/comments");
    assert_eq!(comments.len(), 1);
    let report = ["### Checks", "Result: proven", "notes", "tokens"];
    crate::mcp_peers::holds(text(&comments[0]["body"]), &report);
    assert_eq!(hosted.check_out(id), "wink wink test");
    assert_eq!(second["delivery"]["commit"], project.git(&["rev-parse", "HEAD"]));
    assert_eq!([&second["proof"]["before"], &second["proof"]["after"]], ["fail", "pass"]);
    let deciders: Value =
        second["decisions"].as_array().unwrap().iter().map(|it| it["by"].clone()).collect();
    assert_eq!((deciders, project.ids(&[]).len()), (json!(["ana", "ana"]), 1));

    // Nothing that the server keeps holds the token, and no model has seen it.
    let search = ["-rqaF", &hosted.site.wink, ".wink"];
    Ran::from(project.command("grep").args(search)).exits(1);
    assert!(!format!("{:?}", model.requests()).contains(&hosted.site.wink));
}
