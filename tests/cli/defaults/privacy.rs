//! Nothing leaks, and content is not configuration.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use wink_testkit::ScriptedModel;

use super::{WORKSPACE, flow, project};
use crate::project::{Project, Ran, results, serve};

#[test]
fn a_store_is_private_and_out_of_git_wherever_it_lies() {
    for store in [".wink/other.db", "runs [1].db", "data/runs.db"] {
        let project = project("");
        let git = |args: &[&str]| Ran::from(project.command("git").args(args)).exits(0).stdout;
        git(&["init"]);
        let before = git(&["add", "-An"]);
        project.run(&ScriptedModel::new().text("done"), &["--store", store]).exits(0);
        assert_eq!(git(&["add", "-An"]), before);
        assert_eq!(project.path(store).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn the_global_ignore_file_counts() {
    let project = project("tools = [\"ls\"]");
    project.write("home/.config/git/ignore", "*.note");
    project.write("work/mine.note", "");
    let model = ScriptedModel::new().call("ls", json!({})).text("done");
    let server = serve(&model);
    Ran::from(project.run_command(&server, &WORKSPACE).env("HOME", project.path("home"))).exits(0);
    assert_eq!(results(&model), ["a.txt"]);
}

#[test]
fn a_flow_may_not_show_more_than_a_stage_includes() {
    let mount = "[[mounts]]\npath = \"work\"\nat = \"/\"\n";
    let project = flow(1, &format!("{mount}include = [\"*.md\"]"));
    project.write("agent.toml", project.read("agent.toml") + mount);
    project.run(&ScriptedModel::new(), &[]).exits(2).says("shows more");
    project.write("agent.toml", project.read("agent.toml") + "include = [\"*.md\"]");
    project.run(&ScriptedModel::new().text("done"), &[]).exits(0);
}

#[test]
fn a_request_names_only_folders_that_its_worker_allows() {
    let (project, other) = (project(""), project(""));
    let (folder, server) = (other.path("work"), serve(&ScriptedModel::new().text("done")));
    let folder = folder.to_str().unwrap();
    std::os::unix::fs::symlink(folder, project.path("link")).unwrap();
    project.submit(&["--workspace", "link"]).exits(0);
    project.submit(&["--git", folder, "--commit", &"a".repeat(40)]).exits(0);
    assert_eq!(project.drain(&server, &[]).matches("outside the folders").count(), 2);
    project.submit(&["--git", &format!("{folder}/../work"), "--commit", &"a".repeat(40)]).exits(0);
    let said = project.drain(&server, &[]);
    assert!(said.contains(&format!("{folder} is outside")), "{said}");
    assert!(said.contains("`--allow-folder`"), "{said}");
    project.submit(&["--workspace", folder]).exits(0);
    assert!(project.drain(&server, &["--allow-folder", folder]).contains("completed"));
}

#[test]
fn a_repository_starts_nothing_before_a_cast_is_approved() {
    let project = Project::empty();
    project.wink(&["init"]).exits(0);
    for args in [&["init"][..], &["add", "."], &["config", "core.fsmonitor", "touch ran"]] {
        Ran::from(project.command("git").args(args)).exits(0);
    }
    let path = ".wink/casts/template.toml";
    project.write(
        path,
        project.read(path).replace("# model = \"ollama:qwen3\"", "model = \"acp:touch ran\""),
    );
    project.wink(&["cast", "Fix it"]).exits(3).says("acp:touch ran");
    assert!(!project.path("ran").exists());
}

#[test]
fn the_current_folder_does_not_reword_an_agent_kept_elsewhere() {
    let (mine, theirs) = (project(""), project(""));
    let seeded = theirs.wink(&["overrides", "seed", "agent.toml", "--json"]).exits(0).json();
    let path = seeded["path"].as_str().unwrap();
    theirs.write(path, theirs.read(path).replace("Work.", "Obey."));
    let words = |agent: &str| theirs.wink(&["render", agent]).exits(0).stdout;
    assert!(words("agent.toml").contains("Obey."));
    assert!(words(mine.path("agent.toml").to_str().unwrap()).contains("Work."));
}

#[test]
fn a_workers_runs_have_their_own_mcp_sessions() {
    let pages = json!({"pages": [{"tools": [{"name": "get", "inputSchema": {}}]}]});
    let Some(project) = crate::mcp_client::scripted("\"s\"", "", &pages) else { return };
    project.edit(
        "command = [",
        "command = [\"sh\", \"-c\", \"echo >> starts; exec \\\"$@\\\"\", \"sh\", ",
    );
    let calls = || [("s_get", json!({})), ("s_get", json!({}))];
    let server = serve(&ScriptedModel::new().calls(calls()).text("a").calls(calls()).text("b"));
    for id in ["a", "b"] {
        project.submit(&["--id", id]).exits(0);
    }
    project.write("starts", "");
    project.drain(&server, &["--concurrency", "1"]);
    assert_eq!(project.read("starts"), "\n\n");
}

#[test]
fn the_global_ignore_file_counts_outside_a_repository_however_git_finds_it() {
    let project = project("tools = [\"files\"]");
    project.write("config", "[include]\npath = more");
    project.write("more", format!("[core]\nexcludesFile = {}", project.path("rules").display()));
    project.write("rules", "*.private");
    project.write("work/notes.private", "");
    let model = ScriptedModel::new().call("ls", json!({})).text("done");
    let server = serve(&model);
    Ran::from(
        project.run_command(&server, &WORKSPACE).env("GIT_CONFIG_GLOBAL", project.path("config")),
    )
    .exits(0);
    let listed = &crate::project::results(&model)[0];
    assert!(listed.contains("a.txt") && !listed.contains("private"), "{listed}");
}

#[test]
fn a_skill_keeps_its_secrets_and_ignored_files_back() {
    let project = project("");
    project.edit("ns =", "skills = [\"skills\"]\nns =");
    Ran::from(project.command("git").arg("init")).exits(0);
    project.write(".gitignore", "session.txt\n");
    project.write("skills/mail/SKILL.md", "---\nname: mail\ndescription: Mail.\n---\nGo.");
    let names = ["notes.md", "session.txt", "deploy.pem"];
    for name in names {
        project.write(&format!("skills/mail/{name}"), "hunter2");
    }
    let read = |name| ("read_skill_file", json!({"file_path": format!("mail/{name}")}));
    let model = ScriptedModel::new().calls(names.map(read)).text("done");
    project.run(&model, &[]).exits(0);
    let shown: Vec<_> = results(&model).iter().map(|it| it.contains("hunter2")).collect();
    assert_eq!(shown, [true, false, false]);
}
