//! An export holds nothing that was replaced before its run began.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::{BoxFuture, RunId};
use wink_fs::ChangeKind::Modified;
use wink_fs::{ChangeSet, Unpacker, Workspace};
use wink_journal::{MemoryStore, Store, TransferError, import, run_tree};
use wink_prompt::resources::Scope;
use wink_runtime::children::{ChildSpec, FlowFunction, FlowResult, Parent};
use wink_runtime::{Agent, Replay, Runner, StoredRun, export};
use wink_testkit::ScriptedModel;

use crate::deltas::{editor, script};
use crate::{id, prompt, section};

/// Runs its stages in turn, each on the files that the one before left.
#[derive(Clone)]
struct Stages {
    agents: Vec<Agent>,
    /// What the last stage is given in place of the file `tmp.env`.
    given: Option<&'static str>,
}

impl FlowFunction for Stages {
    fn call(&self, parent: Parent, _: Scope) -> BoxFuture<'_, FlowResult> {
        Box::pin(async move {
            let files = parent.first_files().fork();
            for (number, agent) in self.agents.iter().enumerate() {
                let (name, own) = (format!("s{number}"), files.fork());
                if let Some(text) = self.given.filter(|_| number + 1 == self.agents.len()) {
                    own.write("tmp.env", text).unwrap();
                }
                let spec = ChildSpec::new(&name, parent.child_id(&name, &json!(null))?, &files);
                let run = parent.runner().run(agent, ());
                let outcome = parent.run_stage(spec.with_changes(own.changes()), run).await?;
                files.merge(&outcome.workspace().changes());
            }
            Ok((json!("done"), files.changes()))
        })
    }
}

fn flow(agents: Vec<Agent>, given: Option<&'static str>) -> Agent {
    let agent = Agent::new(prompt(section()).build().unwrap()).unwrap();
    agent.with_flow_function(Stages { agents, given })
}

fn secrets() -> Vec<Value> {
    vec![
        json!({"path": "tmp.env", "text": "SMALLSECRET"}),
        json!({"path": "big", "new": 45_000}),
        json!({"path": "big", "at": 100, "text": "BIGSECRET"}),
    ]
}

fn removal() -> Vec<Value> {
    vec![
        json!({"path": "tmp.env", "cut": 11, "text": "clean"}),
        json!({"path": "big", "at": 100, "cut": 9}),
    ]
}

fn edit(at: usize) -> Vec<Value> {
    vec![json!({"path": "big", "at": at, "text": "later"})]
}

/// The store in which `flow` has run as `r`, and the ids of its tree. Its editors make these `calls`.
async fn ran(flow: &Agent, calls: Vec<Vec<Value>>) -> (MemoryStore, Vec<RunId>) {
    ran_on(Workspace::new(), flow, calls).await
}

async fn ran_on(
    files: Workspace,
    flow: &Agent,
    calls: Vec<Vec<Value>>,
) -> (MemoryStore, Vec<RunId>) {
    let model = calls.into_iter().fold(ScriptedModel::new(), |model, calls| {
        calls.into_iter().fold(model, |it, call| it.call("splice", call)).text("done")
    });
    let store = MemoryStore::new();
    let run = Runner::new(model, store.clone()).run(flow, ()).id(id("r")).workspace(files);
    run.await.unwrap().into_output().unwrap();
    let tree = run_tree(&store, &id("r")).await.unwrap();
    (store, tree)
}

/// A store with the export of `run`, and the size of that.
async fn moved(store: &dyn Store, run: &RunId) -> (MemoryStore, usize) {
    let (mut lines, other) = (Vec::new(), MemoryStore::new());
    export(store, run, &mut lines).await.unwrap();
    import(&other, &lines[..], None).await.unwrap();
    (other, lines.len())
}

/// Whether any blob of the tree of `root` holds a secret, as it is or unpacked.
async fn has_secret(store: &dyn Store, root: &RunId) -> bool {
    let mut contents: Vec<Arc<[u8]>> = Vec::new();
    for run in &run_tree(store, root).await.unwrap() {
        for blob in store.blobs(run).await.unwrap() {
            contents.extend(store.blob(run, blob).await.unwrap());
            let version = Unpacker::default().version(blob, |it| store.blob(run, it)).await;
            contents.extend(version.unwrap().map(|it| it.bytes().into()));
        }
    }
    contents.iter().any(|bytes| bytes.windows(6).any(|it| it == b"SECRET"))
}

/// The first files of `run`, the changes of each call, and those of the whole run.
async fn history(store: &dyn Store, run: &RunId) -> Vec<ChangeSet> {
    let run = StoredRun::load(store, run).await.unwrap();
    let calls = run.calls().iter().map(|call| call.changes.clone());
    [run.initial_changes()].into_iter().chain(calls).chain([run.changes().clone()]).collect()
}

/// Checks an export of `root`, and an export of its import. Gives the last store.
async fn assert_clean_and_whole(store: &dyn Store, root: &RunId) -> MemoryStore {
    let (once, _) = moved(store, root).await;
    let (twice, _) = moved(&once, root).await;
    for copy in [&once, &twice] {
        assert!(!has_secret(copy, root).await);
        for run in &run_tree(store, root).await.unwrap() {
            assert_eq!(history(copy, run).await, history(store, run).await);
        }
    }
    twice
}

#[tokio::test]
async fn the_export_of_a_child_holds_nothing_that_was_replaced_before_it_began() {
    let calls = vec![secrets(), removal(), edit(500)];
    let (store, tree) = ran(&flow(vec![editor(); 3], None), calls).await;
    assert!(has_secret(&moved(&store, &tree[2]).await.0, &tree[2]).await);
    assert_clean_and_whole(&store, &tree[3]).await;
}

#[tokio::test]
async fn the_export_of_a_child_lacks_an_edit_of_a_mounted_file_that_was_undone() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("big"), "line\n".repeat(9000)).unwrap();
    let files = Workspace::open(folder.path()).unwrap();
    let calls = vec![secrets()[2..].to_vec(), removal(), edit(500)];
    let (store, tree) = ran_on(files, &flow(vec![editor(); 3], None), calls).await;
    assert_clean_and_whole(&store, &tree[3]).await;
    assert_eq!(history(&store, &tree[3]).await[1].files().next().unwrap().kind(), Modified);
    wink_journal::export(&store, &tree[3], std::io::sink()).await.unwrap_err();
}

#[tokio::test]
async fn the_export_of_a_child_with_children_is_clean_whole_and_small() {
    let inner = flow(vec![editor(); 40], None);
    let outer = flow(vec![editor(), editor(), inner], None);
    let calls = [secrets(), removal()].into_iter().chain((0..40).map(edit)).collect();
    let (store, tree) = ran(&outer, calls).await;
    let copy = assert_clean_and_whole(&store, &tree[3]).await;
    assert_clean_and_whole(&copy, tree.last().unwrap()).await;
    let (size, whole) = (moved(&store, &tree[3]).await.1, moved(&store, &id("r")).await.1);
    assert!(size < whole, "{size} of {whole}");
    assert_eq!(Replay::new(&outer, id("r")).check(&store).await.unwrap().divergence, None);
}

#[tokio::test]
async fn the_export_of_a_child_lacks_a_file_that_it_was_given_another_for() {
    let calls = vec![secrets()[..1].to_vec(), edit(0)];
    let (store, tree) = ran(&flow(vec![editor(); 2], Some("clean")), calls).await;
    assert_clean_and_whole(&store, &tree[2]).await;
    wink_journal::export(&store, &tree[2], std::io::sink()).await.unwrap_err();
}

#[tokio::test]
async fn a_child_is_exported_as_it_is_stored_only_if_it_holds_its_own_first_files() {
    let (store, tree) = ran(&flow(vec![editor(); 2], None), vec![secrets(), edit(9)]).await;
    let (imported, _) = moved(&store, &tree[2]).await;
    for (store, run, is_whole) in
        [(&store, &tree[1], true), (&store, &tree[2], false), (&imported, &tree[2], true)]
    {
        let mut lines = Vec::new();
        let result = wink_journal::export(store, run, &mut lines).await;
        let is_refused = matches!(result, Err(TransferError::SharedFiles { .. }));
        assert_eq!((!is_refused, !lines.is_empty()), (is_whole, is_whole), "{result:?}");
    }
}

#[tokio::test]
async fn a_run_on_the_workspace_of_another_stores_none_of_its_earlier_versions() {
    let store = MemoryStore::new();
    let run = async |name, calls: Vec<Value>, files: Workspace| {
        let run = Runner::new(script(calls), store.clone()).run(&editor(), ()).id(id(name));
        run.workspace(files).await.unwrap().workspace().fork()
    };
    let files = run("a", [secrets(), removal()].concat(), Workspace::new()).await;
    let files = run("b", edit(500), files).await;
    assert!(has_secret(&store, &id("a")).await && !has_secret(&store, &id("b")).await);
    assert_eq!(files.read("big").unwrap().len(), 45_005);
    assert_clean_and_whole(&store, &id("b")).await;
}
