//! The stock scorers.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_core::Effect;
use wink_evals::scorers::{
    Judge, all, all_tools_succeeded, any, contains, custom, exact, fields, slice_contains,
    tokens_at_most, tool_called, tool_calls, tool_not_called,
};
use wink_evals::{Eval, Score, Scorer, Trial, Variant};
use wink_prompt::{Context, Prompt, Section, tool};
use wink_runtime::Agent;
use wink_session::Stored;
use wink_testkit::ScriptedModel;

use crate::fixtures::{dataset, marked, model, parrot, runner};

async fn mark(scorer: impl Scorer, output: &str, expected: Value) -> String {
    let result = marked(scorer, output, expected).await;
    let why = result.error.map_or(result.reason, |error| format!("error: {error}"));
    format!("{} {} {why}", result.passed, result.score).trim().to_owned()
}

#[tokio::test]
async fn exact_looks_past_spelling_and_nothing_else() {
    assert_eq!(mark(exact(), " Lima\n", json!("Lima")).await, "true 1");
    assert_eq!(mark(exact(), "Bogot\u{e1}", json!("Bogota\u{301}")).await, "true 1");
    assert_eq!(mark(exact(), "4.0", json!(4)).await, "true 1");
    assert_eq!(mark(exact(), r#"{"b": 1, "a": 2}"#, json!({"a": 2, "b": 1})).await, "true 1");
    assert_eq!(mark(exact().ignoring_case(), "LIMA", json!("Lima")).await, "true 1");
    assert_eq!(mark(exact(), "7", json!("007")).await, r#"false 0 expected "007", got "7""#);
    assert!(!marked(exact(), "lima", json!("Lima")).await.passed);
    assert!(!marked(exact(), r#"{"a": 2, "b": 1}"#, json!({"a": 2})).await.passed);
}

#[tokio::test]
async fn contains_and_fields_give_the_share_that_matches() {
    assert_eq!(mark(contains(), "It is Lima.", json!("Lima")).await, "true 1");
    assert_eq!(
        mark(contains(), "red", json!(["red", "blue"])).await,
        r#"false 0.5 "blue" is missing"#
    );
    let output = r#"{"kind": "bug", "at": {"line": 4, "file": "a.rs"}, "more": 1}"#;
    assert_eq!(mark(fields(), output, json!(r#"{"at": {"line": 4}}"#)).await, "true 1");
    assert_eq!(
        mark(fields(), output, json!({"kind": "bug", "at": {"line": 5, "file": "a.rs"}, "z": 1}))
            .await,
        "false 0.5 `at.line`: expected 5, got 4; `z` is missing"
    );
}

#[tokio::test]
async fn all_takes_the_mean_and_any_the_highest() {
    let both = |set: wink_evals::scorers::Combined| set.with(exact()).with(contains());
    assert_eq!(mark(both(any()), "a b", json!("b")).await, "true 1");
    assert_eq!(mark(both(all()), "a b", json!("b")).await, r#"false 0.5 expected "b", got "a b""#);
}

#[tokio::test]
async fn a_custom_scorer_is_typed_and_its_faults_are_errors() {
    let near =
        || custom("near", |got: f64, want: f64| Score::check((got - want).abs() < 1.0, "far"));
    assert_eq!(mark(near(), "2.5", json!("3")).await, "true 1");
    assert!(mark(near(), "many", json!(3)).await.starts_with("false 0 the output does not fit"));
    let broken = |_: &Trial<'_>| -> Score { panic!("oh") };
    assert_eq!(mark(broken, "a", json!("a")).await, "false 0 error: the scorer panicked");
    let wild = |_: &Trial<'_>| Score::new(f64::NAN, true, "");
    assert!(mark(wild, "a", json!("a")).await.starts_with("false 0 error: the scorer gave NaN"));
}

#[tokio::test]
async fn checks_on_the_run_see_its_calls_tokens_and_slices() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Found(u8);
    impl Stored for Found {
        const NAME: &'static str = "test.found";
    }
    let find = tool("find", "Find.", async |(), context: Context| Ok(context.dispatch(Found(7))?));
    let section = Section::new("task", "Task", "Go.").tool(find.with_effect(Effect::Transactional));
    let agent = Agent::new(Prompt::builder("t", "t").section(section).build().unwrap()).unwrap();
    let calls = [("find", json!({})), ("find", json!({})), ("nope", json!({}))];
    let runner = runner(&ScriptedModel::new().calls(calls).text("Done."));
    // Each eval after the first marks the stored run: the script has no more replies.
    let passes = async |scorer: wink_evals::scorers::Combined| {
        let eval = Eval::new(&dataset("id\na"), scorer).variant(Variant::new("v", &runner, &agent));
        let result = eval.run().await.unwrap().experiments.remove(0).samples.remove(0);
        assert_eq!(result.error, None);
        result.passed
    };
    let good =
        all().with(tool_called("find")).with(tool_not_called("rm")).with(tool_calls("find", 2..=2));
    assert!(passes(good.with(tokens_at_most(30)).with(slice_contains(|f: &Found| f.0 == 7))).await);
    let bad =
        any().with(tool_called("rm")).with(tool_not_called("nope")).with(tool_calls("find", ..2));
    let bad = bad.with(tokens_at_most(29)).with(slice_contains(|f: &Found| f.0 == 8));
    assert!(!passes(bad.with(all_tools_succeeded())).await);
}

#[tokio::test]
async fn a_judge_rates_in_a_run_of_its_own_that_is_paid_for_once() {
    let rating = |rating| json!({"reason": "So.", "rating": rating}).to_string();
    let judging = ScriptedModel::new().text(rating("good")).text(rating("fair"));
    let judge = Judge::new(&runner(&judging), "It names the city.").unwrap();
    let eval = Eval::new(&dataset("a,expected\nLima,Lima\nPeru,Lima"), judge).concurrency(1);
    let eval = eval.variant(Variant::new("v", &runner(&model()), &parrot()));
    for _ in 0..2 {
        let samples = eval.run().await.unwrap().experiments.remove(0).samples;
        let marks: Vec<_> =
            samples.iter().map(|s| (s.passed, s.score, s.reason.as_str())).collect();
        assert_eq!(marks, [(true, 0.75, "good: So."), (false, 0.5, "fair: So.")]);
    }
    let requests = judging.requests();
    assert_eq!(requests.len(), 2);
    assert!(requests[0].instructions.contains("It names the city."));
    assert!(!requests[0].instructions.contains("Say|"));
}
