//! The suite's cases for a real model, which follows no script and so is asked to play each part.

use serde_json::{Value, json};
use wink_core::{Content, History, Image, Message, Model, ModelErrorKind, ModelEvent, Part, Reply};
use wink_core::{Request, StopReason, ToolChoice, ToolResult, ToolSpec};

use crate::ConformanceError;
use crate::verdict::{Verdict, same};

/// A red square.
const RED: &str = "iVBORw0KGgoAAAANSUhEUgAAAIAAAACAAQMAAAD58POIAAAAA1BMVEX/AAAZ4gk3AAAAGUlEQVR42mNg\
    GAWjYBSMglEwCkbBKKAvAAAIgAABw1fMHQAAAABJRU5ErkJggg==";
const UNICODE: &str = "Grüße 東京";

/// How [`check_live_model`] wants a model set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LiveSetup {
    /// As a user would.
    Usual,
    /// With this cap on a reply's tokens.
    Capped(u64),
    /// With a key that the server will refuse.
    WrongKey,
    /// With the name of a model that the server does not have.
    UnknownModel,
}

/// Runs the conformance cases on a real model, in about 15 requests that its provider bills.
///
/// `connect` gives `None` for a setup that makes no sense for its server, and those cases are left out.
/// `on_case` is told of each case that ran, and whether it passed.
///
/// ```
/// # async fn example(model: impl wink_core::Model + Clone) -> Result<(), wink_testkit::ConformanceError> {
/// use wink_testkit::{LiveSetup, check_live_model};
///
/// let connect = |setup| (setup == LiveSetup::Usual).then(|| model.clone());
/// check_live_model(connect, |case, passed| println!("{case}: {passed}")).await
/// # }
/// ```
///
/// # Errors
/// Names each case that failed, and says why.
pub async fn check_live_model<M: Model>(
    mut connect: impl FnMut(LiveSetup) -> Option<M>,
    mut on_case: impl FnMut(&str, bool),
) -> Result<(), ConformanceError> {
    let mut failures = Vec::new();
    let mut note = |name, verdict: Verdict| {
        on_case(name, verdict.is_ok());
        failures.extend(verdict.err().map(|problem| (name, problem)));
    };
    if let Some(model) = &connect(LiveSetup::Usual) {
        note("streamed_text_and_usage", text(model).await);
        note("calls_and_their_results", calls(model).await);
        note("images_reach_the_model", images(model).await);
        note("no_calls_when_forbidden", forbidden(model).await);
        note("output_schema", schema(model).await);
        if model.prices().cache_read < model.prices().input {
            note("cache_is_read", cache(model).await);
        }
    } else {
        note("usual_setup", Err("there is no model to test".to_owned()));
    }
    if let Some(model) = &connect(LiveSetup::Capped(16)) {
        let reply = ask(model, Request::new(&asking("Count from 1 to 500."))).await;
        note(
            "truncated_text",
            reply.and_then(|it| same("the stop was", &it.stop, &StopReason::Truncated)),
        );
    }
    for (name, setup, kind) in [
        ("error_auth", LiveSetup::WrongKey, ModelErrorKind::Auth),
        ("error_bad_request", LiveSetup::UnknownModel, ModelErrorKind::BadRequest),
    ] {
        let Some(model) = connect(setup) else { continue };
        note(
            name,
            match model.reply(Request::new(&asking("Hello."))).await {
                Err(error) if error.kind() == kind => Ok(()),
                other => Err(format!("it ended with {other:?}, not {kind:?}")),
            },
        );
    }
    ConformanceError::unless_empty("model", failures)
}

fn asking(question: impl Into<Content>) -> History {
    let mut history = History::new("Be brief, and do exactly as you are asked.");
    history.push(Message::user(question));
    history
}

fn weather() -> [ToolSpec; 1] {
    let properties = json!({"city": {"type": "string"}, "days": {"type": "integer", "minimum": 1}});
    let parameters = json!({"type": "object", "properties": properties, "required": ["city"]});
    [ToolSpec::new("weather", "Get the weather in a city.", parameters)]
}

/// The reply, whose streamed text must add up to it.
async fn ask(model: &impl Model, request: Request<'_>) -> Verdict<Reply> {
    let mut streamed = String::new();
    let on_event = |event| match event {
        ModelEvent::Text(text) => streamed.push_str(&text),
        _ => streamed.clear(),
    };
    let reply = Reply::collect(model.stream(request), on_event).await;
    let reply = reply.map_err(|error| format!("the request failed: {error}"))?;
    same("the streamed pieces added up to", streamed.trim(), reply.text().trim())?;
    Ok(reply)
}

fn says(reply: &Reply, words: &str) -> Verdict {
    let text = reply.text();
    let has_words = text.to_lowercase().contains(&words.to_lowercase());
    if has_words { Ok(()) } else { Err(format!("{words:?} is not in the reply {text:?}")) }
}

async fn text(model: &impl Model) -> Verdict {
    let reply = ask(model, Request::new(&asking(format!("Repeat exactly: {UNICODE}")))).await?;
    same("the stop was", &reply.stop, &StopReason::Finished)?;
    let is_counted = reply.usage.is_some_and(|it| it.total_input() > 0 && it.output_tokens > 0);
    same("the usage was counted", &is_counted, &true)?;
    says(&reply, UNICODE)
}

/// The second request also shows that the server takes its own reasoning back.
async fn calls(model: &impl Model) -> Verdict {
    let mut history =
        asking("Use the tool to get the weather in Paris and in Rome, and tell me the pressure.");
    let tools = weather();
    for step in 0..3 {
        let mut request = Request::new(&history);
        request.tools = &tools;
        let reply = ask(model, request).await?;
        let calls: Vec<_> = reply.calls().cloned().collect();
        if calls.is_empty() {
            return if step == 0 {
                Err("it called no tool".to_owned())
            } else {
                says(&reply, "987")
            };
        }
        history.push(Message::Assistant(reply.parts));
        for call in calls {
            let has_city = call.arguments.parse::<Value>().is_ok_and(|it| it["city"].is_string());
            same(
                "the tool, and whether it got a city, were",
                &(&*call.name, has_city),
                &("weather", true),
            )?;
            history.push(Message::Tool(ToolResult::ok(call.id, "Rain. The pressure is 987 hPa.")));
        }
    }
    Err("it never answered".to_owned())
}

async fn images(model: &impl Model) -> Verdict {
    let question = Part::Text("What colour is this image? Answer in one word.".to_owned());
    let content = Content::from_iter([question, Part::Image(Image::new("image/png", RED))]);
    says(&ask(model, Request::new(&asking(content))).await?, "red")
}

async fn forbidden(model: &impl Model) -> Verdict {
    let (history, tools) = (asking("What is the weather in Paris?"), weather());
    let mut request = Request::new(&history);
    (request.tools, request.tool_choice) = (&tools, ToolChoice::None);
    same("the number of calls was", &ask(model, request).await?.calls().count(), &0)
}

async fn schema(model: &impl Model) -> Verdict {
    let history = asking("What is the capital of France? Answer in JSON, with the key `city`.");
    let schema =
        json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]});
    let mut request = Request::new(&history);
    request.output_schema = Some(&schema);
    let reply = ask(model, request).await?;
    same("the answer was", &reply.text().parse::<Value>().ok(), &Some(json!({"city": "Paris"})))
}

/// Some caches are filled in the background, so there are a few turns in which to hit one.
async fn cache(model: &impl Model) -> Verdict {
    let lines: Vec<_> =
        (0..800).map(|n| format!("Shelf {n} holds {} boxes.", n * 7 % 31)).collect();
    let mut history = asking(lines.join("\n") + "\nSay only: ready");
    for _ in 0..4 {
        let reply = ask(model, Request::new(&history)).await?;
        if reply.usage.is_some_and(|usage| usage.cache_read_tokens > 0) {
            return Ok(());
        }
        history.push(Message::Assistant(reply.parts));
        history.push(Message::user("Say it again."));
    }
    Err("four turns of one long conversation read nothing from the cache".to_owned())
}
