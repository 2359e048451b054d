//! A stage that cannot be started, stored or read never passes for one that did its work.

use std::sync::{Arc, OnceLock};

use serde_json::json;
use wink_core::{BoxFuture, ModelError, ModelErrorKind};
use wink_journal::{Append, Claim, MemoryStore, Read, Record, Store, StoreError};
use wink_prompt::resources::Scope;
use wink_runtime::children::{ChildSpec, FlowFunction, FlowResult, Parent};
use wink_runtime::{Agent, ErrorKind, Outcome, Runner, list_children, list_descendants};
use wink_testkit::ScriptedModel;

use crate::faulty::Faulty;
use crate::{agent_with, id, prompt, section, send};

/// Runs its agent as each of these stages, until one succeeds.
struct FirstOf(&'static [&'static str], Arc<OnceLock<Agent>>);

impl FlowFunction for FirstOf {
    fn call(&self, parent: Parent, _: Scope) -> BoxFuture<'_, FlowResult> {
        Box::pin(async move {
            let mut result = Ok(String::new());
            for name in self.0 {
                let id = parent.child_id(name, &json!(null))?;
                let spec = ChildSpec::new(name, id, parent.first_files());
                let run = parent.runner().run(self.1.get().unwrap(), ());
                result = parent.run_stage(spec, run).await.and_then(Outcome::into_output);
                if result.is_ok() || parent.is_halted() {
                    break;
                }
            }
            Ok((json!(result?), parent.first_files().fork().changes()))
        })
    }
}

/// A flow whose stages run `stage`, or else the flow itself.
fn flow(names: &'static [&'static str], stage: Option<Agent>) -> Agent {
    let slot = Arc::default();
    let flow = Agent::new(prompt(section()).build().unwrap()).unwrap();
    let flow = flow.with_flow_function(FirstOf(names, Arc::clone(&slot)));
    slot.set(stage.unwrap_or_else(|| flow.clone())).unwrap();
    flow
}

#[tokio::test]
async fn a_flow_that_runs_itself_ends_at_the_limit_on_nesting() {
    let runner = Runner::new(ScriptedModel::new(), MemoryStore::new());
    let outcome = runner.run(&flow(&["again"], None), ()).id(id("r")).await.unwrap();
    let error = outcome.into_output().unwrap_err().to_string();
    assert!(error.contains("nested more than 16 deep"), "{error}");
    assert_eq!(list_descendants(runner.store(), &id("r")).await.unwrap().len(), 16);
}

#[tokio::test]
async fn a_stage_that_the_store_cannot_create_halts_its_flow_until_it_can() {
    let (store, model) = (MemoryStore::new(), ScriptedModel::new().text("done"));
    let full = Faulty::new(&store, |inner, append| match append.parent {
        Some(_) => Box::pin(async { Err(StoreError::Backend("the disk is full".into())) }),
        None => inner.append(append),
    });
    let flow = flow(&["first", "spare"], Some(agent_with(send().0)));
    let halted = Runner::new(model.clone(), full).run(&flow, ()).id(id("r")).await.unwrap();
    assert_eq!((halted.output().unwrap_err().kind, model.remaining()), (ErrorKind::Store, 1));

    let resumed = Runner::new(model, store).resume(&flow, id("r")).await.unwrap();
    assert_eq!(resumed.into_output().unwrap(), "done");
}

#[tokio::test]
async fn a_stage_that_cannot_be_read_is_not_taken_for_one_that_failed() {
    let ((tool, sent), store) = (send(), MemoryStore::new());
    let outage = ModelError::new(ModelErrorKind::Unavailable, "down");
    let model = ScriptedModel::new().call("send", json!({"text": "a"})).fail(outage);
    let model = model.call("send", json!({"text": "a"})).text("done");
    let flow = flow(&["first", "spare"], Some(agent_with(tool)));
    let runner = Runner::new(model, store.clone());
    runner.run(&flow, ()).id(id("r")).await.unwrap();

    let stage = list_children(&store, &id("r")).await.unwrap().remove(0).id;
    let records = store.read(Read::new(stage.clone())).await.unwrap();
    let newer = Record::new("from.the.future", records[0].at, records[0].body.clone());
    let epoch = store.claim(Claim::new(stage.clone())).await.unwrap();
    let mut append = Append::new(stage, epoch, records.len().try_into().unwrap(), vec![newer]);
    append.release = true;
    store.append(append).await.unwrap();

    let resumed = runner.resume(&flow, id("r")).await.unwrap();
    assert_eq!(resumed.into_output().unwrap_err().kind, ErrorKind::Store);
    assert_eq!(*sent.lock().unwrap(), ["a"]);
}
