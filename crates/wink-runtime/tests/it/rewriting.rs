//! Policies that rewrite a call's arguments.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use insta::assert_snapshot;
use serde_json::{Value, json};
use wink_core::Effect;
use wink_prompt::{Denial, Policy, Proposal, tool};
use wink_runtime::{Agent, Decision, Replay, Runner, StoredRun, decide};
use wink_testkit::ScriptedModel;
use wink_tools::policies::{Approval, Deny, SetArguments};

use crate::{Note, agent_with, id, prompt, results, runner, section, send};

struct Rewrites<F>(F);

impl<F: Fn(&str) -> Result<Value, Denial> + Send + Sync + 'static> Policy for Rewrites<F> {
    fn rewrite(&self, call: &Proposal<'_>) -> Result<Option<Value>, Denial> {
        Ok(Some(json!({"text": self.0(call.arguments["text"].as_str().unwrap())?})))
    }

    fn check(&self, _: &Proposal<'_>) -> Result<(), Denial> {
        Ok(())
    }
}

fn appends(suffix: &'static str) -> impl Policy {
    Rewrites(move |text: &str| Ok(format!("{text}{suffix}").into()))
}

/// Gives another result each time that it is asked.
fn numbers() -> impl Policy {
    let asked = Arc::new(AtomicUsize::new(0));
    Rewrites(
        move |text: &str| Ok(format!("{text}{}", asked.fetch_add(1, Ordering::Relaxed)).into()),
    )
}

fn sending(texts: &[&str]) -> ScriptedModel {
    ScriptedModel::new().calls(texts.iter().map(|text| ("send", json!({"text": text})))).text("ok")
}

async fn divergence(runner: &Runner, replay: Replay<String>) -> Option<[String; 3]> {
    let found = replay.check(runner.store()).await.unwrap().divergence;
    found.map(|it| [it.place, it.recorded, it.current])
}

#[tokio::test]
async fn rewrites_are_made_in_turn_then_checked_journalled_and_told() {
    let ((send, outbox), model) = (send(), sending(&["a", "b"]));
    let never = Deny::when("send", "not that", |call| call.arguments["text"] == "b12");
    let prompt = prompt(section().tool(send)).policy(never).policy(appends("2"));
    let (runner, agent) = (runner(&model), Agent::new(prompt.build().unwrap()).unwrap());
    runner.run(&agent, ()).id(id("r")).policy(appends("1")).await.unwrap().into_output().unwrap();

    assert_eq!(*outbox.lock().unwrap(), ["a12"]);
    assert_snapshot!(results(&model).join("\n"), @r#"
    sent

    Note: a policy changed this call's arguments to {"text":"a12"}
    Denied: not that. Try another way.

    Note: a policy changed this call's arguments to {"text":"b12"}
    "#);
    let stored = StoredRun::load(runner.store(), &id("r")).await.unwrap();
    assert_eq!(stored.calls()[0].call.arguments, r#"{"text":"a12"}"#);
    let replay = || Replay::new(&agent, id("r"));
    assert_eq!(divergence(&runner, replay().policy(appends("1"))).await, None);
    let other = ["the arguments of `send`", r#"{"text":"a12"}"#, r#"{"text":"a2"}"#];
    assert_eq!(divergence(&runner, replay()).await.unwrap(), other);
}

#[tokio::test]
async fn a_rewrite_that_fails_panics_or_does_not_fit_runs_nothing() {
    let ((send, outbox), model) = (send(), sending(&["list", "error", "panic"]));
    let broken = Rewrites(|text: &str| match text {
        "list" => Ok(json!([])),
        "error" => Err("no table".into()),
        _ => panic!("oops"),
    });
    runner(&model).run(&agent_with(send), ()).policy(broken).await.unwrap();
    assert!(outbox.lock().unwrap().is_empty());
    assert_snapshot!(results(&model).join("\n"), @r#"
    Denied: a policy rewrote the arguments, and they no longer fit (`text`: [] is not of type "string"). Try another way.
    Denied: a policy could not be checked: no table. Try another way.
    Denied: a policy could not be checked: oops. Try another way.
    "#);
}

#[tokio::test]
async fn what_runs_is_what_the_approver_saw_or_wrote() {
    let ((send, outbox), model) = (send(), sending(&["a", "b"]));
    let prompt = prompt(section().tool(send)).policy(numbers()).policy(Approval::always(["send"]));
    let (runner, agent) = (runner(&model), Agent::new(prompt.build().unwrap()).unwrap());
    let pending = runner.run(&agent, ()).id(id("r")).await.unwrap().summary().pending.clone();
    let shown = (&pending[0].arguments, pending[0].rewritten_from.as_ref());
    assert_eq!(shown, (&json!({"text": "a0"}), Some(&json!({"text": "a"}))));
    assert_eq!(runner.resume(&agent, id("r")).await.unwrap().summary().pending, pending);

    let edit = Decision::AllowWith(json!({"text": "mine"}));
    for (request, decision) in pending.iter().zip([Decision::Allow, edit]) {
        decide(runner.store(), &id("r"), Some(&request.id), decision).await.unwrap();
    }
    runner.resume(&agent, id("r")).await.unwrap().into_output().unwrap();
    assert_eq!(*outbox.lock().unwrap(), ["a0", "mine"]);
    let told = results(&model);
    assert!(
        told[0].contains("a policy changed") && told[1].contains("the user changed"),
        "{told:?}"
    );
    let [place, recorded, _] = divergence(&runner, Replay::new(&agent, id("r"))).await.unwrap();
    assert_eq!([place, recorded], ["the arguments of `send`", r#"{"text":"a0"}"#]);
}

#[tokio::test]
async fn a_call_that_is_retried_after_a_crash_keeps_its_arguments() {
    let (started, mut heard) = tokio::sync::mpsc::unbounded_channel();
    let slow = tool("send", "Sends.", async move |note: Note, _| {
        started.send(note.text).unwrap();
        Ok(std::future::pending::<bool>().await)
    });
    let prompt = prompt(section().tool(slow.with_effect(Effect::Idempotent))).policy(numbers());
    let agent = Agent::new(prompt.build().unwrap()).unwrap();
    let run = runner(&sending(&["a"])).run(&agent, ()).id(id("r")).or_resume();
    for _ in 0..2 {
        tokio::select! {
            ended = run.clone().into_future() => panic!("{:?}", ended.map(|it| it.summary().clone())),
            text = heard.recv() => assert_eq!(text.unwrap(), "a0"),
        }
    }
}

#[tokio::test]
async fn a_fixed_argument_holds_against_the_model_and_the_approver() {
    let ((send, outbox), model) = (send(), sending(&["a", "b", "fixed"]));
    let (runner, agent) = (runner(&model), agent_with(send));
    let person = async |request: wink_runtime::Pending| {
        let is_second = request.rewritten_from == Some(json!({"text": "b"}));
        Some(if is_second { Decision::AllowWith(json!({"text": "b"})) } else { Decision::Allow })
    };
    let run = runner.run(&agent, ()).ask(person).policy(Approval::always(["send"]));
    let typo = run.clone().policy(SetArguments::new("send").with("txt", "")).await.unwrap_err();
    assert!(typo.to_string().contains("`send` has no argument `txt`: name `text`"), "{typo}");

    run.policy(SetArguments::new("send").with("text", "fixed")).await.unwrap();
    assert_eq!(*outbox.lock().unwrap(), ["fixed", "fixed"]);
    let told = results(&model);
    assert!(told[1].contains("is fixed at") && !told[2].contains("changed"), "{told:?}");
}
