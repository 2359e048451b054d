use std::fs;

use insta::assert_snapshot;
use rustix::process::Signal;
use serde_json::{Value, json};
use wink_testkit::{ScriptedModel, text_reply};

use crate::approving::{guarded, page};
use crate::live::{Live, until};
use crate::project::{AGENT, Project, Ran, results, serve};
use crate::submitting::echo;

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

#[test]
fn a_running_worker_follows_its_overrides_and_outlasts_an_invalid_file() {
    let (project, server) = (Project::with_agent(""), serve(&echo()));
    let mut worker = project.worker(&server, &[]);
    let answer = || project.submit(&["--wait"]).exits(0).stdout;
    assert_eq!(answer(), "Work.\n");
    project.wink(&["overrides", "seed", "agent.toml"]).exits(0);
    let seeded = project.read(FILE);
    project.write(FILE, seeded.replace("Work.", "Rest."));
    assert_eq!(answer(), "Rest.\n");
    for invalid in [&seeded[..40], &seeded[..40], "", &seeded.replace("Work.", "${absent}")] {
        project.write(FILE, invalid);
        assert_eq!(answer(), "Rest.\n");
    }
    project.write(FILE, seeded.replace("Work.", "Play."));
    assert_eq!(answer(), "Play.\n");
    fs::remove_file(project.path(FILE)).unwrap();
    assert_eq!(answer(), "Work.\n");
    let said = worker.signal(Signal::TERM).exits(0);
    assert_eq!(said.matches("keeping the last valid overrides").count(), 3, "{said}");
}

#[test]
fn a_request_is_tried_again_while_its_tag_is_half_saved() {
    let (project, server) = (Project::with_agent(""), serve(&echo()));
    let file = FILE.replace("latest", "new");
    project.wink(&["overrides", "seed", "agent.toml", "--tag", "new"]).exits(0);
    let whole = project.read(&file).replace("Work.", "Rest.");
    project.write(&file, &whole[..40]);
    let request = ["--id", "r1", "--tag", "new"];
    project.submit(&request).exits(0);
    let _worker = project.worker(&server, &[]);
    until(|| project.show("r1")["queue"]["reason"].is_string());
    project.write(&file, whole);
    assert_eq!(project.submit(&[&request[..], &["--wait"]].concat()).exits(0).stdout, "Rest.\n");
}

/// Makes `agent.toml` a flow whose stages run that agent one after the other.
fn make_flow(project: &Project) {
    project.write("stage.toml", project.read("agent.toml"));
    let stage = |name| format!("[[stages]]\nname = \"{name}\"\nagent = \"stage.toml\"\n");
    project.write("agent.toml", format!("{}{}needs = [\"a\"]", stage("a"), stage("b")));
}

#[test]
fn an_edited_tag_is_no_changed_definition_to_a_workers_run() {
    for (is_flow, rule) in [(false, "dead-letter"), (false, "defer:1h"), (true, "dead-letter")] {
        let project = guarded();
        project.wink(&["overrides", "seed", "agent.toml"]).exits(0);
        let mut model = ScriptedModel::new();
        if is_flow {
            make_flow(&project);
            model = model.text("first");
        }
        let model = model.calls([page("a")]).calls([page("b")]).text("done");
        let server = serve(&model);
        project.submit(&["--id", "r1"]).exits(0);
        project.drain(&server, &[]);
        project.write(FILE, project.read(FILE).replace("Work.", "Rest."));
        for _ in 0..2 {
            project.wink(&["approve", "r1"]).exits(0);
            project.drain(&server, &["--on-change", rule]);
        }
        assert_eq!(project.show("r1")["status"], "completed", "{}", project.show("r1"));
        assert_eq!(model.requests().len(), 3 + usize::from(is_flow));
        assert!(model.requests().pop().unwrap().instructions.contains("Rest."));
    }
}

#[test]
fn an_edited_tag_does_not_hide_a_stages_changed_script() {
    let project = guarded();
    project.edit("[\"sh\", \"-c\", \"cat >> sent; echo paged\"]", "[\"sh\", \"page.sh\"]");
    project.write("page.sh", "echo paged");
    project.wink(&["overrides", "seed", "agent.toml"]).exits(0);
    make_flow(&project);
    let model = ScriptedModel::new().text("first").calls([page("a")]).calls([page("b")]);
    let server = serve(&model.text("done"));
    project.submit(&["--id", "r1"]).exits(0);
    project.drain(&server, &[]);
    for (path, old, new) in [(FILE, "Work.", "Rest."), ("page.sh", "paged", "woken")] {
        project.write(path, project.read(path).replace(old, new));
        project.wink(&["approve", "r1"]).exits(0);
        project.drain(&server, &["--on-change", "dead-letter"]);
    }
    let error = project.show("r1")["error"]["message"].take();
    assert!(error.as_str().is_some_and(|it| it.contains("has changed")), "{error}");
}

#[test]
fn an_edited_tag_does_not_hide_a_changed_definition() {
    let (project, server) = (guarded(), serve(&ScriptedModel::new().calls([page("a")])));
    project.submit(&["--id", "r1"]).exits(0);
    project.drain(&server, &[]);
    project.edit("Pages the owner.", "Wakes the owner.");
    project.wink(&["overrides", "seed", "agent.toml"]).exits(0);
    project.wink(&["approve", "r1"]).exits(0);
    project.drain(&server, &["--on-change", "dead-letter"]);
    assert_eq!(project.queue()["dead"], 1);
}

#[test]
fn an_eval_keeps_the_overrides_that_it_began_with() {
    for (is_flow, is_queued) in [(false, false), (false, true), (true, false), (true, true)] {
        let project = reworded();
        if is_flow {
            make_flow(&project);
        }
        let (path, edited) = (project.path(FILE), project.read(FILE).replace("Rest.", "Play."));
        let model = ScriptedModel::from_fn(move |_| {
            fs::write(&path, &edited).unwrap();
            Ok(text_reply("done"))
        });
        let server = serve(&model);
        project
            .write("cases.jsonl", "{\"id\": \"a\", \"input\": {}}\n{\"id\": \"b\", \"input\": {}}");
        let mut eval = project.wink_command(&["eval", "agent.toml", "cases.jsonl"]);
        eval.args(["--scorer", "completed", "--threshold", "1", "--concurrency", "1"]);
        let worker = is_queued.then(|| project.worker(&server, &[]));
        match worker {
            Some(_) => eval.arg("--queue"),
            None => eval.args(["--model", "chat:m", "--base-url", server.url()]),
        };
        Live::piped(eval).exits(0);
        let requests = model.requests();
        assert_eq!(requests.len(), if is_flow { 4 } else { 2 });
        assert!(requests.iter().all(|seen| seen.instructions.contains("Rest.")));
    }
}
