use insta::assert_snapshot;
use serde_json::json;
use wink_core::Effect;
use wink_fs::Workspace;
use wink_prompt::{
    Denial, Feedback, Output, Progress, PromptBuilder, Proposal, Section, Severity, Trigger, tool,
};
use wink_runtime::{Agent, Divergence, Replay};
use wink_testkit::{RecordedModel, ScriptedModel};
use wink_tools::policies::{Approval, CallLimit};

use crate::{Note, agent_with, id, prompt, runner, save, section, send};

fn agent(builder: PromptBuilder) -> Agent {
    Agent::new(builder.build().unwrap()).unwrap()
}

#[tokio::test]
async fn replay_names_the_first_difference_and_runs_nothing() {
    let model =
        ScriptedModel::new().call("send", json!({"text": "a"})).call("send", json!({"text": "b"}));
    let (runner, (original, sent)) = (runner(&model.text("done")), send());
    let (original, base) = (agent_with(original), || prompt(section().tool(send().0)));
    runner.run(&original, ()).id(id("r")).await.unwrap();
    let advice = |_: &Progress<'_>| Some(Feedback::new(Severity::Info, "Hurry."));
    let picky = Output::text().with_check(|_| Err("too short".into()));
    let definitions = [
        original,
        agent(prompt(Section::new("task", "Task", "Rest.").tool(send().0))),
        agent(prompt(section())),
        agent(base().message("Go.")),
        agent(base().param("needed")),
        agent(base().policy(CallLimit::new("send", 1))),
        agent(base().policy(Approval::always(["send"]))),
        agent(base().feedback(Trigger::every_calls(2), advice)),
        agent(base().output_with(picky)),
    ];
    let mut found = Vec::new();
    for agent in &definitions {
        let replayed = Replay::new(agent, id("r")).check(runner.store()).await.unwrap();
        found.push(
            replayed.divergence.map_or(
                "none".into(),
                |Divergence { step, place, current, .. }| {
                    format!("step {step}, {place}: {current:?}")
                },
            ),
        );
    }
    assert_snapshot!(found.join("\n"));
    assert_eq!(*sent.lock().unwrap(), ["a", "b"]);
}

#[tokio::test]
async fn replay_trusts_a_verdict_that_rested_on_the_host() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("lock"), "").unwrap();
    let unlocked = |call: &Proposal<'_>| {
        if call.workspace.exists("lock") { Err(Denial::new("locked", "Wait.")) } else { Ok(()) }
    };
    let agent = agent(prompt(section().tool(save())).policy(unlocked));
    let runner = runner(&ScriptedModel::new().call("save", json!({"text": "a"})).text("done"));
    let run = runner.run(&agent, ()).id(id("r")).workspace(Workspace::open(folder.path()).unwrap());
    assert!(!run.await.unwrap().workspace().exists("a"));
    drop(folder);
    assert_eq!(Replay::new(&agent, id("r")).check(runner.store()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn a_recording_is_compared_with_its_line_numbers_as_they_are() {
    let reading = |text: &'static str| {
        let read = tool("read", "Reads.", move |_: Note, _| std::future::ready(Ok(text)));
        agent_with(read.with_effect(Effect::ReadOnly))
    };
    let real = runner(&ScriptedModel::new().call("read", json!({"text": "a"})).text("done"));
    real.run(&reading("   9 | a"), ()).id(id("r")).await.unwrap();
    let run = wink_runtime::StoredRun::load(real.store(), &id("r")).await.unwrap();
    for (text, is_same) in [("   9 | a", true), ("9\ta", false)] {
        let store = wink_journal::MemoryStore::new();
        let runner = wink_runtime::Runner::new(RecordedModel::new(&run), store);
        assert_eq!(runner.run(&reading(text), ()).await.unwrap().output().is_ok(), is_same);
    }
}

#[tokio::test]
async fn a_recording_of_the_first_release_reads_files_with_its_own_line_numbers() {
    let export = include_bytes!("../../../../tests/golden/1/export.jsonl");
    let recorded = RecordedModel::from_export(&export[..]).await.unwrap();
    let model = ScriptedModel::new().with_profile(wink_core::Model::profile(&recorded));
    let model = model.call("read_file", json!({"file_path": "a"})).text("done");
    let agent = Agent::new(prompt(section().tools(wink_tools::files())).build().unwrap()).unwrap();
    let files = Workspace::new();
    files.write("a", "text\n").unwrap();
    runner(&model).run(&agent, ()).workspace(files).await.unwrap();
    let last = model.requests().pop().unwrap();
    assert_eq!(last.tool_results()[0].content.text().trim_end(), "   1 | text");
}

#[tokio::test]
async fn a_recorded_run_serves_as_the_model_while_tools_run_live() {
    let shout = |suffix: &'static str| {
        let shout = tool("shout", "Shouts.", move |note: Note, _| {
            std::future::ready(Ok(note.text + suffix))
        });
        agent_with(shout.with_effect(Effect::ReadOnly))
    };
    let real = runner(&ScriptedModel::new().call("shout", json!({"text": "a"})).text("done"));
    real.run(&shout("!"), ()).id(id("r")).await.unwrap();
    let mut export = Vec::new();
    wink_journal::export(real.store(), &id("r"), &mut export).await.unwrap();
    let rerun = async |suffix, lenient| {
        let model = RecordedModel::from_export(&*export).await.unwrap();
        let model = if lenient { model.lenient() } else { model };
        let runner = wink_runtime::Runner::new(model, wink_journal::MemoryStore::new());
        runner.run(&shout(suffix), ()).await.unwrap().into_output()
    };
    assert_eq!(
        (rerun("!", false).await.unwrap(), rerun("?", true).await.unwrap()),
        ("done".into(), "done".into())
    );
    assert_snapshot!(rerun("?", false).await.unwrap_err());
}
