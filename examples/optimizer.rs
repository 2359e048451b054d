//! An optimizer of your own: it tries wordings, and keeps the one that wins an eval.
//!
//! `cargo run --example optimizer -- ollama:qwen3 examples/triage`

use std::error::Error;
use std::path::Path;

use wink_agents::BoxFuture;
use wink_agents::evals::optimize::{Optimizer, Rewording, Target};
use wink_agents::evals::{Dataset, Eval, EvalError, Variant, scorers};
use wink_agents::file::AgentFile;
use wink_agents::prelude::*;
use wink_agents::prompt::overrides::FolderOverrides;

const WORDINGS: [&str; 3] = [
    "Answer with one word: crash, slow, typo or security. The bug: ${report}",
    "Bug: ${report}\nLabel (crash, slow, typo or security):",
    "Bug: ${report}\nWhich fits best: crash, slow, typo or security? Reply with only that word.",
];

/// Evaluates each candidate against the author's own words.
struct BestOf {
    candidates: Vec<Rewording>,
    dataset: Dataset,
}

impl Optimizer for BestOf {
    fn optimize<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Result<Rewording, EvalError>> {
        Box::pin(async move {
            let Target { runner, agent, .. } = target;
            let mut eval = Eval::new(&self.dataset, scorers::exact().ignoring_case())
                .variant(Variant::new("original", runner, agent));
            for (number, candidate) in (1..).zip(&self.candidates) {
                let name = format!("wording {number}");
                eval = eval.variant(Variant::new(name, runner, &candidate.apply(agent)?));
            }
            let report = eval.run().await?;
            // `wink view` shows a saved report.
            report.save(runner.store()).await?;
            eprintln!("{report}");

            // One of several wordings is often ahead by luck, so a lead has to be significant.
            let winner = (report.comparisons.iter().zip(&self.candidates))
                .filter(|(change, _)| change.pass_rate_difference > 0.0 && change.is_significant())
                .max_by(|(a, _), (b, _)| a.pass_rate_difference.total_cmp(&b.pass_rate_difference));
            Ok(winner.map(|(_, candidate)| candidate.clone()).unwrap_or_default())
        })
    }
}

/// Saves the winner, if there is one, under the tag `best` in `overrides`, and says where.
async fn improve(
    runner: &Runner,
    folder: &Path,
    overrides: &Path,
) -> Result<Option<String>, Box<dyn Error>> {
    let file = AgentFile::load(folder.join("agent.toml"))?;
    let optimizer = BestOf {
        candidates: WORDINGS.map(|wording| Rewording::new().body("task", wording)).into(),
        dataset: Dataset::load(folder.join("reports.csv"))?,
    };
    let winner = optimizer.optimize(&Target::new(runner, file.agent())).await?;
    if winner.is_empty() {
        return Ok(None);
    }
    Ok(Some(winner.save(file.agent().prompt(), &FolderOverrides::new(overrides), "best")?))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let (model, folder) = args.next().zip(args.next()).ok_or("give MODEL FOLDER")?;
    let folder = Path::new(&folder);
    match improve(&wink_agents::runner(&model)?, folder, &folder.join("overrides")).await? {
        Some(path) => println!("Saved the winner in {path}"),
        None => println!("No wording is clearly better than the original."),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use wink_agents::prompt::overrides::{OverrideId, OverrideStore};
    use wink_testkit::{ScriptedModel, text_reply};

    use super::*;

    /// Runs the optimizer on a model that knows the labels of as many samples as `known` says for
    /// each wording, and none for the original. Gives the template that was saved.
    async fn saved(known: [usize; 3]) -> Option<String> {
        let dataset: Dataset = Dataset::load("triage/reports.csv").unwrap();
        let model = ScriptedModel::from_fn(move |request| {
            let sample = WORDINGS.iter().zip(known).find_map(|(wording, known)| {
                dataset.samples()[..known].iter().find(|sample| {
                    let report = sample.input["report"].as_str().unwrap();
                    request.instructions.ends_with(&wording.replace("${report}", report))
                })
            });
            Ok(text_reply(sample.map_or("bug", |sample| sample.expected.as_str().unwrap())))
        });
        let (runner, folder) =
            (Runner::new(model, MemoryStore::new()), tempfile::tempdir().unwrap());
        improve(&runner, "triage".as_ref(), folder.path()).await.unwrap()?;

        let file = AgentFile::load("triage/agent.toml").unwrap();
        let prompt = file.agent().prompt();
        let id = OverrideId::new(prompt, "best").unwrap();
        let overrides = FolderOverrides::new(folder.path()).resolve(&id).unwrap();
        let best = prompt.with_overrides(&overrides).unwrap().into_prompt();
        let text = best.render(serde_json::json!({"report": "${report}"})).unwrap();
        Some(text.text().split_once("\n\n").unwrap().1.to_owned())
    }

    #[tokio::test]
    async fn the_wording_that_wins_is_saved_as_an_override_file() {
        assert_eq!(saved([10, 18, 12]).await.as_deref(), Some(WORDINGS[1]));
    }

    #[tokio::test]
    async fn a_lead_that_may_be_luck_is_not_saved() {
        assert_eq!(saved([0, 2, 3]).await, None);
    }
}
