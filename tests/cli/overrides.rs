use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_testkit::ScriptedModel;

use crate::project::{AGENT, Project, Ran, results};

const FILE: &str = ".wink/overrides/test/agent/latest.json";

/// A project whose overrides turn "Work." into "Rest.".
fn reworded() -> Project {
    let project = Project::with_agent("");
    project.wink(&["overrides", "seed", "agent.toml"]).exits(0);
    project.write(FILE, project.read(FILE).replace("Work.", "Rest."));
    project
}

#[test]
fn an_edited_seed_is_checked_diffed_and_kept() {
    let project = reworded();
    project.wink(&["overrides", "check", "agent.toml"]).exits(0);
    assert_snapshot!(project.wink(&["overrides", "diff", "agent.toml"]).exits(0).stdout, @r"
    --- section `task`, body (current)
    +++ section `task`, body (override)
    @@ -1 +1 @@
    -Work.
    +Rest.
    ");
    project.write("agent.toml", format!("{AGENT}[[sections]]\nkey = \"b\"\ntitle = \"B\""));
    let seeded = project.wink(&["overrides", "seed", "agent.toml", "--json"]).exits(0).json();
    assert_eq!((&seeded["added"], &seeded["kept"]), (&json!(1), &json!(1)));
    let diff = project.wink(&["overrides", "diff", "agent.toml", "--json"]).exits(0).json();
    let change = json!({"kind": "section", "name": "task", "part": "body", "before": "Work.", "after": "Rest."});
    assert_eq!(diff["changes"], json!([change]));

    let model = ScriptedModel::new().text("Done.");
    assert!(project.run(&model, &[]).exits(0).stderr.contains(FILE));
    assert!(format!("{:?}", model.requests()).contains("Rest."));
}

#[test]
fn a_stale_entry_warns_however_quiet_and_fails_the_check() {
    let project = reworded();
    project.write("agent.toml", AGENT.replace("Work.", "Toil."));
    let warning = "stale override of section `task`";
    let rendered = project.wink(&["render", "agent.toml", "--quiet", "--log", "off"]).exits(0);
    assert!(rendered.stdout.ends_with("Toil.\n") && rendered.stderr.contains(warning));
    let ran = project.run(&ScriptedModel::new().text("Done."), &["--quiet"]).exits(0);
    assert!(ran.stderr.contains(warning));
    let logged = project.wink(&["render", "agent.toml", "--log-format", "json"]).exits(0).stderr;
    assert_eq!(logged.parse::<Value>().unwrap()["level"], "WARN");

    assert!(project.wink(&["overrides", "check", "agent.toml"]).exits(1).stdout.contains(warning));
    let checked = project.wink(&["overrides", "check", "agent.toml", "--json"]).exits(1).json();
    assert_eq!(checked["stale"][0]["name"], "task");
}

#[test]
fn overrides_are_found_where_the_original_keeps_them() {
    let version_1 = reworded().read(FILE).replace("\"version\": 2", "\"version\": 1");
    let project = Project::empty();
    project.write("repo/.git/HEAD", "");
    project.write("repo/agents/a.toml", AGENT);
    project.write("repo/.weakincentives/prompts/overrides/test/agent/latest.json", &version_1);
    let render = |flags: &[&str]| {
        Ran::from(project.wink_command(&["render", "repo/agents/a.toml"]).args(flags))
            .exits(0)
            .stdout
    };
    assert!(render(&[]).ends_with("Rest.\n"));
    assert!(render(&["--overrides", "repo"]).ends_with("Rest.\n"));
    project.write(&format!("repo/{FILE}"), version_1.replace("Rest.", "Ours."));
    assert!(render(&[]).ends_with("Ours.\n"));
}

#[test]
fn a_missing_tag_or_folder_or_a_bad_file_exits_2() {
    let project = reworded();
    let error = |args: &[&str]| project.wink(args).exits(2).stderr;
    assert!(error(&["render", "agent.toml", "--tag", "v2"]).contains("agent/v2.json"));
    assert!(error(&["overrides", "check", "agent.toml", "--tag", "v2"]).contains("`v2`"));
    assert!(error(&["render", "agent.toml", "--overrides", "typo"]).contains("typo"));
    fs::write(project.path(FILE), "{\n\"version\": ").unwrap();
    let message = error(&["overrides", "seed", "agent.toml"]);
    assert!(message.contains(FILE) && message.contains("line 2"), "{message}");
    assert_eq!(project.read(FILE), "{\n\"version\": ");
}

#[test]
fn allow_tool_denies_every_other_tool() {
    let project = Project::with_agent("tools = [\"files\"]");
    let model = ScriptedModel::new()
        .call("write_file", json!({"file_path": "a.txt", "content": "a"}))
        .call("ls", json!({}))
        .text("Done.");
    assert!(project.run(&model, &["--allow-tool", "lss"]).exits(2).stderr.contains("`lss`"));
    project.run(&model, &["--allow-tool", "ls,glob", "--workspace", "."]).exits(0);
    assert!(results(&model)[0].contains("`glob`"), "{:?}", results(&model));
    let calls = &project.wink(&["show", "r1", "--json"]).exits(0).json()["calls"];
    assert_eq!((&calls[0]["ok"], &calls[1]["ok"]), (&json!(false), &json!(true)));
}
