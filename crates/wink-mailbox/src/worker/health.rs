//! Liveness, readiness and metrics over HTTP.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;

use super::gauges::{Counter, Gauges};

/// A scrape leaves out the depth of a queue that takes longer to answer.
const TIMEOUT: Duration = Duration::from_secs(2);

const OUTCOMES: [(Counter, &str); 9] = [
    (Counter::Completed, "completed"),
    (Counter::Failed, "failed"),
    (Counter::Stopped, "stopped"),
    (Counter::Waiting, "waiting"),
    (Counter::Retried, "retried"),
    (Counter::Postponed, "postponed"),
    (Counter::Dead, "dead"),
    (Counter::HandedBack, "handed_back"),
    (Counter::LeaseLost, "lease_lost"),
];

type Loops = Arc<[Arc<Gauges>]>;

pub(super) fn routes(loops: Loops) -> Router {
    Router::new()
        .route("/health/live", get(async || status(true)))
        .route(
            "/health/ready",
            get(async |all: State<Loops>| status(all.iter().all(|g| g.is_ready()))),
        )
        .route("/metrics", get(metrics))
        .with_state(loops)
}

fn status(is_healthy: bool) -> impl IntoResponse {
    let (code, body) = if is_healthy {
        (StatusCode::OK, r#"{"status":"healthy"}"#)
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, r#"{"status":"unhealthy"}"#)
    };
    (code, [(CONTENT_TYPE, "application/json")], body)
}

/// Values by their labels. A queue's name has no character that needs escaping.
type Series = BTreeMap<String, u64>;

async fn metrics(State(loops): State<Loops>) -> impl IntoResponse {
    let [mut deliveries, mut active, mut steps, mut calls, mut depth]: [Series; 5] =
        Default::default();
    for gauges in loops.iter() {
        let queue = format!("queue=\"{}\"", gauges.mailbox.name());
        // Two loops may serve one queue.
        for (counter, name) in OUTCOMES {
            *deliveries.entry(format!("{queue},outcome=\"{name}\"")).or_default() +=
                gauges.total(counter);
        }
        *active.entry(queue.clone()).or_default() += gauges.active();
        *steps.entry(queue.clone()).or_default() += gauges.total(Counter::Step);
        *calls.entry(queue.clone()).or_default() += gauges.total(Counter::Call);
        if let Ok(Ok(counts)) = tokio::time::timeout(TIMEOUT, gauges.mailbox.counts()).await {
            let states = [
                ("pending", counts.pending),
                ("delayed", counts.delayed),
                ("in_flight", counts.in_flight),
                ("parked", counts.parked),
                ("dead", counts.dead),
            ];
            depth
                .extend(states.map(|(state, count)| (format!("{queue},state=\"{state}\""), count)));
        }
    }
    let mut text = String::new();
    for (name, kind, help, series) in [
        ("wink_deliveries_total", "counter", "Deliveries that this process settled.", deliveries),
        ("wink_active_requests", "gauge", "Requests that this process is working on.", active),
        ("wink_steps_total", "counter", "Model replies to this process.", steps),
        ("wink_tool_calls_total", "counter", "Tool calls that this process finished.", calls),
        ("wink_queue_messages", "gauge", "Messages in the whole queue.", depth),
    ] {
        _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}");
        for (labels, value) in series {
            _ = writeln!(text, "{name}{{{labels}}} {value}");
        }
    }
    ([(CONTENT_TYPE, "text/plain; version=0.0.4")], text)
}
