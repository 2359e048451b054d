//! A server that drops part of a prompt and says nothing.

use serde_json::json;
use wink_core::{Message, ModelErrorKind, Request};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::support::{finish, hello, on, send};

#[tokio::test]
async fn a_prompt_that_ollama_cut_is_an_overflow() {
    let mut history = hello();
    history.push(Message::user("word ".repeat(1000)));
    for (tokens, expected) in [(1000, None), (256, Some((ModelErrorKind::ContextOverflow, 256)))] {
        let usage = json!({"usage": {"prompt_tokens": tokens, "completion_tokens": 1}});
        let server = ScriptedServer::raw([RawResponse::events([finish("stop"), usage])]).unwrap();
        let sent = send(&on("ollama:m", &server).build().unwrap(), Request::new(&history)).await;
        assert_eq!(sent.err().map(|error| (error.kind(), error.usage().input_tokens)), expected);
    }
}
