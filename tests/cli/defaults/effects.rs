//! An effect happens once, and limits hold.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use wink_agents::journal::MemoryStore;
use wink_agents::runtime::{Runner, SystemClock};
use wink_agents::{BoxFuture, Clock, Timestamp};
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer, calls_reply, text_reply};

use super::{flow, project};
use crate::live::{Live, until};
use crate::project::{NOTIFY, results, said, serve};

#[test]
fn a_call_that_failed_outside_counts_against_its_limit_in_a_helper_too() {
    let project = project(&format!(
        "tools = [\"task\", \"notify\"]{NOTIFY}[policies]\nmax_calls = {{ notify = 1 }}"
    ));
    project.edit("echo paged", "exit 1");
    let model = ScriptedModel::new()
        .call("task", json!({"task": "Page."}))
        .call("notify", json!({}))
        .text("no");
    let model = model.call("notify", json!({})).text("done");
    project.run(&model, &[]).exits(0);
    assert!(results(&model)[1].contains("reached its limit"));
    assert_eq!(project.read("sent"), "{}\n");
}

#[test]
fn a_stage_that_acted_and_failed_goes_on_in_its_own_conversation() {
    let project = flow(
        1,
        &format!(
            "tools = [\"notify\", \"files\"]{NOTIFY}[completion]\nfiles = [\"b\"]\nmax_continuations = 0"
        ),
    );
    let model = ScriptedModel::new().call("notify", json!({})).text("early");
    let model = model.calls([super::write("b", "")]).text("done");
    let server = serve(&model);
    project.run_on(&server, &[]).exits(1);
    project.wink(&["resume", "r1"]).exits(0);
    assert!(said(&model).last().unwrap().contains("do not repeat"));
    assert_eq!((project.read("sent"), project.ids(&["--parent", "r1"]).len()), ("{}\n".into(), 1));
}

#[test]
fn a_helper_that_has_acted_is_neither_forked_nor_revived() {
    let project = project(&format!("tools = [\"task\", \"notify\"]{NOTIFY}"));
    let model = ScriptedModel::new()
        .call("task", json!({"task": "Page."}))
        .call("notify", json!({}))
        .hang()
        .text("done");
    let server = serve(&model);
    let live = Live::piped(project.run_command(&server, &[]));
    until(|| model.requests().len() == 3);
    drop(live);
    project.wink(&["fork", "r1", "--at", "1"]).exits(2).says("would repeat");
    project.wink(&["fork", "r1", "--at", "0", "--id", "early"]).exits(0);

    let helper = project.ids(&["--parent", "r1"]).into_iter().find(|id| id != "early").unwrap();
    project.wink(&["cancel", &helper]).exits(0);
    project.wink(&["resume", "r1"]).exits(0);
    assert!(results(&model)[0].contains("cancelled"));
}

#[test]
fn a_run_without_limits_stops_every_200_steps_and_one_with_any_limit_does_not() {
    let model = || {
        ScriptedModel::from_fn(|request| {
            let step = request.tool_results().len();
            Ok(if step < 210 {
                calls_reply([("ls", json!({"path": step.to_string()}))])
            } else {
                text_reply("done")
            })
        })
    };
    let (free, server) = (project("tools = [\"ls\"]"), serve(&model()));
    assert_eq!(free.run_on(&server, &["--json"]).exits(4).json()["steps"], 200);
    free.wink(&["resume", "r1"]).exits(0);
    project("tools = [\"ls\"]").run(&model(), &["--deadline-seconds", "600"]).exits(0);
}

#[test]
fn a_token_limit_holds_by_estimate_across_a_resumption() {
    let call = json!({"index": 0, "id": "c", "function": {"name": "ls", "arguments": "{}"}});
    let delta = json!({"content": "word ".repeat(400), "tool_calls": [call]});
    let reply = RawResponse::events([
        json!({"choices": [{"delta": delta, "finish_reason": "tool_calls"}]}),
    ]);
    let (project, server) = (flow(1, "tools = [\"ls\"]"), ScriptedServer::raw([reply]).unwrap());
    let run = project.run_on(&server, &["--max-total-tokens", "400", "--json"]).exits(4).json();
    assert_eq!(run["usage"]["output_tokens"], 0);
    assert!(run["estimated_usage"]["output_tokens"].as_u64() > Some(400));
    project.wink(&["resume", "r1"]).exits(4);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_billed_failure_is_counted() {
    let usage = json!({"input_tokens": 700, "output_tokens": 30});
    let failed = json!({"status": "failed", "error": {"code": "invalid_prompt", "message": "no"}, "usage": usage});
    let server = ScriptedServer::raw([RawResponse::events([
        json!({"type": "response.failed", "response": failed}),
    ])])
    .unwrap();
    let project = project("");
    project
        .wink(&[
            "run",
            "agent.toml",
            "--id",
            "r1",
            "--model",
            "openai:m",
            "--base-url",
            server.url(),
        ])
        .exits(1);
    assert_eq!(project.show("r1")["usage"]["input_tokens"], 700);

    let failed = json!({"status": "failed", "error": {"code": "server_error", "message": "no"}, "usage": usage});
    let server = ScriptedServer::raw([RawResponse::events([
        json!({"type": "response.failed", "response": failed}),
    ])])
    .unwrap();
    let run = [
        "run",
        "agent.toml",
        "--max-total-tokens",
        "500",
        "--model",
        "openai:m",
        "--base-url",
        server.url(),
    ];
    project.wink(&run).exits(4).says("730 tokens");
}

#[test]
fn a_deadline_ends_a_run_whose_stderr_nobody_reads() {
    let project = project("tools = [\"ls\"]");
    let calls = (0..900).map(|n| ("ls", json!({"path": format!("{n:090}")})));
    let server = serve(&ScriptedModel::new().calls(calls).hang());
    let mut command = project.run_command(&server, &["--deadline-seconds", "4"]);
    let mut wink = command.stderr(std::process::Stdio::piped()).spawn().unwrap();
    until(|| wink.try_wait().unwrap().is_some());
    assert_eq!(wink.wait().unwrap().code(), Some(4));
}

/// A command that notes its effect, and ends once there is a file `go`.
const SLOW: &str = "[tools.pay]\ndescription = \"Pays.\"\n\
    command = [\"sh\", \"-c\", \"echo >> paid; until [ -e go ]; do sleep 0.01; done\"]\n";

#[test]
fn a_dismissed_helpers_call_in_doubt_counts_against_the_limit() {
    let project = project(&format!(
        "tools = [\"task\", \"pay\"]\n{SLOW}[policies]\nmax_calls = {{ pay = 1 }}"
    ));
    let model = ScriptedModel::new().call("task", json!({"task": "Pay."})).call("pay", json!({}));
    let server = serve(&model.call("pay", json!({})).text("done"));
    let live = Live::piped(project.run_command(&server, &[]));
    until(|| project.path("paid").exists());
    drop(live);
    project.write("go", "");
    project.wink(&["resume", "r1", "--message", "Go on."]).exits(0);
    assert_eq!(project.read("paid"), "\n");
}

#[test]
fn a_stopping_worker_lets_a_stage_finish_its_call_and_begin_no_other() {
    let project = flow(1, &format!("tools = [\"pay\"]\n{SLOW}"));
    let server = serve(&ScriptedModel::new().calls([("pay", json!({})), ("pay", json!({}))]));
    project.submit(&["--id", "r1"]).exits(0);
    let mut worker = project.worker(&server, &[]);
    until(|| project.path("paid").exists());
    worker.signal(rustix::process::Signal::TERM).shows("stopping");
    project.wink(&["runs"]).exits(0);
    project.write("go", "");
    worker.exits(0);
    let journal = project.wink(&["export", "r1"]).exits(0).stdout;
    assert_eq!((project.read("paid"), journal.matches("tool.finished").count()), ("\n".into(), 1));
}

#[test]
fn a_stream_that_breaks_off_with_no_usage_counts_by_estimate() {
    let chunk = json!({"choices": [{"delta": {"content": "word ".repeat(1000)}}]});
    let server = ScriptedServer::raw([RawResponse::events([chunk]).cut()]).unwrap();
    project("").run_on(&server, &["--max-total-tokens", "500"]).exits(4).says("max_total_tokens");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_loop_is_noticed_though_compaction_takes_its_results_away() {
    let project = project("tools = [\"read_file\"]");
    for name in 0..3 {
        project.write(&format!("work/{name}"), format!("a row of file {name}\n").repeat(1200));
    }
    let turn = std::sync::atomic::AtomicUsize::new(0);
    let model = ScriptedModel::from_fn(move |request| {
        if request.tools.is_empty() || request.tool_choice == wink_agents::ToolChoice::None {
            return Ok(text_reply("done"));
        }
        let name = turn.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % 3;
        Ok(calls_reply([("read_file", json!({"file_path": name.to_string()}))]))
    });
    let flags = ["--workspace", "work", "--context-tokens", "20000", "--max-steps", "40", "--json"];
    assert_eq!(project.run(&model, &flags).exits(0).says("compact").json()["cut_short"], "stalled");
}

/// A clock that is set a day forward at every reading, unless its steady form is used.
struct Jumping(std::sync::atomic::AtomicU64);

impl Clock for Jumping {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.fetch_add(86_400_000, std::sync::atomic::Ordering::Relaxed))
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        SystemClock.sleep(duration)
    }

    fn steady(&self) -> Option<Arc<dyn Clock>> {
        SystemClock.steady()
    }
}

#[tokio::test]
async fn working_time_and_deadlines_go_by_a_steady_clock() {
    let (clock, hour) = (|| Jumping(0.into()), Duration::from_hours(1));
    assert!(!wink_agents::Deadline::after(hour, Arc::new(clock())).remaining().is_zero());
    let file = wink_agents::file::AgentFile::parse(
        crate::project::AGENT,
        std::path::Path::new("agent.toml"),
    )
    .and_then(|file| file.build(&wink_agents::file::Suites::default()))
    .unwrap();
    let runner =
        Runner::new(ScriptedModel::new().text("done"), MemoryStore::new()).with_clock(clock());
    let outcome = runner.run(file.agent(), ()).await.unwrap();
    assert!(Duration::from_millis(outcome.summary().working_ms) < hour);
}

#[test]
fn a_dataset_of_too_many_rows_is_refused_at_the_first_one_over() {
    let text = format!("q,expected\n{}", "a,b\n".repeat(1_000_001));
    let error =
        wink_agents::evals::Dataset::<serde_json::Value>::parse("d.csv", &text).unwrap_err();
    assert_eq!(error.line(), Some(1_000_002));
}

#[test]
fn the_cap_of_a_mount_holds_across_a_resume_and_a_fork() {
    let read = |path| ("read_file", json!({"file_path": path}));
    let (grep, task) = (("grep", json!({"pattern": "old"})), ("task", json!({"task": "Read."})));
    let starts = [
        (ScriptedModel::new().calls([read("a.txt")]), "1"),
        (ScriptedModel::new().calls([grep]), "1"),
        (ScriptedModel::new().calls([task]).calls([read("a.txt")]).text("read"), "3"),
    ];
    for (model, steps) in starts {
        let project = project(
            "tools = [\"files\", \"task\"]\n[[mounts]]\npath = \"work\"\nat = \"/\"\nmax_bytes = 6",
        );
        project.write("work/b.txt", "new\n");
        let model = model.calls([read("b.txt")]).text("done").calls([read("b.txt")]).text("done");
        let server = serve(&model);
        project.run_on(&server, &["--max-steps", steps]).exits(4);
        project.wink(&["fork", "r1", "--at", "1", "--id", "f"]).exits(0);
        for id in ["r1", "f"] {
            project.wink(&["resume", id, "--max-steps", "9"]).exits(0);
            assert!(results(&model)[1].contains("max_bytes of 6"), "{id} after {steps}");
        }
    }
}

#[test]
fn a_cost_limit_does_not_take_zero_usage_for_nothing_spent() {
    let call = json!({"index": 0, "id": "c", "function": {"name": "ls", "arguments": "{}"}});
    let choice = json!({"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"});
    let usage = json!({"prompt_tokens": 0, "completion_tokens": 0});
    let reply = RawResponse::events([json!({"choices": [choice], "usage": usage})]);
    let server = ScriptedServer::raw([reply]).unwrap();
    let project = project("tools = [\"ls\"]\n[prices.\"chat:scripted\"]\ninput = 3\noutput = 15");
    let run = project.run_on(&server, &["--max-cost-usd", "1", "--json"]).exits(4).json();
    assert!(run["cost_usd"].is_null(), "{run}");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn an_approval_is_not_copied_by_an_import_under_a_new_id() {
    let project = project(&format!(
        "tools = [\"notify\"]{NOTIFY}[policies]\napproval = [{{ tool = \"notify\" }}]"
    ));
    let server = serve(&ScriptedModel::new().call("notify", json!({})).text("done"));
    project.run_on(&server, &[]).exits(3);
    let import = |id| {
        let export = project.wink(&["export", "r1"]).exits(0).stdout;
        project.pipe(&export, &["import", "-", "--id", id])
    };
    import("waiting").exits(0);
    project.wink(&["approve", "r1"]).exits(0);
    import("approved").exits(2).says("keeps its id");
    project.wink(&["resume", "r1"]).exits(0);
    import("done").exits(0);
}

#[test]
fn a_stage_inherits_max_repeats_unless_it_has_its_own() {
    for (own, requests) in [("", 16), ("[limits]\nmax_repeats = 10", 12)] {
        let model = ScriptedModel::from_fn(move |request| {
            let polls = request.tool_results().len() + 1 < requests;
            Ok(if polls { calls_reply([("ls", json!({}))]) } else { text_reply("done") })
        });
        let project = flow(1, &format!("tools = [\"ls\"]\n{own}"));
        project.edit("[[stages]]", "limits.max_repeats = 20\n[[stages]]");
        let run = project.run(&model, &["--json"]).exits(0).json();
        assert_eq!(run["cut_short"].is_null(), own.is_empty(), "{run}");
    }
}
