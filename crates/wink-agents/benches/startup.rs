//! What it costs to start a run on a large tree, against an all but empty one.

mod common;

use std::time::Instant;

use serde_json::json;
use wink_agents::prelude::*;

use crate::common::{Caller, Outcome, medians, tree};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let section = Section::new("task", "Task", "Read.").tools(files());
    let agent = Agent::new(Prompt::builder("bench", "startup").section(section).build()?)?;
    let trees = [tree(0)?, tree(50_000)?];

    println!("| Run | Empty tree | 50,000 files | Ratio |\n|---|--:|--:|--:|");
    for (name, steps) in [("mount, start and end", 0), ("and read one file", 1)] {
        let times = medians(&trees, 501, async |tree| {
            let started = Instant::now();
            let model = Caller {
                tool: "read_file",
                arguments: |_| json!({"file_path": "README.md"}),
                steps,
            };
            let run = Runner::new(model, MemoryStore::new()).run(&agent, ());
            run.workspace(Workspace::open(tree.path())?).await?.into_output()?;
            Ok(started.elapsed())
        });
        let times = times.await?;
        let ratio = times[1].div_duration_f64(times[0]);
        println!("| {name} | {:.1?} | {:.1?} | {ratio:.2}× |", times[0], times[1]);
    }
    Ok(())
}
