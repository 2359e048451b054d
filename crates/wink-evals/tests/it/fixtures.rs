//! An agent whose answers the dataset chooses.

use serde_json::{Value, json};
use wink_core::{ModelError, ModelErrorKind};
use wink_evals::{Dataset, Eval, Report, Sample, SampleResult, Scorer, Variant};
use wink_journal::MemoryStore;
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, Runner};
use wink_testkit::{ScriptedModel, text_reply};

/// Its instructions end in its params `a` and `b`, and its flag `pick` says which it answers.
pub(crate) fn parrot() -> Agent {
    let section = Section::new("task", "Task", "Say|${pick}|${a}|${b}");
    let prompt =
        Prompt::builder("zoo", "parrot").param("a").param_or("b", "").param_or("pick", "a");
    Agent::new(prompt.section(section).build().unwrap()).unwrap()
}

/// Answers as [`parrot`] asks, and fails when that is `outage`.
pub(crate) fn model() -> ScriptedModel {
    ScriptedModel::from_fn(|request| {
        let parts: Vec<_> = request.instructions.split('|').collect();
        match parts[if parts[1] == "a" { 2 } else { 3 }] {
            "outage" => Err(ModelError::new(ModelErrorKind::Unavailable, "the server is down")),
            answer => Ok(text_reply(answer)),
        }
    })
}

pub(crate) fn runner(model: &ScriptedModel) -> Runner {
    Runner::new(model.clone(), MemoryStore::new())
}

pub(crate) fn dataset(text: &str) -> Dataset {
    Dataset::parse("cases.csv", text).unwrap()
}

/// The report on `dataset` of the variants `a` and `b`, which answer with those columns.
pub(crate) async fn both(dataset: &Dataset, scorer: impl Scorer, repeats: u32) -> Report {
    let (runner, agent) = (runner(&model()), parrot());
    let variant = |pick| Variant::new(pick, &runner, &agent).with_flag("pick", pick);
    let eval = Eval::new(dataset, scorer).variant(variant("a")).variant(variant("b"));
    eval.repeats(repeats).run().await.unwrap()
}

/// What `scorer` makes of the text `output`.
pub(crate) async fn marked(scorer: impl Scorer, output: &str, expected: Value) -> SampleResult {
    let dataset = Dataset::new("one", [Sample::new("s", json!({"a": output}), expected)]).unwrap();
    let eval = Eval::new(&dataset, scorer).variant(Variant::new("v", &runner(&model()), &parrot()));
    eval.run().await.unwrap().experiments.remove(0).samples.remove(0)
}
