//! The CPU of 1,000 children under a limit on concurrency, against as many plain runs under it.
//!
//! Each run takes three steps on a scripted model in the process, so only wink's own work is left.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use rustix::time::{ClockId, clock_gettime};
use serde_json::json;
use wink_core::{Effect, Message, Model};
use wink_flow::{Delegation, Flow, flow};
use wink_journal::{MemoryStore, SqliteStore, Store};
use wink_prompt::{Prompt, Section, tool};
use wink_runtime::{Agent, Runner};
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

type Outcome<T> = Result<T, Box<dyn Error>>;

const CHILDREN: u32 = 1000;
const LIMIT: usize = 16;
const ROUNDS: usize = 9;
const BOSS: &str = "Delegate.";

fn model() -> impl Model {
    ScriptedModel::from_fn(|request| {
        let is_boss = request.messages[0] == Message::user(BOSS);
        Ok(match (is_boss, request.tool_results().len()) {
            (true, 0) => {
                calls_reply((0..CHILDREN).map(|n| ("task", json!({"task": format!("Job {n}.")}))))
            }
            (false, 0) => calls_reply([("look", json!({}))]),
            (false, 1) => calls_reply([("peek", json!({}))]),
            _ => text_reply("Done."),
        })
    })
}

#[derive(Clone, Copy)]
enum Shape {
    Plain,
    Stages,
    Helpers,
}

async fn cpu(shape: Shape, store: Arc<dyn Store>) -> Outcome<Duration> {
    let seen = |name| tool(name, "Looks.", async |(), _| Ok("seen")).with_effect(Effect::ReadOnly);
    let section = || Section::new("task", "Task", "Work.").tool(seen("look")).tool(seen("peek"));
    let worker = Agent::new(Prompt::builder("bench", "worker").section(section()).build()?)?;
    let boss = Prompt::builder("bench", "boss").section(section().tools(Delegation::new().tools()));
    let (boss, member) = (Agent::new(boss.build()?)?, worker.clone());
    let fan = flow("bench", "fan", move |flow: Flow, (): ()| {
        let stages: Vec<_> =
            (0..CHILDREN).map(|n| flow.stage(&format!("job-{n}"), &member, ())).collect();
        async move { Ok(flow.all(LIMIT, stages).await?.len()) }
    })?;
    let runner = Runner::new(model(), store);
    let now = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime));

    let before = now()?;
    let steps = match shape {
        Shape::Plain => {
            let runs = stream::iter(0..CHILDREN)
                .map(|_| tokio::spawn(runner.run(&worker, ()).into_future()));
            let ended: Vec<_> = runs.buffer_unordered(LIMIT).collect().await;
            ended.into_iter().flatten().flatten().map(|run| run.summary().steps).sum()
        }
        Shape::Stages => runner.run(&fan, ()).await?.summary().child_steps,
        Shape::Helpers => runner.run(&boss, ()).message(BOSS).await?.summary().child_steps,
    };
    if steps != CHILDREN * 3 {
        return Err(format!("only {steps} steps were taken").into());
    }
    Ok(now()?.saturating_sub(before))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    println!("| Store | A plain run | A stage | A helper | Target |\n|---|--:|--:|--:|--:|");
    for name in ["memory", "SQLite"] {
        let mut samples = [const { Vec::new() }; 3];
        for _ in 0..ROUNDS {
            for (shape, samples) in
                [Shape::Plain, Shape::Stages, Shape::Helpers].into_iter().zip(&mut samples)
            {
                let folder = tempfile::tempdir()?;
                let store: Arc<dyn Store> = match name {
                    "memory" => Arc::new(MemoryStore::new()),
                    _ => Arc::new(SqliteStore::open(folder.path().join("runs.db"))?),
                };
                samples.push(cpu(shape, store).await?);
            }
        }
        let [plain, stage, helper] = samples.map(|mut samples| {
            samples.sort_unstable();
            samples[ROUNDS / 2].as_secs_f64()
        });
        let each = plain * 1e6 / f64::from(CHILDREN);
        println!(
            "| {name} | {each:.0} µs | {:.2}× | {:.2}× | 1.5× |",
            stage / plain,
            helper / plain
        );
    }
    Ok(())
}
