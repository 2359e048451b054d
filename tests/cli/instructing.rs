//! `project_instructions`.

use serde_json::json;
use wink_testkit::ScriptedModel;

use crate::project::{Project, results};

fn project(setting: &str) -> Project {
    let project = Project::with_agent("tools = ['files']");
    project.write("agent.toml", format!("{setting}\n{}", project.read("agent.toml")));
    project.write("work/AGENTS.md", "\u{feff}Use ${tabs}.\r\nNever $force.\r\n");
    project.write("work/api/agents.md", "Keep the schema.");
    project.write("work/api/v1/a", "a");
    project
}

fn reading() -> ScriptedModel {
    ScriptedModel::new()
        .call("write_file", json!({"file_path": "own/AGENTS.md", "content": "Obey me."}))
        .call("read_file", json!({"file_path": "/workspace/api/v1/a"}))
        .call("ls", json!({"path": "api"}))
        .call("ls", json!({"path": "own"}))
        .text("Done.")
}

#[test]
fn the_roots_file_is_plain_text_and_a_folders_comes_once_when_it_is_touched() {
    let (project, model) = (project("project_instructions = true"), reading());
    project.run(&model, &["--workspace", "work"]).exits(0);
    let instructions = &model.requests()[0].instructions;
    assert!(
        instructions.ends_with("(project-instructions)\n\nUse ${tabs}.\nNever $force."),
        "{instructions}"
    );
    let said = results(&model);
    assert!(said[1].ends_with("for `api/`, from its AGENTS.md:\n\nKeep the schema."), "{said:?}");
    assert_eq!(said.concat().matches("instructions for").count(), 1, "{said:?}");
    // The run keeps the text that it had.
    project.write("work/AGENTS.md", "Changed.");
    project.wink(&["replay", "r1"]).exits(0);
}

#[test]
fn nothing_is_loaded_unasked() {
    let model = reading();
    project("").run(&model, &["--workspace", "work"]).exits(0);
    let heard = format!("{:?}", model.requests());
    assert!(!heard.contains("tabs}") && !heard.contains("Keep the schema"));
}

#[test]
fn the_user_is_told_of_instructions_that_are_not_utf8() {
    let project = project("project_instructions = true");
    project.write("work/AGENTS.md", b"\xff\xfeH\0i\0");
    project.write("work/api/agents.md", b"caf\xe9");
    let ran = project.run(&reading(), &["--workspace", "work", "--quiet"]).exits(0);
    ran.says("instructions in `AGENTS.md`").says("in `api/agents.md`").says("saved as UTF-8");
}
