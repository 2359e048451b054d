//! The code reviewer in Rust, with typed params, a custom tool, a reducer and typed output.
//!
//! `cargo run --example reviewer -- ollama:qwen3 examples/reviewer/sample`

use std::error::Error;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wink_agents::prelude::*;
use wink_agents::session::events::ToolInvoked;
use wink_agents::session::upsert_by;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Brief {
    file: String,
    focus: String,
}

#[derive(Deserialize, JsonSchema)]
struct Flag {
    /// The file with the problem.
    file_path: String,
    /// Its line, from 1.
    line: usize,
    problem: String,
}

/// A problem whose place has been checked.
#[derive(Clone, Serialize, Deserialize)]
struct Finding {
    place: String,
    code: String,
    problem: String,
}

impl Stored for Finding {
    const NAME: &'static str = "review.finding";
}

#[derive(Deserialize, JsonSchema)]
struct Review {
    summary: String,
    approved: bool,
}

/// Turns a model's claim into a finding, if the line that it names exists.
async fn flag(flag: Flag, context: Context) -> Result<Finding, ToolError> {
    let Flag { file_path, line, problem } = flag;
    let place = format!("{file_path}:{line}");
    let text = context.blocking(move |call| call.workspace().read_text(&file_path)).await?;
    let code = line.checked_sub(1).and_then(|index| text.lines().nth(index));
    let code = code.ok_or_else(|| format!("The file has lines 1 to {}.", text.lines().count()))?;
    Ok(Finding { place, code: code.trim().to_owned(), problem })
}

fn reviewer() -> Result<Agent<Review>, Box<dyn Error>> {
    let flag = tool("flag", "Record one problem.", flag)
        .with_effect(Effect::ReadOnly)
        .with_text(|finding| format!("Recorded at {}.", finding.place))
        .dispatching_result();
    let task = Section::new("task", "Task", "Read the file ${file}, and review it for ${focus}.")
        .params::<Brief>()
        .tools(files().only(&["read_file"]));
    let findings = Section::new("findings", "Findings", "After reading, flag each problem.")
        .tool(flag)
        // A second word on one line replaces the first.
        .reducers(&Reducers::new().on(upsert_by(|finding: &Finding| finding.place.clone())));
    let prompt = Prompt::builder("examples", "reviewer").section(task).section(findings);

    let mut limits = Limits::default();
    (limits.max_steps, limits.max_repeats) = (Some(20), 1);
    Ok(Agent::new(prompt.output::<Review>().build()?)?.with_limits(limits))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let (model, folder) = args.next().zip(args.next()).ok_or("give MODEL FOLDER [FILE]")?;
    let brief = Brief { file: args.next().unwrap_or("src/lib.rs".into()), focus: "bugs".into() };

    let outcome = wink_agents::runner(&model)?
        .run(&reviewer()?, brief)
        .workspace(Workspace::open(folder)?)
        .on(|call: &ToolInvoked| eprintln!("step {}: {:?}, ok: {}", call.step, call.name, call.ok))
        .await?;

    let review = outcome.output()?;
    println!("approved: {}\n{:?}", review.approved, review.summary);
    for Finding { place, code, problem } in outcome.state().slice().iter() {
        println!("{place:?}: {code:?}\n  {problem:?}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use wink_testkit::ScriptedModel;

    use super::*;

    #[tokio::test]
    async fn the_reviewer_keeps_one_checked_finding_per_line() {
        let flag = |line, problem| {
            ("flag", json!({"file_path": "src/lib.rs", "line": line, "problem": problem}))
        };
        let model = ScriptedModel::new()
            .call("read_file", json!({"file_path": "src/lib.rs"}))
            .calls([flag(3, "odd"), flag(99, "invented"), flag(3, "adds the discount")])
            .text(r#"{"summary": "One bug.", "approved": false}"#);
        let brief = Brief { file: "src/lib.rs".into(), focus: "bugs".into() };
        let run = Runner::new(model, MemoryStore::new()).run(&reviewer().unwrap(), brief);
        let outcome = run.workspace(Workspace::open("reviewer/sample").unwrap()).await.unwrap();

        assert!(!outcome.output().unwrap().approved);
        let findings = outcome.state().slice::<Finding>().to_vec();
        let findings: Vec<_> = findings.iter().map(|f| (&*f.code, &*f.problem)).collect();
        assert_eq!(findings, [("price + discount", "adds the discount")]);
    }
}
