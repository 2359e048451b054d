//! Jobs with a cron line, and a job that is started by hand.

use std::collections::HashSet;

use rustix::process::Signal;
use serde_json::json;
use wink_testkit::ScriptedModel;

use super::server::eventually;
use crate::project::{Ran, said, serve};
use crate::submitting::{echo, topical};

const JOB: &str =
    "[jobs.tick]\nagent = \"agent.toml\"\nparams.topic = \"bees\"\nmessage = \"Go.\"\n";

#[test]
fn two_servers_make_one_run_of_each_tick() {
    let (project, model) = (topical(), echo());
    project.write("serve.toml", format!("{JOB}cron = \"* * * * * *\"\ntime_zone = \"Asia/Tokyo\""));
    let scripted = serve(&model);
    let servers = [project.server(&scripted), project.server(&scripted)];
    eventually(|| (model.requests().len() >= 4).then_some(()));
    for mut server in servers {
        server.process.signal(Signal::TERM).exits(0);
    }
    project.drain(&scripted, &[]);
    let ids: HashSet<_> = project.ids(&[]).into_iter().collect();
    assert!(ids.iter().all(|id| id.starts_with("tick-20") && id.ends_with('Z')), "{ids:?}");
    assert_eq!(model.requests().len(), ids.len());
}

#[test]
fn a_tick_is_left_out_while_the_run_before_it_works() {
    let (project, model) = (topical(), ScriptedModel::new().hang());
    project.write("serve.toml", format!("{JOB}cron = \"* * * * * *\""));
    let scripted = serve(&model);
    project.server(&scripted).process.shows("a tick is left out").shows("a tick is left out");
    assert_eq!((project.ids(&[]).len(), &project.queue()["pending"]), (1, &json!(0)));
}

#[test]
fn trigger_does_a_job_to_its_end_with_no_store_on_disk() {
    let (project, model) = (topical(), echo());
    project.write("serve.toml", JOB);
    let scripted = serve(&model);
    let trigger = |args: &[&str]| Ran::from(project.on_model(&scripted, &["trigger"]).args(args));
    assert_eq!(trigger(&["tick", "--store", "memory"]).exits(0).stdout, "bees\n");
    assert_eq!(said(&model), ["Go."]);
    trigger(&["tock"]).exits(2).says("it has tick");
    trigger(&["tick", "--issue", "1"]).exits(2).says("no `label`");
}
