//! The time from one call of a tool that does nothing to the next, on a model that answers at once.
//!
//! wink has one thread here, so that thread's CPU is its share, and the rest is the vendor's.

use std::error::Error;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use serde_json::json;
use wink_adapters::HttpModel;
use wink_core::{Effect, Limits};
use wink_harness::Vendor;
use wink_journal::MemoryStore;
use wink_prompt::{Prompt, Section, tool};
use wink_runtime::{Agent, Runner};
use wink_testkit::{ScriptedModel, ScriptedServer};

type Outcome<T> = Result<T, Box<dyn Error>>;

const CALLS: usize = 50;

/// Each loop's title, name, program and name for the tool.
const LOOPS: [[&str; 4]; 5] = [
    ["wink's own", "chat:scripted", "", "tick"],
    ["Claude Code", "claude-code:claude-sonnet-4-5", "claude", "mcp__wink__tick"],
    ["Codex", "codex:gpt-5.5", "codex", "tick"],
    ["OpenCode", "opencode:scripted", "opencode", "wink_tick"],
    ["Copilot", "copilot:scripted", "copilot", "wink-tick"],
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let programs = PathBuf::from(std::env::args_os().nth(1).ok_or("name the programs' folder")?);
    println!("| Loop | To the first call | A call | Against wink's loop | wink's CPU in it |");
    println!("|---|--:|--:|--:|--:|");
    let mut own = None;
    for [title, name, program, tool] in LOOPS {
        let model = (0..CALLS).fold(ScriptedModel::new(), |model, _| model.call(tool, json!({})));
        let server = ScriptedServer::start(model.text("Done."))?;
        let url = server.url().trim_end_matches(if program == "claude" { "/v1" } else { "?" });
        let runner = if program.is_empty() {
            let model = HttpModel::builder(name).api_key("dummy").base_url(url).build()?;
            Runner::new(model, MemoryStore::new())
        } else {
            let vendor = Vendor::builder(name).program(programs.join(program)).api_key("dummy");
            Runner::on_harness(vendor.base_url(url).build()?, MemoryStore::new())
        };
        let [first, call, cpu] = measure(&runner).await?.map(|time| time.as_secs_f64() * 1e3);
        let ratio = call / *own.get_or_insert(call);
        println!("| {title} | {first:.0} ms | {call:.2} ms | {ratio:.0}× | {cpu:.2} ms |");
    }
    Ok(())
}

/// The time to the first call, and the medians of the time and the CPU between calls.
async fn measure(runner: &Runner) -> Outcome<[Duration; 3]> {
    let (started, stamps) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
    let noted = Arc::clone(&stamps);
    let tick = tool("tick", "Does nothing.", move |(): (), _| {
        let cpu = Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
        noted.lock().unwrap_or_else(PoisonError::into_inner).push([started.elapsed(), cpu]);
        async { Ok("tock") }
    });
    let task = Section::new("task", "Task", "Tick.").tool(tick.with_effect(Effect::Transactional));
    let agent = Agent::new(Prompt::builder("bench", "harness").section(task).build()?)?;
    let mut limits = Limits::default();
    (limits.max_steps, limits.max_repeats) = (Some(u32::MAX), u32::MAX);
    runner.run(&agent, ()).limits(limits).await?.into_output()?;

    let stamps = stamps.lock().unwrap_or_else(PoisonError::into_inner);
    if stamps.len() != CALLS {
        return Err(format!("only {} calls ran", stamps.len()).into());
    }
    let median = |at: usize| {
        let gap = |pair: &[[Duration; 2]]| pair[1][at].saturating_sub(pair[0][at]);
        let mut gaps: Vec<_> = stamps.windows(2).map(gap).collect();
        gaps.sort_unstable();
        gaps[gaps.len() / 2]
    };
    Ok([stamps[0][0], median(0), median(1)])
}
