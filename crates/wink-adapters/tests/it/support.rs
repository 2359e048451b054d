//! What the tests share.

use std::fmt::Display;

use futures_util::TryStreamExt;
use serde_json::{Value, json};
use wink_adapters::{HttpModel, HttpModelBuilder, Retries};
use wink_core::{History, Message, Model, ModelError, ModelEvent, Reply, Request, ToolSpec};
use wink_testkit::{RawResponse, ScriptedModel, ScriptedServer, WireRequest, text_reply};

pub(crate) const CHAT: &str = "chat:m";
pub(crate) const RESPONSES: &str = "openai:m";
pub(crate) const MESSAGES: &str = "anthropic:m";
pub(crate) const PROTOCOLS: [&str; 3] = [CHAT, RESPONSES, MESSAGES];

/// `model` on `server`, which ignores the real environment and does not retry.
pub(crate) fn on(model: &str, server: &ScriptedServer) -> HttpModelBuilder {
    let env = ["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "OLLAMA_HOST"].map(|it| (it, server.url()));
    HttpModel::builder(model).env(env).retries(Retries::none())
}

pub(crate) fn chat(server: &ScriptedServer) -> HttpModelBuilder {
    on(CHAT, server)
}

/// A server that says "ok" to everything.
pub(crate) fn server() -> ScriptedServer {
    ScriptedServer::start(ScriptedModel::from_fn(|_| Ok(text_reply("ok")))).unwrap()
}

/// Tools named from `t0` up.
pub(crate) fn tools(count: usize) -> Vec<ToolSpec> {
    (0..count).map(|n| ToolSpec::new(&format!("t{n}"), "", json!({"type": "object"}))).collect()
}

/// What `model` sends for `request`.
pub(crate) async fn sent(model: &str, request: Request<'_>) -> WireRequest {
    sent_by(model, |builder| builder, request).await
}

pub(crate) async fn sent_by(
    model: &str,
    set: impl FnOnce(HttpModelBuilder) -> HttpModelBuilder,
    request: Request<'_>,
) -> WireRequest {
    let server = server();
    send(&set(on(model, &server)).build().unwrap(), request).await.unwrap();
    server.requests().remove(0)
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

/// What `model` makes of `response`.
pub(crate) async fn decode_as(model: &str, response: RawResponse) -> Result<Reply, ModelError> {
    let server = ScriptedServer::raw([response]).unwrap();
    ask(on(model, &server)).await
}

pub(crate) async fn decode(response: RawResponse) -> Result<Reply, ModelError> {
    decode_as(CHAT, response).await
}

pub(crate) fn calls(reply: &Reply) -> Vec<String> {
    reply.calls().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect()
}

/// The tokens of plain input, cache reads, cache writes and output.
pub(crate) fn counts(reply: &Reply) -> Option<[u64; 4]> {
    let it = reply.usage?;
    Some([it.input_tokens, it.cache_read_tokens, it.cache_write_tokens, it.output_tokens])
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
