use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use wink_core::{Budget, Deadline, History, Limits, Message, Request};
use wink_journal::Read;
use wink_prompt::resources::{Binding, Resources};
use wink_prompt::{Context, ToolError, tool};
use wink_runtime::{Agent, ErrorKind, StartError};
use wink_testkit::{ScriptedModel, calls_reply};

use crate::{Note, agent_with, prompt, results, runner, save, section};

async fn consult(context: &Context) -> Result<String, ToolError> {
    let mut history = History::new("Advise.");
    history.push(Message::user("Well?"));
    Ok(context.model()?.reply(Request::new(&history)).await?.text().into_owned())
}

#[tokio::test]
async fn a_tools_model_calls_are_journalled_and_counted_even_if_it_fails() {
    let ask = tool("ask", "Asks until refused.", async |(), context| {
        let left = (context.deadline().map(Deadline::remaining), context.budget().tokens_left());
        assert_eq!(left, (Some(Duration::from_secs(9)), Some(25)));
        while consult(&context).await? == "advice" {}
        Ok(())
    });
    let mut limits = Limits::default();
    (limits.max_total_tokens, limits.deadline) = (Some(40), Some(Duration::from_secs(9)));
    let model =
        ScriptedModel::new().call("ask", json!({})).text("advice").text("advice").text("unused");
    let runner = runner(&model);
    let outcome = runner.run(&agent_with(ask), ()).limits(limits).await.unwrap();

    let summary = outcome.summary();
    assert_eq!(
        (outcome.output().unwrap_err().kind, summary.steps, summary.usage.total()),
        (ErrorKind::Budget, 1, 45)
    );
    let records = runner.store().read(Read::new(summary.id.clone())).await.unwrap();
    let kinds: Vec<_> = records[4..].iter().map(|record| &*record.kind).collect();
    assert_eq!(
        kinds,
        ["tool.started", "model.consulted", "model.consulted", "tool.finished", "run.ended"]
    );
}

#[tokio::test]
async fn concurrent_runs_never_take_more_steps_than_their_shared_budget() {
    let mut limits = Limits::default();
    limits.max_steps = Some(7);
    let shared = Budget::new(&limits);
    let model = ScriptedModel::from_fn(|seen| {
        Ok(calls_reply([("save", json!({"text": seen.messages.len().to_string()}))]))
    });
    let (runner, agent) = (runner(&model), agent_with(save()));
    let runs = (0..3).map(|_| runner.run(&agent, ()).budget(&shared).into_future());
    for outcome in futures_util::future::join_all(runs).await {
        assert_eq!(
            outcome.unwrap().output().unwrap_err().message,
            "the shared budget reached its `max_steps` of 7"
        );
    }
    assert_eq!((model.requests().len(), shared.steps()), (7, 7));
}

#[tokio::test]
async fn resources_last_for_their_scope_and_the_runs_own_win() {
    struct Pool(&'static str);
    struct Lease;
    let log = Arc::new(Mutex::new(Vec::new()));
    let note = |what: &'static str| {
        let log = Arc::clone(&log);
        move || log.lock().unwrap().push(what)
    };
    let (leased, returned, drained) = (note("lease"), note("return"), note("drain"));
    let lease = Binding::per_call(move |_| {
        leased();
        Ok(Lease)
    });
    let of_prompt =
        Resources::new().instance(Pool("prompt")).bind(lease.on_close(move |_| returned()));
    let of_run =
        Resources::new().bind(Binding::singleton(|_| Ok(Pool("run"))).on_close(move |_| drained()));
    let query = tool("query", "Queries.", async |_: Note, context| {
        assert!(Arc::ptr_eq(&context.resource::<Lease>()?, &context.resource::<Lease>()?));
        Ok(context.resource::<Pool>()?.0)
    });
    let agent =
        Agent::new(prompt(section().tool(query)).resources(&of_prompt).build().unwrap()).unwrap();
    let model = ScriptedModel::new()
        .calls(["a", "b"].map(|text| ("query", json!({"text": text}))))
        .text("done");
    runner(&model).run(&agent, ()).resources(&of_run).await.unwrap();
    assert_eq!(results(&model), ["run", "run"]);
    assert_eq!(*log.lock().unwrap(), ["lease", "return", "lease", "return", "drain"]);

    let broken =
        Resources::new().bind(Binding::<Pool>::singleton(|_| Err("no database".into())).eager());
    assert!(matches!(
        runner(&model).run(&agent, ()).resources(&broken).await,
        Err(StartError::Resource(_))
    ));
}
