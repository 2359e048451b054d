//! A child's first files are stored with its parent, and the child stays whole.

use serde_json::{Value, json};
use wink_core::{BoxFuture, RunId};
use wink_flow::Delegation;
use wink_fs::ChangeSet;
use wink_journal::{MemoryStore, Store, import};
use wink_prompt::Prompt;
use wink_prompt::resources::Scope;
use wink_runtime::children::{ChildSpec, FlowFunction, FlowResult, Parent};
use wink_runtime::{Agent, ErrorKind, Fork, Rewind, RunError, StoredRun};
use wink_runtime::{delete_run, export, list_children};

use crate::stages::define;
use crate::{World, holds, id, read, staged, task, write};

/// Long enough to be stored packed.
fn long(end: &str) -> String {
    "line\n".repeat(3000) + end
}

fn ends(changes: &ChangeSet) -> Vec<String> {
    let end = |bytes| String::from_utf8_lossy(bytes).replace("line\n", "");
    changes
        .files()
        .map(|it| format!("{}={}", it.path(), end(it.after().unwrap().bytes())))
        .collect()
}

async fn initial(store: &dyn Store, run: &RunId) -> Vec<String> {
    ends(&StoredRun::load(store, run).await.unwrap().initial_changes())
}

async fn moved(store: &dyn Store, run: &RunId) -> MemoryStore {
    let (mut lines, other) = (Vec::new(), MemoryStore::new());
    export(store, run, &mut lines).await.unwrap();
    import(&other, &lines[..], None).await.unwrap();
    other
}

/// Runs three helpers in turn, of which the last has one of its own. Gives the ids of all four.
async fn delegate(world: &World) -> (Agent, Vec<RunId>) {
    let agent = world.prompt(Delegation::new().with_max_depth(2)).build().unwrap();
    let agent = Agent::new(agent).unwrap();
    let edit = json!(["edit_file", {"file_path": "big", "old_string": "old", "new_string": "new"}]);
    let second = json!([[read("big")], [edit, ["rm", {"path": "gone"}], write("b", "2")], "Done."]);
    let third = json!([[write("c", "3")], [task(&json!([[write("d", "4")], "Done."]))], "Done."]);
    let third = json!(["task", {"task": third.to_string(), "tools": ["write_file", "task"]}]);
    let first = task(&json!([[write("a", "1"), write("gone", "0")], "Done."]));
    let script = json!([[write("big", &long("old"))], [first], [task(&second)], [third], "Done."]);
    let outcome = world.run(&agent, script).await;
    assert_eq!(ends(&outcome.workspace().staged()), ["a=1", "b=2", "big=new", "c=3", "d=4"]);
    let mut ids: Vec<_> = world.children().await.into_iter().map(|it| it.id).collect();
    ids.push(list_children(&*world.store, &ids[2]).await.unwrap().remove(0).id);
    (agent, ids)
}

#[tokio::test]
async fn a_child_keeps_its_first_files_without_its_siblings_and_in_an_export_of_its_own() {
    let world = World::new();
    let (_, ids) = delegate(&world).await;
    let store = &*world.store;
    assert_eq!(initial(store, &ids[1]).await, ["a=1", "big=old", "gone=0"]);
    for sibling in &ids[..2] {
        delete_run(store, sibling).await.unwrap();
    }
    let (tree, branch) = (moved(store, &id("r")).await, moved(store, &ids[2]).await);
    let (leaf, again) = (moved(store, &ids[3]).await, moved(&branch, &ids[3]).await);
    for store in [store, &tree, &branch] {
        assert_eq!(initial(store, &ids[2]).await, ["a=1", "b=2", "big=new"]);
    }
    for store in [store, &tree, &branch, &leaf, &again] {
        assert_eq!(initial(store, &ids[3]).await, ["a=1", "b=2", "big=new", "c=3"]);
        let rewound = Rewind::new(ids[3].clone()).load(store).await.unwrap();
        assert_eq!(rewound.workspace.staged().files().len(), 5);
    }
}

#[tokio::test]
async fn the_children_of_a_fork_have_their_files_once_the_original_is_deleted() {
    let world = World::new();
    let (agent, _) = delegate(&world).await;
    let script = json!([[task(&json!([[write("e", "5")], "Done."]))], "Done."]).to_string();
    Fork::new(id("r"), 3).id(id("fork")).message(script).create(&*world.store).await.unwrap();
    delete_run(&*world.store, &id("r")).await.unwrap();
    world.runner().resume(&agent, id("fork")).await.unwrap().into_output().unwrap();
    let helper = list_children(&*world.store, &id("fork")).await.unwrap().remove(0).id;
    assert_eq!(initial(&*world.store, &helper).await, ["a=1", "b=2", "big=new"]);
}

#[tokio::test]
async fn a_child_whose_first_files_are_lost_is_reported_as_damaged() {
    let world = World::new();
    let (_, ids) = delegate(&world).await;
    world.store.delete(&id("r")).await.unwrap();
    let error = StoredRun::load(&*world.store, &ids[1]).await.unwrap_err();
    holds(&error.to_string(), &[ids[1].as_str(), "is damaged", "import its parent"]);
}

const LONG_CHAIN: usize = 40;

fn link(number: usize) -> Value {
    json!([[write(&format!("f{number}"), "x")], "Done."])
}

/// Begins a chain as the first release did, which named a stage by a list of all before it.
struct FirstRelease(Agent);

impl FlowFunction for FirstRelease {
    fn call(&self, parent: Parent, _: Scope) -> BoxFuture<'_, FlowResult> {
        Box::pin(async move {
            let (files, mut after) = (parent.first_files().fork(), Vec::new());
            for number in 0..LONG_CHAIN {
                let (name, message) = (format!("s{number}"), link(number).to_string());
                let content = wink_core::Content::from(message.clone());
                let input = json!([self.0.name(), null, content, [], after, null]);
                after.push(parent.child_id(&name, &input)?);
                // Each had all its files in its own first record.
                let spec = ChildSpec::new(&name, after[number].clone(), parent.first_files());
                let run = parent.runner().run(&self.0, ()).opening(message);
                let outcome = parent.run_stage(spec.with_changes(files.staged()), run).await?;
                files.merge(&outcome.workspace().changes());
            }
            Err(RunError::new(ErrorKind::Interrupted, "stopped"))
        })
    }
}

#[tokio::test]
async fn a_long_chain_that_the_first_release_began_runs_no_stage_twice() {
    let world = World::new();
    let old = Agent::new(Prompt::builder("test", "flow").output::<Value>().build().unwrap());
    let old = old.unwrap().with_flow_function(FirstRelease(world.agent()));
    assert!(world.runner().run(&old, ()).id(id("r")).await.unwrap().output().is_err());
    let flow = define(world.agent(), |it| async move {
        let mut last = it.stage("s0", &link(0)).await?;
        for number in 1..LONG_CHAIN + 2 {
            last = it.stage(&format!("s{number}"), &link(number)).after(&last).await?;
        }
        it.0.keep(&last).map(|()| Value::Null)
    });
    let outcome = world.runner().resume(&flow, id("r")).await.unwrap();
    assert_eq!(staged(&outcome).len(), LONG_CHAIN + 2);
    assert_eq!(world.model.requests().len(), 2 * (LONG_CHAIN + 2));
    let last = world.children().await.pop().unwrap().id;
    assert_eq!(initial(&*world.store, &last).await.len(), LONG_CHAIN + 1);
}
