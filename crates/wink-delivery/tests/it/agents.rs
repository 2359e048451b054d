//! Real runs, whose model is scripted and whose one tool makes the edits that a test gives it.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use wink_core::{Effect, Prices};
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_prompt::{Context, Prompt, Section, Toolset, tool};
use wink_runtime::{Agent, Runner, Status, StoredRun};
use wink_testkit::{ScriptedModel, calls_reply, text_reply};
use wink_tools::shell::{Shell, Unconfined};
use wink_verify::{Contract, Prover};

use crate::id;

pub(crate) trait Edit: Fn(&Workspace) + Send + Sync + 'static {}
impl<F: Fn(&Workspace) + Send + Sync + 'static> Edit for F {}

pub(crate) fn writing(files: &[(&str, &str)]) -> impl Edit + use<> {
    let files: Vec<_> =
        files.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect();
    move |workspace: &Workspace| {
        for (path, text) in &files {
            workspace.write(path, text).unwrap();
        }
    }
}

/// An edit that meets the [`contract`].
pub(crate) fn mending() -> impl Edit {
    writing(&[("notes", "good\n")])
}

/// It passes once the file `notes` says `good`.
pub(crate) fn contract() -> Contract {
    let check =
        json!({"name": "notes", "method": "doc-contains", "target": "notes", "contains": "good"});
    Contract::parse(&json!({"verification": {"manual_checks": [check]}}).to_string()).unwrap()
}

pub(crate) fn agent(contract: Option<Contract>, edit: impl Edit) -> Agent {
    agent_with(contract, edit, Toolset::default())
}

pub(crate) fn agent_with(contract: Option<Contract>, edit: impl Edit, more: Toolset) -> Agent {
    let edit = Arc::new(edit);
    let work = tool("work", "Works.", move |(), context: Context| {
        edit(context.workspace());
        async { Ok("done") }
    })
    .with_effect(Effect::Transactional);
    let mut prompt = Prompt::builder("t", "mender")
        .section(Section::new("task", "Task", "Work.").tool(work).tools(more));
    if let Some(contract) = contract {
        prompt = contract.enforce(prompt, Shell::new(Unconfined::new())).unwrap();
    }
    Agent::new(prompt.max_continuations(0).build().unwrap()).unwrap()
}

#[derive(Default)]
pub(crate) struct Runs {
    pub(crate) store: MemoryStore,
}

impl Runs {
    /// Runs `agent` on `folder`, as the first or the next turn of the run `name`. Its model calls the
    /// tool once in each conversation, and then gives `answer`.
    pub(crate) async fn run<O: Send + 'static>(
        &self,
        name: &str,
        folder: &Path,
        agent: &Agent<O>,
        answer: &str,
    ) -> Status {
        let earlier = StoredRun::load(&self.store, &id(name)).await.ok();
        let calls = earlier.as_ref().map_or(0, |run| run.calls().len());
        let answer = answer.to_owned();
        let model = ScriptedModel::from_fn(move |request| {
            let has_worked = request.tool_results().len() > calls;
            Ok(if has_worked { text_reply(&answer) } else { calls_reply([("work", json!({}))]) })
        });
        let runner = Runner::new(model, self.store.clone()).with_prices(Prices::new(3.0, 15.0));
        let run = match earlier {
            Some(_) => runner.resume(agent, id(name)).message("Go on."),
            None => runner.run(agent, ()).id(id(name)),
        };
        run.workspace(Workspace::open(folder).unwrap()).await.unwrap().summary().status
    }

    /// A turn that makes `edit` and passes the [`contract`].
    pub(crate) async fn pass(&self, name: &str, folder: &Path, edit: impl Edit, answer: &str) {
        let status = self.run(name, folder, &agent(Some(contract()), edit), answer).await;
        assert_eq!(status, Status::Completed);
    }

    pub(crate) async fn load(&self, name: &str) -> StoredRun {
        StoredRun::load(&self.store, &id(name)).await.unwrap()
    }

    pub(crate) async fn prove(&self, name: &str) {
        let prover = Prover::new(&contract(), Shell::new(Unconfined::new())).unwrap();
        prover.prove_run(&self.store, &self.load(name).await, None).await.unwrap();
    }
}
