//! The CPU that an eval adds to the runs that it consists of.

use std::error::Error;
use std::fmt::Write;
use std::time::Duration;

use cpu_time::ProcessTime;
use futures_util::{StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use wink_core::{Model, ModelEvent, ModelStream, Request};
use wink_evals::{Dataset, Eval, Variant, scorers};
use wink_journal::{MemoryStore, SqliteStore};
use wink_prompt::{Prompt, Section, tool};
use wink_runtime::{Agent, Runner};
use wink_testkit::{calls_reply, text_reply};

const SAMPLES: usize = 10_000;
const CONCURRENCY: usize = 8;
const ANSWER: &str = "shipped";

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Calls `lookup` once, then answers. It keeps no requests, which would pad both sides.
struct Clerk;

impl Model for Clerk {
    fn name(&self) -> &'static str {
        "clerk"
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let reply = if request.history.messages().len() < 2 {
            calls_reply([("lookup", json!({"order": "A-1"}))])
        } else {
            text_reply(ANSWER)
        };
        Box::pin(stream::iter([Ok(ModelEvent::Done(reply))]))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    order: String,
}

fn agent() -> Outcome<Agent> {
    let lookup = tool("lookup", "Find an order.", async |Lookup { order }, _| {
        Ok(format!("{order} has {ANSWER}."))
    });
    let section = Section::new("task", "Task", "Where is order ${order}?").tool(lookup);
    Ok(Agent::new(Prompt::builder("bench", "evals").param("order").section(section).build()?)?)
}

/// Gives the number of right answers, and keeps nothing else.
async fn bare(runner: Runner, agent: &Agent) -> Outcome<usize> {
    let mut runs = stream::iter(0..SAMPLES)
        .map(|n| runner.run(agent, json!({"order": format!("A-{n}")})).into_future())
        .buffer_unordered(CONCURRENCY);
    let mut right = 0;
    while let Some(outcome) = runs.next().await {
        right += usize::from(outcome?.into_output()? == ANSWER);
    }
    Ok(right)
}

/// The same through an eval, from the dataset's text to the stored report.
async fn evaluated(runner: Runner, agent: &Agent, csv: &str) -> Outcome<usize> {
    let dataset: Dataset = Dataset::parse("orders.csv", csv)?;
    let eval = Eval::new(&dataset, scorers::exact()).concurrency(CONCURRENCY);
    let report = eval.variant(Variant::new("bench", &runner, agent)).run().await?;
    report.save(runner.store()).await?;
    Ok(report.experiments[0].passed)
}

/// The user and system time that all threads spend on `work`, with a new store.
async fn cpu(on_disk: bool, work: impl AsyncFn(Runner) -> Outcome<usize>) -> Outcome<Duration> {
    let folder = tempfile::tempdir()?;
    let runner = if on_disk {
        Runner::new(Clerk, SqliteStore::open(folder.path().join("runs.db"))?)
    } else {
        Runner::new(Clerk, MemoryStore::new())
    };
    let started = ProcessTime::try_now()?;
    // A clone, so that freeing the store is not counted.
    let right = work(runner.clone()).await?;
    let spent = started.try_elapsed()?;
    if right != SAMPLES {
        return Err(format!("only {right} of {SAMPLES} runs gave the answer").into());
    }
    Ok(spent)
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let agent = agent()?;
    let mut csv = "id,order,expected\n".to_owned();
    for n in 0..SAMPLES {
        writeln!(csv, "s{n},A-{n},{ANSWER}")?;
    }

    println!("| Store | Bare runs | Eval | Ratio | Range |\n|---|--:|--:|--:|--:|");
    for (store, on_disk, count) in [("memory", false, 21), ("SQLite", true, 3)] {
        let mut rounds = Vec::new();
        for _ in 0..count {
            let bare = cpu(on_disk, async |runner| bare(runner, &agent).await).await?;
            let eval = cpu(on_disk, async |runner| evaluated(runner, &agent, &csv).await).await?;
            rounds.push((eval.div_duration_f64(bare), bare, eval));
        }
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((ratio, bare, eval), low, high) =
            (rounds[count / 2], rounds[0].0, rounds[count - 1].0);
        println!("| {store} | {bare:.2?} | {eval:.2?} | {ratio:.2}× | {low:.2}–{high:.2}× |");
    }
    Ok(())
}
