//! What a conversation keeps between its turns never differs from its journal.

use serde_json::json;
use wink_fs::Workspace;
use wink_journal::{MemoryStore, export, import};
use wink_prompt::{Context, tool};
use wink_runtime::{HeldRun, StoredRun, delete_run};
use wink_testkit::ScriptedModel;

use crate::{Note, agent_with, id, results, runner, save, told};

#[tokio::test]
async fn a_turn_sees_what_another_writer_did_since_the_last() {
    let model = ScriptedModel::new().text("1").call("save", json!({"text": "a"})).text("2");
    let model = model.text("3").text("4");
    let (runner, agent) = (runner(&model), agent_with(save()));
    let mut chat = runner.run(&agent, ()).id(id("r")).into_conversation();
    chat.send("One.").outcome().await.unwrap();

    runner.resume(&agent, id("r")).message("Two.").await.unwrap();
    let third = chat.send("Three.").outcome().await.unwrap();
    assert!(third.workspace().exists("a") && third.state().latest::<Note>().is_some());
    assert_eq!(told(&model), ["One.", "Two.", "Three."]);

    let files = Workspace::new();
    files.write("b", "staged").unwrap();
    let held = HeldRun::claim(runner.store(), &id("r")).await.unwrap();
    held.stage("synced", true.into(), &files.changes()).await.unwrap();
    assert!(chat.send("Four.").outcome().await.unwrap().workspace().exists("b"));
}

#[tokio::test]
async fn a_conversation_whose_run_was_replaced_or_deleted_goes_on_from_what_is_stored() {
    let model = ScriptedModel::new().text("1").text("2").text("3").text("4");
    let (runner, agent) = (runner(&model), agent_with(save()));
    let mut chat = runner.run(&agent, ()).id(id("r")).into_conversation();
    chat.send("Mine.").outcome().await.unwrap();

    let (other, mut lines) = (MemoryStore::new(), Vec::new());
    let elsewhere = wink_runtime::Runner::new(model.clone(), other.clone());
    elsewhere.run(&agent, ()).id(id("r")).message("Theirs.").await.unwrap();
    export(&other, &id("r"), &mut lines).await.unwrap();
    delete_run(runner.store(), &id("r")).await.unwrap();
    import(runner.store(), &lines[..], None).await.unwrap();
    chat.send("Next.").outcome().await.unwrap();
    assert_eq!(told(&model), ["Theirs.", "Next."]);

    delete_run(runner.store(), &id("r")).await.unwrap();
    chat.send("Anew.").outcome().await.unwrap();
    assert_eq!(told(&model), ["Anew."]);
}

#[tokio::test]
async fn writing_to_the_outcome_of_a_turn_does_not_reach_the_next() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("1").text("2");
    let runner = runner(&model);
    let mut chat = runner.run(&agent_with(save()), ()).id(id("r")).into_conversation();
    chat.send("One.").outcome().await.unwrap().workspace().write("b", "mine").unwrap();
    let changes = chat.send("Two.").outcome().await.unwrap().workspace().changes();
    let stored = StoredRun::load(runner.store(), &id("r")).await.unwrap();
    assert!(changes.changes_files() && changes.files().eq(stored.changes().files()));
}

#[tokio::test]
async fn a_result_that_is_not_stored_lasts_only_for_its_turn() {
    let peek = tool("peek", "Peeks.", async |(), context: Context| {
        context.keep_result_unstored();
        Ok("private")
    });
    let model = ScriptedModel::new().call("peek", json!({})).text("1").text("2");
    let mut chat = runner(&model).run(&agent_with(peek), ()).into_conversation();
    chat.send("One.").outcome().await.unwrap();
    assert_eq!(results(&model), ["private"]);
    chat.send("Two.").outcome().await.unwrap();
    assert!(!results(&model)[0].contains("private"));
}
