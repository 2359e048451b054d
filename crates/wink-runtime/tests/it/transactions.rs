use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::json;
use tokio::sync::Barrier;
use wink_core::Effect;
use wink_fs::FileChange;
use wink_prompt::{Context, ToolError, tool};
use wink_runtime::{Agent, ErrorKind, Outcome, Status};
use wink_session::events::{PromptExecuted, PromptRendered, TextStreamed, ToolInvoked};
use wink_session::{Reducers, Slice};
use wink_testkit::{FakeClock, ScriptedModel};

use crate::{Audit, Note, agent_with, prompt, results, runner, save, section};

fn notes(outcome: &Outcome<String>) -> Vec<String> {
    outcome.state().slice::<Note>().iter().map(|note| note.text.clone()).collect()
}

fn files(outcome: &Outcome<String>) -> Vec<String> {
    outcome.workspace().staged().files().map(FileChange::path).map(str::to_owned).collect()
}

fn make_a_mess(context: &Context) {
    context.dispatch(Note { text: "mess".into() }).unwrap();
    context.dispatch(Audit).unwrap();
    context.workspace().remove("kept").unwrap();
    context.workspace().write("mess", "mess").unwrap();
}

#[tokio::test]
async fn a_tool_that_fails_panics_or_times_out_leaves_no_trace() {
    let wreck = tool("wreck", "Goes wrong.", async |how: Note, context| {
        make_a_mess(&context);
        match how.text.as_str() {
            "fail" => Err(ToolError::new("It broke.")),
            "panic" => panic!("boom"),
            "blocking" => context.blocking(|_| panic!("boom elsewhere")).await,
            _ => pending::<Result<(), _>>().await,
        }
    });
    let wreck = wreck.with_effect(Effect::Transactional).with_timeout(Duration::from_secs(5));
    let agent = Agent::new(prompt(section().tool(save()).tool(wreck)).build().unwrap()).unwrap();
    let model = ScriptedModel::new()
        .call("save", json!({"text": "kept"}))
        .call("wreck", json!({"text": "hang"}))
        .calls(["fail", "panic", "blocking"].map(|how| ("wreck", json!({"text": how}))))
        .text("done");
    let clock = FakeClock::new();
    let run = runner(&model).with_clock(clock.clone()).run(&agent, ());
    let (outcome, ()) = tokio::join!(run.into_future(), async {
        clock.sleeping(1).await;
        clock.advance(Duration::from_secs(5));
    });

    let outcome = outcome.unwrap();
    assert_eq!(outcome.output().unwrap(), "done");
    assert_eq!((notes(&outcome), files(&outcome)), (vec!["kept".into()], vec!["kept".into()]));
    assert_eq!(outcome.state().slice::<Audit>().len(), 4, "logs never roll back");
    assert_snapshot!(results(&model).join("\n"), @r#"
    {"text":"kept"}
    The call timed out after 5s. It changed nothing.
    It broke.
    The tool panicked: boom. It changed nothing.
    The tool panicked: boom elsewhere. It changed nothing.
    "#);
}

#[tokio::test]
async fn a_fatal_error_ends_the_run_and_later_calls_do_not_run() {
    let die = tool("die", "Gives up.", async |(), _| Err::<(), _>(ToolError::fatal("no disk")));
    let agent = Agent::new(prompt(section().tool(save()).tool(die)).build().unwrap()).unwrap();
    let model = ScriptedModel::new().calls([("die", json!({})), ("save", json!({"text": "late"}))]);
    let outcome = runner(&model).run(&agent, ()).await.unwrap();
    let error = outcome.output().unwrap_err();
    assert_eq!((error.kind, error.message.as_str()), (ErrorKind::Tool, "`die` failed: no disk"));
    assert_eq!((outcome.summary().status, files(&outcome).len()), (Status::Failed, 0));
}

#[tokio::test]
async fn read_only_calls_run_at_once_on_one_snapshot_and_commit_in_order() {
    let barrier = Arc::new(Barrier::new(2));
    let look = tool("look", "Counts notes.", move |note: Note, context: Context| {
        let barrier = Arc::clone(&barrier);
        async move {
            // Neither gets past this unless both are running, and the second finishes first.
            barrier.wait().await;
            let seen = context.state().slice::<Note>().len();
            context.dispatch(note)?;
            Ok(seen)
        }
    });
    let section = section().tool(save()).tool(look.with_effect(Effect::ReadOnly));
    let agent = Agent::new(prompt(section).build().unwrap()).unwrap();
    let script = [("look", "a"), ("look", "b"), ("save", "c"), ("look", "d"), ("look", "e")];
    let model = ScriptedModel::new()
        .calls(script.map(|(tool, text)| (tool, json!({"text": text}))))
        .text("done");
    let outcome = runner(&model).run(&agent, ()).await.unwrap();
    assert_eq!(results(&model), ["0", "0", r#"{"text":"c"}"#, "3", "3"]);
    assert_eq!(notes(&outcome), ["a", "b", "c", "d", "e"]);
}

#[tokio::test]
async fn a_concurrent_call_whose_event_no_longer_reduces_fails() {
    let only_one = Reducers::new().on(|notes: &mut Slice<Note>, note: &Note| {
        if !notes.is_empty() {
            return Err("There is a note already.".into());
        }
        notes.push(note.clone());
        Ok(())
    });
    let claim = tool("claim", "Claims.", async |note: Note, _| Ok(note));
    let claim = claim.with_effect(Effect::ReadOnly).dispatching_result();
    let agent =
        Agent::new(prompt(section().tool(claim)).reducers(&only_one).build().unwrap()).unwrap();
    let model = ScriptedModel::new()
        .calls(["a", "b"].map(|text| ("claim", json!({"text": text}))))
        .text("done");
    let outcome = runner(&model).run(&agent, ()).await.unwrap();
    assert_eq!(
        (notes(&outcome), &*results(&model)[1]),
        (vec!["a".into()], "There is a note already.")
    );
}

#[tokio::test]
async fn a_read_only_tool_cannot_change_files() {
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("done");
    let outcome =
        runner(&model).run(&agent_with(save().with_effect(Effect::ReadOnly)), ()).await.unwrap();
    assert_eq!(results(&model), ["The tool is declared read-only but changed files."]);
    assert!(files(&outcome).is_empty() && notes(&outcome).is_empty());
}

#[tokio::test]
async fn subscribers_hear_the_prompt_each_call_the_text_and_the_end() {
    let heard = Arc::new(Mutex::new(Vec::new()));
    let hear = || {
        let heard = Arc::clone(&heard);
        move |line: String| heard.lock().unwrap().push(line)
    };
    let [rendered, noted, invoked, streamed, executed] = [(); 5].map(|()| hear());
    let model = ScriptedModel::new().call("save", json!({"text": "a"})).text("all done");
    let outcome = runner(&model)
        .on(move |event: &PromptRendered| rendered(format!("rendered {:?}", event.text)))
        .run(&agent_with(save()), ())
        .seed(Note { text: "seed".into() })
        .on(move |event: &Note| noted(format!("note {}", event.text)))
        .on(move |event: &ToolInvoked| invoked(format!("invoked {} {}", event.name, event.ok)))
        .on(move |event: &TextStreamed| streamed(format!("text {:?}", event.text)))
        .on(move |event: &PromptExecuted| executed(format!("executed {:?}", event.output)))
        .await
        .unwrap();
    assert_snapshot!(heard.lock().unwrap().join("\n"), @r###"
    note seed
    rendered "## 1. Task (task)\n\nWork."
    note a
    invoked save true
    text "all"
    text " do"
    text "ne"
    executed Some(String("all done"))
    "###);
    assert_eq!(outcome.state().slice::<ToolInvoked>().len(), 1);
    assert_eq!(notes(&outcome), ["seed", "a"]);
}
