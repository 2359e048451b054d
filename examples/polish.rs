//! Reviews and fixes a project until two passes in a row are clean.
//!
//! `cargo run --example polish -- run polish --workspace DIR --model M` runs it, and the rest of
//! wink's commands work too: `resume`, `diff`, `apply` and so on.

use std::error::Error;
use std::process::ExitCode;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wink_agents::flow::{Flow, FlowError, Handle, Stage, flow};
use wink_agents::prelude::*;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Review {
    /// What must be fixed. It is empty if all is well.
    problems: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Polished {
    reviews: u32,
    repairs: u32,
}

const MAX_REVIEWS: u32 = 10;

fn polish() -> Result<Agent<Polished>, Box<dyn Error>> {
    let task =
        Section::new("task", "Task", "Review this project for bugs.").tools(read_only_files());
    let reviewer = Prompt::builder("examples", "review").section(task).output::<Review>();
    let task = Section::new("task", "Task", "Fix these problems: ${problems}").tools(files());
    let fixer = Prompt::builder("examples", "fix").params::<Review>().section(task);
    let (reviewer, fixer) = (Agent::new(reviewer.build()?)?, Agent::new(fixer.build()?)?);
    Ok(flow("examples", "polish", move |flow, (): ()| {
        rounds(flow, reviewer.clone(), fixer.clone())
    })?)
}

async fn rounds(flow: Flow, reviewer: Agent<Review>, fixer: Agent) -> Result<Polished, FlowError> {
    let (mut latest, mut clean, mut repairs) = (None::<Handle<String>>, 0, 0);
    for round in 1..=MAX_REVIEWS {
        let review = flow.stage(&format!("review-{round}"), &reviewer, ());
        let review = latest.iter().fold(review, Stage::after).await?;
        clean = if review.output().problems.is_empty() { clean + 1 } else { 0 };
        if clean == 2 {
            return Ok(Polished { reviews: round, repairs });
        }
        if clean == 0 {
            let fix = flow.stage(&format!("fix-{round}"), &fixer, review.output()).after(&review);
            flow.keep(latest.insert(fix.await?))?;
            repairs += 1;
        }
    }
    Err(format!("problems were still found after {MAX_REVIEWS} reviews").into())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    Ok(wink_cli::Program::new([polish()?.erased()]).main())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use wink_testkit::ScriptedModel;

    use super::*;

    #[tokio::test]
    async fn it_stops_only_after_two_clean_reviews_in_a_row() {
        let [clean, faulty] =
            [json!([]), json!(["A bug."])].map(|it| json!({"problems": it}).to_string());
        let write = |path| json!({"file_path": path, "content": "fixed"});
        let model = ScriptedModel::new()
            .text(&faulty)
            .call("write_file", write("a"))
            .text("Fixed.")
            .text(&clean)
            .text(&faulty)
            .call("write_file", write("b"))
            .text("Fixed.")
            .call("read_file", json!({"file_path": "a"}))
            .text(&clean)
            .text(&clean);
        let runner = Runner::new(model.clone(), MemoryStore::new());
        let outcome = runner.run(&polish().unwrap(), ()).await.unwrap();
        assert_eq!(outcome.output().unwrap(), &Polished { reviews: 5, repairs: 2 });
        assert_eq!(outcome.workspace().staged().files().len(), 2);
        assert!(model.requests()[8].tool_results()[0].content.text().contains("fixed"));
    }
}
