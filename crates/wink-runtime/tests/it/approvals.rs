use std::sync::{Arc, Mutex};
use std::time::Duration;

use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_core::Limits;
use wink_prompt::{Denial, Proposal};
use wink_runtime::{Agent, DecideError, Decision, ErrorKind, Pending, Runner, Status, decide};
use wink_testkit::{FakeClock, ScriptedModel};
use wink_tools::policies::Approval;

use crate::{agent_with, id, prompt, results, runner, section, send};

/// Needs approval to send anything but `free`, and never sends `forbidden`.
fn guarded() -> (Agent, Arc<Mutex<Vec<String>>>) {
    let (send, outbox) = send();
    let forbid = |call: &Proposal<'_>| match call.arguments["text"].as_str() {
        Some("forbidden") => Err(Denial::new("never", "Stop.")),
        _ => Ok(()),
    };
    let prompt = prompt(section().tool(send).tools(wink_tools::ask_user()))
        .policy(Approval::when("send", |call| call.arguments["text"] != "free"))
        .policy(forbid);
    (Agent::new(prompt.build().unwrap()).unwrap(), outbox)
}

fn sends(texts: &[&str]) -> Vec<(&'static str, Value)> {
    texts.iter().map(|text| ("send", json!({"text": text}))).collect()
}

async fn settle(
    runner: &Runner,
    call: Option<&str>,
    decision: Decision,
) -> Result<Pending, DecideError> {
    decide(runner.store(), &id("r"), call, decision).await
}

#[tokio::test]
async fn a_decision_is_bound_to_one_call_and_runs_it_once() {
    let ((agent, outbox), model) = (guarded(), ScriptedModel::new());
    let runner = runner(&model.calls(sends(&["free", "a"])).calls(sends(&["a"])).text("ok"));
    let run = runner.run(&agent, ()).id(id("r")).or_resume();
    let waiting = run.clone().await.unwrap();
    assert_eq!((waiting.summary().status, &waiting.summary().error), (Status::Waiting, &None));
    assert_snapshot!(waiting.output().unwrap_err(), @"the run is waiting for approval of `send`");
    assert_eq!(run.clone().await.unwrap().summary().pending, waiting.summary().pending);

    let first = settle(&runner, None, Decision::Allow).await.unwrap();
    let twice = settle(&runner, None, Decision::Allow).await.unwrap_err();
    assert_snapshot!(twice, @"run `r` needs no decision: it has had them all, so resume it");
    assert_eq!(*outbox.lock().unwrap(), ["free"]);

    assert_eq!(run.await.unwrap().summary().status, Status::Waiting, "the same call asks again");
    assert_eq!(*outbox.lock().unwrap(), ["free", "a"]);
    let stale = settle(&runner, Some(&first.id), Decision::Allow).await;
    assert!(matches!(stale, Err(DecideError::WhichCall { .. })));
}

#[tokio::test]
async fn calls_that_wait_together_are_decided_one_by_one() {
    let (agent, outbox) = guarded();
    let model = ScriptedModel::new().calls(sends(&["a", "forbidden", "b", "c"])).text("ok");
    let runner = runner(&model);
    let waiting = runner.run(&agent, ()).id(id("r")).await.unwrap();
    assert_snapshot!(format!("{:#}", json!(waiting.summary().pending)));
    assert!(matches!(
        settle(&runner, None, Decision::Allow).await,
        Err(DecideError::WhichCall { .. })
    ));

    let edit = |text: Value| Decision::AllowWith(json!({"text": text}));
    let unfit = settle(&runner, Some("call_1"), edit(json!([]))).await.unwrap_err();
    assert_snapshot!(unfit, @r#"those arguments do not fit `send`: `text`: [] is not of type "string""#);
    settle(&runner, Some("call_4"), edit("forbidden".into())).await.unwrap();
    settle(&runner, Some("call_3"), Decision::Deny("Too rude.".into())).await.unwrap();
    settle(&runner, None, edit("A".into())).await.unwrap();
    runner.resume(&agent, id("r")).await.unwrap().into_output().unwrap();
    assert_eq!(*outbox.lock().unwrap(), ["A"]);
    assert_snapshot!(results(&model).join("\n---\n"));
}

#[tokio::test]
async fn a_tool_that_is_allowed_for_the_run_is_not_asked_about_again() {
    let ((agent, outbox), model) = (guarded(), ScriptedModel::new());
    let runner = runner(&model.calls(sends(&["a", "b"])).calls(sends(&["c"])).text("ok"));
    runner.run(&agent, ()).id(id("r")).await.unwrap();
    settle(&runner, Some("call_2"), Decision::AllowTool).await.unwrap();
    runner.resume(&agent, id("r")).await.unwrap().into_output().unwrap();
    assert_eq!(*outbox.lock().unwrap(), ["a", "b", "c"]);
}

#[tokio::test]
async fn a_call_goes_on_waiting_if_its_policy_is_not_given_again() {
    let (send, outbox) = send();
    let (runner, agent) = (runner(&ScriptedModel::new().calls(sends(&["a"]))), agent_with(send));
    runner.run(&agent, ()).id(id("r")).policy(Approval::always(["send"])).await.unwrap();
    let resumed = runner.resume(&agent, id("r")).await.unwrap();
    assert_eq!(
        (resumed.output().unwrap_err().kind, outbox.lock().unwrap().len()),
        (ErrorKind::Waiting, 0)
    );
}

#[tokio::test]
async fn one_handler_serves_approvals_and_questions_off_the_clock() {
    let ((agent, outbox), clock) = (guarded(), FakeClock::new());
    let model =
        ScriptedModel::new().calls(sends(&["a"])).call("ask_user", json!({"question": "Why?"}));
    let model = model.calls(sends(&["later"]));
    let hand = clock.clone();
    let person = move |request: Pending| {
        hand.advance(Duration::from_hours(1));
        std::future::ready(match request.question {
            Some(question) => Some(Decision::Answer(format!("{} Because.", question.text).into())),
            None => (request.arguments["text"] == "a").then_some(Decision::Allow),
        })
    };
    let mut limits = Limits::default();
    limits.deadline = Some(Duration::from_secs(1));
    let outcome =
        runner(&model).with_clock(clock).run(&agent, ()).limits(limits).ask(person).await.unwrap();
    assert_eq!((outcome.summary().status, outcome.summary().working_ms), (Status::Waiting, 0));
    assert_eq!(
        (results(&model), outbox.lock().unwrap().len()),
        (vec!["sent".into(), "Why? Because.".into()], 1)
    );
}

#[tokio::test]
async fn an_answer_must_fit_its_options_or_its_form() {
    let form = json!([{"name": "env", "options": ["test", "live"]}, {"name": "count"}]);
    let model = ScriptedModel::new()
        .call("ask_user", json!({"question": "Colour?", "options": ["Red", "Blue"]}))
        .call("ask_user", json!({"question": "Deploy", "fields": form}))
        .text("ok");
    let (runner, (agent, _)) = (runner(&model), guarded());
    let run = runner.run(&agent, ()).id(id("r")).or_resume();
    let answer = |text: &str| Decision::Answer(text.into());
    let rounds = [
        vec![Decision::Allow, answer("green"), answer("0"), answer("2")],
        vec![
            answer("live"),
            answer(r#"{"env": "live"}"#),
            Decision::Answer(json!({"count": 3, "env": "LIVE"})),
        ],
    ];
    let mut refusals = Vec::new();
    for decisions in rounds {
        run.clone().await.unwrap();
        for decision in decisions {
            refusals
                .extend(settle(&runner, None, decision).await.err().map(|error| error.to_string()));
        }
    }
    run.await.unwrap().into_output().unwrap();
    assert_eq!(results(&model), ["Blue", r#"{"env":"live","count":"3"}"#]);
    assert_snapshot!(refusals.join("\n"));
}

#[tokio::test]
async fn what_was_asked_is_asked_again_after_a_cancellation_or_a_fork() {
    let ((send, outbox), model) = (send(), ScriptedModel::new().calls(sends(&["a"])));
    let (runner, agent) = (runner(&model), agent_with(send));
    let policy = Approval::when("send", |_| true);
    runner.run(&agent, ()).id(id("r")).policy(policy).await.unwrap();
    wink_runtime::cancel(runner.store(), &id("r")).await.unwrap();
    assert_eq!(runner.resume(&agent, id("r")).await.unwrap().summary().status, Status::Waiting);

    settle(&runner, None, Decision::Deny("no".into())).await.unwrap();
    // A later message is no part of the step.
    runner.resume(&agent, id("r")).message("Forget it.").await.unwrap();
    let fork = wink_runtime::Fork::new(id("r"), 1).create(runner.store()).await.unwrap();
    assert_eq!(runner.resume(&agent, fork.id).await.unwrap().summary().status, Status::Waiting);
    assert!(outbox.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_call_in_doubt_shows_the_arguments_that_it_ran_with() {
    let hang = wink_prompt::tool("send", "Sends.", async |_: crate::Note, _| {
        std::future::pending::<()>().await;
        Ok("sent")
    });
    let model = ScriptedModel::new().calls(sends(&["a"])).text("ok");
    let (runner, agent) = (runner(&model), agent_with(hang));
    let run = runner.run(&agent, ()).id(id("r")).policy(Approval::when("send", |_| true));
    let run = run.ask(async |_: Pending| Some(Decision::AllowWith(json!({"text": "edited"}))));
    assert!(futures_util::FutureExt::now_or_never(run.into_future()).is_none());

    let stored = wink_runtime::StoredRun::load(runner.store(), &id("r")).await.unwrap();
    assert!(stored.in_doubt().unwrap().arguments.contains("edited"));
    runner.resume(&agent, id("r")).message("Well?").await.unwrap();
    assert!(results(&model)[0].contains("in doubt") && results(&model)[0].contains("edited"));
}

#[test]
fn a_policy_that_misspells_a_tool_does_not_build() {
    let refund = wink_prompt::tool("refund", "Refund.", async |(), _| Ok(()));
    let section = wink_prompt::Section::new("task", "Task", "").tool(refund);
    let prompt = wink_prompt::Prompt::builder("shop", "support").section(section);
    let error = prompt.policy(Approval::always(["refnud"])).build().unwrap_err();
    assert!(error.to_string().contains("did you mean `refund`?"), "{error}");
}

#[tokio::test]
async fn a_tool_that_is_denied_for_the_run_never_runs_again_even_where_it_would_not_ask() {
    let ((agent, outbox), model) = (guarded(), ScriptedModel::new());
    let model = model.calls(sends(&["a", "b", "c"])).calls(sends(&["free"])).text("ok");
    let model = model.calls(sends(&["free"])).text("ok").calls(sends(&["free"])).text("ok");
    let runner = runner(&model);
    runner.run(&agent, ()).id(id("r")).await.unwrap();
    settle(&runner, Some("call_3"), Decision::Allow).await.unwrap();
    settle(&runner, Some("call_2"), Decision::DenyTool("No mail.".into())).await.unwrap();
    runner.resume(&agent, id("r")).await.unwrap().into_output().unwrap();
    runner.resume(&agent, id("r")).message("Again.").approve_tools(["send"]).await.unwrap();
    let told = results(&model);
    let fork = wink_runtime::Fork::new(id("r"), 2).create(runner.store()).await.unwrap();
    runner.resume(&agent, fork.id).await.unwrap().into_output().unwrap();

    assert_eq!((outbox.lock().unwrap().len(), model.remaining()), (0, 0));
    let denial = "The user denied `send` for the rest of this run, so do not call it again. Their \
                  reason: No mail.";
    assert!(told.len() == 5 && told.iter().all(|text| text.starts_with(denial)), "{told:?}");
    let replay = wink_runtime::Replay::new(&agent, id("r"));
    assert_eq!(replay.check(runner.store()).await.unwrap().divergence, None);
}

#[tokio::test]
async fn a_tool_that_is_approved_in_advance_is_journalled_and_still_meets_its_policies() {
    let ((agent, outbox), model) = (guarded(), ScriptedModel::new());
    let question = ("ask_user", json!({"question": "Why?"}));
    let calls = sends(&["a", "forbidden"]).into_iter().chain([question]).chain(sends(&["b"]));
    let runner = runner(&model.calls(calls).text("ok"));
    let run = runner.run(&agent, ()).id(id("r")).approve_tools(["send", "ask_user"]);
    let waiting = run.await.unwrap().summary().pending.clone();
    assert_eq!(waiting.iter().map(|it| it.tool.as_str()).collect::<Vec<_>>(), ["ask_user"]);
    settle(&runner, None, Decision::Answer("Because.".into())).await.unwrap();
    let without = runner.resume(&agent, id("r")).await.unwrap();
    assert_eq!(without.summary().status, Status::Waiting, "the setting is not stored");
    runner.resume(&agent, id("r")).approve_tools(["send"]).await.unwrap().into_output().unwrap();

    assert_eq!(*outbox.lock().unwrap(), ["a", "b"]);
    let stored = wink_runtime::StoredRun::load(runner.store(), &id("r")).await.unwrap();
    let first = &stored.decision_log()[0];
    assert_eq!(
        (&first.decision, first.by.as_deref()),
        (&Decision::Allow, Some("the run's settings"))
    );
}

#[tokio::test]
async fn a_moment_on_the_clock_ends_a_wait_and_outlasts_an_approval() {
    let ((agent, outbox), clock) = (guarded(), FakeClock::new());
    let runner = runner(&ScriptedModel::new().calls(sends(&["a"])).text("ok"));
    let runner = runner.with_clock(clock.clone());
    let by =
        |hours| Limits::default().with_deadline_at(FakeClock::START + Duration::from_hours(hours));
    let run = runner.run(&agent, ()).id(id("r")).limits(by(1));
    let absent = async |_: Pending| std::future::pending::<Option<Decision>>().await;
    let (outcome, ()) = tokio::join!(run.ask(absent).into_future(), async {
        clock.sleeping(1).await;
        clock.advance(Duration::from_hours(1));
    });
    let late = outcome.unwrap().into_output().unwrap_err();
    assert_snapshot!(late, @"the run passed its `deadline_at` of 2025-01-01T01:00:00Z");

    settle(&runner, None, Decision::Allow).await.unwrap();
    assert_eq!(runner.resume(&agent, id("r")).await.unwrap().into_output().unwrap_err(), late);
    assert!(outbox.lock().unwrap().is_empty());
    runner.resume(&agent, id("r")).limits(by(2)).await.unwrap().into_output().unwrap();
    assert_eq!(*outbox.lock().unwrap(), ["a"]);
}
