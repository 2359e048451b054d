//! A reply to a prompt that the server cut is no reply.

use serde_json::json;
use wink_core::{
    History, Message, Model, ModelError, ModelErrorKind, ReplyPart, Request, ToolCall, ToolResult,
    Usage,
};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::support::on;

/// What `model` makes of an answer to `history` that counts `tokens` of input.
async fn counted(model: &str, history: &History, tokens: u64) -> Result<(), ModelError> {
    let usage = json!({"prompt_tokens": tokens, "completion_tokens": 3});
    let answer = json!({"choices": [{"message": {"content": "Yes."}}], "usage": usage});
    let server = ScriptedServer::raw([RawResponse::json(200, &answer)]).unwrap();
    on(model, &server).build().unwrap().reply(Request::new(history)).await.map(drop)
}

fn asking(text: String) -> History {
    let mut history = History::new("");
    history.push(Message::user(text));
    history
}

fn read_a_page(history: &mut History) {
    history.push(Message::Assistant(vec![ReplyPart::Call(ToolCall::new("a", "read", "{}"))]));
    history.push(Message::Tool(ToolResult::ok("a", "word ".repeat(500))));
}

#[tokio::test]
async fn an_answer_to_part_of_a_prompt_is_an_overflow_that_was_billed() {
    let history = asking("word ".repeat(6000));
    for (model, tokens) in [("ollama:m", 3000), ("chat:m", 4096), ("chat:m", 2050)] {
        let error = counted(model, &history, tokens).await.unwrap_err();
        assert_eq!(error.kind(), ModelErrorKind::ContextOverflow);
        assert_eq!(error.usage(), Usage::new(tokens, 3));
        assert!(error.to_string().contains("num_ctx"), "{error}");
    }
}

#[tokio::test]
async fn dropping_the_first_messages_is_noticed_by_a_count_that_did_not_grow() {
    let mut history = asking("Read them all.".into());
    for tokens in [2000, 2700] {
        read_a_page(&mut history);
        counted("ollama:m", &history, tokens).await.unwrap();
    }
    read_a_page(&mut history);
    let error = counted("ollama:m", &history, 2690).await.unwrap_err();
    assert_eq!(error.kind(), ModelErrorKind::ContextOverflow);
}

#[tokio::test]
async fn a_count_that_is_low_for_another_reason_is_accepted() {
    let spacious = asking(format!("word{}{}\n", " ".repeat(80), "-".repeat(80)).repeat(500));
    counted("ollama:m", &spacious, 1500).await.unwrap();
    // A gateway that leaves out what it read from its cache.
    counted("chat:m", &asking("word ".repeat(6000)), 700).await.unwrap();
}
