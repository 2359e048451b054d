//! Several attempts at one task.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use std::time::Duration;
use wink_core::{Effect, Limits, Message, ModelError, ModelErrorKind, RunId};
use wink_fs::Workspace;
use wink_journal::MemoryStore;
use wink_prompt::{Context, Prompt, Section, tool};
use wink_runtime::{Agent, ErrorKind, Outcome, Perform, Runner, Status, list_children};
use wink_testkit::{ScriptedModel, calls_reply, text_reply};
use wink_tools::shell::{Shell, Unconfined};
use wink_verify::{Attempts, AttemptsError, Contract, Verification};

use crate::{checking, contract};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Comment {
    text: String,
}

pub(crate) type Sent = Arc<Mutex<Vec<String>>>;

pub(crate) fn id() -> RunId {
    "r".parse().unwrap()
}

/// It passes once the file `out` says `good`.
pub(crate) fn wanting_good() -> Contract {
    let check =
        json!({"name": "out", "method": "doc-contains", "target": "out", "contains": "good"});
    contract(json!({"verification": {"manual_checks": [check]}}))
}

/// An agent whose `comment` has `effect`, and what that has sent.
pub(crate) fn commenter(contract: &Contract, effect: Effect) -> (Agent, Sent) {
    let sent = Sent::default();
    let outbox = Arc::clone(&sent);
    let comment = tool("comment", "Comments.", move |Comment { text }, _| {
        outbox.lock().unwrap().push(text);
        async { Ok("sent") }
    });
    let number = tool("number", "Gives the attempt's number.", async |(), context: Context| {
        let id = context.run_id().unwrap().to_string();
        Ok(id.split_once("attempt-").unwrap().1[..1].to_owned())
    });
    let section = Section::new("task", "Task", "Work.").tools(wink_tools::files());
    let section =
        section.tool(comment.with_effect(effect)).tool(number.with_effect(Effect::ReadOnly));
    let prompt = Prompt::builder("t", "a").section(section);
    let prompt = contract.enforce(prompt, Shell::new(Unconfined::new())).unwrap();
    (Agent::new(prompt.build().unwrap()).unwrap(), sent)
}

/// In the attempt `n`, it writes the files `work[n - 1]`, comments twice and says that it is done.
pub(crate) fn model(work: Vec<Value>) -> ScriptedModel {
    ScriptedModel::from_fn(move |request| {
        let results = request.tool_results();
        let Some(first) = results.first() else { return Ok(calls_reply([("number", json!({}))])) };
        let number: usize = first.content.text().parse().unwrap();
        let files = work[number - 1].as_object().unwrap().iter();
        let writes =
            files.map(|(path, text)| ("write_file", json!({"file_path": path, "content": text})));
        let comments = ["a", "b"].map(|it| ("comment", json!({"text": format!("{number}{it}")})));
        Ok(match results.len() {
            1 => calls_reply(writes.chain(comments)),
            _ => text_reply(number.to_string()),
        })
    })
}

struct Tried {
    outcome: Outcome<String>,
    statuses: Vec<Status>,
    /// What performing the run's deferred calls has sent.
    sent: Vec<String>,
}

async fn attempt(
    attempts: &Attempts,
    contract: &Contract,
    model: &ScriptedModel,
    limits: Limits,
) -> Tried {
    let (agent, sent) = commenter(contract, Effect::Deferred);
    let agent = attempts.apply(&agent).unwrap();
    let runner = Runner::new(model.clone(), MemoryStore::new());
    let run = runner.run(&agent, ()).id(id()).workspace(Workspace::new()).limits(limits);
    let outcome = run.await.unwrap();
    let performed = Perform::new(id()).agent(&agent).run(runner.store()).await;
    assert_eq!(performed.is_ok(), outcome.output().is_ok(), "{performed:?}");
    let mut children = list_children(runner.store(), &id()).await.unwrap();
    children.sort_by(|a, b| a.child.cmp(&b.child));
    let sent = sent.lock().unwrap().clone();
    Tried { outcome, statuses: children.iter().map(|child| child.status).collect(), sent }
}

fn outs(texts: &[&str]) -> ScriptedModel {
    model(texts.iter().map(|text| json!({"out": text})).collect())
}

#[tokio::test]
async fn of_attempts_at_once_the_smallest_that_passes_wins_and_only_its_calls_are_performed() {
    let model = outs(&["good\nand more\n", "bad\n", "good\n"]);
    let Tried { outcome, statuses, sent } =
        attempt(&Attempts::new(3), &wanting_good(), &model, Limits::default()).await;
    assert_eq!(statuses, [Status::Completed, Status::Failed, Status::Completed]);
    assert_eq!((outcome.output().unwrap().as_str(), sent), ("3", vec!["3a".into(), "3b".into()]));
    assert_eq!(&*outcome.workspace().read("out").unwrap(), b"good\n");
    assert_eq!(
        Verification::of(&outcome).unwrap().before_line(),
        "the checks failed before the change"
    );
    let paid = model.requests().len() as u64 * ScriptedModel::USAGE.total();
    assert_eq!(outcome.summary().usage.total(), paid);
}

#[tokio::test]
async fn a_proven_patch_beats_a_smaller_one() {
    let proven = json!({"out": "good\n", "tests/out.sh": "grep -q good out\n"});
    let model = model(vec![json!({"out": "good\n"}), proven]);
    let contract = checking("test ! -f tests/out.sh || sh tests/out.sh");
    let tried = attempt(&Attempts::new(2), &contract, &model, Limits::default()).await;
    assert_eq!(tried.outcome.output().unwrap(), "2");
}

#[tokio::test]
async fn attempts_in_turn_stop_at_the_first_pass_and_each_is_told_what_failed() {
    let [small, large] = [(); 2].map(|()| outs(&["bad", "bad", "good", "good"]));
    let runners = [&small, &large].map(|model| Runner::new(model.clone(), MemoryStore::new()));
    let attempts = Attempts::new(4).on(runners);
    let tried = attempt(&attempts, &wanting_good(), &ScriptedModel::new(), Limits::default()).await;
    assert_eq!(tried.statuses, [Status::Failed, Status::Failed, Status::Completed]);
    assert_eq!(tried.sent, ["3a", "3b"]);

    let first_message = |model: &ScriptedModel| match &model.requests().pop().unwrap().messages[0] {
        Message::User(content) => content.text().into_owned(),
        other => panic!("{other:?}"),
    };
    assert!(!first_message(&small).contains("Attempt"));
    let told = first_message(&large);
    assert!(told.contains("Attempt 2 changed out. out: fail."), "{told}");
}

#[tokio::test]
async fn if_no_attempt_passes_the_run_fails_with_nothing_staged_and_keeps_them() {
    let tried =
        attempt(&Attempts::new(2), &wanting_good(), &outs(&["bad"; 2]), Limits::default()).await;
    assert_eq!(tried.outcome.output().unwrap_err().kind, ErrorKind::Incomplete);
    assert_eq!((tried.statuses, tried.sent), (vec![Status::Failed; 2], vec![]));
    assert!(!tried.outcome.workspace().staged().changes_files());
}

#[tokio::test]
async fn attempts_share_one_budget() {
    let model = outs(&["bad"; 3]);
    let attempts = Attempts::new(3).on([Runner::new(model.clone(), MemoryStore::new())]);
    let mut limits = Limits::default();
    limits.max_steps = Some(8);
    let tried = attempt(&attempts, &wanting_good(), &model, limits).await;
    assert_eq!((tried.outcome.summary().status, model.requests().len()), (Status::Stopped, 8));
}

#[test]
fn an_agent_that_acts_at_once_or_has_no_check_cannot_make_attempts() {
    let refusal = |count, contract: &Contract, effect| {
        Attempts::new(count).apply(&commenter(contract, effect).0).unwrap_err()
    };
    for effect in [Effect::External, Effect::Idempotent] {
        assert_eq!(refusal(2, &wanting_good(), effect), AttemptsError::External("comment".into()));
    }
    assert_eq!(refusal(2, &contract(json!({})), Effect::Deferred), AttemptsError::NoContract);
    assert_eq!(refusal(0, &wanting_good(), Effect::Deferred), AttemptsError::Count(0));
}

#[tokio::test]
async fn at_the_deadline_an_attempt_that_has_passed_wins_and_otherwise_the_run_stops() {
    let good = json!({"file_path": "out", "content": "good"});
    let limits = Limits::default().with_deadline(Duration::from_secs(2));
    let hanging = ScriptedModel::new().hang().hang();
    let one_hangs = ScriptedModel::new().hang().call("write_file", good).text("Done.");
    let (attempts, contract) = (Attempts::new(2), wanting_good());
    let (won, stopped) = tokio::join!(
        attempt(&attempts, &contract, &one_hangs, limits.clone()),
        attempt(&attempts, &contract, &hanging, limits),
    );
    assert_eq!(won.outcome.output().unwrap(), "Done.");
    assert_eq!(stopped.outcome.output().unwrap_err().message, "the run passed its deadline of 2s");
}

#[tokio::test]
async fn an_attempt_that_its_provider_refused_goes_on_when_the_failed_run_is_resumed() {
    let (agent, _) = commenter(&wanting_good(), Effect::Deferred);
    let small = outs(&["bad"]);
    let runner = Runner::new(ScriptedModel::new(), MemoryStore::new());
    let run = async |large: ScriptedModel| {
        let runners = [small.clone(), large].map(|model| Runner::new(model, MemoryStore::new()));
        let agent = Attempts::new(2).on(runners).apply(&agent).unwrap();
        runner.run(&agent, ()).id(id()).or_resume().await.unwrap().into_output()
    };
    let refusal = ModelError::new(ModelErrorKind::BadRequest, "no such model");
    assert_eq!(
        run(ScriptedModel::new().fail(refusal)).await.unwrap_err().kind,
        ErrorKind::Provider
    );
    let asked = small.requests().len();
    assert_eq!(run(outs(&["bad", "good"])).await.unwrap(), "2");
    assert_eq!(small.requests().len(), asked);
}
