//! Servers that cannot be used: each gets a clear error, and nothing is lost.

use rustix::process::Signal;
use serde_json::json;
use test_support::Replication;
use wink_testkit::ScriptedModel;

use super::{Site, server};
use crate::live::{Live, until};
use crate::project::{Project, serve};

/// The commands that write, and that are the first to reach the store.
fn all_refuse(site: &Site<'_>, code: i32, remedy: &str) {
    let model = ScriptedModel::new().text("done");
    let server = serve(&model);
    site.drive(&server, "run agent.toml --id refused").exits(code).says(remedy);
    assert!(model.requests().is_empty(), "the model was paid for a run that cannot be kept");
    site.wink("submit agent.toml --id refused").exits(code).says(remedy);
    site.wink("token create ops --role operator").exits(code).says(remedy);
    for service in ["worker agent.toml", "serve agent.toml --port 0"] {
        let said = Live::piped(site.on_model(&server, service)).exits(code);
        assert!(said.contains(remedy), "{said}");
    }
}

fn pending(site: &Site<'_>) -> serde_json::Value {
    site.wink("queue --json").exits(0).json()["queues"][0]["pending"].take()
}

#[test]
fn a_postgres_that_is_down_is_named_and_has_lost_nothing() {
    let Some(mut postgres) = server() else { return };
    let project = Project::with_agent("");
    let site = Site::new(&project, postgres.url());
    site.wink("submit agent.toml --id kept").exits(0);
    postgres.kill();
    all_refuse(&site, 1, "check that it is running");
    site.wink("runs").exits(1).says(&format!("PostgreSQL at 127.0.0.1:{}/wink", postgres.port()));
    let model = serve(&ScriptedModel::new().text("done"));

    postgres.restart().unwrap();
    site.drive(&model, "worker agent.toml --drain").exits(0);
    assert_eq!(site.wink("show kept --json").json()["output"], "done");
}

#[test]
fn a_read_only_postgres_can_be_read_and_refuses_to_start_work() {
    let Some(primary) = server() else { return };
    let project = Project::with_agent("");
    Site::new(&project, primary.url()).wink("submit agent.toml --id kept").exits(0);
    let standby = primary.start_replica(Replication::Asynchronous).unwrap();
    let site = Site::new(&project, standby.url());
    all_refuse(&site, 2, "use the primary");
    assert_eq!(pending(&site), 1);
    site.wink("runs").exits(0);

    // With both in its URL, wink passes over the standby.
    Site::new(&project, &standby.url_with(&primary)).wink("submit agent.toml").exits(0);
    primary.set("default_transaction_read_only", "on").unwrap();
    let site = Site::new(&project, primary.url());
    // A primary may be read-only for a moment, as in a switchover, so this is not bad usage.
    site.wink("submit agent.toml").exits(1).says("default_transaction_read_only");
    assert_eq!(pending(&site), 2);
}

#[test]
fn a_postgres_that_can_lose_writes_is_refused_unless_the_url_accepts_that() {
    let Some(postgres) = server() else { return };
    let project = Project::with_agent("");
    let site = Site::new(&project, postgres.url());
    site.wink("submit agent.toml").exits(0);
    postgres.set("fsync", "off").unwrap();
    all_refuse(&site, 2, "`fsync = on`");
    assert_eq!(pending(&site), 1);
    let unchecked = format!("{}?durability=unchecked", postgres.url());
    Site::new(&project, &unchecked).wink("submit agent.toml").exits(0);
    assert_eq!(pending(&site), 2);
}

#[test]
fn a_newer_postgres_schema_is_refused_and_left_alone() {
    let Some(postgres) = server() else { return };
    let project = Project::with_agent("");
    let site = Site::new(&project, postgres.url());
    site.wink("submit agent.toml").exits(0);
    postgres.sql("UPDATE wink.wink_format SET format = 9").unwrap();
    all_refuse(&site, 2, "format 9");
    site.wink("runs").exits(2).says("upgrade wink");
    let left =
        postgres.sql("SELECT format, (SELECT count(*) FROM wink.messages) FROM wink.wink_format");
    assert_eq!(left.unwrap(), "9|1");
}

#[test]
fn a_run_on_postgres_is_held_until_its_process_dies() {
    let Some(postgres) = server() else { return };
    let project = Project::with_agent(
        "tools = [\"wait\"]\n[tools.wait]\ndescription = \"Waits.\"\n\
         command = [\"sh\", \"-c\", \"touch began; sleep 600\"]",
    );
    let site = Site::new(&project, postgres.url());
    let model = serve(&ScriptedModel::new().call("wait", json!({})).text("done"));
    let mut run = Live::piped(site.on_model(&model, "run agent.toml --id r1"));
    until(|| project.path("began").exists());
    site.wink("resume r1").exits(2).says("running elsewhere");
    run.signal(Signal::KILL);
    drop(run);
    postgres.wait_until("NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory')").unwrap();
    assert_eq!(site.wink("resume r1").exits(0).stdout, "done\n");
}
