//! A deferred call that two forks share is performed once, however they meet.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use serde_json::json;
use wink_core::Effect;
use wink_journal::{MemoryStore, Store, StoreError};
use wink_prompt::tool;
use wink_runtime::{Agent, DeferredStatus, Fork, Perform, PerformError, Runner};
use wink_testkit::ScriptedModel;

use crate::faulty::Faulty;
use crate::{Note, agent_with, id, send};

/// A store whose run `r` and its fork `f` share one call of `send`, their agent, and what it has sent.
async fn forks() -> (MemoryStore, Agent, Arc<Mutex<Vec<String>>>) {
    let ((tool, sent), store) = (send(), MemoryStore::new());
    let agent = agent_with(tool.with_effect(Effect::Deferred));
    let model = ScriptedModel::new().call("send", json!({"text": "a"})).text("r").text("f");
    let runner = Runner::new(model, store.clone());
    runner.run(&agent, ()).id(id("r")).await.unwrap();
    Fork::new(id("r"), 1).id(id("f")).create(&store).await.unwrap();
    runner.resume(&agent, id("f")).await.unwrap();
    (store, agent, sent)
}

async fn perform(
    run: &str,
    agent: &Agent,
    store: &dyn Store,
) -> Result<DeferredStatus, PerformError> {
    Ok(Perform::new(id(run)).agent(agent).run(store).await?.calls[0].status)
}

#[tokio::test]
async fn a_fork_does_not_begin_a_call_that_its_relative_is_performing() {
    let (store, agent, sent) = forks().await;
    let stuck = tool("send", "Sends.", async |_: Note, _| Ok(std::future::pending::<u8>().await));
    let stuck = agent_with(stuck.with_effect(Effect::Deferred));
    let mut first = Box::pin(perform("r", &stuck, &store));
    assert!((&mut first).now_or_never().is_none());

    let second = Perform::new(id("f")).agent(&agent).retry(1).run(&store).await;
    assert!(matches!(second, Err(PerformError::Busy(run)) if run == id("r")));
    drop(first);
    assert_eq!(perform("f", &agent, &store).await.unwrap(), DeferredStatus::InDoubt);
    assert!(sent.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_fork_takes_back_its_intent_if_its_relative_got_there_first() {
    let (store, agent, sent) = forks().await;
    let rival = agent.clone();
    // The fork has looked at its relative by the time that it first writes.
    let overtaken = Faulty::new(&store, move |inner, append| {
        let rival = rival.clone();
        Box::pin(async move {
            _ = perform("r", &rival, inner).await;
            inner.append(append).await
        })
    });
    assert!(matches!(perform("f", &agent, &overtaken).await, Err(PerformError::Busy(_))));
    assert_eq!(perform("f", &agent, &store).await.unwrap(), DeferredStatus::Performed);
    assert_eq!(*sent.lock().unwrap(), ["a"]);
}

#[tokio::test]
async fn a_deferred_call_is_not_made_without_its_intent_nor_repeated_without_its_result() {
    for (fails_after_the_call, status) in
        [(false, DeferredStatus::Performed), (true, DeferredStatus::InDoubt)]
    {
        let (store, agent, sent) = forks().await;
        let outbox = Arc::clone(&sent);
        let full = Faulty::new(&store, move |inner, append| {
            if fails_after_the_call && outbox.lock().unwrap().is_empty() {
                return inner.append(append);
            }
            Box::pin(async { Err(StoreError::Backend("the disk is full".into())) })
        });
        assert!(matches!(perform("r", &agent, &full).await, Err(PerformError::Read(_))));
        assert_eq!(sent.lock().unwrap().len(), usize::from(fails_after_the_call));
        assert_eq!(perform("f", &agent, &store).await.unwrap(), status);
        assert_eq!(*sent.lock().unwrap(), ["a"]);
    }
}

#[tokio::test]
async fn a_deferred_call_whose_tool_is_gone_or_has_changed_stays_queued() {
    let (store, agent, sent) = forks().await;
    let numeric = tool("send", "Sends.", async |_: Count, _| Ok(()));
    for other in [agent_with(crate::save()), agent_with(numeric.with_effect(Effect::Deferred))] {
        let refused = perform("r", &other, &store).await;
        assert!(matches!(refused, Err(PerformError::Unfit { number: 1, .. })), "{refused:?}");
    }
    assert_eq!(perform("r", &agent, &store).await.unwrap(), DeferredStatus::Performed);
    assert_eq!(*sent.lock().unwrap(), ["a"]);
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Count {
    #[serde(rename = "text")]
    _count: u8,
}
