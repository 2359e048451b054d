use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use wink_core::Limits;
use wink_flow::{Delegation, Helper};
use wink_prompt::Section;
use wink_runtime::{
    Agent, Decision, ErrorKind, Outcome, Pending, Replay, Status, cancel, decide, delete_run, prune,
};
use wink_session::events::ToolInvoked;
use wink_testkit::ScriptedModel;
use wink_tools::policies::{Allowlist, Approval, CallLimit, SequentialDependency};

use crate::{World, holds, id, read, results, send, staged, task, write};

pub(crate) fn reports(outcome: &Outcome<String>) -> Vec<Value> {
    let parse = |text: String| text.parse().unwrap_or(Value::String(text));
    results(outcome.output().unwrap()).into_iter().map(parse).collect()
}

fn task_with(script: &Value, key: &str, value: Value) -> Value {
    let mut call = task(script);
    call[1][key] = value;
    call
}

#[tokio::test]
async fn a_helper_starts_afresh_on_its_parents_files_and_reports_back() {
    let world = World::new();
    let script =
        json!([[write("a", "over")], [read("a")], [write("b", "2"), send("hi")], "Did it."]);
    let outcome = world.run(&world.agent(), json!([[write("a", "1")], [task(&script)]])).await;

    let [child] = world.children().await.try_into().unwrap();
    let expected = json!({
        "status": "completed", "result": "Did it.", "id": child.id, "changed_files": ["b"],
        "calls": [
            {"tool": "read_file", "ok": 1, "failed": 0},
            {"tool": "send", "ok": 1, "failed": 0},
            // Its parent's reading is not its own.
            {"tool": "write_file", "ok": 1, "failed": 1},
        ],
        "outside_effects": [{"tool": "send", "arguments": r#"{"text":"hi"}"#, "outcome": "done"}],
    });
    assert_eq!(
        (&reports(&outcome)[1], staged(&outcome)),
        (&expected, vec!["a=1".into(), "b=2".into()])
    );
    let (summary, first) = (outcome.summary(), &world.model.requests()[2]);
    assert_eq!((first.messages.len(), first.tool_names().contains(&"task")), (1, false));
    assert_eq!((summary.steps, summary.child_steps), (3, 4));
    assert_eq!(summary.usage.total(), 7 * ScriptedModel::USAGE.total());
    for run in [id("r"), child.id] {
        assert_eq!(
            Replay::new(&world.agent(), run).check(&*world.store).await.unwrap().divergence,
            None
        );
    }
}

#[tokio::test]
async fn helpers_run_at_once_and_merge_in_call_order_unless_they_fail_or_conflict() {
    let (world, meet) = (World::new(), json!(["meet", {}]));
    let tasks = [
        // It ends last, and still comes first.
        json!([[write("same", "first")], [meet], [read("same")], [read("same")], "A"]),
        json!([[write("same", "second"), write("other", "x"), meet], "B"]),
        json!([[write("lost", "x"), send("gone")], null]),
        json!([[write("same/below", "x")], "D"]),
        json!([[write("same", "first"), write("kept", "x")], "E"]),
    ];
    let outcome =
        world.run(&world.agent(), json!([tasks.iter().map(task).collect::<Value>()])).await;

    assert_eq!(staged(&outcome), ["kept=x", "same=first"]);
    let reports = reports(&outcome);
    holds(reports[1].as_str().unwrap(), &["Conflict", "(same)", "\"result\":\"B\""]);
    holds(reports[3].as_str().unwrap(), &["Conflict", "(same/below)"]);
    assert_eq!(
        (&reports[2]["status"], &reports[2]["discarded_files"]),
        (&json!("failed"), &json!(["lost"]))
    );
    holds(&reports[2]["outside_effects"].to_string(), &["gone", "done"]);
}

#[tokio::test]
async fn a_helper_has_no_more_than_its_parent_and_keeps_every_rule() {
    let world = World::new();
    let scout = Helper::new("Looks.", "Only look.").with_tools(["read_file", "send"]);
    let rule = Section::new("rule", "Rule", "Never shout.").locked(true);
    let rule = rule.enabled_when(|state| !state.slice::<ToolInvoked>().is_empty());
    let prompt = world.prompt(Delegation::new().with_helper("scout", scout)).section(rule);
    let agent = Agent::new(prompt.build().unwrap()).unwrap();
    let mut scouting = task_with(&json!([[write("a", "x"), send("x")]]), "agent", json!("scout"));
    scouting[1]["system_prompt"] = json!("Be brief.");
    let mut widened = scouting.clone();
    widened[1]["tools"] = json!(["write_file"]);
    let recursive = task_with(&json!([]), "tools", json!(["task"]));
    let script = json!([[read("a")], [scouting, widened, recursive]]).to_string();
    let allowed = Allowlist::new(["task", "read_file", "write_file"]);
    let outcome = world.runner().run(&agent, ()).message(script).policy(allowed).await.unwrap();

    let results = results(outcome.output().unwrap());
    holds(&results[1], &["There is no tool `write_file`", "not among the allowed"]);
    holds(&results[2], &["cannot have `write_file`"]);
    holds(&results[3], &["may not delegate"]);
    let first = &world.model.requests()[2];
    holds(&first.instructions, &["Work.", "Never shout.", "Only look.", "Be brief."]);
    assert_eq!((first.tool_names(), world.sent().len()), (vec!["send", "read_file"], 0));
}

#[tokio::test]
async fn recursion_goes_only_as_deep_as_the_author_allows() {
    let world = World::new();
    let agent =
        Agent::new(world.prompt(Delegation::new().with_max_depth(2)).build().unwrap()).unwrap();
    let deeper = |script: Value| task_with(&script, "tools", json!(["task", "write_file", "send"]));
    let middle = json!([[task(&json!([[write("deep", "x"), send("far")]])), deeper(json!([]))]]);
    let outcome = world.run(&agent, json!([[deeper(middle)]])).await;
    holds(outcome.output().unwrap(), &["may not delegate"]);
    let effect = json!({"tool": "send", "arguments": r#"{"text":"far"}"#, "outcome": "done"});
    assert_eq!(reports(&outcome)[0]["outside_effects"], json!([effect]));
    assert_eq!((staged(&outcome), outcome.summary().child_steps), (vec!["deep=x".into()], 4));
}

#[tokio::test]
async fn delegating_is_no_way_round_a_limit_on_calls() {
    let world = World::new();
    let prompt = world.prompt(Delegation::new()).policy(CallLimit::new("send", 3));
    let tasks =
        [json!([[send("2")], null]), json!([[send("3")], [send("4")]]), json!([[send("5")]])];
    let script = json!([[send("1")], tasks.iter().map(task).collect::<Value>(), [send("6")]]);
    world.run(&Agent::new(prompt.build().unwrap()).unwrap(), script).await;
    assert_eq!(world.sent(), ["1", "2", "3"]);
}

#[tokio::test]
async fn only_work_that_was_merged_meets_a_requirement() {
    let world = World::new();
    let prompt =
        world.prompt(Delegation::new()).policy(SequentialDependency::new("send", ["write_file"]));
    let script = json!([
        [task(&json!([[write("a", "1")], null]))],
        [send("early"), task(&json!([[send("early")]]))],
        [task(&json!([[write("a", "1")]]))],
        [send("parent"), task(&json!([[send("helper")]]))],
    ]);
    world.run(&Agent::new(prompt.build().unwrap()).unwrap(), script).await;
    assert_eq!(world.sent(), ["parent", "helper"]);
}

#[tokio::test]
async fn at_its_limit_a_helper_gets_a_last_turn_and_its_result_is_marked() {
    let world = World::new();
    let steps = task_with(
        &json!([[write("a", "1")], [write("b", "2")], [write("c", "3")]]),
        "max_steps",
        json!(2),
    );
    let time = task_with(&json!([[["hang", {}]]]), "timeout_seconds", json!(0.05));
    let outcome = world.run(&world.agent(), json!([[steps, time]])).await;

    let reports = reports(&outcome);
    let ends: Vec<_> = reports.iter().map(|it| [&it["status"], &it["result"]]).collect();
    assert_eq!(ends, [["max_steps", "So far."], ["timeout", "So far."]]);
    assert_eq!(reports[1]["outside_effects"][0]["outcome"], "unknown");
    assert_eq!(staged(&outcome), ["a=1", "b=2"]);
}

#[tokio::test]
async fn a_spent_budget_stops_the_whole_tree_and_raising_it_goes_on() {
    let (world, mut limits) = (World::new(), Limits::default());
    limits.max_total_tokens = Some(2 * ScriptedModel::USAGE.total());
    let agent = world.agent().with_limits(limits);
    let stopped =
        world.run(&agent, json!([[task(&json!([[send("1")], [send("2")], [send("3")]]))]])).await;
    assert_eq!((stopped.output().unwrap_err().kind, world.sent().len()), (ErrorKind::Budget, 1));
    assert_eq!(stopped.summary().usage.total(), 3 * ScriptedModel::USAGE.total());

    let done = world.runner().resume(&agent, id("r")).limits(Limits::default()).await.unwrap();
    assert_eq!((&reports(&done)[0]["status"], world.sent().len()), (&json!("completed"), 3));
    assert_eq!(done.summary().usage.total(), 6 * ScriptedModel::USAGE.total());
    assert_eq!(world.model.requests().len(), 6);
}

fn guarded(world: &World) -> Agent {
    let prompt = world.prompt(Delegation::new()).policy(Approval::always(["send"]));
    Agent::new(prompt.build().unwrap()).unwrap()
}

#[tokio::test]
async fn a_helpers_requests_surface_on_the_root_and_an_allowed_tool_stays_allowed() {
    let (world, root) = (World::new(), id("r"));
    let (agent, ask) = (guarded(&world), json!(["ask_user", {"question": "Which?"}]));
    let tasks = [json!([[send("a")], [send("b")]]), json!([[ask]]), json!([[write("done", "x")]])];
    let script = json!([
        tasks.iter().map(task).collect::<Value>(),
        [task(&json!([[send("c")]]))],
        [send("d")]
    ]);
    let waiting = world.run(&agent, script).await;

    let [approval, question] = waiting.summary().pending.clone().try_into().unwrap();
    let children = world.children().await;
    assert_eq!(
        (waiting.summary().status, approval.run.as_ref()),
        (Status::Waiting, Some(&children[0].id))
    );
    let alone = world.runner().resume(&agent, children[0].id.clone()).await.unwrap_err();
    holds(&alone.to_string(), &["is a child: resume `r`"]);
    let aside = decide(&*world.store, &children[0].id, None, Decision::Allow).await.unwrap_err();
    holds(&aside.to_string(), &["is a child: decide on `r`"]);
    assert_eq!(prune(&*world.store, wink_runtime::Summary::is_finished).await.unwrap(), []);

    decide(&*world.store, &root, Some(&approval.id), Decision::AllowTool).await.unwrap();
    decide(&*world.store, &root, Some(&question.id), Decision::Answer("Blue".into()))
        .await
        .unwrap();
    let done = world.runner().resume(&agent, root.clone()).await.unwrap();
    holds(done.output().unwrap(), &["Blue"]);
    assert_eq!((world.sent().concat(), staged(&done)), ("abcd".into(), vec!["done=x".into()]));
    assert_eq!(delete_run(&*world.store, &root).await.unwrap().len(), 5);
}

#[tokio::test]
async fn a_person_at_the_root_decides_for_helpers_while_they_wait() {
    let (world, asked) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let count = Arc::clone(&asked);
    let person = move |request: Pending| {
        count.fetch_add(1, Ordering::Relaxed);
        let is_rude = request.arguments["text"] == "rude";
        async move {
            Some(if is_rude {
                Decision::AllowWith(json!({"text": "kind"}))
            } else {
                Decision::AllowTool
            })
        }
    };
    let script =
        json!([[task(&json!([[send("rude")], [send("b")]]))], [task(&json!([[send("c")]]))]]);
    world.runner().run(&guarded(&world), ()).message(script.to_string()).ask(person).await.unwrap();
    assert_eq!(
        (world.sent(), asked.load(Ordering::Relaxed)),
        (["kind", "b", "c"].map(String::from).into(), 2)
    );
}

#[tokio::test]
async fn stopping_or_cancelling_the_root_ends_its_helpers() {
    for cancels in [false, true] {
        let world = World::new();
        let script = json!([[task(&json!([[["meet", {}]], [["hang", {}]]]))]]).to_string();
        let (gate, store) = (Arc::clone(&world.gate), Arc::clone(&world.store));
        let signal = async move {
            gate.wait().await;
            if cancels {
                tokio::spawn(async move { cancel(&*store, &id("r")).await });
                tokio::time::sleep(Duration::from_hours(1)).await;
            }
        };
        let run = world.runner().run(&world.agent(), ()).id(id("r")).message(script);
        let kind = run.stop_on(signal).await.unwrap().output().unwrap_err().kind;
        let expected = if cancels { ErrorKind::Cancelled } else { ErrorKind::Interrupted };
        assert_eq!((kind, world.children().await[0].status), (expected, Status::Stopped));
    }
}
