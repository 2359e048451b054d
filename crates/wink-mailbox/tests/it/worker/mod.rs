//! The worker, on tokio's paused clock unless a test needs a socket or a program.

mod daily_limit;
mod deploys;
mod failures;
mod leases;
mod outages;
mod requests;
mod service;
mod turns;

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use serde_json::json;
use wink_core::RunId;
use wink_journal::MemoryStore;
use wink_mailbox::MemoryBroker;
use wink_mailbox::worker::{Client, Request, Response, Worker};
use wink_prompt::{Prompt, Section, Tool, tool};
use wink_runtime::{Agent, Runner, Summary};
use wink_testkit::{ScriptedModel, calls_reply, text_reply};

/// A queue and a store, and an agent whose external tool `act` counts its calls and then sleeps.
struct Shop {
    broker: MemoryBroker,
    runner: Runner,
    model: ScriptedModel,
    client: Client,
    agent: Agent,
    effects: Arc<AtomicU32>,
}

impl Shop {
    /// With a model that calls `act`, and then answers with its result.
    fn new(tool_seconds: u64) -> Self {
        let model = ScriptedModel::from_fn(|request| {
            Ok(match request.tool_results().last() {
                Some(result) => text_reply(result.content.text()),
                None => calls_reply([("act", json!({}))]),
            })
        });
        Self::with(model, tool_seconds)
    }

    fn with(model: ScriptedModel, tool_seconds: u64) -> Self {
        let (broker, store, effects) = (MemoryBroker::new(), MemoryStore::new(), Arc::default());
        let client = Client::new(broker.clone(), store.clone(), "ns/key").unwrap();
        let count = Arc::<AtomicU32>::clone(&effects);
        let act = tool("act", "Acts.", move |(), _| {
            count.fetch_add(1, Ordering::Relaxed);
            async move {
                sleep(tool_seconds).await;
                Ok("acted")
            }
        });
        let (agent, runner) = (agent("Work.", act), Runner::new(model.clone(), store));
        Self { broker, runner, model, client, agent, effects }
    }

    fn worker(&self) -> Worker {
        Worker::new(self.runner.clone(), &self.agent, self.broker.clone())
            .unwrap()
            .allow_folder(std::env::temp_dir())
    }

    async fn submit(&self, name: &str) -> bool {
        self.client.submit(&Request::new(id(name))).await.unwrap().is_new
    }

    async fn response(&self, name: &str) -> Response {
        self.client.response(&id(name)).await.unwrap().unwrap()
    }

    async fn run(&self, name: &str) -> Summary {
        self.response(name).await.run.unwrap()
    }

    async fn dead_letter(&self, name: &str) -> String {
        self.response(name).await.dead_letter.unwrap()
    }

    /// The model requests and the effects so far.
    fn spent(&self) -> (usize, u32) {
        (self.model.requests().len(), self.effects.load(Ordering::Relaxed))
    }
}

fn agent(text: &str, tool: impl Tool) -> Agent {
    let section = Section::new("task", "Task", text).tool(tool);
    Agent::new(Prompt::builder("ns", "key").section(section).build().unwrap()).unwrap()
}

fn id(name: &str) -> RunId {
    name.parse().unwrap()
}

async fn sleep(seconds: u64) {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

async fn drain(worker: Worker) {
    worker.until_drained().run(pending()).await.unwrap();
}

/// Runs `worker` for a while, and then drops it, as a kill would.
async fn kill_after(seconds: u64, worker: Worker) {
    let killed = tokio::time::timeout(Duration::from_secs(seconds), worker.run(pending())).await;
    assert!(killed.is_err());
}
