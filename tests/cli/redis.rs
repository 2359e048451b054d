//! The commands on a Redis store.

use serde_json::json;
use test_support::{RedisServer, require_program};
use wink_testkit::ScriptedModel;

use crate::live::Live;
use crate::project::{Project, Ran, results, serve};

const PASSWORD: &str = "open-sesame";

#[test]
fn every_command_works_on_redis_and_none_shows_the_password() {
    if !require_program("redis-server") {
        return;
    }
    let redis = RedisServer::start_with_password(PASSWORD).unwrap();
    let url = redis.url().to_owned();
    assert!(url.contains(PASSWORD));
    let project = Project::with_agent(
        "tools = [\"files\", \"env\"]\n[tools.env]\ndescription = \"Lists.\"\ncommand = [\"env\"]\napproval = true",
    );
    project.write("work/old", "");
    let model =
        ScriptedModel::new().call("write_file", json!({"file_path": "new", "content": "hi"}));
    let model = model.call("env", json!({})).text("done").text("forked");
    let server = serve(&model);
    let command = |args: &[&str]| {
        let mut command = project.wink_command(args);
        command.env("WINK_STORE", &url).env("WINK_LOG", "trace");
        command
    };
    let discreet = |ran: Ran| {
        assert!(!format!("{ran:?}").contains(PASSWORD), "{ran:?}");
        ran
    };
    let wink = |args: &[&str]| discreet(Ran::from(&mut command(args)));

    let serving = ["worker", "agent.toml", "--model", "chat:m", "--base-url", server.url()];
    let mut worker = Live::piped(command(&serving));
    let submit = ["submit", "agent.toml", "--id", "r1", "--workspace", "work", "--wait"];
    wink(&submit).exits(3).says("`wink approve r1`");
    assert_eq!(wink(&["queue", "--json"]).exits(0).json()["queues"][0]["parked"], 1);
    wink(&["approve", "r1"]).exits(0).says("queued again");
    assert_eq!(wink(&submit).exits(0).stdout, "done\n");
    assert!(!worker.signal(rustix::process::Signal::TERM).exits(0).contains(PASSWORD));
    assert!(results(&model)[1].contains("PATH=") && !results(&model)[1].contains(PASSWORD));

    assert!(wink(&["diff", "r1"]).exits(0).stdout.contains("+hi"));
    project.write("r1.jsonl", wink(&["export", "r1"]).exits(0).stdout);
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
        wink(&words.split(' ').collect::<Vec<_>>()).exits(0);
    }
    assert_eq!(wink(&["prune", "--older-than", "0"]).exits(0).stdout, "r3\nr2\n");
    assert_eq!(project.read("work/new"), "hi");
    assert!(!project.path(".wink").exists());

    discreet(project.wink(&["show", "r1", "--store", &url])).exits(2).says("--store 'redis://***@");
    let wrong = url.replace(PASSWORD, &format!("{PASSWORD}-not"));
    discreet(project.wink(&["runs", "--store", &wrong])).exits(2);
}
