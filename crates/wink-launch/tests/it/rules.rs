//! Rules that must hold for a program that uses only the runtime, and no launcher or command line.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::json;
use wink_core::Limits;
use wink_evals::{Dataset, Eval, Sample, Variant, scorers};
use wink_flow::{Flow, flow};
use wink_journal::MemoryStore;
use wink_prompt::overrides::{MemoryOverrides, OverrideId, OverrideStore, Overrides};
use wink_prompt::{Prompt, Section, tool};
use wink_runtime::{Agent, Fork, ForkError, Replay, Runner, list_children, list_runs};
use wink_testkit::{ScriptedModel, text_reply};

use crate::id;

fn stage(text: &str) -> Agent {
    let prompt = Prompt::builder("ns", "stage").section(Section::new("task", "Task", text));
    Agent::new(prompt.build().unwrap()).unwrap()
}

/// A flow of one step and one stage, which counts how often the step's work is done.
fn flow_of(stage: Agent, message: &'static str, steps: &Arc<AtomicU32>) -> Agent {
    let steps = Arc::clone(steps);
    let function = move |flow: Flow, (): ()| {
        let stage = flow.stage("only", &stage, ()).message(message);
        let steps = Arc::clone(&steps);
        async move {
            flow.step("count", async |_| Ok(steps.fetch_add(1, Ordering::Relaxed))).await?;
            Ok(stage.await?.into_output())
        }
    };
    flow("ns", "flow", function).unwrap()
}

/// Answers with the last line of its instructions.
fn echo() -> Runner {
    let model = ScriptedModel::from_fn(|request| {
        Ok(text_reply(request.instructions.lines().last().unwrap()))
    });
    Runner::new(model, MemoryStore::new())
}

#[tokio::test]
async fn an_eval_variant_with_a_tag_stays_a_flow_and_rewords_its_stages() {
    let stage = stage("Old words.");
    let store = MemoryOverrides::new();
    let tagged = OverrideId::new(stage.prompt(), "new").unwrap();
    let mut reword = |overrides: &mut Overrides| {
        overrides.seed(stage.prompt())?;
        *overrides = Overrides::parse(&tagged, "", &overrides.to_json().replace("Old", "New"))?;
        Ok(())
    };
    store.update(&tagged, &mut reword).unwrap();

    let flow = flow_of(stage.clone(), "Go.", &Arc::default());
    let variant = Variant::new("tagged", &echo(), &flow).with_tag("new", &store).unwrap();
    let dataset =
        Dataset::new("words", [Sample::new("a", json!({}), json!("New words."))]).unwrap();
    let report = Eval::new(&dataset, scorers::exact()).variant(variant).run().await.unwrap();
    assert_eq!(report.experiments[0].passed, 1, "{report:#}");
}

#[tokio::test]
async fn a_child_cannot_be_forked_out_of_its_parent_nor_a_flow_given_a_message() {
    let runner = echo();
    runner.run(&flow_of(stage("Work."), "Go.", &Arc::default()), ()).id(id("r")).await.unwrap();
    let child = list_children(runner.store(), &id("r")).await.unwrap().remove(0).id;
    let refused = Fork::new(child, 1).create(runner.store()).await;
    assert!(matches!(refused, Err(ForkError::IsChild { parent, .. }) if parent == id("r")));
    let refused = Fork::new(id("r"), 0).message("More.").create(runner.store()).await;
    assert!(matches!(refused, Err(ForkError::MessageToFlow)));
}

#[tokio::test]
async fn an_allowlist_holds_in_every_resumption_fork_and_replay() {
    let total = Arc::new(AtomicU32::new(0));
    let count = Arc::clone(&total);
    let send = tool("send", "Sends.", async move |(), _| Ok(count.fetch_add(1, Ordering::Relaxed)));
    let look = tool("look", "Looks.", async |(), _| Ok("nothing"));
    let section = Section::new("task", "Task", "Work.").tool(send).tool(look);
    let agent = Agent::new(Prompt::builder("ns", "key").section(section).build().unwrap()).unwrap();
    let send_once = |model: ScriptedModel, _| model.call("send", json!({})).text("done");
    let model = (0..3).fold(ScriptedModel::new().call("look", json!({})), send_once);
    let runner = Runner::new(model, MemoryStore::new());
    let steps = |steps| Limits::default().with_max_steps(steps);

    runner.run(&agent, ()).id(id("r")).allow_tools(["look"]).limits(steps(1)).await.unwrap();
    runner.resume(&agent, id("r")).limits(steps(9)).await.unwrap().into_output().unwrap();
    Fork::new(id("r"), 1).id(id("fork")).create(runner.store()).await.unwrap();
    runner.resume(&agent, id("fork")).await.unwrap().into_output().unwrap();
    assert_eq!(total.load(Ordering::Relaxed), 0);
    assert_eq!(Replay::new(&agent, id("r")).check(runner.store()).await.unwrap().divergence, None);

    runner.resume(&agent, id("r")).allow_tools(["send"]).message("Now send.").await.unwrap();
    assert_eq!(total.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn the_replay_of_a_flow_compares_its_stages_and_does_no_work() {
    let runner = echo();
    let steps = Arc::default();
    runner.run(&flow_of(stage("Work."), "Go.", &steps), ()).id(id("r")).await.unwrap();
    let replay = async |text, message| {
        let replay = Replay::new(&flow_of(stage(text), message, &steps), id("r"));
        replay.check(runner.store()).await.unwrap().divergence
    };
    assert_eq!(replay("Work.", "Go.").await, None);
    assert!(
        replay("Rest.", "Go.")
            .await
            .unwrap()
            .place
            .starts_with("the instructions of its child r.only")
    );
    assert!(replay("Work.", "Stop.").await.unwrap().current.contains("never gave it this input"));
    assert_eq!(steps.load(Ordering::Relaxed), 1);

    let child = list_children(runner.store(), &id("r")).await.unwrap().remove(0).id;
    let idle = flow("ns", "flow", async |_: Flow, (): ()| Ok(String::new())).unwrap();
    for (flow, place) in
        [(flow_of(stage("Work."), "Stop.", &steps), "the input"), (idle, "the flow")]
    {
        let replayed = Replay::new(&flow, id("r")).only(child.clone()).check(runner.store()).await;
        assert_eq!(replayed.unwrap().divergence.unwrap().place, place);
    }
}

#[tokio::test]
async fn a_run_is_listed_whatever_its_parent_is_called() {
    let runner = echo();
    runner
        .run(&flow_of(stage("Work."), "Go.", &Arc::default()), ())
        .id(id("wink.a"))
        .await
        .unwrap();
    assert_eq!(list_runs(runner.store(), wink_journal::Query::default()).await.unwrap().len(), 2);
}

#[tokio::test]
async fn the_replay_of_a_flow_compares_each_turn() {
    let talking = |turns: &'static [&'static str]| {
        let function = move |flow: Flow, (): ()| async move {
            let mut talk = flow.stage("only", &stage("Work."), ()).talk();
            for turn in turns {
                talk.say(*turn).await?;
            }
            Ok(talk.finish().await?.into_output())
        };
        flow("ns", "flow", function).unwrap()
    };
    let runner = echo();
    runner.run(&talking(&["a", "b"]), ()).id(id("r")).await.unwrap();
    let child = list_children(runner.store(), &id("r")).await.unwrap().remove(0).id;
    let replay = async |turns| {
        let replay = Replay::new(&talking(turns), id("r")).only(child.clone());
        replay.check(runner.store()).await.unwrap().divergence.map(|found| found.place)
    };
    assert_eq!(replay(&["a", "b"]).await, None);
    assert_eq!(replay(&["a", "c"]).await.unwrap(), "turn 2");
    assert_eq!(replay(&["a"]).await.unwrap(), "turn 2");
    assert_eq!(replay(&["a", "b", "c"]).await.unwrap(), "turn 3");
}

#[tokio::test]
async fn a_failed_try_of_a_stage_is_replayed_like_any_other() {
    let prompt = Prompt::builder("ns", "stage").section(Section::new("task", "Task", "Count."));
    let counter = Agent::new(prompt.output::<u8>().build().unwrap()).unwrap();
    for is_attempt in [false, true] {
        let counter = counter.clone();
        let function = move |flow: Flow, (): ()| {
            let stage = flow.stage("only", &counter, ());
            async move {
                Ok(if is_attempt {
                    stage.attempt().await?.is_ok()
                } else {
                    stage.await.map(|_| true)?
                })
            }
        };
        let (flow, runner) = (flow("ns", "flow", function).unwrap(), echo());
        runner.run(&flow, ()).id(id("r")).await.unwrap();
        runner.resume(&flow, id("r")).await.unwrap();
        let tries = list_children(runner.store(), &id("r")).await.unwrap();
        assert_eq!(tries.len(), if is_attempt { 1 } else { 2 });
        for target in tries.into_iter().map(|it| it.id).chain([id("r")]) {
            let replayed = Replay::new(&flow, id("r")).only(target).check(runner.store()).await;
            assert_eq!(replayed.unwrap().divergence, None);
        }
    }
}
