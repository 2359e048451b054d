//! What the tests share.

use std::fmt::Display;

use futures_util::TryStreamExt;
use serde_json::{Value, json};
use wink_adapters::{HttpModel, HttpModelBuilder};
use wink_core::{History, Message, Model, ModelError, ModelEvent, Reply, Request};
use wink_testkit::{RawResponse, ScriptedServer};

/// A `chat:` model on `server`, which ignores the real environment.
pub(crate) fn chat(server: &ScriptedServer) -> HttpModelBuilder {
    HttpModel::builder("chat:m").env([("OPENAI_BASE_URL", server.url())])
}

pub(crate) fn hello() -> History {
    let mut history = History::new("Be brief.");
    history.push(Message::user("Hello."));
    history
}

/// The reply, after checking that it came last and that the streamed text adds up to it.
pub(crate) async fn send(model: &HttpModel, request: Request<'_>) -> Result<Reply, ModelError> {
    let mut events: Vec<_> = model.stream(request).try_collect().await?;
    let Some(ModelEvent::Done(reply)) = events.pop() else { panic!("no reply in {events:?}") };
    let streamed = events.iter().map(|event| match event {
        ModelEvent::Text(text) => text.as_str(),
        other => panic!("{other:?} came before the end"),
    });
    assert_eq!(streamed.collect::<String>(), reply.text());
    Ok(reply)
}

pub(crate) async fn ask(builder: HttpModelBuilder) -> Result<Reply, ModelError> {
    send(&builder.build().unwrap(), Request::new(&hello())).await
}

/// What a model makes of `response`.
pub(crate) async fn decode(response: RawResponse) -> Result<Reply, ModelError> {
    let server = ScriptedServer::raw([response]).unwrap();
    ask(chat(&server)).await
}

/// Adds each byte of `body` as a chunk of its own.
pub(crate) fn bytewise(response: RawResponse, body: &[u8]) -> RawResponse {
    body.iter().fold(response, |response, byte| response.chunk([*byte]))
}

pub(crate) fn text(text: &str) -> Value {
    json!({"choices": [{"delta": {"content": text}}]})
}

pub(crate) fn finish(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

/// `message` with the server's changing port left out.
pub(crate) fn portless(message: impl Display, server: &ScriptedServer) -> String {
    message.to_string().replace(server.url(), "URL")
}
