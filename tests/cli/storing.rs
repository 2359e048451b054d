use serde_json::json;
use wink_testkit::{ScriptedModel, ScriptedServer};

use crate::approving::{guarded, page};
use crate::live::{Live, until};
use crate::project::{Project, serve};

#[test]
fn cancel_ends_a_run_that_hangs_on_the_model_or_on_a_tool() {
    let project = Project::with_agent(
        "tools = [\"hang\"]\n[tools.hang]\ndescription = \"Hangs.\"\n\
         command = [\"sh\", \"-c\", \"touch begun; exec sleep 600\"]",
    );
    for model in [ScriptedModel::new().hang(), ScriptedModel::new().call("hang", json!({}))] {
        let (server, uses_tool) = (serve(&model), project.path(".wink").exists());
        let mut live = Live::piped(project.run_command(&server, &[]));
        until(|| model.remaining() == 0 && project.path("begun").exists() == uses_tool);
        let cancelled = project.wink(&["cancel", "r1", "--json"]).exits(0).json();
        assert_eq!(cancelled["error"]["kind"], "cancelled");
        assert!(live.exits(4).contains("no further unless you continue with `wink resume r1`"));
        assert_eq!(project.wink(&["runs", "--json"]).json()[0]["error"]["kind"], "cancelled");
        project.wink(&["delete", "r1"]).exits(0);
    }
    project.wink(&["cancel", "r1"]).exits(2).says("there is no run `r1`");
    project.wink(&["delete", "r1"]).exits(2).says("there is no run `r1`");
}

#[test]
fn prune_deletes_only_old_finished_runs() {
    let project = guarded();
    let model = ScriptedModel::new().calls([page("a")]).calls([page("b")]).text("done");
    let server = serve(&model);
    for (id, code) in [("waits", 3), ("cancelled", 3), ("done", 0)] {
        let run =
            ["run", "agent.toml", "--model", "chat:m", "--base-url", server.url(), "--id", id];
        project.wink(&run).exits(code);
    }
    project.wink(&["fork", "done", "--at", "0", "--id", "stopped"]).exits(0);
    project.wink(&["cancel", "cancelled"]).exits(0);
    project.wink(&["approve", "cancelled"]).exits(2);
    assert_eq!(
        project.wink(&["cancel", "done"]).exits(0).stdout,
        "run done has already completed\n"
    );
    let prune = |flags: &[&str]| project.wink(&[&["prune", "--older-than"], flags].concat());
    for age in ["30", "soon", "1 month", "1d ago"] {
        prune(&[age]).exits(2).says("such as 30d");
    }
    assert_eq!(prune(&["30d"]).exits(0).stdout, "");
    assert_eq!(prune(&["0", "--dry-run"]).exits(0).stdout, "done\ncancelled\n");
    assert_eq!(project.ids(&["--status", "waiting", "--limit", "1"]), ["waits"]);
    assert_eq!(prune(&["0s", "--json"]).exits(0).json()["deleted"], json!(["done", "cancelled"]));
    assert_eq!(project.ids(&[]), ["stopped", "waits"]);
    prune(&["0s", "--include-stopped"]).exits(0);
    assert_eq!(project.ids(&[]), ["waits"]);
}

fn stopped_run() -> (Project, ScriptedServer) {
    let project = Project::with_agent("tools = [\"files\"]");
    let write = json!({"file_path": "a", "content": "kept"});
    let server = serve(&ScriptedModel::new().call("write_file", write).text("done"));
    project.run_on(&server, &["--workspace", ".", "--max-steps", "1"]).exits(4);
    (project, server)
}

#[test]
fn an_exported_run_goes_on_in_another_store() {
    let ((project, server), other) = (stopped_run(), Project::empty());
    let lines = project.wink(&["export", "r1"]).exits(0).stdout;
    other.write("r1.jsonl", format!("\u{feff}{}", lines.replace('\n', "\r\n")));
    let imported = other.wink(&["import", "r1.jsonl"]).exits(0);
    assert_eq!(imported.says("agent.toml").says(server.url()).says("`apply`").stdout, "r1\n");
    other.wink(&["import", "r1.jsonl"]).exits(2).says("already exists");
    assert_eq!(
        other.pipe(&lines, &["import", "-", "--id", "r2", "--json"]).exits(0).json()["id"],
        "r2"
    );
    other.pipe(&lines[..lines.len() / 2], &["import", "-", "--id", "r3"]).exits(2).says("stdin");
    other.wink(&["import", "r1.jsonl", "--store", "memory"]).exits(0);
    other.wink(&["import", "absent"]).exits(2);
    other.wink(&["export", "absent"]).exits(2);
    assert_eq!(other.ids(&[]), ["r2", "r1"]);

    other.wink(&["resume", "r2", "--max-steps", "2"]).exits(2).says("was imported");
    let server = crate::project::serve(&ScriptedModel::new().text("done"));
    let resume = ["resume", "r2", "--max-steps", "2", "--base-url", server.url()];
    assert_eq!(other.wink(&resume).exits(0).stdout, "done\n");
    assert_eq!(other.wink(&["diff", "r2"]).stdout, project.wink(&["diff", "r1"]).stdout);
}

#[test]
fn compact_shrinks_what_is_sent_and_the_transcript_keeps_it_all() {
    let project = Project::with_agent("tools = [\"files\"]");
    let write = |name| json!({"file_path": name, "content": "verbose ".repeat(500)});
    let model = ["a", "b", "c"]
        .into_iter()
        .fold(ScriptedModel::new(), |m, name| m.call("write_file", write(name)));
    let server = serve(&model.clone().text("Three files are written.").text("done"));
    project.run_on(&server, &["--max-steps", "3"]).exits(4);
    let compacted = &project.wink(&["compact", "r1", "--json"]).exits(0).json()["compacted"];
    assert!(
        compacted["tokens_after"].as_u64().unwrap() < compacted["tokens_before"].as_u64().unwrap()
    );
    project.wink(&["resume", "r1", "--max-steps", "9"]).exits(0);

    let sent = server.requests().pop().unwrap().body.to_string();
    assert!(sent.contains("Three files are written.") && sent.matches("verbose").count() < 1500);
    let shown = project.wink(&["show", "r1", "--transcript", "--json"]).exits(0).json();
    assert_eq!(shown["transcript"].to_string().matches("verbose").count(), 1500);
    assert!(project.wink(&["show", "r1", "--transcript"]).stdout.contains("model:\n  done"));
    project.wink(&["replay", "r1"]).exits(0);
}
