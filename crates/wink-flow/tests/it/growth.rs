//! What is stored and read grows no faster than the job.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use wink_core::{Effect, Limits};
use wink_flow::{Delegation, Handle, Stage};
use wink_journal::export;
use wink_prompt::{Context, Section, tool};
use wink_runtime::children::Parent;
use wink_runtime::{Agent, Decision, Pending, Perform, Replay, Runner, Status, StoredRun};
use wink_runtime::{Fork, decide, delete_run, unapplied_work};

use crate::counting::{Counting, assert_linear};
use crate::stages::{define, go};
use crate::{Letter, World, id, read, results, task, write};

const SIZE: usize = 12;

fn agent(world: &World) -> Agent {
    let post = tool("post", "Posts.", async |letter: Letter, _| Ok(letter.text));
    let later = Section::new("later", "Later", "Post.").tool(post.with_effect(Effect::Deferred));
    let prompt = world.prompt(Delegation::new()).section(later).build().unwrap();
    Agent::new(prompt).unwrap().with_limits(Limits::default().with_max_steps(10_000))
}

fn writes(number: usize) -> Value {
    json!([[write(&format!("f{number:04}"), &format!("{number:04}"))], "Done."])
}

/// The counts of `job` grow linearly with its size.
async fn check(job: impl AsyncFn(usize, &World, &Runner, &Counting) -> Vec<usize>) {
    let mut counts = Vec::new();
    for size in [SIZE, 10 * SIZE] {
        let (world, store) = (World::new(), Counting::default());
        let runner = Runner::new(world.model.clone(), store.clone());
        counts.push(job(size, &world, &runner, &store).await);
    }
    assert_linear(&counts[0], &counts[1]);
}

/// The counts so far, and those of replaying, exporting and deleting the run `r`, which has `files`.
async fn with_later_uses<O: 'static>(
    agent: &Agent<O>,
    store: &Counting,
    files: usize,
) -> Vec<usize> {
    let mut counts = store.take().to_vec();
    assert_eq!(StoredRun::load(store, &id("r")).await.unwrap().changes().files().len(), files);
    assert_eq!(Replay::new(agent, id("r")).check(store).await.unwrap().divergence, None);
    counts.extend(store.take());
    let mut lines = Vec::new();
    export(store, &id("r"), &mut lines).await.unwrap();
    counts.extend([lines.len(), store.take()[1]]);
    delete_run(store, &id("r")).await.unwrap();
    counts.extend(store.take());
    counts
}

#[tokio::test]
async fn helpers_that_write_files_cost_the_same_each() {
    check(async |size, world, runner, store| {
        let agent = agent(world);
        // One after another, and then as many again in one reply.
        let mut script: Vec<_> = (0..size).map(|n| json!([task(&writes(n))])).collect();
        script.extend([(size..2 * size).map(|n| task(&writes(n))).collect(), json!("Done.")]);
        let run = runner.run(&agent, ()).id(id("r")).message(json!(script).to_string());
        run.await.unwrap().into_output().unwrap();
        with_later_uses(&agent, store, 2 * size).await
    })
    .await;
}

#[tokio::test]
async fn stages_that_fork_and_join_cost_the_same_each_also_when_resumed() {
    check(async |size, world, runner, store| {
        let flow = define(agent(world), move |it| async move {
            let first = it.stage("first", &writes(0)).await?;
            let mut last: Vec<Handle<String>> = Vec::new();
            for link in 1..=size {
                if link == size / 2 {
                    it.0.approve("half", "Go on?").await?;
                }
                let pair = [2 * link - 1, 2 * link].map(|n| {
                    let stage = it.stage(&format!("s{n:04}"), &writes(n)).after(&first);
                    last.iter().fold(stage.file("given", format!("{n:04}")), Stage::after)
                });
                last = it.0.all(2, pair).await?;
            }
            last.iter().try_for_each(|stage| it.0.keep(stage))?;
            Ok(Value::Null)
        });
        let flow = flow.with_limits(Limits::default().with_max_steps(10_000));
        let run = || runner.run(&flow, ()).id(id("r")).or_resume();
        let waiting = run().await.unwrap().summary().clone();
        assert_eq!(waiting.status, Status::Waiting);
        let before = store.take();
        assert_ne!(unapplied_work(store, &id("r")).await.unwrap(), []);
        let sought = store.take()[1];
        decide(store, &id("r"), None, Decision::Allow).await.unwrap();
        run().await.unwrap().into_output().unwrap();
        let later = with_later_uses(&flow, store, 2 * size + 1).await;
        // Half of the smaller job is less than a tenth of half of the larger.
        [before[0] * size / (size - 1), sought * size / (size - 2)]
            .into_iter()
            .chain(later)
            .collect()
    })
    .await;
}

#[tokio::test]
async fn joins_that_name_a_side_stage_first_cost_the_same_each() {
    check(async |size, world, runner, store| {
        let flow = define(agent(world), move |it| async move {
            let mut last = it.stage("first", &writes(0)).await?;
            for n in 1..=size {
                let side = it.stage(&format!("s{n:04}"), &writes(2 * n - 1)).await?;
                let join = it.stage(&format!("j{n:04}"), &writes(2 * n));
                last = join.after(&side).after(&last).await?;
            }
            assert_eq!(last.workspace().staged_count(), 2 * size + 1);
            it.0.keep(&last).map(|()| Value::Null)
        });
        let flow = flow.with_limits(Limits::default().with_max_steps(10_000));
        runner.run(&flow, ()).id(id("r")).await.unwrap().into_output().unwrap();
        with_later_uses(&flow, store, 2 * size + 1).await
    })
    .await;
}

#[tokio::test]
async fn a_join_merges_in_the_order_named_where_that_matters() {
    let world = World::new();
    let flow = define(world.agent(), async |it| {
        let writing = |name, text| it.stage(name, &json!([[read("f")], [write("f", text)], "."]));
        let first = writing("first", "old").await?;
        let side = writing("side", "new").after(&first).await?;
        let same = writing("same", "new").after(&first).await?;
        let undone = writing("undone", "old").after(&same).await?;
        let idle = |name| it.stage(name, &json!(["Done."]));
        let join = idle("join").after(&side).after(&undone).await?;
        let reversed = idle("reversed").after(&undone).after(&side).await?;
        let later = idle("later").after(&side).after(&reversed).await?;
        let is_old =
            |stage: &wink_flow::Handle<_>| stage.workspace().read("f").unwrap().starts_with(b"old");
        Ok(json!([&join, &reversed, &later].map(is_old)))
    });
    assert_eq!(go(&world, &flow).await.into_output().unwrap(), json!([true, false, true]));
}

#[tokio::test]
async fn a_join_finds_no_conflict_between_a_folder_and_a_file_that_was_removed_first() {
    let world = World::new();
    let flow = define(world.agent(), async |it| {
        let calling = |name, call: Value| it.stage(name, &json!([[call], "."]));
        let file = calling("file", write("d", "1")).await?;
        let removed = calling("removed", json!(["rm", {"path": "d"}])).after(&file).await?;
        let mut last = calling("folder", write("d/x", "2")).await?;
        for name in ["second", "third"] {
            last = calling(name, write(name, "3")).after(&last).await?;
        }
        let join = it.stage("join", &json!(["Done."])).after(&removed).after(&last).await?;
        Ok(json!(join.workspace().exists("d/x")))
    });
    assert_eq!(go(&world, &flow).await.into_output().unwrap(), true);
}

#[tokio::test]
async fn the_deferred_calls_of_a_run_with_forks_cost_the_same_each() {
    check(async |size, world, runner, store| {
        let agent = agent(world);
        let post = |n| json!([["post", {"text": format!("{n:04}")}]]);
        let mut script: Vec<_> = (0..size).map(post).collect();
        script.push(json!("Done."));
        let run = runner.run(&agent, ()).id(id("r")).message(json!(script).to_string());
        run.await.unwrap().into_output().unwrap();
        Fork::new(id("r"), size.try_into().unwrap()).id(id("f")).create(store).await.unwrap();
        store.take();
        let performed = Perform::new(id("r")).agent(&agent).run(store).await.unwrap();
        assert_eq!(performed.done.len(), size);
        store.take().to_vec()
    })
    .await;
}

#[tokio::test]
async fn what_a_delegating_tool_has_worked_out_lasts_until_the_journal_is_read_again() {
    let world = World::new();
    let count = tool("count", "Counts.", async |(), context: Context| {
        let calls = context.resource::<Parent>()?.cached(AtomicUsize::default);
        Ok(calls.fetch_add(1, Ordering::Relaxed))
    });
    let section = Section::new("count", "Count", "").tool(count.with_effect(Effect::Delegating));
    let agent = Agent::new(world.prompt(Delegation::new()).section(section).build().unwrap());
    let mut chat = world.runner().run(&agent.unwrap(), ()).id(id("r")).into_conversation();
    let mut counts = Vec::new();
    for turn in 0..3 {
        let outcome = chat.send(json!([[["count", {}]]]).to_string()).outcome().await.unwrap();
        counts = results(outcome.output().unwrap());
        if turn == 1 {
            let run = StoredRun::load(&*world.store, &id("r")).await.unwrap();
            run.annotate(&*world.store, "seen", json!(true)).await.unwrap();
        }
    }
    assert_eq!(counts, ["0", "1", "0"]);
}

#[tokio::test]
async fn a_turn_reads_one_record_however_long_the_conversation_is() {
    let (world, store) = (World::new(), Counting::default());
    let runner = Runner::new(world.model.clone(), store.clone());
    let mut chat = runner.run(&agent(&world), ()).id(id("r")).into_conversation();
    let mut counts = Vec::new();
    for turn in 0..SIZE {
        let script = json!([[task(&writes(turn))], "Done."]).to_string();
        let outcome = chat.send(script).outcome().await.unwrap();
        assert_eq!(outcome.workspace().changes().files().len(), turn + 1);
        counts.push(store.take());
    }
    assert!(counts[1..].iter().all(|[_, read]| *read == 1), "{counts:?}");
    assert!(counts[SIZE - 1][0] < counts[2][0] + 100, "{counts:?}");
}

#[tokio::test]
async fn the_turns_of_a_stage_cost_the_same_each() {
    check(async |size, world, runner, store| {
        let flow = define(agent(world), move |it| async move {
            let mut talk = it.stage("talk", &writes(0)).talk();
            for turn in 0..size {
                talk.say(writes(turn).to_string()).await?;
            }
            it.0.keep(&talk.finish().await?).map(|()| Value::Null)
        });
        let flow = flow.with_limits(Limits::default().with_max_steps(10_000));
        runner.run(&flow, ()).id(id("r")).await.unwrap().into_output().unwrap();
        with_later_uses(&flow, store, size).await
    })
    .await;
}

#[tokio::test]
async fn the_questions_and_deferred_calls_of_stages_cost_the_same_each() {
    check(async |size, world, runner, store| {
        let agent = agent(world);
        let flow = define(agent.clone(), move |it| async move {
            let mut last = it.stage("first", &writes(0)).await?;
            for n in 0..size {
                let calls = json!([["ask_user", {"question": "Now?"}], ["post", {"text": "a"}]]);
                let stage = it.stage(&format!("s{n:04}"), &json!([calls, "Done."]));
                last = stage.after(&last).await?;
            }
            it.0.keep(&last).map(|()| Value::Null)
        });
        let flow = flow.with_limits(Limits::default().with_max_steps(10_000));
        let answer = async |_: Pending| Some(Decision::Answer("Yes.".into()));
        runner.run(&flow, ()).id(id("r")).ask(answer).await.unwrap().into_output().unwrap();
        let counts = store.take();
        let performed = Perform::new(id("r")).agent(&agent).run(store).await.unwrap();
        assert_eq!(performed.done.len(), size);
        [counts, store.take()].concat()
    })
    .await;
}
