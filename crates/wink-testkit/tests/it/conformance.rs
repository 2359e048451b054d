//! The conformance suite passes a sound model, and names what a broken one gets wrong.

use futures_util::{FutureExt, StreamExt, stream};
use wink_core::{
    History, Model, ModelError, ModelErrorKind, ModelEvent, ModelStream, Reply, ReplyPart, Request,
    StopReason, ToolChoice,
};
use wink_testkit::{ScriptedModel, check_model};

type Events = Vec<Result<ModelEvent, ModelError>>;

/// Goes between a request and the script.
type Flaw = fn(&ScriptedModel, Request<'_>) -> Events;

struct Flawed(ScriptedModel, Flaw);

impl Model for Flawed {
    fn name(&self) -> &'static str {
        "flawed"
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        stream::iter(self.1(&self.0, request)).boxed()
    }
}

fn events(script: &ScriptedModel, request: Request<'_>) -> Events {
    script.stream(request).collect().now_or_never().unwrap()
}

fn edited(script: &ScriptedModel, request: Request<'_>, edit: fn(&mut Reply)) -> Events {
    let mut events = events(script, request);
    if let Some(Ok(ModelEvent::Done(reply))) = events.last_mut() {
        edit(reply);
    }
    events
}

fn failed(flaw: Flaw) -> Vec<String> {
    let result = check_model(|script| (Flawed(script, flaw), ())).now_or_never().unwrap();
    let Err(error) = result else { return Vec::new() };
    assert!(error.cases().iter().all(|case| error.to_string().contains(case)));
    error.cases().into_iter().map(str::to_owned).collect()
}

#[test]
fn the_suite_names_the_cases_that_a_broken_model_fails() {
    assert_eq!(failed(events), [""; 0]);
    assert_eq!(failed(|s, r| edited(s, r, |reply| reply.usage = None)), ["usage"]);
    assert_eq!(
        failed(|s, r| edited(s, r, |reply| reply.stop = StopReason::Finished)),
        ["truncated_text", "truncated_call", "refusal"]
    );
    assert_eq!(failed(|s, r| edited(s, r, share_one_id)), ["parallel_calls"]);
    assert_eq!(
        failed(|s, r| events(s, r).pop().into_iter().collect()),
        ["streamed_text_adds_up", "unicode"]
    );
    assert_eq!(failed(|s, r| [events(s, r), events(s, r)].concat())[0], "one_terminal_event");
    assert_eq!(failed(|_, _| Vec::new())[0], "one_terminal_event");
    assert_eq!(failed(ignore_the_choice), ["no_calls_when_forbidden"]);
    assert_eq!(
        failed(send_only_the_first_message),
        ["results_reach_the_server", "images_reach_the_server", "history_keeps_its_order"]
    );
    assert_eq!(failed(mistake_a_quota_for_an_outage), ["error_quota"]);
}

fn share_one_id(reply: &mut Reply) {
    for part in &mut reply.parts {
        if let ReplyPart::Call(call) = part {
            "same".clone_into(&mut call.id);
        }
    }
}

fn ignore_the_choice(script: &ScriptedModel, mut request: Request<'_>) -> Events {
    request.tool_choice = ToolChoice::Auto;
    events(script, request)
}

fn send_only_the_first_message(script: &ScriptedModel, request: Request<'_>) -> Events {
    let mut history = History::new(request.history.instructions());
    history.push(request.history.messages()[0].clone());
    let mut shortened = request;
    shortened.history = &history;
    events(script, shortened)
}

fn mistake_a_quota_for_an_outage(script: &ScriptedModel, request: Request<'_>) -> Events {
    match events(script, request) {
        events if matches!(&events[0], Err(error) if error.kind() == ModelErrorKind::Quota) => {
            vec![Err(ModelError::new(ModelErrorKind::Unavailable, "busy"))]
        }
        events => events,
    }
}
