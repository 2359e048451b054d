use std::sync::atomic::{AtomicUsize, Ordering};

use insta::assert_snapshot;
use serde_json::json;
use wink_core::{Effect, Limits, Message, ModelError, ModelErrorKind, Reply, ReplyPart, Usage};
use wink_prompt::{Section, tool};
use wink_runtime::{Agent, ErrorKind, Status, StoredRun};
use wink_testkit::{ScriptedModel, SeenRequest, calls_reply, text_reply};
use wink_tools::{Strategy, planning};

use crate::{Note, id, prompt, runner, section};

const WINDOW_BYTES: usize = 16_000;

/// `read` gives as many bytes as its text says.
fn agent(context_tokens: Option<u64>) -> Agent {
    let read = tool("read", "Reads.", async |note: Note, _| Ok("x".repeat(note.text.parse()?)));
    let rules = Section::new("rules", "Rules", "The password is teal.").summarised("Rules.");
    let section = section()
        .tool(read.with_effect(Effect::ReadOnly))
        .child(rules.tools(planning(Strategy::React)));
    let mut limits = Limits::default();
    limits.context_tokens = context_tokens;
    Agent::new(prompt(section).build().unwrap()).unwrap().with_limits(limits)
}

fn bytes(request: &SeenRequest) -> usize {
    json!([request.instructions, request.tools, request.messages]).to_string().len()
}

fn overflow() -> ModelError {
    ModelError::new(ModelErrorKind::ContextOverflow, "too long")
}

/// Opens the rules, plans, and then reads `size` bytes twice in each of `steps`, saying `chatter`
/// bytes. It refuses what a provider would.
fn model(steps: usize, size: usize, chatter: usize) -> ScriptedModel {
    let step = AtomicUsize::new(0);
    ScriptedModel::from_fn(move |request| {
        if bytes(request) > WINDOW_BYTES {
            return Err(overflow());
        }
        assert_paired(&request.messages);
        if request.tools.is_empty() {
            return Ok(text_reply("The summary."));
        }
        Ok(match step.fetch_add(1, Ordering::Relaxed) {
            0 => calls_reply([("open_sections", json!({"section_keys": ["task.rules"]}))]),
            1 => calls_reply([(
                "planning_setup_plan",
                json!({"objective": "Ship", "initial_steps": ["Dig"]}),
            )]),
            n if n < steps + 2 => {
                let mut reply = calls_reply(
                    [0, 1].map(|i| ("read", json!({"text": (size + 2 * n + i).to_string()}))),
                );
                reply.parts.insert(0, ReplyPart::Text("y".repeat(chatter)));
                reply
            }
            _ => text_reply("done"),
        })
    })
}

fn assert_paired(messages: &[Message]) {
    let mut open = Vec::new();
    for message in messages {
        if let Message::Tool(result) = message {
            assert_eq!(open.remove(0), result.call_id);
            continue;
        }
        assert!(open.is_empty());
        if let Message::Assistant(parts) = message {
            let reply = Reply::new(parts.clone(), wink_core::StopReason::Finished);
            open.extend(reply.calls().map(|call| call.id.clone()));
        }
    }
    assert!(open.is_empty());
}

/// Gives how many requests were summaries, and how many were refused.
async fn completes(model: &ScriptedModel, context_tokens: Option<u64>) -> (usize, usize) {
    let runner = runner(model);
    let outcome = runner.run(&agent(context_tokens), ()).id(id("r")).await.unwrap();
    assert_eq!(outcome.output().unwrap(), "done");
    let (requests, stored) =
        (model.requests(), StoredRun::load(runner.store(), &id("r")).await.unwrap());
    let last = requests.last().unwrap();
    let text = json!(last.messages).to_string();
    assert!(
        ["Do the task", "The password is teal.", "Dig"].iter().all(|kept| text.contains(kept)),
        "{text}"
    );
    assert_eq!(last.instructions, requests[0].instructions);
    assert!(json!(stored.transcript()).to_string().len() > WINDOW_BYTES);
    assert!(!json!(stored.transcript()).to_string().contains("cleared"));
    let count = |test: fn(&&SeenRequest) -> bool| requests.iter().filter(test).count();
    (count(|request| request.tools.is_empty()), count(|request| bytes(request) > WINDOW_BYTES))
}

#[tokio::test]
async fn old_tool_output_is_cleared_before_anything_is_summarised() {
    assert_eq!(completes(&model(8, 1200, 0), Some(3600)).await, (0, 0));
}

#[tokio::test]
async fn what_clearing_cannot_shrink_is_summarised() {
    let model = model(30, 10, 1200);
    let (summaries, refused) = completes(&model, Some(3600)).await;
    assert!((2..12).contains(&summaries) && refused == 0, "{summaries} {refused}");
    let Message::User(head) = &model.requests().pop().unwrap().messages[0] else { panic!() };
    assert_snapshot!(head.text());
}

#[tokio::test]
async fn an_overflow_is_compacted_and_sent_again() {
    for (size, chatter) in [(1200, 0), (10, 1200), (20_000, 0)] {
        let (_, refused) = completes(&model(20, size, chatter), None).await;
        assert!(refused > 0);
    }
}

#[tokio::test]
async fn a_result_that_alone_fills_the_window_is_cut() {
    assert_eq!(completes(&model(3, 50_000, 0), Some(3600)).await.1, 0);
}

#[tokio::test]
async fn the_count_of_the_provider_starts_compaction_too() {
    let mut dense = calls_reply([("read", json!({"text": "6"}))]);
    dense.usage = Some(Usage::new(90_000, 1));
    let model = ScriptedModel::new()
        .call("read", json!({"text": "5"}))
        .then(dense)
        .text("Gist.")
        .text("done");
    let outcome = runner(&model).run(&agent(Some(100_000)), ()).await.unwrap();
    assert_eq!((outcome.summary().steps, outcome.summary().usage.input_tokens), (3, 90_030));
    assert!(json!(model.requests()[3].messages[0]).to_string().contains("Gist."));
}

#[tokio::test]
async fn a_request_that_cannot_shrink_is_not_sent_again() {
    let model = ScriptedModel::from_fn(|_| Err(overflow()));
    let outcome = runner(&model).run(&agent(None), ()).await.unwrap();
    assert_eq!(
        (outcome.output().unwrap_err().kind, model.requests().len()),
        (ErrorKind::ContextOverflow, 1)
    );
}

#[tokio::test]
async fn a_stored_run_is_summarised_on_demand_and_keeps_its_status() {
    let model =
        ScriptedModel::new().text("short").call("read", json!({"text": "900"})).text("done");
    let (runner, agent) = (runner(&model.clone().text("Gist.").text("more")), agent(None));
    runner.run(&agent, ()).id(id("short")).await.unwrap();
    assert_eq!(runner.resume(&agent, id("short")).compact().await.unwrap(), None);

    runner.run(&agent, ()).id(id("r")).await.unwrap();
    let compacted = runner.resume(&agent, id("r")).compact().await.unwrap().unwrap();
    assert!(compacted.summarised && compacted.tokens_after < compacted.tokens_before);
    assert_eq!(runner.resume(&agent, id("r")).await.unwrap().summary().status, Status::Completed);
    runner.resume(&agent, id("r")).message("And?").await.unwrap();
    let requests = model.requests();
    assert_snapshot!(
        format!(
            "{}\n{:#}",
            requests[3].instructions,
            json!([requests[3].messages, requests[4].messages])
        )
        .replace(&"x".repeat(900), "x…")
    );
}

#[tokio::test]
async fn a_conversation_outlives_a_message_that_cannot_fit() {
    let model = ScriptedModel::from_fn(|request| {
        if bytes(request) > WINDOW_BYTES { Err(overflow()) } else { Ok(text_reply("ok")) }
    });
    let mut chat = runner(&model).run(&agent(None), ()).into_conversation();
    for (message, fits) in [("hi".into(), true), ("y".repeat(50_000), false), ("No.".into(), true)]
    {
        assert_eq!(chat.send(message).outcome().await.unwrap().output().is_ok(), fits);
    }
}

#[tokio::test]
async fn clearing_spares_what_a_person_said_and_what_it_clears_may_be_read_again() {
    let read =
        |model: ScriptedModel, size: usize| model.call("read", json!({"text": size.to_string()}));
    let sizes = [1].into_iter().chain(2000..2012).chain([2000]);
    let model = sizes.fold(ScriptedModel::new(), read).text("ok");
    let reason = "Never read that. ".repeat(20);
    let denial = wink_runtime::Decision::Deny(reason.clone());
    let policy = wink_tools::policies::Approval::when("read", |call| call.arguments["text"] == "1");
    let run = runner(&model).run(&agent(Some(5000)), ()).policy(policy);
    run.ask(move |_| std::future::ready(Some(denial.clone())))
        .await
        .unwrap()
        .into_output()
        .unwrap();
    let results = crate::results(&model);
    assert!(results[0].contains(reason.trim()) && results[1].contains("cleared"));
    assert_eq!(results[13], "x".repeat(2000));
}
