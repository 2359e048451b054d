//! wink as a user would write it: a typed tool, validated arguments and a journal of every step.

use std::path::Path;
use std::process::ExitCode;

use bench_contract::{self as contract, Error, Options};
use schemars::JsonSchema;
use serde::Deserialize;
use wink_agents::adapters::HttpModel;
use wink_agents::journal::SqliteStore;
use wink_agents::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    key: String,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode, Error> {
    let stores: contract::Choice = ("--store", &["memory", "sqlite"]);
    let (options, [api, store, part]) =
        Options::from_args([contract::API, stores, ("--part", &["whole", "most", "rest"])]);
    let lookup = tool("lookup", contract::TOOL_DESCRIPTION, async |args: Lookup, _| {
        Ok(contract::lookup(&args.key))
    });
    let task = Section::new("task", "Task", contract::INSTRUCTIONS);
    let task = task.tool(lookup.with_effect(Effect::ReadOnly));
    let mut limits = Limits::default();
    limits.max_steps = Some(u32::MAX);
    let agent =
        Agent::new(Prompt::builder("bench", "lookup").section(task).build()?)?.with_limits(limits);

    let prefix = if api == "chat" { "chat" } else { "openai" };
    let model = HttpModel::builder(format!("{prefix}:{}", options.model));
    let model = model.base_url(&options.base_url).api_key(contract::API_KEY).build()?;
    let runner = if store == "sqlite" {
        let scratch = std::env::var_os("BENCH_SCRATCH").ok_or("set BENCH_SCRATCH to a folder")?;
        Runner::new(model, SqliteStore::open(Path::new(&scratch).join("runs.db"))?)
    } else {
        Runner::new(model, MemoryStore::new())
    };

    // For the journal's benchmark, one process stops a run before its last step and another ends it.
    if part == "most" {
        let mut limits = Limits::default();
        limits.max_steps = Some(options.model.trim_start_matches("steps-").parse()?);
        let run = runner.run(&agent, ()).id("r".parse()?).message(contract::PROMPT);
        println!("{}", run.limits(limits).await?.summary().steps);
        return Ok(ExitCode::SUCCESS);
    } else if part == "rest" {
        let run = runner.resume(&agent, "r".parse()?).limits(agent.limits().clone());
        println!("{}", run.await?.into_output()?);
        return Ok(ExitCode::SUCCESS);
    }

    let run = move || {
        let run = runner.run(&agent, ()).message(contract::PROMPT);
        async { Ok(run.await?.into_output()?) }
    };
    Ok(contract::drive(&options, run).await)
}
