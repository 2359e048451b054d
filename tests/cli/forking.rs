use insta::assert_snapshot;
use serde_json::json;
use wink_testkit::ScriptedModel;

use crate::project::{NOTIFY, Project, said, serve};

fn writes(name: &str) -> [(&'static str, serde_json::Value); 1] {
    [("write_file", json!({"file_path": name, "content": name}))]
}

#[test]
fn replay_is_offline_and_shows_the_first_divergence() {
    let project = Project::with_agent(&format!("tools = [\"files\", \"notify\"]{NOTIFY}"));
    project.write("work/a.txt", "alpha");
    let model = ScriptedModel::new()
        .calls([("read_file", json!({"file_path": "a.txt"})), ("notify", json!({}))])
        .text("done");
    let ran = project.run(&model, &["--workspace", "work", "--json"]).exits(0).json();
    std::fs::remove_dir_all(project.path("work")).unwrap();

    let mut replayed = project.wink(&["replay", "r1", "--json"]).exits(0).json();
    assert_eq!(replayed.as_object_mut().unwrap().remove("divergence"), Some(json!(null)));
    assert_eq!((replayed, project.read("sent").as_str()), (ran, "{}\n"));

    project.wink(&["replay", "r1", "--model", "chat:m", "--base-url", "unused"]).exits(0);

    project.write("other.toml", project.read("agent.toml").replace("Work.", "Rest."));
    assert_snapshot!(project.wink(&["replay", "r1", "--agent", "other.toml"]).exits(1).stdout);
    project.edit("[tools.notify]", "[policies]\nallow = [\"read_file\"]\n[tools.notify]");
    assert!(
        project.wink(&["replay", "r1", "--json"]).exits(1).json()["divergence"]["step"].is_u64()
    );
}

#[test]
fn a_fork_rewinds_messages_and_files_and_outlives_its_parent() {
    let project = Project::with_agent("tools = [\"files\"]");
    project
        .run(&ScriptedModel::new().calls(writes("a")).calls(writes("b")).text("first"), &[])
        .exits(0);
    let model = ScriptedModel::new().calls(writes("c")).text("second");
    let server = serve(&model);
    project.wink(&["fork", "r1", "--at", "9"]).exits(2);
    project.wink(&["fork", "r1", "--at", "1", "--id", "r1"]).exits(2);
    project.wink(&["fork", "r1", "--at", "1", "--model", "gpt"]).exits(2);
    let fork = ["fork", "r1", "--at", "1", "--id", "f1", "--message", "Try c."];
    let fork = [&fork[..], &["--model", "openai:other", "--base-url", server.url()]].concat();
    assert_eq!(project.wink(&fork).exits(0).says("`wink resume f1`").stdout, "f1\n");
    let second = project.wink(&["fork", "f1", "--at", "1", "--id", "f2", "--json"]).exits(0).json();
    assert_eq!((&second["parent"], &second["steps"]), (&json!("f1"), &json!(1)));
    assert_eq!(project.ids(&["--parent", "r1"]), ["f1"]);
    assert_eq!(project.wink(&["show", "f2", "--json"]).json()["ancestors"], json!(["f1", "r1"]));
    assert!(project.wink(&["show", "r1"]).stdout.contains("children  f1"));

    project.wink(&["delete", "r1"]).exits(0);
    assert_eq!(project.wink(&["resume", "f1"]).exits(0).stdout, "second\n");
    assert_eq!(said(&model).last().unwrap(), "Try c.");
    assert_eq!(server.requests()[0].body["model"], "other");
    let changes = json!([{"path": "a", "change": "added"}, {"path": "c", "change": "added"}]);
    assert_eq!(project.wink(&["diff", "f1", "--json"]).json()["changes"], changes);
}

#[test]
fn a_fork_takes_its_parents_latest_limits_until_it_has_its_own() {
    let project = Project::with_agent("tools = [\"files\"]");
    let model = ScriptedModel::new().calls(writes("a")).text("first").calls(writes("b"));
    let server = serve(&model.calls(writes("c")).calls(writes("d")).text("second"));
    project.run_on(&server, &["--max-steps", "1"]).exits(4);
    project.wink(&["resume", "r1", "--max-steps", "2"]).exits(0);
    project.wink(&["fork", "r1", "--at", "1", "--id", "f1"]).exits(0).says("`wink resume f1`");
    assert_eq!(project.wink(&["resume", "f1", "--json"]).exits(4).json()["steps"], 2);
    project.wink(&["resume", "f1", "--max-steps", "5"]).exits(0);
    let again = project.wink(&["resume", "f1", "--message", "More."]).exits(4);
    again.says("--max-steps 10");
    project.wink(&["fork", "f1", "--at", "3", "--id", "f2"]).exits(0).says("`wink resume f2`");
}

#[test]
fn a_fork_with_no_step_has_all_of_its_parents() {
    let project = Project::with_agent("tools = [\"files\"]");
    let model = ScriptedModel::new().calls(writes("a")).text("first").text("second");
    let server = serve(&model);
    project.run_on(&server, &[]).exits(0);
    project.wink(&["fork", "absent"]).exits(2).says("`wink runs`");
    let fork = project.wink(&["fork", "r1", "--id", "f1", "--message", "More.", "--json"]);
    assert_eq!(fork.exits(0).json()["steps"], 2);
    assert_eq!(project.wink(&["resume", "f1"]).exits(0).stdout, "second\n");
    assert!(format!("{:?}", model.requests().pop()).contains("first"));
    assert_eq!(project.show("f1")["changes"][0]["path"], "a");

    project.write("stage.toml", project.read("agent.toml"));
    project.write("agent.toml", "[[stages]]\nname = \"a\"\nagent = \"stage.toml\"");
    project.run(&ScriptedModel::new().text("done"), &["--store", "flow.db"]).exits(0);
    project.wink(&["fork", "r1", "--store", "flow.db"]).exits(2).says("`--at 0`");
}
