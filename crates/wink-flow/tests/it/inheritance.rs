//! What a person or a conversation decides about tools holds for the whole tree of runs.

use serde_json::{Value, json};
use wink_flow::{Delegation, Flow, flow};
use wink_prompt::{Toolset, tool};
use wink_runtime::{Agent, Decision, ErrorDetail, Pending, Replay, decide};
use wink_tools::policies::{Approval, SetArguments};

use crate::{World, holds, id, send, task};

fn guarded(world: &World) -> Agent {
    let asks = Approval::when("send", |call| call.arguments["text"] != "free");
    Agent::new(world.prompt(Delegation::new()).policy(asks).build().unwrap()).unwrap()
}

#[tokio::test]
async fn a_tool_that_is_denied_to_one_helper_is_denied_to_the_whole_tree() {
    let script = json!([
        [task(&json!([[send("a")]])), task(&json!([[send("b")], [send("free")]]))],
        [task(&json!([[send("free")]]))],
        [send("free")]
    ]);
    let never = || Decision::DenyTool("No mail.".into());
    for is_there in [false, true] {
        let world = World::new();
        let agent = guarded(&world);
        let run =
            world.runner().run(&agent, ()).id(id("r")).opening(script.to_string()).or_resume();
        let person = move |_: Pending| async move { is_there.then(never) };
        let mut outcome = run.clone().ask(person).await.unwrap();
        if let [first, _] = &outcome.summary().pending[..] {
            decide(&*world.store, &id("r"), Some(&first.id), never()).await.unwrap();
            outcome = run.await.unwrap();
        }
        assert_eq!(outcome.output().unwrap().matches("No mail.").count(), 5);
        assert!(world.sent().is_empty());
    }
}

#[tokio::test]
async fn a_flows_own_request_is_no_tool_whatever_its_name() {
    let world = World::new();
    let agent = guarded(&world);
    let function = move |flow: Flow, (): ()| {
        let agent = agent.clone();
        async move {
            flow.approve("send", &"the plan").await?;
            let mut talk = flow.stage("mail", &agent, ()).talk();
            talk.say(json!([[send("a")]]).to_string()).await?;
            Ok(Value::Null)
        }
    };
    let run =
        world.runner().run(&flow("test", "flow", function).unwrap(), ()).id(id("r")).or_resume();
    let settle = async |decision| decide(&*world.store, &id("r"), None, decision).await;
    run.clone().approve_tools(["send"]).await.unwrap();
    let unfit = settle(Decision::DenyTool(String::new())).await.unwrap_err();
    holds(&unfit.to_string(), &["is no tool"]);
    settle(Decision::AllowTool).await.unwrap();
    assert_eq!(run.clone().await.unwrap().summary().pending[0].arguments, json!({"text": "a"}));
    run.approve_tools(["send"]).await.unwrap().into_output().unwrap();
    assert_eq!(world.sent(), ["a"]);
}

#[tokio::test]
async fn helpers_gain_and_lose_the_tools_of_their_conversation() {
    let world = World::new();
    let mut chat = world.runner().run(&guarded(&world), ()).id(id("r")).into_conversation();
    chat.add_tools(&Toolset::new().tool(tool("roll", "Rolls.", async |(), _| Ok("a four"))))
        .unwrap();
    let script = json!([[task(&json!([[["roll", {}]], [send("a")]]))]]);
    chat.send(script.to_string()).outcome().await.unwrap();
    decide(&*world.store, &id("r"), None, Decision::Allow).await.unwrap();

    chat.remove_tools(["send"]).unwrap();
    let outcome = chat.resume().outcome().await.unwrap();
    holds(outcome.output().unwrap(), &["a four", "There is no tool `send`"]);
    assert!(world.sent().is_empty());
    let replayed = Replay::new(chat.agent(), id("r")).check(&*world.store).await.unwrap();
    assert_eq!(replayed.divergence, None);
}

#[tokio::test]
async fn a_flows_limit_for_a_message_is_that_of_its_stages() {
    let world = World::new();
    let agent = world.agent();
    let function = move |flow: Flow, (): ()| {
        let agent = agent.clone();
        async move {
            let script = json!([[send("a")], [send("b")], [send("c")]]);
            flow.stage("mail", &agent, ()).talk().say(script.to_string()).await?;
            Ok(Value::Null)
        }
    };
    let limits = wink_core::Limits::default().with_max_steps_per_message(2);
    let flow = flow("test", "flow", function).unwrap().with_limits(limits);
    let outcome = world.runner().run(&flow, ()).await.unwrap();
    assert_eq!(outcome.summary().error_detail(), Some(ErrorDetail::MessageStepLimit));
    assert_eq!(world.sent(), ["a", "b"]);
}

#[tokio::test]
async fn a_helper_that_has_acted_reports_whatever_is_denied_removed_or_rewritten_since() {
    let world = World::new();
    let agent = |steps: u32| {
        let prompt = world.prompt(Delegation::new());
        let prompt = prompt.policy(Approval::when("send", |call| call.arguments["text"] != "free"));
        let prompt = prompt.policy(SetArguments::new("task").with("max_steps", steps));
        Agent::new(prompt.policy(Approval::always(["task"])).build().unwrap()).unwrap()
    };
    let mut first = task(&json!([[send("free")], [send("a")], "Mailed."]));
    first[1]["tools"] = json!(["send", "meet"]);
    let script = json!([[first, task(&json!(["Idle."]))]]).to_string();
    let settle = async |tool: &str, decision| {
        let waiting = wink_runtime::find_run(&*world.store, &id("r")).await.unwrap().pending;
        let call = waiting.iter().find(|it| it.tool == tool).unwrap();
        decide(&*world.store, &id("r"), Some(&call.id), decision).await.unwrap();
    };
    world.runner().run(&agent(5), ()).id(id("r")).message(script).await.unwrap();
    settle("task", Decision::Allow).await;
    world.runner().resume(&agent(5), id("r")).await.unwrap();
    settle("task", Decision::DenyTool(String::new())).await;
    settle("send", Decision::Allow).await;

    let mut chat = world.runner().resume(&agent(9), id("r")).into_conversation();
    chat.remove_tools(["task", "meet"]).unwrap();
    let outcome = chat.resume().outcome().await.unwrap();
    holds(outcome.output().unwrap(), &["Mailed.", "denied `task`"]);
    assert_eq!((world.sent(), world.children().await.len()), (vec!["free".into(), "a".into()], 1));
    let replayed = Replay::new(&agent(5), id("r")).check(&*world.store).await.unwrap();
    assert_eq!(replayed.divergence, None);
}

#[tokio::test]
async fn a_helpers_report_says_that_its_plan_is_blocked() {
    let world = World::new();
    let plan =
        wink_prompt::Section::new("plan", "Plan", "").tools(wink_tools::planning(<_>::default()));
    let agent = Agent::new(world.prompt(Delegation::new()).section(plan).build().unwrap()).unwrap();
    let script = json!([
        [["planning_setup_plan", {"objective": "Ship", "initial_steps": ["Sign"]}]],
        [["planning_update_step", {"step_id": 1, "status": "blocked", "reason": "No key."}]],
        "All done."
    ]);
    let outcome = world.run(&agent, json!([[task(&script)]])).await;
    let blocked = &crate::delegation::reports(&outcome)[0]["blocked"];
    assert_eq!(blocked, "step 1 of the plan (Sign) is blocked: No key.");
}
