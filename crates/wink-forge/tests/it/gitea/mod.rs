//! The Gitea client, its webhooks and safe text, against a real Gitea. One server serves all parts,
//! each of which has a repository of its own.

mod access;
mod pulls;
mod recent;
mod safe_text;
mod webhooks;

use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use test_support::GiteaServer;
use wink_forge::{Event, Forge, ForgeKind};

/// `ada` owns the repositories, `wink` may write to them, and `eve` may only read.
struct Site {
    server: GiteaServer,
    ada: String,
    wink: String,
    eve: String,
}

struct Repository<'a> {
    site: &'a Site,
    name: String,
    /// With `wink`'s token.
    forge: Forge,
}

#[tokio::test]
async fn a_real_gitea_agrees_with_the_client() {
    let Some(server) = GiteaServer::start() else { return };
    let [ada, wink, eve] = ["ada", "wink", "eve"].map(|name| server.create_user(name));
    let site = Site { server, ada, wink, eve };
    access::only_writers_can_write(&site).await;
    access::the_latest_labelling_is_found_past_the_first_page(&site).await;
    pulls::a_draft_is_opened_reviewed_and_found(&site).await;
    pulls::changes_from_elsewhere_are_never_found(&site).await;
    webhooks::deliveries_give_their_events(&site).await;
    recent::only_what_is_new_gives_an_event(&site).await;
    recent::events_are_found_past_the_first_page(&site).await;
    safe_text::inert_text_notifies_nobody_and_closes_nothing(&site).await;
}

impl Site {
    fn repository(&self, name: &str) -> Repository<'_> {
        let new = json!({"name": name, "auto_init": true, "default_branch": "main"});
        self.server.api(&self.ada, "POST", "/user/repos", new);
        let repository = self.open(&format!("ada/{name}"));
        repository.as_ada("PUT", "/collaborators/wink", json!({"permission": "write"}));
        repository
    }

    fn open(&self, name: &str) -> Repository<'_> {
        Repository { site: self, name: name.to_owned(), forge: self.forge(name, &self.wink) }
    }

    fn forge(&self, name: &str, token: &str) -> Forge {
        Forge::new(ForgeKind::Gitea, &format!("{}/{name}", self.server.url()), token).unwrap()
    }
}

impl Repository<'_> {
    fn api(&self, token: &str, method: &str, path: &str, body: Value) -> Value {
        self.site.server.api(token, method, &format!("/repos/{}{path}", self.name), body)
    }

    fn as_ada(&self, method: &str, path: &str, body: Value) -> Value {
        self.api(&self.site.ada, method, path, body)
    }

    fn issue(&self) -> u64 {
        self.as_ada("POST", "/issues", json!({"title": "Bug"}))["number"].as_u64().unwrap()
    }

    fn label(&self, name: &str) -> Value {
        self.as_ada("POST", "/labels", json!({"name": name, "color": "#00aabb"}))["id"].clone()
    }

    /// Adds a file of three lines on a new branch, and gives the commit.
    fn commit(&self, token: &str, branch: &str, file: &str, message: &str) -> String {
        let content = STANDARD.encode("one\ntwo\nthree\n");
        let body = json!({"new_branch": branch, "content": content, "message": message});
        let made = self.api(token, "POST", &format!("/contents/{file}"), body);
        made["commit"]["sha"].as_str().unwrap().to_owned()
    }
}

/// Compares without regard to order, which is not defined within one second.
#[track_caller]
fn assert_same_events(found: &[Event], expected: &[Event]) {
    let sorted = |events: &[Event]| {
        let mut lines: Vec<_> = events.iter().map(|event| format!("{event:?}")).collect();
        lines.sort();
        lines
    };
    assert_eq!(sorted(found), sorted(expected));
}

/// Waits for what Gitea does in the background.
async fn eventually(what: &str, mut is_done: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !is_done().await {
        assert!(start.elapsed() < Duration::from_mins(2), "Gitea never got to {what}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}
