//! From an agent file and settings to a run, and back to that run.

use std::fs;

use serde_json::json;
use tempfile::TempDir;
use wink_agent_file::Suites;
use wink_core::{Experiment, Limits};
use wink_launch::{LaunchError, Launcher, RunSettings};
use wink_mailbox::Backend;
use wink_mailbox::worker::{Client, Request};
use wink_prompt::overrides::{OverrideStore, Overrides};
use wink_prompt::{Toolset, tool};
use wink_runtime::{Decision, Fork, RunKind, StartError, Status};
use wink_testkit::{ScriptedModel, ScriptedServer};

use crate::id;

const AGENT: &str = "ns = 'ns'\nkey = 'key'\n[[sections]]\nkey = 'task'\ntitle = 'Task'\ntemplate = 'Old words.'\ntools = ['dice']\n";

struct Project {
    folder: TempDir,
    model: ScriptedModel,
    server: ScriptedServer,
    launcher: Launcher,
}

impl Project {
    /// An agent that rolls a die and answers, with the tag `new`.
    fn new() -> Self {
        let model = ScriptedModel::new().call("roll", json!({})).text("Four.");
        let server = ScriptedServer::start(model.clone()).unwrap();
        let roll = Toolset::new().tool(tool("roll", "Rolls.", async |(), _| Ok(4)));
        let launcher = Launcher::new(Backend::in_memory())
            .with_suites(Suites::default().with_tools("dice", roll));
        let project = Self { folder: TempDir::new().unwrap(), model, server, launcher };
        fs::write(project.path(), AGENT).unwrap();

        let definition = project.launcher.definition(project.path()).unwrap();
        let (store, id) = definition.override_store(&RunSettings::new().with_tag("new")).unwrap();
        let mut reword = |overrides: &mut Overrides| {
            overrides.seed(definition.agent().prompt())?;
            *overrides = Overrides::parse(&id, "", &overrides.to_json().replace("Old", "New"))?;
            Ok(())
        };
        store.update(&id, &mut reword).unwrap();
        project
    }

    fn path(&self) -> std::path::PathBuf {
        self.folder.path().join("agent.toml")
    }

    fn settings(&self) -> RunSettings {
        RunSettings::new().with_model("chat:a").with_base_url(self.server.url())
    }

    async fn take_one_step(&self) {
        let settings =
            self.settings().with_tag("new").with_limits(Limits::default().with_max_steps(1));
        let run =
            self.launcher.start(&self.launcher.definition(self.path()).unwrap(), (), &settings);
        assert_eq!(run.unwrap().id(id("r")).await.unwrap().summary().status, Status::Stopped);
    }

    fn was_always_reworded(&self) -> bool {
        self.model.requests().iter().all(|request| request.instructions.contains("New words."))
    }
}

fn more_steps() -> RunSettings {
    RunSettings::new().with_limits(Limits::default().with_max_steps(5))
}

#[tokio::test]
async fn a_run_is_resumed_by_its_id_with_its_file_model_server_and_tag() {
    let project = Project::new();
    project.take_one_step().await;
    let run = project.launcher.resume(&id("r"), &more_steps()).await.unwrap();
    assert_eq!(run.await.unwrap().into_output().unwrap(), "Four.");
    assert!(project.was_always_reworded());
    let replayed = project.launcher.replay(&id("r"), None, &RunSettings::new()).await.unwrap();
    assert_eq!(replayed.divergence, None);
}

#[tokio::test]
async fn any_key_but_a_cosmetic_one_is_a_change() {
    let project = Project::new();
    project.take_one_step().await;
    let resume = async |tail: &str| {
        fs::write(project.path(), format!("{AGENT}{tail}")).unwrap();
        project.launcher.resume(&id("r"), &more_steps()).await.unwrap().await
    };
    for tail in ["[harness]\npass_env = ['A']", "[[mounts]]\npath = '.'", "locked = true"] {
        assert!(matches!(resume(tail).await, Err(StartError::Changed { .. })), "{tail}");
    }
    resume("# A comment.\n[settings]\ntemperature = 0.5").await.unwrap().into_output().unwrap();
}

#[tokio::test]
async fn a_worker_honours_the_tag_and_the_model_of_a_request() {
    let project = Project::new();
    let backend = project.launcher.open().unwrap();
    let client = Client::new(backend.broker, backend.store, "ns/key").unwrap();
    let experiment = Experiment::new("trial").with_tag("new").with_model("chat:b");
    client.submit(&Request::new(id("r")).experiment(experiment)).await.unwrap();

    let definition = project.launcher.definition(project.path()).unwrap();
    let worker =
        project.launcher.experiments(definition, project.settings()).into_worker().unwrap();
    worker.until_drained().run(std::future::pending()).await.unwrap();
    let run = client.wait(&id("r")).await.unwrap().run.unwrap();
    assert_eq!((run.status, run.model.as_str()), (Status::Completed, "chat:b"));
    assert!(project.was_always_reworded());
}

#[test]
fn a_setting_that_cannot_take_effect_is_refused() {
    let project = Project::new();
    let definition = project.launcher.definition(project.path()).unwrap();
    let start =
        |settings: RunSettings| project.launcher.start(&definition, (), &settings).unwrap_err();
    assert!(matches!(start(project.settings().with_tag("nwe")), LaunchError::Overrides(_)));
    assert!(matches!(
        start(project.settings().with_allowed_tools(["rol"])),
        LaunchError::UnknownTool { .. }
    ));
    assert!(matches!(start(project.settings().with_model("nobody:a")), LaunchError::Engine(_)));
}

#[tokio::test]
async fn a_fork_has_the_kind_of_its_model_and_drops_no_setting() {
    let project = Project::new();
    project.take_one_step().await;
    let fork = async |parent, name, settings| {
        project.launcher.fork(Fork::new(id(parent), 1).id(id(name)), &settings).await
    };
    let on = |model| RunSettings::new().with_model(model);
    assert_eq!(fork("r", "a", on("codex:a")).await.unwrap().kind, RunKind::Harness);
    assert_eq!(fork("a", "b", on("openai:a")).await.unwrap().kind, RunKind::Model);
    let narrow = RunSettings::new().with_allowed_tools(["roll"]);
    let refused = fork("r", "c", narrow.clone()).await.unwrap_err();
    assert!(matches!(refused, LaunchError::UnusedSetting { name: "allowed_tools", .. }));

    let definition = project.launcher.definition(project.path()).unwrap();
    let queued =
        project.launcher.experiments(definition, narrow).queued_variant(&Experiment::new("a"));
    assert!(matches!(queued, Err(LaunchError::UnusedSetting { .. })));
}

#[tokio::test]
async fn a_run_keeps_its_mounts_when_a_change_is_accepted() {
    let project = Project::new();
    project.take_one_step().await;
    fs::write(project.path(), format!("{AGENT}[[mounts]]\npath = '.'")).unwrap();
    let mut settings = more_steps();
    settings.accept_changes = true;
    project.launcher.resume(&id("r"), &settings).await.unwrap().await.unwrap();
    assert!(project.launcher.load(&id("r")).await.unwrap().run.origin().mounts().is_empty());
}

#[tokio::test]
async fn a_decision_hands_a_run_back_to_its_worker() {
    let project = Project::new();
    fs::write(project.path(), format!("{AGENT}[policies]\napproval = [{{ tool = 'roll' }}]"))
        .unwrap();
    let backend = project.launcher.open().unwrap();
    let client = Client::new(backend.broker, backend.store, "ns/key").unwrap();
    client.submit(&Request::new(id("r"))).await.unwrap();
    let work = async || {
        let definition = project.launcher.definition(project.path()).unwrap();
        let worker = project.launcher.experiments(definition, project.settings()).into_worker();
        worker.unwrap().until_drained().run(std::future::pending()).await.unwrap();
        project.launcher.load(&id("r")).await.unwrap().run.summary().status
    };
    assert_eq!(work().await, Status::Waiting);
    assert!(project.launcher.decide(&id("r"), None, Decision::Allow).await.unwrap().is_queued);
    assert_eq!(work().await, Status::Completed);
}
