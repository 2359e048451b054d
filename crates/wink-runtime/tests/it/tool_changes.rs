//! A conversation that gains and loses tools.

use insta::assert_snapshot;
use serde_json::json;
use wink_prompt::{Toolset, tool};
use wink_runtime::{Agent, Conversation, Fork, Replay, Status};
use wink_testkit::ScriptedModel;
use wink_tools::policies::Deny;
use wink_tools::{Plan, Strategy, planning};

use crate::{Note, agent_with, id, prompt, results, runner, save, section, send};

fn offered(model: &ScriptedModel) -> Vec<String> {
    model.requests().iter().map(|request| request.tool_names().join(" ")).collect()
}

async fn say(chat: &mut Conversation) -> String {
    chat.send("Go.").outcome().await.unwrap().into_output().unwrap()
}

#[tokio::test]
async fn tools_come_and_go_between_turns_and_the_whole_conversation_replays() {
    let both = || ["save", "send"].map(|tool| (tool, json!({"text": tool})));
    let model = ScriptedModel::new().text("1").calls(both()).text("2");
    let model = model.calls(both()).text("3").text("4");
    let (runner, (send, outbox)) = (runner(&model), send());
    let mut chat = runner.run(&agent_with(save()), ()).id(id("r")).into_conversation();
    say(&mut chat).await;
    chat.add_tools(&Toolset::new().tool(send).guidance("Send with care.")).unwrap();
    say(&mut chat).await;
    chat.remove_tools(["send", "save"]).unwrap();
    say(&mut chat).await;
    chat.restore_tools(["save"]).unwrap();
    say(&mut chat).await;

    assert_eq!(offered(&model), ["save", "save send", "save send", "", "", "save"]);
    let guided = model.requests().into_iter().map(|it| it.instructions.contains("with care"));
    assert_eq!(guided.collect::<Vec<_>>(), [false, true, true, false, false, false]);
    assert_eq!(*outbox.lock().unwrap(), ["send"]);
    assert!(results(&model)[2..].iter().all(|text| text.starts_with("There is no tool")));
    let replayed = Replay::new(chat.agent(), id("r")).check(runner.store()).await.unwrap();
    assert_eq!(replayed.divergence, None);
}

#[tokio::test]
async fn another_process_keeps_what_was_removed_and_must_have_what_was_added() {
    let model = ScriptedModel::from_fn(|_| Ok(wink_testkit::text_reply("ok")));
    let (runner, agent) = (runner(&model), agent_with(save()));
    let sending = Toolset::new().tool(send().0);
    let mut chat = runner.run(&agent, ()).id(id("r")).into_conversation();
    chat.add_tools(&sending).unwrap();
    chat.remove_tools(["save"]).unwrap();
    say(&mut chat).await;

    let mut elsewhere = runner.resume(&agent, id("r")).into_conversation();
    let lacking = elsewhere.send("Go.").outcome().await.unwrap_err().to_string();
    assert!(lacking.contains("added tool `send`"), "{lacking}");
    elsewhere.add_tools(&sending).unwrap();
    say(&mut elsewhere).await;
    let fork = Fork::new(id("r"), 1).message("Go.").create(runner.store()).await.unwrap();
    runner.resume(chat.agent(), fork.id).await.unwrap();
    runner.resume(&agent, id("r")).accept_changes().message("Go.").await.unwrap();
    runner.resume(&agent, id("r")).message("Go.").await.unwrap();
    assert_eq!(offered(&model), ["send", "send", "send", "", ""]);
}

#[tokio::test]
async fn added_tools_bring_their_state_and_meet_the_prompts_policies() {
    let model = ScriptedModel::new().text("1").calls([
        ("planning_setup_plan", json!({"objective": "Ship"})),
        ("send", json!({"text": "a"})),
    ]);
    let (model, (send, outbox)) = (model.text("2"), send());
    let never = |call: &wink_prompt::Proposal<'_>| match call.tool {
        "send" => Err("never".into()),
        _ => Ok(()),
    };
    let agent = Agent::new(prompt(section()).policy(never).build().unwrap()).unwrap();
    let mut chat = runner(&model).run(&agent, ()).into_conversation();
    say(&mut chat).await;
    chat.add_tools(&planning(Strategy::React).tool(send)).unwrap();
    let outcome = chat.send("Go.").outcome().await.unwrap();
    assert_eq!(outcome.summary().status, Status::Completed);
    assert_eq!(outcome.state().latest::<Plan>().unwrap().objective(), "Ship");
    assert!(outbox.lock().unwrap().is_empty() && results(&model)[1].starts_with("Denied"));
}

#[tokio::test]
async fn an_added_tool_can_be_replaced_and_a_mistake_changes_nothing() {
    let model = ScriptedModel::from_fn(|_| Ok(wink_testkit::text_reply("ok")));
    let mut chat = runner(&model).run(&agent_with(save()), ()).into_conversation();
    let echo =
        |name, about| Toolset::new().tool(tool(name, about, async |it: Note, _| Ok(it.text)));
    let seeded = echo("echo", "Echoes.").seed(|| Ok(Note { text: String::new() }));
    let misguarded = echo("echo", "Echoes.").policy(Deny::when("ecoh", "no", |_| true));
    let faults = [echo("save", "Saves."), echo("two words", "Echoes."), seeded, misguarded];
    let faults = faults.map(|tools| chat.add_tools(&tools).unwrap_err().to_string());
    assert_snapshot!(faults.join("\n"));
    assert!(chat.remove_tools(["save", "echo"]).unwrap_err().to_string().contains("`echo`"));

    for about in ["Echoes.", "Repeats."] {
        chat.add_tools(&echo("echo", about)).unwrap();
        say(&mut chat).await;
        let request = model.requests().pop().unwrap();
        assert_eq!(request.tool_names(), ["save", "echo"]);
        assert_eq!(request.tools[1].description(), about);
    }
}
