//! Jobs with a cron line, and a job that is started by hand.

use std::collections::HashSet;

use rustix::process::Signal;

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
