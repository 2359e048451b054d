//! The smallest typed agent with one tool: `cargo run --example minimal -- ollama:qwen3`

use schemars::JsonSchema;
use serde::Deserialize;
use wink_agents::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct Word {
    word: String,
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    letters: usize,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let count = tool("count", "Count a word's letters.", async |a: Word, _| Ok(a.word.len()));
    let task = Section::new("task", "Task", "How many letters has `strawberry`?").tool(count);
    let prompt = Prompt::builder("demo", "letters").section(task).output::<Answer>().build()?;
    let runner = wink_agents::runner(&std::env::args().nth(1).ok_or("name a model")?)?;
    println!("{}", runner.run(&Agent::new(prompt)?, ()).await?.into_output()?.letters);
    Ok(())
}
