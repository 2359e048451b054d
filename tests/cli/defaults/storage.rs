//! Nothing is lost.

use serde_json::json;
use test_support::{RedisServer, require_program};
use wink_testkit::{ScriptedModel, text_reply};

use super::{WORKSPACE, flow, project, write};
use crate::project::{NOTIFY, Project, serve};

#[test]
fn prune_spares_work_until_it_has_been_applied_and_delete_says_what_it_drops() {
    let [applied, dropped] = [(); 2].map(|()| {
        let project = project("tools = [\"files\"]");
        project
            .run(&ScriptedModel::new().calls([write("b", "new")]).text("done"), &WORKSPACE)
            .exits(0);
        project.wink(&["prune", "--older-than", "0"]).exits(0).says("kept 1 run");
        project
    });
    applied.wink(&["apply", "r1"]).exits(0);
    applied.wink(&["replay", "r1"]).exits(0);
    applied.write("work/b", "edited further");
    assert_eq!(applied.wink(&["prune", "--older-than", "0"]).exits(0).stdout, "r1\n");
    dropped.wink(&["delete", "r1"]).exits(0).says("never applied");
}

#[test]
fn a_tree_moves_whole_and_keeps_its_id() {
    let project = flow(2, &format!("tools = [\"notify\"]{NOTIFY}"));
    let server = serve(&ScriptedModel::new().call("notify", json!({})).text("one").text("two"));
    project.run_on(&server, &["--max-steps", "2"]).exits(4);
    let (export, other) = (project.wink(&["export", "r1"]).exits(0).stdout, Project::empty());
    other.pipe(&export, &["import", "-", "--id", "r2"]).exits(2).says("keeps its id");
    other.pipe(&export, &["import", "-"]).exits(0);
    assert_eq!(other.wink(&["export", "r1"]).exits(0).stdout, export);
    other.wink(&["resume", "r1", "--max-steps", "3", "--base-url", server.url()]).exits(0);
    assert_eq!(project.read("sent"), "{}\n");
}

#[test]
fn a_run_fails_once_its_store_is_deleted() {
    let project = project("");
    let store = project.path(".wink");
    let model = ScriptedModel::from_fn(move |_| {
        std::fs::remove_dir_all(&store).unwrap();
        Ok(text_reply("done"))
    });
    project.run(&model, &[]).exits(1).says("deleted or replaced");
}

#[test]
fn a_redis_that_can_lose_writes_is_refused_unless_the_url_accepts_that() {
    if !require_program("redis-server") {
        return;
    }
    let (project, redis) = (project(""), RedisServer::start().unwrap());
    redis
        .command(&["CONFIG", "SET", "appendfsync", "everysec", "maxmemory-policy", "allkeys-lru"])
        .unwrap();
    let refused = project.submit(&["--store", redis.url()]).exits(2);
    refused.says("`appendfsync always` and `maxmemory-policy noeviction`");
    project.submit(&["--store", &format!("{}?durability=unchecked", redis.url())]).exits(0);
    let safe = ["CONFIG", "SET", "appendfsync", "always", "maxmemory-policy", "noeviction"];
    redis.command(&safe).unwrap();
    for lacking in ["-config", "-info"] {
        redis.command(&["ACL", "SETUSER", "default", "+@all", lacking]).unwrap();
        project.submit(&["--store", redis.url()]).exits(2).says("+config|get +info");
    }
}

#[test]
fn an_external_call_and_a_submission_wait_for_the_replica() {
    if !require_program("redis-server") {
        return;
    }
    let primary = RedisServer::start().unwrap();
    let replica = primary.start_replica().unwrap();
    let run = |code| {
        let project = project(&format!("tools = [\"notify\"]{NOTIFY}"));
        let model = ScriptedModel::new().call("notify", json!({})).text("done");
        project.run(&model, &["--store", &format!("{}?prefix=p{code}", primary.url())]).exits(code);
        project.path("sent").exists()
    };
    assert!(run(0));
    replica.command(&["CLIENT", "PAUSE", "60000"]).unwrap();
    assert!(!run(1));
    project("")
        .submit(&["--store", primary.url()])
        .exits(1)
        .says("has not confirmed")
        .says("may have been queued");
}

#[test]
fn the_shell_goes_on_after_its_private_copy_is_deleted() {
    let project = project("tools = [\"shell\"]\n[sandbox]\nbackend = \"unconfined\"");
    let temporary = project.path("tmp");
    let model = ScriptedModel::from_fn(move |request| {
        _ = std::fs::remove_dir_all(&temporary);
        let show =
            wink_testkit::calls_reply([("shell_execute", json!({"command": ["cat", "a.txt"]}))]);
        Ok(if request.tool_results().len() < 2 { show } else { text_reply("done") })
    });
    let server = serve(&model);
    crate::project::Ran::from(
        project.run_command(&server, &WORKSPACE).env("TMPDIR", project.path("tmp")),
    )
    .exits(0);
    assert!(crate::project::results(&model).iter().all(|result| result.contains("old")));
}

#[test]
fn a_file_is_not_replaced_by_the_reply_that_reads_it() {
    let (project, read) =
        (project("tools = [\"files\"]"), ("read_file", json!({"file_path": "a.txt"})));
    let edit = ("edit_file", json!({"file_path": "a.txt", "old_string": "o", "new_string": "b"}));
    let model = ScriptedModel::new()
        .calls([read.clone(), edit, write("a.txt", "blind"), write("b", "1"), write("b", "2")])
        .calls([read, write("a.txt", "seen"), write("a.txt", "again")])
        .text("done");
    project.run(&model, &WORKSPACE).exits(0);
    let refused = crate::project::results(&model).into_iter().map(|it| it.contains("same reply"));
    assert_eq!(
        refused.collect::<Vec<_>>(),
        [false, false, true, false, false, false, false, false]
    );
}

#[test]
fn the_diff_of_a_stopped_flow_names_the_stages_that_hold_its_changes() {
    let project = flow(2, "tools = [\"files\"]");
    let model = ScriptedModel::new().calls([write("b", "1")]).text("one").calls([write("c", "2")]);
    project.run(&model, &[&WORKSPACE[..], &["--max-steps", "3"]].concat()).exits(4);
    project.wink(&["diff", "r1"]).exits(0).says("has changes of its own");
    project.wink(&["apply", "r1"]).exits(0).says("has changes of its own");
}

#[test]
fn a_file_that_a_command_moves_to_an_ignored_path_is_kept() {
    let project = project("tools = [\"shell\"]\n[sandbox]\nbackend = \"unconfined\"");
    project.write("work/.gitignore", "old/\n*.bak\n");
    project.write("work/b.txt", "b\n");
    project.write("work/c.txt", "c\n");
    let model = ScriptedModel::new().calls(
        [
            "mkdir old && mv a.txt old/ && echo moved >> old/a.txt && mv b.txt b.bak && cp c.txt old/ && rm c.txt",
            "echo more >> old/a.txt && mv b.bak b.txt",
        ]
        .map(|script| ("shell_execute", json!({"command": ["sh", "-c", script]}))),
    );
    project.run(&model.text("done"), &WORKSPACE).exits(0);
    let applied = project.wink(&["apply", "r1"]).exits(0).stdout;
    assert_eq!(applied, "deleted  a.txt\ndeleted  c.txt\nadded    old/a.txt\n");
    assert_eq!(project.read("work/old/a.txt"), "old\nmoved\nmore\n");
}

#[test]
fn a_first_apply_leaves_alone_a_file_that_the_diff_does_not_list() {
    let project = project("tools = [\"files\"]");
    let calls = [write("b", ""), ("rm", json!({"path": "b"})), write("c", "")];
    project.run(&ScriptedModel::new().calls(calls).text("done"), &WORKSPACE).exits(0);
    project.write("work/b", "");
    for _ in 0..2 {
        project.wink(&["apply", "r1"]).exits(0).says("left b as it is");
        assert!(project.path("work/b").exists());
    }
}

#[test]
fn prune_spares_the_work_of_a_helper_that_has_not_reported() {
    let project = project(&format!(
        "tools = [\"files\", \"task\", \"notify\"]{NOTIFY}[policies]\napproval = [{{ tool = \"notify\" }}]"
    ));
    let model = ScriptedModel::from_fn(|request| {
        let (said, task) =
            (format!("{:?}", request.messages), |text| ("task", json!({"task": text})));
        Ok(match (said.contains("WAIT"), said.contains("WRITE"), request.tool_results().len()) {
            (true, ..) => wink_testkit::calls_reply([("notify", json!({}))]),
            (_, true, 0) => wink_testkit::calls_reply([write("helper", "")]),
            (_, true, _) => text_reply("done"),
            _ => wink_testkit::calls_reply([write("own", ""), task("WAIT"), task("WRITE")]),
        })
    });
    project.run(&model, &WORKSPACE).exits(3);
    project.wink(&["cancel", "r1"]).exits(0);
    assert_eq!(project.wink(&["apply", "r1"]).exits(0).stderr.matches("the child").count(), 1);
    project.wink(&["prune", "--older-than", "0"]).exits(0).says("kept 1 run");
}

#[test]
fn a_move_that_cannot_be_staged_is_undone() {
    let project = project("tools = [\"shell\"]\n[sandbox]\nbackend = \"unconfined\"");
    project.write("work/.gitignore", "old/\n");
    project.write("work/old/z", "");
    let scripts = ["mv a.txt b", "mkdir old && touch old/made", "mv b old/", "echo * old/*"];
    let calls = scripts.map(|script| ("shell_execute", json!({"command": ["sh", "-c", script]})));
    let model = ScriptedModel::new().calls(calls).text("done");
    project.run(&model, &WORKSPACE).exits(0);
    let results = crate::project::results(&model);
    assert!(results[2].contains("undone") && results[3].ends_with("b old old/made"), "{results:?}");
}

#[test]
fn a_fork_undoes_what_its_parent_last_applied() {
    let project = project("tools = [\"files\"]");
    let model = ScriptedModel::new().calls([write("k", "")]).calls([write("b", "")]).text("done");
    let server = serve(&model.call("rm", json!({"path": "b"})).text("undone"));
    project.run_on(&server, &[&WORKSPACE[..], &["--max-steps", "1"]].concat()).exits(4);
    project.wink(&["apply", "r1"]).exits(0);
    project.wink(&["resume", "r1", "--max-steps", "9"]).exits(0);
    project.wink(&["apply", "r1"]).exits(0);
    project.wink(&["fork", "r1", "--at", "2", "--id", "f"]).exits(0);
    project.wink(&["resume", "f"]).exits(0);
    assert_eq!(project.wink(&["apply", "f"]).exits(0).stdout, "deleted  b\n");
}

#[test]
fn a_fork_undoes_what_was_applied_though_its_parent_is_gone() {
    let project = project("tools = [\"files\"]");
    let model = ScriptedModel::new().calls([write("b", "")]).text("done").text("still");
    let server = serve(&model.call("rm", json!({"path": "b"})).text("undone"));
    project.run_on(&server, &WORKSPACE).exits(0);
    project.wink(&["apply", "r1"]).exits(0);
    project.wink(&["resume", "r1", "--message", "Sure?"]).exits(0);
    project.wink(&["fork", "r1", "--at", "3", "--id", "f", "--message", "Undo."]).exits(0);
    project.wink(&["resume", "f"]).exits(0);
    project.wink(&["delete", "r1"]).exits(0);
    assert_eq!(project.wink(&["apply", "f"]).exits(0).stdout, "deleted  b\n");
    project.write("work/b", "");
    project.wink(&["apply", "f"]).exits(0).says("left b as it is");
}

#[test]
fn a_moved_file_is_kept_though_another_takes_its_place_but_a_backup_is_not() {
    let project = project("tools = [\"shell\"]\n[sandbox]\nbackend = \"unconfined\"");
    project.write("work/.gitignore", "old/\n*.bak\n");
    project.write("work/b.txt", "b\n");
    let script = "mkdir old && mv a.txt old/ && echo new > a.txt && sed -i.bak s/b/c/ b.txt";
    let model =
        ScriptedModel::new().call("shell_execute", json!({"command": ["sh", "-c", script]}));
    project.run(&model.text("done"), &WORKSPACE).exits(0);
    let applied = project.wink(&["apply", "r1"]).exits(0).stdout;
    assert_eq!(applied, "modified a.txt\nmodified b.txt\nadded    old/a.txt\n");
}

#[test]
fn a_file_is_not_replaced_after_compaction_has_cut_its_read() {
    for steps in ["1", "2", "9"] {
        let project = project("tools = [\"files\"]");
        project.write("work/long", "a line of the long file\n".repeat(1000));
        let read = ("read_file", json!({"file_path": "long"}));
        let model = ScriptedModel::new().calls([read]).calls([write("long", "")]).text("done");
        let (server, flags) = (serve(&model), ["--context-tokens", "6000", "--max-steps", steps]);
        project.run_on(&server, &[&WORKSPACE[..], &flags].concat());
        project.wink(&["resume", "r1", "--max-steps", "9"]).exits(0);
        assert!(model.requests()[1].tool_results()[0].content.text().contains("[Cut after"));
        assert_eq!(project.wink(&["diff", "r1"]).exits(0).stdout, "");
    }
}

#[test]
fn only_a_new_folder_can_ignore_itself() {
    let project = project("tools = [\"shell\"]\n[sandbox]\nbackend = \"unconfined\"");
    project.write("work/data/old", "");
    let scripts = [
        "mkdir new; echo '*' | tee data/.gitignore new/.gitignore",
        "mv a.txt new/",
        "touch new/b",
    ];
    let calls = scripts.map(|script| ("shell_execute", json!({"command": ["sh", "-c", script]})));
    project.run(&ScriptedModel::new().calls(calls).text("done"), &WORKSPACE).exits(0);
    let applied = project.wink(&["apply", "r1"]).exits(0).stdout;
    assert_eq!(applied, "deleted  a.txt\nadded    data/.gitignore\nadded    new/a.txt\n");
}
