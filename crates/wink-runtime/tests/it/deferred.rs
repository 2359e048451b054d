//! Calls that are queued in a run, and performed after it.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use wink_core::Effect;
use wink_prompt::{Context, tool};
use wink_runtime::DeferredStatus::{self, Failed, InDoubt, Performed, Queued, Skipped, Withheld};
use wink_runtime::{
    Agent, Decision, Fork, Perform, PerformError, Runner, Status, StoredRun, decide, delete_run,
};
use wink_testkit::ScriptedModel;
use wink_tools::policies::Approval;

use crate::{Note, agent_with, id, runner};

struct Case {
    agent: Agent,
    runner: Runner,
    model: ScriptedModel,
    /// The text and the idempotency key of each call that has run.
    ran: Arc<Mutex<Vec<(String, String)>>>,
}

impl Case {
    /// Its tool fails once for `flaky`, and never returns for `hang`.
    fn new(steps: &[Value]) -> Self {
        let ran = Arc::new(Mutex::new(Vec::<(String, String)>::new()));
        let log = Arc::clone(&ran);
        let send = tool("send", "Sends.", move |Note { text }, context: Context| {
            let mut log = log.lock().unwrap();
            let is_first = log.iter().all(|(earlier, _)| *earlier != text);
            log.push((text.clone(), context.idempotency_key().to_owned()));
            async move {
                match text.as_str() {
                    "flaky" if is_first => Err("down".into()),
                    "hang" if is_first => std::future::pending().await,
                    _ => Ok("sent"),
                }
            }
        });
        let call = |model: ScriptedModel, text| model.call("send", json!({"text": text}));
        let model = steps.iter().fold(ScriptedModel::new(), call).text("Done.");
        let agent = agent_with(send.with_effect(Effect::Deferred));
        Self { agent, runner: runner(&model), model, ran }
    }

    async fn completed(texts: &[&str]) -> Self {
        let case = Self::new(&texts.iter().map(|text| json!(text)).collect::<Vec<_>>());
        case.runner.run(&case.agent, ()).id(id("r")).await.unwrap().into_output().unwrap();
        case
    }

    fn perform(&self, run: &str) -> Perform {
        Perform::new(id(run)).agent(&self.agent)
    }

    async fn apply(&self, perform: Perform) -> Vec<DeferredStatus> {
        let performed = perform.run(self.runner.store()).await.unwrap();
        performed.calls.iter().map(|call| call.status).collect()
    }

    async fn statuses(&self, run: &str) -> Vec<DeferredStatus> {
        let store = self.runner.store();
        let calls = StoredRun::load(store, &id(run)).await.unwrap().deferred(store).await.unwrap();
        calls.iter().map(|call| call.status).collect()
    }

    /// Forks `from` after its first step, and has the fork queue `text` and complete.
    async fn fork(&self, from: &str, name: &str, text: &str) {
        Fork::new(id(from), 1).id(id(name)).create(self.runner.store()).await.unwrap();
        _ = self.model.clone().call("send", json!({"text": text})).text("Done.");
        self.runner.resume(&self.agent, id(name)).await.unwrap().into_output().unwrap();
    }

    fn texts(&self) -> Vec<String> {
        self.ran.lock().unwrap().iter().map(|(text, _)| text.clone()).collect()
    }
}

#[tokio::test]
async fn a_deferred_call_is_validated_and_queued_and_later_performed_in_order_once() {
    let case = Case::new(&[json!("a"), json!(7), json!("b")]);
    case.runner.run(&case.agent, ()).id(id("r")).await.unwrap().into_output().unwrap();
    let last = case.model.requests().pop().unwrap();
    let told = last.tool_results().into_iter().map(|it| it.content.text().contains("ueued"));
    assert_eq!(told.collect::<Vec<_>>(), [true, false, true]);
    assert_eq!((case.statuses("r").await, case.texts()), (vec![Queued, Queued], vec![]));

    for _ in 0..2 {
        assert_eq!(case.apply(case.perform("r")).await, [Performed, Performed]);
        assert_eq!(case.texts(), ["a", "b"]);
    }
}

#[tokio::test]
async fn a_deferred_call_passes_its_policies_and_waits_for_its_run_to_complete() {
    let case = Case::new(&[json!("asked"), json!("denied")]);
    let go = async || {
        let run = case.runner.run(&case.agent, ()).id(id("r")).or_resume();
        run.policy(Approval::always(["send"])).await.unwrap().summary().status
    };
    let decide = async |decision| decide(case.runner.store(), &id("r"), None, decision).await;
    assert_eq!((go().await, case.statuses("r").await), (Status::Waiting, vec![]));
    decide(Decision::AllowWith(json!({"text": "edited"}))).await.unwrap();
    assert_eq!((go().await, case.statuses("r").await), (Status::Waiting, vec![Withheld]));
    let refused = case.perform("r").run(case.runner.store()).await.unwrap_err();
    assert!(matches!(refused, PerformError::Withheld(_)), "{refused}");

    decide(Decision::Deny(String::new())).await.unwrap();
    assert_eq!(go().await, Status::Completed);
    case.apply(case.perform("r")).await;
    assert_eq!(case.texts(), ["edited"]);
}

#[tokio::test]
async fn a_deferred_call_that_fails_holds_back_the_rest_and_keeps_its_key() {
    let case = Case::completed(&["a", "flaky", "b", "c"]).await;
    assert_eq!(case.apply(case.perform("r")).await, [Performed, Failed, Queued, Queued]);
    assert_eq!(
        case.apply(case.perform("r").skip(3)).await,
        [Performed, Performed, Skipped, Performed]
    );
    case.apply(case.perform("r")).await;
    assert_eq!(case.texts(), ["a", "flaky", "flaky", "c"]);
    let keys: Vec<_> = case.ran.lock().unwrap().iter().map(|(_, key)| key.clone()).collect();
    assert!(keys[1] == keys[2] && keys[0] != keys[1], "{keys:?}");
    let absent = case.perform("r").retry(5).run(case.runner.store()).await.unwrap_err();
    assert_eq!(absent.to_string(), "the run has no deferred call 5");
}

#[tokio::test]
async fn a_deferred_call_in_doubt_is_repeated_only_when_asked() {
    let case = Case::completed(&["hang", "b"]).await;
    let has_begun = async {
        while case.texts().is_empty() {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        _ = case.apply(case.perform("r")) => panic!("it returned"),
        () = has_begun => {}
    }
    for faults in [vec![1], vec![]] {
        let performed = case.perform("r").run(case.runner.store()).await.unwrap();
        assert_eq!(
            (performed.faults, case.statuses("r").await),
            (faults, vec![InDoubt, Performed])
        );
    }
    assert_eq!(case.apply(case.perform("r").retry(1).retry(2)).await, [Performed, Performed]);
    assert_eq!(case.texts(), ["hang", "b", "hang"]);
}

#[tokio::test]
async fn forks_share_their_earlier_deferred_calls_and_none_is_performed_twice() {
    let case = Case::completed(&["shared", "original"]).await;
    case.fork("r", "f", "of f").await;
    case.fork("r", "g", "of g").await;
    case.apply(case.perform("f")).await;
    assert_eq!(case.statuses("r").await, [Performed, Queued]);

    // The record outlives the run that made it.
    delete_run(case.runner.store(), &id("f")).await.unwrap();
    case.apply(case.perform("g")).await;
    case.apply(case.perform("r")).await;
    assert_eq!(case.texts(), ["shared", "of f", "of g", "original"]);
}

#[tokio::test]
async fn a_call_that_a_fork_has_performed_meanwhile_is_not_repeated() {
    for is_forked_late in [false, true] {
        let store = wink_journal::MemoryStore::new();
        let fork = || Fork::new(id("r"), 2).id(id("f"));
        // The first call stands in for another process, which marks the second in the fork.
        let shared = store.clone();
        let send = tool("send", "Sends.", move |Note { text }, _| {
            let store = shared.clone();
            async move {
                assert_eq!(text, "first");
                if is_forked_late {
                    fork().create(&store).await?;
                }
                let run = StoredRun::load(&store, &id("f")).await?;
                let name = format!("deferred/{}", run.deferred_calls()[1].key);
                run.annotate(&store, &name, json!({"progress": "performed", "serial": 2})).await?;
                Ok("sent")
            }
        });
        let agent = agent_with(send.with_effect(Effect::Deferred));
        let model = ScriptedModel::new().call("send", json!({"text": "first"}));
        let model = model.call("send", json!({"text": "second"})).text("Done.");
        Runner::new(model, store.clone()).run(&agent, ()).id(id("r")).await.unwrap();
        if !is_forked_late {
            fork().create(&store).await.unwrap();
        }
        let refused = Perform::new(id("r")).agent(&agent).run(&store).await.unwrap_err();
        assert!(matches!(refused, PerformError::Busy(_)), "{refused}");
    }
}

#[tokio::test]
async fn a_skip_holds_even_if_an_earlier_call_fails() {
    let case = Case::completed(&["flaky", "b"]).await;
    assert_eq!(case.apply(case.perform("r").skip(2)).await, [Failed, Skipped]);
    assert_eq!(case.apply(case.perform("r")).await, [Performed, Skipped]);
}

#[tokio::test]
async fn forks_of_forks_share_a_call_whichever_runs_between_them_are_deleted() {
    for deleted in [&["f"][..], &["f", "g", "r"], &["r", "g", "f"]] {
        let case = Case::completed(&["shared"]).await;
        for (from, name) in [("r", "f"), ("r", "g"), ("f", "ff"), ("g", "gg")] {
            case.fork(from, name, name).await;
        }
        for run in deleted {
            delete_run(case.runner.store(), &id(run)).await.unwrap();
        }
        case.apply(case.perform("ff")).await;
        case.apply(case.perform("gg")).await;
        assert_eq!(case.texts(), ["shared", "ff", "gg"], "{deleted:?}");
    }
}

#[tokio::test]
async fn an_export_and_a_copy_know_of_a_call_that_a_relative_has_performed() {
    let case = Case::completed(&["shared"]).await;
    let store = case.runner.store();
    let export = async || {
        let mut lines = Vec::new();
        wink_journal::export(store, &id("r"), &mut lines).await.unwrap();
        lines
    };
    wink_journal::import(store, &*export().await, Some(id("copy"))).await.unwrap();
    case.apply(case.perform("copy")).await;

    let other = wink_journal::MemoryStore::new();
    wink_journal::import(&other, &*export().await, None).await.unwrap();
    case.perform("r").run(&other).await.unwrap();
    case.apply(case.perform("r")).await;
    assert_eq!(case.texts(), ["shared"]);
}

#[tokio::test]
async fn the_latest_choice_about_a_call_holds_whichever_fork_made_it() {
    let case = Case::completed(&["flaky"]).await;
    case.fork("r", "f", "of f").await;
    assert_eq!(case.apply(case.perform("r").skip(1)).await, [Skipped]);
    assert_eq!(case.apply(case.perform("f").retry(1)).await, [Failed, Queued]);
    assert_eq!(case.statuses("r").await, [Failed]);
    assert_eq!(case.apply(case.perform("r")).await, [Performed]);
    assert_eq!(case.apply(case.perform("f").skip(1)).await, [Performed, Performed]);
}
