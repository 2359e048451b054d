//! Running evals: here, on workers, and again.

use std::sync::{Arc, Mutex};

use futures_util::future::select;
use serde_json::json;
use wink_core::Prices;
use wink_evals::scorers::{all, contains, exact, tool_not_called};
use wink_evals::{Eval, Variant};
use wink_journal::{MemoryStore, Query};
use wink_mailbox::MemoryBroker;
use wink_mailbox::worker::{Client, Request, Worker};
use wink_prompt::overrides::{MemoryOverrides, OverrideId, OverrideStore};
use wink_runtime::{Runner, StoredRun, list_runs};
use wink_testkit::ScriptedModel;

use crate::fixtures::{dataset, model, parrot, runner};

const CASES: &str = "ID,A,expected\none,x,x\ntwo,x y,y\nthree,z,z";

#[tokio::test]
async fn an_errored_sample_counts_as_a_failure_and_is_listed() {
    let runner = runner(&model()).with_prices(Prices::new(1e6, 0.0));
    let eval = Eval::new(&dataset("a,expected\nx,x\noutage,x"), exact());
    let report = eval.variant(Variant::new("v", &runner, &parrot())).run().await.unwrap();
    let result = &report.experiments[0];
    assert_eq!((result.total, result.passed, result.errors), (2, 1, 1));
    assert_eq!(json!([result.pass_rate, result.cost_usd]), json!([0.5, 10.0]));
    assert!(result.samples[1].error.as_ref().unwrap().contains("the server is down"));
}

#[tokio::test]
async fn rescoring_calls_no_agent_but_a_new_round_does() {
    let model = model();
    let variant = Variant::new("v", &runner(&model), &parrot());
    let passed =
        async |eval: Eval| eval.variant(variant.clone()).run().await.unwrap().experiments[0].passed;
    assert_eq!(passed(Eval::new(&dataset(CASES), exact())).await, 2);
    assert_eq!(passed(Eval::new(&dataset(CASES), contains())).await, 3);
    assert_eq!(model.requests().len(), 3);
    assert_eq!(passed(Eval::new(&dataset(CASES), exact()).repeats(2)).await, 4);
    assert_eq!(model.requests().len(), 6);
    passed(Eval::new(&dataset(CASES), exact()).round("again")).await;
    assert_eq!(model.requests().len(), 9);
}

#[tokio::test]
async fn an_interrupted_eval_goes_on_where_it_was() {
    let model = ScriptedModel::new().text("x").hang().text("y").text("z");
    let (sender, first) = tokio::sync::oneshot::channel();
    let sender = Mutex::new(Some(sender));
    let eval = Eval::new(&dataset(CASES), exact()).concurrency(1);
    let eval = eval.variant(Variant::new("v", &runner(&model), &parrot()));
    let watched =
        eval.clone().on_progress(move |_| _ = sender.lock().unwrap().take().map(|s| s.send(())));
    drop(select(Box::pin(watched.run()), first).await);
    assert_eq!(model.requests().len(), 2);

    assert_eq!(eval.run().await.unwrap().experiments[0].passed, 3);
    assert_eq!(model.requests().len(), 4);
}

#[tokio::test]
async fn a_tag_is_applied_and_a_changed_override_runs_afresh() {
    let (model, agent, store) = (model(), parrot(), MemoryOverrides::new());
    let (runner, id) = (runner(&model), OverrideId::new(agent.prompt(), "fixed").unwrap());
    assert!(Variant::new("v", &runner, &agent).with_tag("fixed", &store).is_err());
    for (answer, passes) in [("x", ["one"]), ("z", ["three"])] {
        let body = format!("Say|a|{answer}|");
        store.update(&id, &mut |o| o.set_body(agent.prompt(), "task", &body)).unwrap();
        let variant = Variant::new("v", &runner, &agent).with_tag("fixed", &store).unwrap();
        let report = Eval::new(&dataset(CASES), exact()).variant(variant).run().await.unwrap();
        let samples = &report.experiments[0].samples;
        assert_eq!(samples.iter().filter(|s| s.passed).map(|s| &s.id).collect::<Vec<_>>(), passes);
        let run = StoredRun::load(runner.store(), &samples[0].run).await.unwrap();
        assert_eq!(
            (&run.labels()["experiment"]["tag"], &run.labels()["sample"]),
            (&json!("fixed"), &json!("one"))
        );
    }
}

#[tokio::test]
async fn a_bad_sample_is_refused_before_anything_runs() {
    let model = model();
    let variant = Variant::new("v", &runner(&model), &parrot());
    let fault = async |text| {
        Eval::new(&dataset(text), exact())
            .variant(variant.clone())
            .run()
            .await
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        fault("a,expected\nx,x\ny,").await,
        "cases.csv, line 3: sample \"2\": the scorer `exact` needs a value in `expected`"
    );
    assert!(
        fault("a,c,expected\nx,1,x").await.contains("line 2: sample \"1\": there is no param `c`")
    );
    let twice = Eval::new(&dataset(CASES), exact()).variant(variant.clone()).variant(variant);
    assert!(
        twice.run().await.unwrap_err().to_string().contains("two experiments are called \"v\"")
    );
    assert!(model.requests().is_empty());
}

#[tokio::test]
async fn no_more_runs_are_under_way_than_allowed_and_each_is_reported() {
    let hanging = ScriptedModel::new().hang().hang().hang();
    let eval = Eval::new(&dataset(CASES), exact()).concurrency(2);
    let stuck = eval.clone().variant(Variant::new("v", &runner(&hanging), &parrot()));
    let turns = async {
        for _ in 0..20 {
            tokio::task::yield_now().await;
        }
    };
    drop(select(Box::pin(stuck.run()), Box::pin(turns)).await);
    assert_eq!(hanging.requests().len(), 2);

    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let eval =
        eval.on_progress(move |progress| log.lock().unwrap().push((progress.done, progress.total)));
    eval.variant(Variant::new("v", &runner(&model()), &parrot())).run().await.unwrap();
    assert_eq!(*seen.lock().unwrap(), [(1, 3), (2, 3), (3, 3)]);
}

#[tokio::test]
async fn samples_run_on_queue_workers_and_are_rescored_without_any() {
    let (broker, store, agent) = (MemoryBroker::new(), MemoryStore::new(), parrot());
    let client = Client::new(broker.clone(), store.clone(), &agent.name()).unwrap();
    let variant = Variant::queued("v", &client, &agent, Request::new("any".parse().unwrap()));
    let worker = Worker::new(Runner::new(model(), store.clone()), &agent, broker).unwrap();
    let eval = Eval::new(&dataset(CASES), all().with(exact()).with(tool_not_called("rm")))
        .variant(variant.clone());
    let report = tokio::select! {
        report = eval.run() => report.unwrap(),
        ended = worker.run(std::future::pending()) => panic!("the worker ended: {ended:?}"),
    };
    assert_eq!((report.experiments[0].passed, report.experiments[0].errors), (2, 0));

    let again = Eval::new(&dataset(CASES), contains()).variant(variant).run().await.unwrap();
    assert_eq!(again.experiments[0].passed, 3);
    assert_eq!(list_runs(&store, Query::default()).await.unwrap().len(), 3);
}
