//! What one tool call costs, from the model's reply to its commit, as state and workspace grow.

mod common;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_agents::prelude::*;
use wink_agents::session::events::StepStarted;
use wink_agents::session::upsert_by;

use crate::common::{Caller, Outcome, medians, tree};

const STEPS: u32 = 1000;
const ROUNDS: usize = 9;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Item {
    n: usize,
}

impl Stored for Item {
    const NAME: &'static str = "item";
}

/// What a run starts with.
struct Case {
    items: usize,
    workspace: Workspace,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let put = tool("put", "Changes an item and a file.", async |item: Item, context| {
        context.workspace().write(&format!("out/{}.txt", item.n), "changed")?;
        Ok(context.dispatch(item)?)
    });
    let section = Section::new("task", "Task", "Put.").tool(put.with_effect(Effect::Transactional));
    let reducers = Reducers::new().on(upsert_by(|item: &Item| item.n));
    let prompt = Prompt::builder("bench", "transaction").section(section).reducers(&reducers);
    let mut limits = wink_agents::Limits::default();
    limits.max_steps = Some(STEPS + 1);
    let agent = Agent::new(prompt.build()?)?.with_limits(limits);

    let (small, large) = (tree(0)?, tree(50_000)?);
    let sizes = [(0, &small, 0), (100_000, &small, 0), (0, &large, 0), (0, &small, 50_000)];
    let mut cases = Vec::new();
    for (items, tree, staged) in sizes {
        let workspace = Workspace::open(tree.path())?;
        (0..staged).try_for_each(|n| workspace.write(&format!("staged/{n}.txt"), "staged"))?;
        cases.push(Case { items, workspace });
    }
    let times = medians(&cases, ROUNDS, async |case| per_call(&agent, case).await).await?;

    let names = ["nothing", "100,000 items of state", "50,000 host files", "50,000 staged files"];
    println!("| Starting with | Time per call | Ratio |\n|---|--:|--:|");
    for (name, time) in names.iter().zip(&times) {
        println!("| {name} | {time:.1?} | {:.2}× |", time.div_duration_f64(times[0]));
    }
    Ok(())
}

/// Times one run from its first request to its last, which leaves out seeding its state.
async fn per_call(agent: &Agent, case: &Case) -> Outcome<Duration> {
    let model = Caller { tool: "put", arguments: |n| json!({"n": n}), steps: STEPS as usize };
    let run =
        Runner::new(model, MemoryStore::new()).run(agent, ()).workspace(case.workspace.fork());
    let (first, whole) = (OnceLock::new(), Arc::new(OnceLock::new()));
    let slot = Arc::clone(&whole);
    let run =
        (0..case.items).fold(run, |run, n| run.seed(Item { n })).on(move |e: &StepStarted| {
            let span = first.get_or_init(Instant::now).elapsed();
            if e.step > STEPS {
                slot.get_or_init(|| span);
            }
        });
    run.await?.workspace().entry(&format!("out/{}.txt", STEPS - 1))?;
    Ok(*whole.get().ok_or("the run ended early")? / STEPS)
}
