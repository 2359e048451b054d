//! A server that drops part of a prompt and says nothing.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};
use wink_core::{Message, Request};
use wink_testkit::{RawResponse, ScriptedServer};

use crate::support::{finish, hello, on, send};

/// Counts this crate's warnings.
struct Warnings(Arc<AtomicUsize>);

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        *metadata.level() == Level::WARN && metadata.target().starts_with("wink_adapters")
    }

    fn event(&self, _: &Event<'_>) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

#[tokio::test]
async fn a_prompt_that_ollama_cut_is_warned_of() {
    let (warnings, mut history) = (Arc::new(AtomicUsize::new(0)), hello());
    let _guard = tracing::subscriber::set_default(Warnings(Arc::clone(&warnings)));
    history.push(Message::user("word ".repeat(1000)));
    for (tokens, expected) in [(1000, 0), (256, 1)] {
        let usage = json!({"usage": {"prompt_tokens": tokens, "completion_tokens": 1}});
        let server = ScriptedServer::raw([RawResponse::events([finish("stop"), usage])]).unwrap();
        send(&on("ollama:m", &server).build().unwrap(), Request::new(&history)).await.unwrap();
        assert_eq!(warnings.load(Ordering::Relaxed), expected);
    }
}
