//! A person's work tree, and a repository on a Gitea that the tests which run at once share.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;
use test_support::GiteaServer;
use wink_delivery::Deliverer;
use wink_forge::{Forge, ForgeKind};

use crate::agents::Runs;

pub(crate) struct WorkTree {
    folder: TempDir,
    /// A repository's URL, and a token for it.
    remote: Option<(String, String)>,
}

impl WorkTree {
    /// One commit, in which `notes` says `bad`.
    pub(crate) fn new() -> Self {
        let tree = Self::empty(None);
        tree.commit(&[("notes", "bad\n"), ("other", "one\n"), ("AGENTS.md", "Be brief.\n")]);
        tree
    }

    fn empty(remote: Option<(String, String)>) -> Self {
        let tree = Self { folder: TempDir::new().unwrap(), remote };
        tree.git(&["init", "--initial-branch=main"]);
        tree
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.current_dir(self.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        git.args(["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]).args(args);
        if let Some((url, token)) = &self.remote {
            wink_internal::git::log_in(&mut git, url, "ada", token);
        }
        let output = git.output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end_matches('\n').to_owned()
    }

    pub(crate) fn write(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            let path = self.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
    }

    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path().join(path)).unwrap()
    }

    pub(crate) fn commit(&self, files: &[(&str, &str)]) -> String {
        self.write(files);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message=Edit"]);
        self.head()
    }

    pub(crate) fn head(&self) -> String {
        self.git(&["rev-parse", "HEAD"])
    }

    /// Commits `files` and whatever else has changed, and pushes that to `branch`.
    pub(crate) fn push(&self, branch: &str, files: &[(&str, &str)]) -> String {
        let commit = self.commit(files);
        let (url, _) = self.remote.as_ref().unwrap();
        self.git(&["push", url, &format!("HEAD:refs/heads/{branch}")]);
        commit
    }

    /// The authors of its history, the newest first.
    pub(crate) fn authors(&self) -> String {
        self.git(&["log", "--format=%an"]).replace('\n', " ")
    }
}

struct Server {
    gitea: GiteaServer,
    person: String,
    bot: String,
}

fn server() -> Option<Arc<Server>> {
    static SHARED: Mutex<Weak<Server>> = Mutex::new(Weak::new());
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    shared.upgrade().or_else(|| {
        let gitea = GiteaServer::start()?;
        let (person, bot) = (gitea.create_user("ada"), gitea.create_user("bot"));
        let server = Arc::new(Server { gitea, person, bot });
        *shared = Arc::downgrade(&server);
        Some(server)
    })
}

/// A private repository of Ada's, to which the bot may write. Its `main` is a [`WorkTree::new`].
pub(crate) struct Project {
    server: Arc<Server>,
    name: String,
    pub(crate) runs: Runs,
}

impl Project {
    pub(crate) fn new() -> Option<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let server = server()?;
        let name = format!("shop-{}", COUNT.fetch_add(1, Ordering::Relaxed));
        let new = json!({"name": name, "private": true, "default_branch": "main"});
        server.gitea.api(&server.person, "POST", "/user/repos", new);
        let project = Self { server, name: format!("ada/{name}"), runs: Runs::default() };
        project.api("PUT", "collaborators/bot", json!({"permission": "write"}));
        let first = WorkTree { remote: Some(project.remote()), ..WorkTree::new() };
        first.git(&["push", &project.remote().0, "main"]);
        // Gitea notes a first push in the background, and has no list of pull requests until then.
        let (start, path) = (Instant::now(), format!("/repos/{}", project.name));
        while project.server.gitea.api(project.token(), "GET", &path, Value::Null)["empty"] == true
        {
            assert!(start.elapsed() < Duration::from_mins(2), "Gitea never noted the push");
            std::thread::sleep(Duration::from_millis(50));
        }
        Some(project)
    }

    pub(crate) fn host(&self) -> &str {
        self.server.gitea.url()
    }

    pub(crate) fn token(&self) -> &str {
        &self.server.bot
    }

    fn remote(&self) -> (String, String) {
        (format!("{}/{}.git", self.host(), self.name), self.server.person.clone())
    }

    pub(crate) fn deliverer(&self) -> Deliverer {
        self.deliverer_at(self.host(), self.token())
    }

    pub(crate) fn deliverer_at(&self, host: &str, token: &str) -> Deliverer {
        let forge = Forge::new(ForgeKind::Gitea, &format!("{host}/{}", self.name), token).unwrap();
        Deliverer::new(forge, Arc::new(self.runs.store.clone()))
    }

    /// A new checkout of the tip of `branch`.
    pub(crate) fn checkout(&self, branch: &str) -> WorkTree {
        let tree = WorkTree::empty(Some(self.remote()));
        tree.git(&["fetch", &self.remote().0, branch]);
        tree.git(&["checkout", "--detach", "FETCH_HEAD"]);
        tree
    }

    pub(crate) fn branches(&self) -> Vec<String> {
        let listed =
            WorkTree::empty(Some(self.remote())).git(&["ls-remote", "--heads", &self.remote().0]);
        listed.lines().map(|line| line.split_once("refs/heads/").unwrap().1.to_owned()).collect()
    }

    /// Calls the repository's API as Ada.
    pub(crate) fn api(&self, method: &str, path: &str, body: Value) -> Value {
        self.server.gitea.api(
            &self.server.person,
            method,
            &format!("/repos/{}/{path}", self.name),
            body,
        )
    }

    pub(crate) fn list(&self, path: &str) -> Vec<Value> {
        // Gitea writes some empty lists as `null`.
        let list: Option<_> = serde_json::from_value(self.api("GET", path, Value::Null)).unwrap();
        list.unwrap_or_default()
    }

    /// The pull requests from `branch`, open or not.
    pub(crate) fn pulls(&self, branch: &str) -> Vec<Value> {
        let mut pulls = self.list("pulls?state=all&limit=50");
        pulls.retain(|pull| pull["head"]["label"] == branch);
        pulls
    }

    pub(crate) fn description(&self, number: u64) -> String {
        body(&self.api("GET", &format!("pulls/{number}"), Value::Null))
    }

    pub(crate) fn comments(&self, number: u64) -> Vec<String> {
        self.list(&format!("issues/{number}/comments")).iter().map(body).collect()
    }

    pub(crate) fn open_issue(&self) -> u64 {
        self.api("POST", "issues", json!({"title": "The notes are bad"}))["number"]
            .as_u64()
            .unwrap()
    }
}

pub(crate) fn body(posted: &Value) -> String {
    posted["body"].as_str().unwrap().to_owned()
}

/// `text` with `HASH` for each commit and each key of a turn, so that it can be a snapshot.
pub(crate) fn without_hashes(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_hexdigit()).filter(|word| word.len() >= 24);
    words.fold(text.to_owned(), |text, hash| text.replace(hash, "HASH"))
}
