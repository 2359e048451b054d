use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_flow::{Flow, FlowError, Stage, flow};
use wink_prompt::{Prompt, Question, Section};
use wink_runtime::{Agent, Decision, ErrorKind, Outcome, Runner, Status, StoredRun, decide};
use wink_testkit::ScriptedModel;

use crate::{World, holds, id, read, send, staged, write};

/// Makes stages of the test agent.
#[derive(Clone)]
pub(crate) struct Scripted(pub(crate) Flow, Agent);

impl Scripted {
    pub(crate) fn stage(&self, name: &str, script: &Value) -> Stage<String> {
        self.0.stage(name, &self.1, ()).message(script.to_string())
    }
}

pub(crate) fn define<F>(
    agent: Agent,
    function: impl Fn(Scripted) -> F + Send + Sync + 'static,
) -> Agent<Value>
where
    F: Future<Output = Result<Value, FlowError>> + Send + 'static,
{
    flow("test", "flow", move |flow, (): ()| function(Scripted(flow, agent.clone()))).unwrap()
}

pub(crate) async fn go(world: &World, agent: &Agent<Value>) -> Outcome<Value> {
    world.runner().run(agent, ()).id(id("r")).or_resume().await.unwrap()
}

#[tokio::test]
async fn a_flow_has_declared_inputs_typed_results_and_a_model_for_each_stage() {
    #[derive(Deserialize, JsonSchema)]
    struct Input {
        topic: String,
    }
    #[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
    struct Score {
        points: u8,
    }
    let section = Section::new("task", "Task", "Score ${topic}.");
    let judge = Prompt::builder("test", "judge").param("topic").section(section).output::<Score>();
    let (world, judge) = (World::new(), Agent::new(judge.build().unwrap()).unwrap());
    let other = ScriptedModel::new().text(r#"{"points": 7}"#);
    let runner = Runner::new(other.clone(), wink_journal::MemoryStore::new());
    let agent = flow("test", "flow", move |flow: Flow, input: Input| {
        let stage = flow.stage("score", &judge, json!({"topic": input.topic})).on(&runner);
        async { Ok(Score { points: stage.await?.output().points + 1 }) }
    });
    let agent = agent.unwrap();

    holds(&world.runner().run(&agent, ()).await.unwrap_err().to_string(), &["topic"]);
    let job = |topic| world.runner().run(&agent, json!({"topic": topic})).id(id("r")).or_resume();
    for _ in 0..2 {
        let outcome = job("tides").await.unwrap();
        holds(&job("winds").await.unwrap_err().to_string(), &["has another `topic`"]);
        assert_eq!(
            (outcome.output().unwrap(), outcome.summary().usage),
            (&Score { points: 8 }, ScriptedModel::USAGE)
        );
    }
    holds(&other.requests()[0].instructions, &["Score tides."]);
    assert_eq!(
        (world.children().await[0].child.as_deref(), world.model.requests().len()),
        (Some("score"), 0)
    );
}

#[tokio::test]
async fn files_pass_only_along_the_stages_that_come_after_each_other() {
    let world = World::new();
    let agent = define(world.agent(), async |it| {
        let first = it.stage("first", &json!([[write("a", "1"), send("x")], "Wrote a."])).await?;
        let left = it.stage("left", &json!([[read("a")], [write("a", "2")]])).after(&first);
        let right = it.stage("right", &json!([[write("b", "3")]])).after(&first);
        let apart = it.stage("apart", &json!([[read("a"), write("c", "4")]]));
        let [left, right, apart] = it.0.all(2, [left, right, apart]).await?.try_into().unwrap();
        let notes = first.transcript().await?;
        let last = it
            .stage("last", &json!([[read("a"), read("b"), read("notes")], [write("notes", "x")]]));
        let last = last.after(&left).after(&right).file("notes", notes.to_string()).await?;
        it.0.keep(&last)?;
        let artifact = apart.workspace().read_text("c")?;
        Ok(json!([
            last.output(),
            apart.output(),
            artifact,
            notes.messages().len(),
            right.changes().files().len()
        ]))
    });
    let outcome = go(&world, &agent).await;
    let output = outcome.output().unwrap();
    holds(output[0].as_str().unwrap(), &[r"\t2", r"\t3", "Call: send", "Assistant: Wrote a."]);
    assert!(!output[1].as_str().unwrap().contains(r"\t1"));
    assert_eq!(output.as_array().unwrap()[2..], [json!("4"), json!(5), json!(1)]);
    assert_eq!(staged(&outcome), ["a=2", "b=3"]);
    assert_eq!(StoredRun::load(&*world.store, &id("r")).await.unwrap().changes().files().len(), 2);
}

#[tokio::test]
async fn a_conflict_a_repeated_name_or_a_panic_fails_the_flow_and_says_why() {
    let fails = async |function: fn(
        Scripted,
    )
        -> wink_core::BoxFuture<'static, Result<Value, FlowError>>| {
        let world = World::new();
        go(&world, &define(world.agent(), function)).await.into_output().unwrap_err().message
    };
    let conflict = fails(|it| {
        Box::pin(async move {
            for name in ["x", "y"] {
                it.0.keep(&it.stage(name, &json!([[write("a", name)]])).await?)?;
            }
            Ok(Value::Null)
        })
    });
    holds(&conflict.await, &["stage `y` and `x` both changed a"]);
    let twice = fails(|it| {
        Box::pin(async move {
            it.0.all(1, ["x", "x"].map(|name| it.stage(name, &json!([])))).await.map(|_| json!(0))
        })
    });
    holds(&twice.await, &["`x` is used twice"]);
    holds(&fails(|_| panic!("oh no")).await, &["the flow panicked: oh no"]);
}

#[tokio::test]
async fn a_flow_waits_for_people_branches_on_them_and_does_nothing_twice() {
    let (world, counter) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let count = Arc::clone(&counter);
    let agent = define(world.agent(), move |it| {
        let count = Arc::clone(&count);
        async move {
            let next = async |_| Ok(count.fetch_add(1, Ordering::Relaxed));
            let (clock, mail) = (it.0.step("clock", next).await?, it.0.effect("mail", next).await?);
            let asks = it
                .stage("asks", &json!([[send("x")], [["ask_user", {"question": "Sure?"}]]]))
                .await?;
            let side =
                it.0.ask("side", Question::new("Which?").with_options(["left", "right"])).await?;
            let side = side.as_ref().and_then(Value::as_str).unwrap_or("neither");
            it.stage(side, &json!([[send(side)]])).await?;
            Ok(json!([clock, mail, asks.output(), it.0.approve("ship", side).await?]))
        }
    });
    for decision in [
        Decision::Answer("Yes".into()),
        Decision::Answer("2".into()),
        Decision::Deny(String::new()),
    ] {
        assert_eq!(go(&world, &agent).await.summary().status, Status::Waiting);
        assert_eq!(go(&world, &agent).await.summary().pending.len(), 1);
        decide(&*world.store, &id("r"), None, decision).await.unwrap();
    }
    let expected = json!([0, 1, r#"["sent","Yes"] is all."#, false]);
    assert_eq!(go(&world, &agent).await.into_output().unwrap(), expected);
    assert_eq!((world.sent().concat(), counter.load(Ordering::Relaxed)), ("xright".into(), 2));
    assert_eq!(world.model.requests().len(), 5);
}

#[tokio::test]
async fn a_failed_stage_leaves_its_siblings_and_a_changed_input_runs_anew() {
    let (world, round) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let agent = define(world.agent(), move |it| {
        let script = if round.fetch_add(1, Ordering::Relaxed) == 0 {
            json!([null])
        } else {
            json!(["Mended."])
        };
        async move {
            let tried = it.stage("optional", &json!([null])).attempt().await?;
            let good = it.stage("good", &json!([[send("1")], [send("2")], "Good."]));
            let (bad, good) = (it.stage("bad", &script), good.into_future());
            // The first error drops the other future.
            let (good, bad) = tokio::try_join!(good, bad.into_future())?;
            Ok(json!([tried.unwrap_err().message, good.output(), bad.output()]))
        }
    });
    let error = go(&world, &agent).await.into_output().unwrap_err();
    assert_eq!((error.kind, error.message.as_str()), (ErrorKind::Flow, "stage `bad`: broken"));
    assert_eq!((world.sent().len(), world.model.requests().len()), (2, 5));
    assert_eq!(
        go(&world, &agent).await.into_output().unwrap(),
        json!(["broken", "Good.", "Mended."])
    );
    assert_eq!((world.sent().len(), world.model.requests().len()), (2, 6));
}

#[tokio::test]
async fn a_stage_takes_several_turns_and_its_transcript_fits_a_budget() {
    let world = World::new();
    let agent = define(world.agent(), async |it| {
        let mut talk = it.stage("talk", &json!([[write("a", &"é".repeat(3000))], "One."])).talk();
        let first = talk.begin().await?;
        it.0.approve("pause", ()).await?;
        let second =
            talk.say(json!([[read("a")], format!("Two, after {first}")]).to_string()).await?;
        it.0.approve("pause again", ()).await?;
        let transcript = talk.finish().await?.transcript().await?;
        assert!((0..2000).step_by(7).all(|tokens| transcript.within(tokens).len() <= tokens * 4));
        assert_eq!(transcript.within(usize::MAX), transcript.to_string());
        Ok(json!([first, second, transcript.within(200)]))
    });
    for _ in 0..2 {
        go(&world, &agent).await;
        decide(&*world.store, &id("r"), None, Decision::Allow).await.unwrap();
    }
    let output = go(&world, &agent).await.into_output().unwrap();
    assert_eq!([&output[0], &output[1]], ["One.", "Two, after One."]);
    holds(
        output[2].as_str().unwrap(),
        &["Call: write_file", "[…]", "Assistant: One.", "Assistant: Two, after One."],
    );
    assert_eq!((world.children().await.len(), world.model.requests().len()), (1, 4));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fan_out_keeps_to_its_limit_and_flows_nest() {
    let (world, open, most) =
        (World::new(), Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (counted, highest) = (Arc::clone(&open), Arc::clone(&most));
    let inner = define(world.agent(), move |it| {
        let (open, most) = (Arc::clone(&counted), Arc::clone(&highest));
        async move {
            most.fetch_max(open.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            it.stage("meet", &json!([[["meet", {}]]])).await?;
            Ok(json!(open.fetch_sub(1, Ordering::SeqCst)))
        }
    });
    let outer = define(world.agent(), move |it| {
        let stages: Vec<_> = (0..40).map(|n| it.0.stage(&format!("job-{n}"), &inner, ())).collect();
        async move { Ok(json!(it.0.all(3, stages).await?.len())) }
    });
    let outcome = go(&world, &outer).await;
    assert_eq!((outcome.output().unwrap(), outcome.summary().child_steps), (&json!(40), 80));
    assert!((2..=3).contains(&most.load(Ordering::SeqCst)));
}
