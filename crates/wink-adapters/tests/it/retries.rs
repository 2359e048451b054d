//! Retries, and the limiter that requests share. A wait is announced before it is made, so these
//! tests read long waits without making them.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::{StreamExt, TryStreamExt};
use serde_json::json;
use tokio::time::timeout;
use wink_adapters::{HttpModel, Limiter, Retries};
use wink_core::ModelErrorKind::{Auth, BadRequest, ContextOverflow, Quota, Unavailable};
use wink_core::{Content, Image, Message, Part, ReplyPart, ToolCall, ToolResult};
use wink_core::{Deadline, Model, ModelError, ModelEvent, Request};
use wink_testkit::{FakeClock, RawResponse, ScriptedServer};

use crate::events::{stream, whole_stream};
use crate::support::{CHAT, PROTOCOLS, ask, chat, hello, on, server};

const MS: Duration = Duration::from_millis(1);

/// Four attempts, a millisecond apart unless the server asks for more.
fn quick() -> Retries {
    let mut retries = Retries::default();
    (retries.attempts, retries.first_delay, retries.max_delay) = (4, MS, MS);
    retries
}

fn limited(retry_after: &str) -> RawResponse {
    let error = json!({"error": {"code": "rate_limit_exceeded"}});
    RawResponse::json(429, &error).header("retry-after", retry_after)
}

/// The wait that a model announces after `response`, or the error with which it gives up.
async fn wait(response: RawResponse, seconds_left: u64) -> Result<Duration, ModelError> {
    let (server, history) = (ScriptedServer::raw([response]).unwrap(), hello());
    let model = chat(&server).retries(quick()).build().unwrap();
    let deadline = Deadline::after(Duration::from_secs(seconds_left), Arc::new(FakeClock::new()));
    let mut request = Request::new(&history);
    request.deadline = Some(&deadline);
    match model.stream(request).next().await.unwrap()? {
        ModelEvent::Retrying(retry) => Ok(retry.wait),
        other => panic!("{other:?} is no retry"),
    }
}

#[tokio::test]
async fn an_outage_is_retried_with_the_same_request_and_voids_the_partial_text() {
    let overloaded = json!({"type": "error", "error": {"type": "overloaded_error"}});
    for name in PROTOCOLS {
        let begun = RawResponse::events(stream(name, "void").0);
        let server = ScriptedServer::raw([
            RawResponse::json(529, &overloaded),
            begun.clone().chunk(format!("event: error\ndata: {overloaded}\n\n")),
            begun.cut(),
            RawResponse::events(whole_stream(name, "kept")),
        ]);
        let (server, history) = (server.unwrap(), hello());
        let model = on(name, &server).retries(quick()).build().unwrap();
        let events = model.stream(Request::new(&history)).map_ok(|event| match event {
            ModelEvent::Text(text) => text,
            ModelEvent::Retrying(retry) => format!("try {}", retry.attempt),
            ModelEvent::Done(reply) => {
                format!("{} and {} call", reply.text(), reply.calls().count())
            }
            other => panic!("{other:?}"),
        });
        let events: Vec<_> = events.try_collect().await.unwrap();
        assert_eq!(events, ["try 2", "void", "try 3", "void", "try 4", "kept", "kept and 1 call"]);
        let requests = server.requests();
        assert!(requests.iter().all(|request| request.raw_body == requests[0].raw_body));
    }
}

#[tokio::test]
async fn only_what_may_work_later_is_retried_and_not_for_ever() {
    let error = |status, code| RawResponse::json(status, &json!({"error": {"code": code}}));
    for (response, kind, attempts) in [
        (error(429, "rate_limit_exceeded"), Unavailable, 4),
        (RawResponse::new(408), Unavailable, 4),
        (RawResponse::new(409), Unavailable, 4),
        (RawResponse::new(502).chunk("Bad gateway"), Unavailable, 4),
        (RawResponse::new(500).header("x-should-retry", "false"), Unavailable, 1),
        (error(429, "insufficient_quota").header("retry-after", "0"), Quota, 1),
        (error(400, "context_length_exceeded"), ContextOverflow, 1),
        (RawResponse::new(401), Auth, 1),
        (RawResponse::new(400), BadRequest, 1),
    ] {
        for name in PROTOCOLS {
            let server = ScriptedServer::raw(vec![response.clone(); 5]).unwrap();
            let model = on(name, &server).retries(quick()).build().unwrap();
            let error = model.reply(Request::new(&hello())).await.unwrap_err();
            assert_eq!((error.kind(), server.requests().len()), (kind, attempts), "{error}");
        }
    }
}

#[tokio::test]
async fn retry_after_is_read_in_every_form_and_nonsense_is_ignored() {
    for (response, millis) in [
        (limited("2"), 2000),
        (limited("1.5"), 1500),
        (limited("2").header("retry-after-ms", "250"), 250),
        (limited("2").header("retry-after-ms", "soon"), 2000),
        (limited("Sun, 06 Nov 1994 08:49:37 GMT"), 1),
        (limited("-1"), 1),
        (limited("NaN"), 1),
        (limited("bald ü"), 1),
        (limited(""), 1),
    ] {
        assert_eq!(wait(response, 999).await, Ok(MS * millis));
    }
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(100));
    assert!((50..=100).contains(&wait(limited(&date), 999).await.unwrap().as_secs()));
}

#[tokio::test]
async fn a_wait_past_the_deadline_or_the_bound_is_returned_and_not_shortened() {
    assert_eq!(wait(limited("30"), 31).await, Ok(Duration::from_secs(30)));
    for (asked, seconds_left, expected) in [
        ("30", 29, Duration::from_secs(30)),
        ("121", 999, Duration::from_secs(121)),
        ("1e300", 999, Duration::MAX),
        ("inf", 999, Duration::MAX),
    ] {
        let error = wait(limited(asked), seconds_left).await.unwrap_err();
        assert_eq!((error.kind(), error.retry_after()), (Unavailable, Some(expected)));
    }
}

#[tokio::test]
async fn waits_are_random_under_a_ceiling_that_grows() {
    let (mut retries, first) = (quick(), Duration::from_micros(100));
    (retries.attempts, retries.first_delay) = (30, first);
    let (server, history) =
        (ScriptedServer::raw(vec![RawResponse::new(500); 30]).unwrap(), hello());
    let model = chat(&server).retries(retries).build().unwrap();
    let waits = model.stream(Request::new(&history)).filter_map(async |event| match event {
        Ok(ModelEvent::Retrying(retry)) => Some(retry.wait),
        _ => None,
    });
    let waits: Vec<_> = waits.collect().await;
    assert!(waits.iter().all(|wait| (first..=MS).contains(wait)), "{waits:?}");
    assert!(waits[0] < first * 2 && waits.iter().any(|wait| *wait > first * 2), "{waits:?}");
    assert!(!waits.is_sorted(), "{waits:?}");
}

/// Whether a request from `model`, whose `server` has had none, is kept from being sent.
async fn is_held_back(model: &HttpModel, server: &ScriptedServer) -> bool {
    let is_late = timeout(MS * 50, model.reply(Request::new(&hello()))).await.is_err();
    is_late && server.requests().is_empty()
}

#[tokio::test]
async fn a_request_holds_its_place_in_the_limiter_until_it_is_dropped() {
    let limiter = Limiter::new().with_max_concurrent(NonZeroU32::MIN);
    let slow = ScriptedServer::raw([RawResponse::events(stream(CHAT, "hi").0).hang()]).unwrap();
    let (fast, history) = (server(), hello());
    let [first, second] = [&slow, &fast].map(|it| chat(it).limiter(&limiter).build().unwrap());
    let mut open = first.stream(Request::new(&history));
    open.next().await.unwrap().unwrap();
    assert!(is_held_back(&second, &fast).await);
    drop(open);
    for _ in 0..2 {
        assert_eq!(second.reply(Request::new(&history)).await.unwrap().text(), "ok");
    }
}

#[tokio::test]
async fn one_rate_limit_holds_back_every_model_on_the_limiter() {
    let (limiter, history) = (Limiter::new(), hello());
    let (busy, idle) = (ScriptedServer::raw([limited("60")]).unwrap(), server());
    let [told, other] =
        [&busy, &idle].map(|it| chat(it).retries(quick()).limiter(&limiter).build().unwrap());
    told.stream(Request::new(&history)).next().await.unwrap().unwrap();
    assert!(is_held_back(&other, &idle).await);
    assert_eq!(ask(chat(&idle)).await.unwrap().text(), "ok");
}

#[tokio::test]
async fn a_tools_image_that_the_server_refuses_is_left_out_from_then_on() {
    let picture = Content::from_iter([Part::Image(Image::new("image/png", "AAAA"))]);
    let refusal =
        |status| RawResponse::json(status, &json!({"error": "image input is not supported"}));
    for (name, status) in PROTOCOLS.into_iter().zip([500, 400, 404]) {
        let reply = || RawResponse::events(whole_stream(name, "ok"));
        let server =
            ScriptedServer::raw([refusal(status), reply(), reply(), refusal(400)]).unwrap();
        let model = on(name, &server).retries(Retries::none()).build().unwrap();
        let mut history = hello();
        history.push(Message::Assistant(vec![ReplyPart::Call(ToolCall::new("c", "read", "{}"))]));
        history.push(Message::Tool(ToolResult::ok("c", picture.clone())));
        for _ in 0..2 {
            assert_eq!(model.reply(Request::new(&history)).await.unwrap().text(), "ok");
            history.push(Message::user("Go on."));
        }
        // What the user attached is never dropped.
        history.push(Message::user(picture.clone()));
        assert_eq!(model.reply(Request::new(&history)).await.unwrap_err().kind(), BadRequest);
        let sent = server.requests().into_iter().map(|it| it.body.to_string());
        let sent: Vec<_> = sent.map(|it| (it.contains("AAAA"), it.contains("left out"))).collect();
        assert_eq!(sent, [(true, false), (false, true), (false, true), (true, true)], "{name}");
    }
}

#[tokio::test]
async fn a_server_that_stays_silent_is_asked_only_twice() {
    let server = ScriptedServer::raw(vec![RawResponse::new(200).hang(); 5]).unwrap();
    let model = on(PROTOCOLS[0], &server).retries(quick()).idle_timeout(Duration::from_millis(1));
    let (model, history) = (model.build().unwrap(), hello());
    let events: Vec<_> =
        futures_util::StreamExt::collect(model.stream(Request::new(&history))).await;
    assert!(
        matches!(&events[..], [Ok(_), Err(error)] if error.kind() == Unavailable),
        "{events:?}"
    );
}
