//! The commands on a PostgreSQL store.

mod faults;
mod moving;
mod services;

use std::process::Command;

use rustix::process::Signal;
use serde_json::json;
use test_support::{PostgresServer, require_postgres};
use wink_testkit::{ScriptedModel, ScriptedServer};

use crate::live::Live;
use crate::project::{Project, Ran, results, serve};

const PASSWORD: &str = "open-sesame";

fn server() -> Option<PostgresServer> {
    require_postgres().then(|| PostgresServer::start().unwrap())
}

fn server_with_password() -> Option<PostgresServer> {
    require_postgres().then(|| PostgresServer::start_with_password(PASSWORD).unwrap())
}

/// A project whose commands all get the same variables, which name their store.
struct Site<'a> {
    project: &'a Project,
    variables: Vec<(&'static str, String)>,
}

impl<'a> Site<'a> {
    fn new(project: &'a Project, store: &str) -> Self {
        Self { project, variables: vec![("WINK_STORE", store.to_owned())] }
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    fn command(&self, words: &str) -> Command {
        let mut command = self.project.wink_command(&words.split(' ').collect::<Vec<_>>());
        command.envs(self.variables.iter().cloned());
        command
    }

    fn on_model(&self, model: &ScriptedServer, words: &str) -> Command {
        self.command(&format!("{words} --model chat:m --base-url {}", model.url()))
    }

    #[track_caller]
    fn wink(&self, words: &str) -> Ran {
        discreet(&mut self.command(words))
    }

    #[track_caller]
    fn drive(&self, model: &ScriptedServer, words: &str) -> Ran {
        discreet(&mut self.on_model(model, words))
    }
}

/// Runs `command`, which must not show the password.
#[track_caller]
fn discreet(command: &mut Command) -> Ran {
    let ran = Ran::from(command);
    assert!(!format!("{ran:?}").contains(PASSWORD), "{ran:?}");
    ran
}

#[test]
fn every_command_works_on_postgres_and_none_shows_the_password() {
    let Some(postgres) = server_with_password() else { return };
    assert!(postgres.url().contains(PASSWORD));
    let project = Project::with_agent(
        "tools = [\"files\", \"env\"]\n[tools.env]\ndescription = \"Lists.\"\ncommand = [\"env\"]\napproval = true",
    );
    project.write("work/old", "");
    let model =
        ScriptedModel::new().call("write_file", json!({"file_path": "new", "content": "hi"}));
    let model = model.call("env", json!({})).text("done").text("forked");
    let server = serve(&model);
    let site = Site::new(&project, postgres.url()).with("PGPASSWORD", PASSWORD);
    let site = site.with("WINK_LOG", "trace");

    let mut worker = Live::piped(site.on_model(&server, "worker agent.toml"));
    let submit = "submit agent.toml --id r1 --workspace work --wait";
    site.wink(submit).exits(3).says("`wink approve r1`");
    assert_eq!(site.wink("queue --json").exits(0).json()["queues"][0]["parked"], 1);
    site.wink("approve r1").exits(0).says("queued again");
    assert_eq!(site.wink(submit).exits(0).stdout, "done\n");
    assert!(!worker.signal(Signal::TERM).exits(0).contains(PASSWORD));
    assert!(results(&model)[1].contains("PATH=") && !results(&model)[1].contains(PASSWORD));

    assert!(site.wink("diff r1").exits(0).stdout.contains("+hi"));
    project.write("r1.jsonl", site.wink("export r1").exits(0).stdout);
    // Each would be refused if the one before still held the run.
    for words in [
        "show r1",
        "apply r1",
        "replay r1",
        "fork r1 --at 1 --id r2",
        "cancel r2",
        "resume r2",
        "import r1.jsonl --id r3",
        "delete r1",
        "runs",
    ] {
        site.wink(words).exits(0);
    }
    assert_eq!(site.wink("prune --older-than 0").exits(0).stdout, "r3\nr2\n");
    assert_eq!(project.read("work/new"), "hi");
    assert!(!project.path(".wink").exists());

    let flagged = format!("show r1 --store {}", postgres.url());
    site.wink(&flagged).exits(2).says("--store 'postgres://***@");
    let wrong = postgres.url().replace(PASSWORD, &format!("{PASSWORD}-not"));
    Site::new(&project, &wrong).wink("runs").exits(2).says("password");
}

#[test]
fn the_pg_variables_and_the_query_say_what_the_url_does_not() {
    let Some(postgres) = server_with_password() else { return };
    let project = Project::with_agent("");
    let port = postgres.port();
    let site = Site::new(&project, "postgresql://").with("PGHOST", "127.0.0.1");
    let site = site.with("PGPORT", &port.to_string()).with("PGUSER", "wink");
    let site = site.with("PGDATABASE", "wink").with("WINK_LOG", "trace");
    site.wink("runs").exits(2).says("PGPASSWORD");
    let site = site.with("PGPASSWORD", PASSWORD);
    site.wink("submit agent.toml --id r1").exits(0);

    let url = format!("postgres://127.0.0.1:{port}/wink?user=wink&password={PASSWORD}");
    let site = Site::new(&project, &url).with("PGPASSWORD", "outranked").with("WINK_LOG", "trace");
    assert_eq!(site.wink("queue --json").exits(0).json()["queues"][0]["pending"], 1);
    site.wink(&format!("show r9 --store {url}")).exits(2).says("/wink?***");
    site.wink(&format!("runs --store {url}&colour=blue")).exits(2).says("unknown parameter");
    site.with("PGSSLMODE", "require").wink("runs").exits(2).says("TLS");
}

#[test]
fn pgpassword_is_kept_from_checks_and_sandboxes_only_if_it_is_the_stores() {
    let Some(postgres) = server_with_password() else { return };
    let url = format!("postgres://wink@127.0.0.1:{}/wink", postgres.port());
    let project = Project::with_agent(
        "tools = [\"shell\"]\n[sandbox]\nbackend = \"unconfined\"\npass_env = [\"PGPASSWORD\"]",
    );
    let check = json!({"name": "has it", "command": "test -n \"$PGPASSWORD\""});
    let contract = json!({"version": 1, "verification": {"commands": [check]}});
    project.write("contract.json", contract.to_string());
    let model = serve(&ScriptedModel::new().text("done"));
    let site = |store| Site::new(&project, store).with("PGPASSWORD", PASSWORD);

    site("runs.db").wink("verify contract.json").exits(0);
    site(&url).wink("verify contract.json").exits(1);
    let refused = site("runs.db").drive(&model, &format!("run agent.toml --store {url}"));
    refused.exits(2).says("`PGPASSWORD` holds a secret");
    site("runs.db").drive(&model, "run agent.toml").exits(0);
}
