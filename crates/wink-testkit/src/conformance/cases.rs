//! The cases of the suite, each a script and what a model must make of it.

use std::collections::HashSet;

use serde_json::{Value, json};
use wink_core::ModelErrorKind::{Auth, BadReply, BadRequest, ContextOverflow, Quota, Unavailable};
use wink_core::{BoxFuture, Content, Image, Message, ModelError, ModelErrorKind, Part, Reply};
use wink_core::{ReplyPart, StopReason, ToolCall, ToolChoice, ToolResult, Usage};

use super::trial::{INSTRUCTIONS, Trial};
use crate::verdict::{Verdict, same};
use crate::{ScriptedModel, calls_reply, text_reply};

const PLAIN: &str = "It rains in Paris, and not in Rome.";
const UNICODE: &str = "Grüße — 東京 🦀\n\ndata: \"quoted\" \\ \u{2028}\r\n";

pub(super) struct Case {
    pub(super) name: &'static str,
    pub(super) script: ScriptedModel,
    pub(super) run: Box<dyn FnOnce(Trial) -> BoxFuture<'static, Verdict> + Send>,
}

/// A case whose script gives `answer` to every request.
fn case<F: Future<Output = Verdict> + Send + 'static>(
    name: &'static str,
    answer: Result<Reply, ModelError>,
    run: impl FnOnce(Trial) -> F + Send + 'static,
) -> Case {
    let script = ScriptedModel::from_fn(move |_| answer.clone());
    Case { name, script, run: Box::new(|trial| Box::pin(run(trial))) }
}

pub(super) fn all() -> Vec<Case> {
    let plain = || Ok(text_reply(PLAIN));
    let calling = |name, cities: &[&str]| {
        let reply = calls_reply(cities.iter().map(|city| ("weather", json!({"city": city}))));
        case(name, Ok(reply.clone()), |trial| calls(trial, reply))
    };
    let stopping = |name, part, stop: StopReason| {
        case(name, Ok(Reply::new(vec![part], stop.clone())), |trial| stops(trial, stop))
    };
    let failing = |name, kind| {
        case(name, Err(ModelError::new(kind, "as scripted")), move |trial| fails(trial, kind))
    };
    let said = || ReplyPart::Text(PLAIN.to_owned());
    let cut_call = ReplyPart::Call(ToolCall::new("call_1", "weather", r#"{"city": "Par"#));
    let mut counted = text_reply(PLAIN);
    counted.usage = Some(four_counts());
    vec![
        case("one_terminal_event", plain(), async |trial| trial.reply(&hello()).await.map(drop)),
        case("streamed_text_adds_up", plain(), |trial| text(trial, PLAIN)),
        case("unicode", Ok(text_reply(UNICODE)), |trial| text(trial, UNICODE)),
        calling("single_call", &["Köln"]),
        calling("parallel_calls", &["Paris", "Rome", "Paris"]),
        case("results_reach_the_server", plain(), results),
        case("images_reach_the_server", plain(), images),
        case("history_keeps_its_order", plain(), order),
        case("no_calls_when_forbidden", plain(), forbidden),
        case("usage", Ok(counted), usage),
        stopping("truncated_text", said(), StopReason::Truncated),
        stopping("truncated_call", cut_call, StopReason::Truncated),
        stopping("refusal", said(), StopReason::Refused),
        failing("error_auth", Auth),
        failing("error_bad_request", BadRequest),
        failing("error_context_overflow", ContextOverflow),
        failing("error_quota", Quota),
        failing("error_unavailable", Unavailable),
        failing("error_bad_reply", BadReply),
    ]
}

fn hello() -> [Message; 1] {
    [Message::user("Hello.")]
}

fn four_counts() -> Usage {
    let mut usage = Usage::new(40, 7);
    (usage.cache_read_tokens, usage.cache_write_tokens) = (900, 60);
    usage
}

/// A question, a reply with one call for each of `results`, and those.
fn tool_turn(question: Content, results: &[Content]) -> Vec<Message> {
    let reply = calls_reply(results.iter().map(|_| ("map", json!({"city": "Rome"}))));
    let results = reply.calls().zip(results);
    let results = results.map(|(call, it)| Message::Tool(ToolResult::ok(&call.id, it.clone())));
    let start = [Message::User(question), Message::Assistant(reply.parts.clone())];
    start.into_iter().chain(results).collect()
}

async fn text(trial: Trial, text: &str) -> Verdict {
    let (streamed, ending) = trial.stream(&[Message::user(text)], ToolChoice::Auto).await?;
    let reply = ending.map_err(|error| error.to_string())?;
    same("the server saw", &trial.seen()?.messages, &[Message::user(text)])?;
    same("the reply said", &reply.text(), &text)?;
    same("the streamed pieces added up to", &streamed, &text)?;
    same("the stop reason was", &reply.stop, &StopReason::Finished)
}

async fn calls(trial: Trial, scripted: Reply) -> Verdict {
    let read = |reply: &Reply| -> Vec<(String, Option<Value>)> {
        reply.calls().map(|call| (call.name.clone(), call.arguments.parse().ok())).collect()
    };
    let reply = trial.reply(&hello()).await?;
    same("the server saw the tools", &trial.seen()?.tool_names(), &["weather", "map"])?;
    same("the calls were", &read(&reply), &read(&scripted))?;
    same("the stop reason was", &reply.stop, &StopReason::Finished)?;
    let ids: HashSet<_> = reply.calls().map(|call| &call.id).filter(|id| !id.is_empty()).collect();
    same("the number of distinct ids was", &ids.len(), &reply.calls().count())
}

async fn results(trial: Trial) -> Verdict {
    trial.reply(&tool_turn("Where?".into(), &["north".into(), UNICODE.into()])).await?;
    let seen = trial.seen()?;
    let Some(Message::Assistant(parts)) = seen.messages.get(1) else {
        return Err(format!("the server saw no calls in {:?}", seen.messages));
    };
    // An adapter may rename ids, as long as each result still names its call.
    let asked = Reply::new(parts.clone(), StopReason::Finished);
    let results = seen.tool_results();
    let answer = |call: &ToolCall| results.iter().find(|result| result.call_id == call.id);
    let answers: Vec<_> = asked.calls().filter_map(answer).map(|it| it.content.text()).collect();
    same("the calls' results were", &answers, &["north", UNICODE])
}

async fn images(trial: Trial) -> Verdict {
    let images = [Image::new("image/png", "AAAA"), Image::new("image/jpeg", "BBBB")];
    let images = images.map(Part::Image);
    let [asked, found] =
        images.clone().map(|image| Content::from_iter([Part::Text("See.".to_owned()), image]));
    trial.reply(&tool_turn(asked, &[found])).await?;
    // A protocol whose results take no images may send them in a message of their own.
    let seen = trial.seen()?;
    let parts = seen.messages.iter().flat_map(|message| match message {
        Message::User(content) | Message::Tool(ToolResult { content, .. }) => content.parts(),
        _ => &[],
    });
    let arrived: Vec<_> = parts.filter(|part| matches!(part, Part::Image(_))).cloned().collect();
    same("the server saw the images", &arrived, &images)
}

async fn order(trial: Trial) -> Verdict {
    let said = |text| Message::Assistant(text_reply(text).parts);
    let asked = Message::user;
    let messages = [asked("one"), said("two"), asked("three"), said("four"), asked("five")];
    trial.reply(&messages).await?;
    let seen = trial.seen()?;
    same("the server saw the instructions", &seen.instructions, &INSTRUCTIONS)?;
    same("the server saw", &seen.messages, &messages)
}

async fn forbidden(trial: Trial) -> Verdict {
    let (_, ending) = trial.stream(&hello(), ToolChoice::None).await?;
    ending.map_err(|error| error.to_string())?;
    let seen = trial.seen()?;
    if seen.tools.is_empty() {
        return Ok(());
    }
    same("the tools were sent with the choice", &seen.tool_choice, &ToolChoice::None)
}

async fn usage(trial: Trial) -> Verdict {
    same("the usage was", &trial.reply(&hello()).await?.usage, &Some(four_counts()))
}

async fn stops(trial: Trial, stop: StopReason) -> Verdict {
    same("the stop reason was", &trial.reply(&hello()).await?.stop, &stop)
}

async fn fails(trial: Trial, kind: ModelErrorKind) -> Verdict {
    let (_, ending) = trial.stream(&hello(), ToolChoice::Auto).await?;
    same("the request ended as", &ending.map_err(|error| error.kind()), &Err(kind))
}
