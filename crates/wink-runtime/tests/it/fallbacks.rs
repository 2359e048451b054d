//! Models that take over, and what a run learns from its model.

use std::time::Duration;

use serde_json::json;
use wink_core::ModelErrorKind::{Auth, BadReply, BadRequest, Quota, Unavailable};
use wink_core::{
    BoxFuture, History, Limits, Message, Model, ModelError, ModelErrorKind, ModelStream,
};
use wink_core::{Prices, Request, Usage};
use wink_journal::MemoryStore;
use wink_prompt::{Context, tool};
use wink_runtime::{ErrorKind, Runner, StartError, StoredRun};
use wink_testkit::ScriptedModel;

use crate::{agent_with, id, results, save};

/// A scripted model with a name, a price for each input token and a window.
struct Listed(&'static str, f64, Option<u64>, ScriptedModel);

impl Model for Listed {
    fn name(&self) -> &str {
        self.0
    }

    fn prices(&self) -> Prices {
        Prices::new(self.1 * 1e6, 0.0)
    }

    fn context_tokens(&self) -> BoxFuture<'_, Option<u64>> {
        Box::pin(std::future::ready(self.2))
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        self.3.stream(request)
    }
}

fn runner(first: &ScriptedModel, second: &ScriptedModel) -> Runner {
    Runner::new(Listed("a", 1.0, None, first.clone()), MemoryStore::new()).with_fallback(Listed(
        "b",
        100.0,
        None,
        second.clone(),
    ))
}

fn error(kind: ModelErrorKind) -> ModelError {
    ModelError::new(kind, "It failed.")
}

fn saving(model: ScriptedModel, text: &str) -> ScriptedModel {
    model.call("save", json!({"text": text}))
}

#[tokio::test]
async fn a_fallback_takes_over_and_each_reply_is_journalled_at_its_models_price() {
    let billed = error(Unavailable).with_usage(Usage::new(3, 0));
    let first = saving(ScriptedModel::new(), "1").fail(billed).text("done");
    let second = saving(saving(ScriptedModel::new(), "2"), "3").fail(error(Quota));
    let runner = runner(&first, &second);
    let outcome = runner.run(&agent_with(save()), ()).id(id("r")).await.unwrap();
    let run = StoredRun::load(runner.store(), &id("r")).await.unwrap();
    let served: Vec<_> = run.replies().iter().map(|it| (it.step, it.model.as_str())).collect();
    assert_eq!(
        served,
        [(Some(1), "a"), (None, "a"), (Some(2), "b"), (Some(3), "b"), (Some(4), "a")]
    );
    // A scripted reply has 10 tokens of input.
    assert_eq!([outcome.summary().cost_usd, run.summary().cost_usd], [Some(2023.0); 2]);
}

#[tokio::test]
async fn a_request_that_is_refused_goes_to_no_other_model() {
    for kind in [BadRequest, Auth, BadReply] {
        let second = ScriptedModel::new().text("done");
        let runner = runner(&ScriptedModel::new().fail(error(kind)), &second);
        assert!(runner.run(&agent_with(save()), ()).await.unwrap().output().is_err());
        assert_eq!(second.requests().len(), 0, "{kind:?}");
    }
}

#[tokio::test]
async fn with_every_model_out_the_run_stops_until_the_first_is_back() {
    let out = |seconds| {
        ScriptedModel::new().fail(error(Quota).with_retry_after(Duration::from_secs(seconds)))
    };
    let (runner, agent) = (runner(&out(60).text("done"), &out(5)), agent_with(save()));
    let stopped = runner.run(&agent, ()).id(id("r")).await.unwrap().summary().clone();
    let error = stopped.error.unwrap();
    assert_eq!((error.kind, error.retry_after_ms), (ErrorKind::Quota, Some(5000)));
    assert_eq!(error.message, "no model can serve the run. a: It failed. b: It failed.");
    assert_eq!(stopped.unavailable_since, Some(stopped.updated_at));
    let resumed = runner.resume(&agent, id("r")).await.unwrap();
    assert_eq!(
        (resumed.output().unwrap().as_str(), resumed.summary().unavailable_since),
        ("done", None)
    );
}

#[tokio::test]
async fn a_tools_own_request_falls_back_too() {
    let consult = tool("consult", "Asks.", async |(), context: Context| {
        let mut history = History::new("");
        history.push(Message::user("Well?"));
        Ok(context.model()?.reply(Request::new(&history)).await?.text().into_owned())
    });
    let first = ScriptedModel::new().call("consult", json!({})).fail(error(Unavailable));
    let second = ScriptedModel::new().text("advice").text("done");
    let outcome = runner(&first, &second).run(&agent_with(consult), ()).await.unwrap();
    assert_eq!(
        (results(&second), outcome.summary().cost_usd),
        (vec!["advice".to_owned()], Some(2010.0))
    );
}

#[tokio::test]
async fn a_cost_limit_needs_the_prices_of_every_fallback() {
    let agent = agent_with(save()).with_limits(Limits::default().with_max_cost_usd(1e9));
    let unpriced = ScriptedModel::new();
    let runner =
        runner(&ScriptedModel::new().text("done"), &unpriced).with_fallback(unpriced.clone());
    let refusal = runner.run(&agent, ()).await.unwrap_err();
    assert!(matches!(refusal, StartError::Unpriced { model, .. } if model == unpriced.name()));
    let runner = runner
        .with_prices_of(unpriced.name(), Prices::new(1.0, 1.0))
        .with_prices(Prices::new(2e6, 0.0));
    assert_eq!(runner.run(&agent, ()).await.unwrap().summary().cost_usd, Some(20.0));
}

#[tokio::test]
async fn compaction_keeps_under_the_models_own_window_unless_the_author_sets_one() {
    for (context_tokens, is_compacted) in [(None, true), (Some(1_000_000), false)] {
        let read = tool("read", "Reads.", async |_: crate::Note, _| Ok("word ".repeat(1500)));
        let reading = (0..4)
            .fold(ScriptedModel::new(), |it, n| it.call("read", json!({"text": n.to_string()})));
        let script = reading.text("done");
        let runner = Runner::new(Listed("a", 1.0, Some(6000), script.clone()), MemoryStore::new());
        let mut limits = Limits::default();
        limits.context_tokens = context_tokens;
        runner.run(&agent_with(read), ()).limits(limits).await.unwrap().into_output().unwrap();
        assert_eq!(!results(&script)[0].contains("word"), is_compacted);
    }
}
