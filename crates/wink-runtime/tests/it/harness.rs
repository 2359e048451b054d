use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::sync::Notify;
use wink_core::{BoxFuture, History, Limits, Message, Model, ModelStream, Request};
use wink_journal::MemoryStore;
use wink_prompt::resources::Resources;
use wink_prompt::tool;
use wink_runtime::{
    Agent, Decision, ErrorKind, Harness, HarnessSession, Replay, Runner, SessionConfig, StartError,
    Status, StoredRun, TurnInput, decide, find_run,
};
use wink_runtime::{Refusal, RunKind};
use wink_testkit::ScriptedModel;
use wink_tools::policies::Approval;

use crate::{agent_with, id, prompt, save, section, send};

/// Makes the moves of a scripted model, and logs all that it is told.
#[derive(Clone, Default)]
struct Puppet {
    moves: ScriptedModel,
    log: Arc<Mutex<Vec<String>>>,
    refuses: bool,
    /// If set, it gives notice here and never moves.
    stalls: Option<Arc<Notify>>,
}

impl Puppet {
    fn new(moves: ScriptedModel) -> Self {
        Self { moves, ..Self::default() }
    }

    fn runner(&self) -> Runner {
        Runner::on_harness(self.clone(), MemoryStore::new())
    }

    fn note(&self, line: impl Into<String>) {
        self.log.lock().unwrap().push(line.into());
    }

    fn told(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap())
    }
}

impl Harness for Puppet {
    fn name(&self) -> &'static str {
        "puppet"
    }

    fn open(
        &self,
        config: SessionConfig<'_>,
    ) -> Result<Box<dyn HarnessSession>, wink_core::BoxError> {
        if self.refuses {
            return Err("install the puppet".into());
        }
        let tools = config.tools.iter().map(|(spec, effect)| format!("{} {effect:?}", spec.name()));
        let run = config.run.map_or("alone".to_owned(), ToString::to_string);
        self.note(format!("open {run}: {}", tools.collect::<Vec<_>>().join(", ")));
        Ok(Box::new(self.clone()))
    }
}

impl HarnessSession for Puppet {
    fn advance<'a>(&'a mut self, input: TurnInput<'a>) -> ModelStream<'a> {
        let news = input.new_messages.iter().map(|message| match message {
            Message::Tool(result) if result.is_error => "error",
            Message::Tool(_) => "result",
            Message::User(_) => "user",
            _ => "reply",
        });
        self.note(news.collect::<Vec<_>>().join(" "));
        if let Some(stalled) = &self.stalls {
            stalled.notify_one();
            return stream::pending().boxed();
        }
        self.moves.stream(input.request)
    }

    fn resources(&self) -> Resources {
        Resources::new().instance("from the puppet")
    }

    fn close(&mut self) -> BoxFuture<'_, ()> {
        Box::pin(async { self.note("close") })
    }
}

#[tokio::test]
async fn a_harness_hears_each_message_once_and_its_run_is_journalled_like_any_other() {
    let calls = [("save", json!({"text": "a"})), ("save", json!({"text": 1}))];
    let puppet = Puppet::new(ScriptedModel::new().calls(calls).text("done"));
    let (runner, agent) = (puppet.runner(), agent_with(save()));
    assert_eq!(runner.run(&agent, ()).id(id("r")).await.unwrap().output().unwrap(), "done");
    assert_eq!(puppet.told(), ["open r: save Transactional", "user", "result error", "close"]);
    let stored = StoredRun::load(runner.store(), &id("r")).await.unwrap();
    assert_eq!((stored.summary().model.as_str(), stored.changes().files().len()), ("puppet", 1));
    let replayed = Replay::new(&agent, id("r")).check(runner.store()).await.unwrap();
    assert!(replayed.divergence.is_none());
}

#[tokio::test]
async fn a_harness_is_closed_to_wait_for_a_person_and_is_then_told_the_whole_run() {
    let (send, outbox) = send();
    let prompt = prompt(section().tool(send)).policy(Approval::always(["send"]));
    let agent = Agent::new(prompt.build().unwrap()).unwrap();
    let puppet = Puppet::new(ScriptedModel::new().call("send", json!({"text": "a"})).text("done"));
    let runner = puppet.runner();
    let run = runner.run(&agent, ()).id(id("r")).or_resume();
    assert_eq!(run.clone().await.unwrap().summary().status, Status::Waiting);
    assert_eq!(puppet.told(), ["open r: send External", "user", "close"]);
    assert!(outbox.lock().unwrap().is_empty());

    decide(runner.store(), &id("r"), None, Decision::Allow).await.unwrap();
    run.await.unwrap().into_output().unwrap();
    assert_eq!(puppet.told(), ["open r: send External", "user reply result", "close"]);
    assert_eq!(*outbox.lock().unwrap(), ["a"]);
}

#[tokio::test]
async fn a_harness_that_refuses_leaves_no_run() {
    let runner = Puppet { refuses: true, ..Puppet::default() }.runner();
    let refused = runner.run(&agent_with(save()), ()).id(id("r")).await.unwrap_err();
    assert!(matches!(refused, StartError::Harness(why) if why.to_string() == "install the puppet"));
    assert!(find_run(runner.store(), &id("r")).await.is_err());
}

#[tokio::test]
async fn a_harness_is_closed_when_its_run_is_stopped_or_fails() {
    let stalled = Arc::new(Notify::new());
    let stalling = Puppet { stalls: Some(Arc::clone(&stalled)), ..Puppet::default() };
    let run = stalling.runner().run(&agent_with(save()), ());
    let stopped = run.stop_on(async move { stalled.notified().await }).await.unwrap();
    assert_eq!(stopped.output().unwrap_err().kind, ErrorKind::Interrupted);

    let mute = Puppet::default();
    assert!(mute.runner().run(&agent_with(save()), ()).await.unwrap().output().is_err());
    assert_eq!([&stalling.told()[1..], &mute.told()[1..]], [["user", "close"]; 2]);
}

#[tokio::test]
async fn a_harness_is_held_to_its_limits_and_is_never_compacted() {
    let long = tool("long", "Says much.", async |(), _| Ok("word ".repeat(2000)));
    let moves = (0..4).fold(ScriptedModel::new(), |moves, _| moves.call("long", json!({})));
    let (puppet, mut limits) = (Puppet::new(moves), Limits::default());
    (limits.max_steps, limits.context_tokens) = (Some(3), Some(1000));
    let outcome = puppet.runner().run(&agent_with(long), ()).limits(limits).await.unwrap();
    assert_eq!((outcome.summary().status, outcome.summary().steps), (Status::Stopped, 3));
    assert_eq!(puppet.told()[1..], ["user", "result", "result", "close"]);
    assert!(puppet.moves.requests()[2].tool_results()[0].content.text().len() >= 10_000);
}

#[tokio::test]
async fn a_tool_gets_the_resources_of_a_harness_and_asks_it_in_a_session_apart() {
    let ask = tool("ask", "Asks.", async |(), context| {
        let mut history = History::new("Advise.");
        history.push(Message::user("Well?"));
        let advice = context.model()?.reply(Request::new(&history)).await?;
        Ok(format!("{} {}", advice.text(), context.resource::<&str>()?))
    });
    let puppet = Puppet::new(ScriptedModel::new().call("ask", json!({})).text("advice").text("ok"));
    puppet.runner().run(&agent_with(ask), ()).await.unwrap().into_output().unwrap();
    assert_eq!(puppet.told()[1..], ["user", "open alone: ", "user", "close", "result", "close"]);
    assert_eq!(crate::results(&puppet.moves), ["advice from the puppet"]);
}

#[tokio::test]
async fn a_result_says_whether_its_tool_ran_whatever_its_words() {
    let mimic =
        tool("mimic", "Fails.", async |(), _| Err::<String, _>("Denied: by the bank".into()));
    let moves = ScriptedModel::new()
        .calls([("mimic", json!({})), ("mimic", json!({"a": 1})), ("missing", json!({}))])
        .text("done");
    let runner = Puppet::new(moves).runner();
    runner.run(&agent_with(mimic), ()).id(id("r")).await.unwrap();

    let stored = StoredRun::load(runner.store(), &id("r")).await.unwrap();
    let not_run = stored.transcript().iter().filter_map(|message| match message {
        Message::Tool(result) => Some(result.was_not_run),
        _ => None,
    });
    assert_eq!(not_run.collect::<Vec<_>>(), [false, true, true]);
    let refusals: Vec<_> = stored.calls().iter().map(|call| call.refusal).collect();
    assert_eq!(refusals, [None, Some(Refusal::InvalidArguments), Some(Refusal::UnknownTool)]);
    assert_eq!(stored.summary().kind, RunKind::Harness);
}
