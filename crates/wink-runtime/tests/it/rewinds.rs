use serde_json::json;
use wink_core::Effect;
use wink_prompt::tool;
use wink_runtime::{Agent, CallStatus, Decision, Rewind, StoredRun, decide};
use wink_testkit::ScriptedModel;
use wink_tools::policies::Approval;

use crate::{Note, agent_with, id, prompt, runner, save, section, send};

#[tokio::test]
async fn a_rewind_gives_the_state_and_files_after_any_step() {
    let script =
        ScriptedModel::new().call("save", json!({"text": "a"})).call("save", json!({"text": "b"}));
    let runner = runner(&script.text("done"));
    runner.run(&agent_with(save()), ()).id(id("r")).await.unwrap();

    let whole = Rewind::new(id("r"));
    let after = |step| whole.clone().after(step);
    for (rewind, saved) in [(after(0), 0), (after(1), 1), (after(9), 2), (whole.clone(), 2)] {
        let found = rewind.load(runner.store()).await.unwrap();
        let files = ["a", "b"].map(|name| found.workspace.exists(name));
        assert_eq!((files, found.summary.steps), ([saved > 0, saved > 1], 3));
        let state = found.state.to_json().unwrap();
        let notes = state["slices"].as_array().unwrap().iter().find(|s| s["name"] == "note");
        let notes = notes.map_or(json!([]), |slice| slice["items"].clone());
        assert_eq!(notes, json!([json!({"text": "a"}), json!({"text": "b"})][..saved]));
    }
    Rewind::new(id("absent")).load(runner.store()).await.unwrap_err();
}

#[tokio::test]
async fn a_stored_call_says_what_became_of_it() {
    let spoil = tool("spoil", "Writes, and fails.", async |note: Note, context| {
        context.workspace().write(&note.text, "spoilt")?;
        Ok(note.text.parse::<u8>()?)
    });
    let tools = section().tool(save()).tool(spoil.with_effect(Effect::Transactional));
    let agent = Agent::new(prompt(tools.tool(send().0)).build().unwrap()).unwrap();
    let calls = ["save", "spoil", "absent", "send"].map(|name| (name, json!({"text": name})));
    let runner = runner(&ScriptedModel::new().calls(calls).text("done"));
    let policy = Approval::always(["send"]);
    runner.run(&agent, ()).id(id("r")).policy(policy.clone()).await.unwrap();
    decide(runner.store(), &id("r"), None, Decision::Deny(String::new())).await.unwrap();
    runner.resume(&agent, id("r")).policy(policy).await.unwrap();

    let run = StoredRun::load(runner.store(), &id("r")).await.unwrap();
    let fates: Vec<_> = run.calls().iter().map(|c| (c.status, c.changes.changes_files())).collect();
    let others = [CallStatus::RolledBack, CallStatus::Refused, CallStatus::Denied];
    assert_eq!(fates[0], (CallStatus::Committed, true));
    assert_eq!(fates[1..], others.map(|status| (status, false)));
}
