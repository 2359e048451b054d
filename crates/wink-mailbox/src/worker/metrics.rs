//! The text of `/metrics`: what this process has done, and what its queues and its store hold.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use tokio::time::timeout;
use wink_core::{Clock, Day};
use wink_journal::SpendQuery;
use wink_runtime::{Cost, SpendReport, SpendRow, SystemClock};

use super::gauges::{Counter, Gauges};

/// A scrape leaves out what a queue or a store takes longer to give.
const TIMEOUT: Duration = Duration::from_secs(2);

const OUTCOMES: [(Counter, &str); 10] = [
    (Counter::Completed, "completed"),
    (Counter::Failed, "failed"),
    (Counter::Stopped, "stopped"),
    (Counter::Waiting, "waiting"),
    (Counter::Retried, "retried"),
    (Counter::Postponed, "postponed"),
    (Counter::DailyLimit, "daily_limit"),
    (Counter::Dead, "dead"),
    (Counter::HandedBack, "handed_back"),
    (Counter::LeaseLost, "lease_lost"),
];

/// Values by their labels.
type Series<T = u64> = BTreeMap<String, T>;

pub(super) async fn scrape(loops: &[Arc<Gauges>]) -> String {
    let (queues, days) = join(of_queues(loops), of_days(loops)).await;
    of_process(loops) + &queues + &days
}

fn of_process(loops: &[Arc<Gauges>]) -> String {
    let [mut deliveries, mut failed, mut active, mut steps, mut calls]: [Series; 5] =
        Default::default();
    for gauges in loops {
        let queue = label("queue", gauges.mailbox.name());
        // Two loops may serve one queue.
        for (counter, name) in OUTCOMES {
            *deliveries.entry(format!("{queue},outcome=\"{name}\"")).or_default() +=
                gauges.total(counter);
        }
        *failed.entry(queue.clone()).or_default() += gauges.total(Counter::RunFailed);
        *active.entry(queue.clone()).or_default() += gauges.active();
        *steps.entry(queue.clone()).or_default() += gauges.total(Counter::Step);
        *calls.entry(queue).or_default() += gauges.total(Counter::Call);
    }
    [
        family("wink_deliveries_total", "Deliveries that this process settled.", deliveries),
        family("wink_runs_failed_total", "Attempts in this process whose run failed.", failed),
        family("wink_active_requests", "Requests that this process is working on.", active),
        family("wink_steps_total", "Model replies to this process.", steps),
        family("wink_tool_calls_total", "Tool calls that this process finished.", calls),
    ]
    .concat()
}

async fn of_queues(loops: &[Arc<Gauges>]) -> String {
    let answers = join_all(loops.iter().map(|it| timeout(TIMEOUT, it.mailbox.counts()))).await;
    let mut depth = Series::new();
    for (gauges, answer) in loops.iter().zip(answers) {
        let Ok(Ok(counts)) = answer else { continue };
        let queue = label("queue", gauges.mailbox.name());
        let states = [
            ("pending", counts.pending),
            ("delayed", counts.delayed),
            ("in_flight", counts.in_flight),
            ("parked", counts.parked),
            ("dead", counts.dead),
        ];
        depth.extend(states.map(|(state, count)| (format!("{queue},state=\"{state}\""), count)));
    }
    family("wink_queue_messages", "Messages in the whole queue.", depth)
}

async fn of_days(loops: &[Arc<Gauges>]) -> String {
    // The loops of a process mostly share one store, which is then asked once.
    let stores = loops.iter().map(|gauges| gauges.runner.store());
    let stores: BTreeMap<_, _> = stores
        .map(|store| (store.spend().map(|it| std::ptr::from_ref(it).addr()), store))
        .collect();
    let today = Day::of(SystemClock.now());
    let query = SpendQuery::new(Day(today.0.saturating_sub(1))..=today);
    let load = |store| timeout(TIMEOUT, SpendReport::load(store, query.clone()));
    let loads: Vec<_> = stores.into_values().map(load).collect();
    let mut days = Days::default();
    let mut is_up = true;
    for answer in join_all(loads).await {
        match answer {
            Ok(Ok(report)) => {
                report.rows.iter().for_each(|row| days.add(row, row.day == report.last_day));
            }
            _ => is_up = false,
        }
    }
    let up = Series::from([(String::new(), u8::from(is_up))]);
    [
        family("wink_daily_up", "Whether the store gave the daily figures in time.", up),
        family("wink_daily_cost_usd", "What an agent's runs cost on a day in UTC.", days.cost),
        family("wink_daily_delegated_cost_usd", "What it cost in others' runs.", days.delegated),
        family("wink_daily_unpriced_replies", "Its replies of unknown cost.", days.unpriced),
        family("wink_daily_tokens", "Its tokens of input and of output.", days.tokens),
        family("wink_daily_runs_started", "Its runs that started.", days.started),
        family("wink_daily_runs", "Its runs that ended, by outcome.", days.ended),
    ]
    .concat()
}

#[derive(Default)]
struct Days {
    cost: Series<f64>,
    delegated: Series<f64>,
    unpriced: Series,
    tokens: Series,
    started: Series,
    ended: Series,
}

impl Days {
    fn add(&mut self, row: &SpendRow, is_today: bool) {
        let SpendRow { agent, day, figures, .. } = row;
        let days_ago = u8::from(!is_today);
        let labels = format!("{},day=\"{day}\",days_ago=\"{days_ago}\"", label("agent", agent));
        let with = |name, value: &str| format!("{labels},{}", label(name, value));
        let exact = |cost: Cost| with("exact", &cost.usd.is_some().to_string());
        self.cost.insert(exact(figures.cost), figures.cost.counted_usd);
        self.delegated.insert(exact(row.delegated_cost), row.delegated_cost.counted_usd);
        self.unpriced.insert(labels.clone(), figures.unpriced_replies);
        self.tokens.insert(with("direction", "input"), figures.input_tokens);
        self.tokens.insert(with("direction", "output"), figures.output_tokens);
        self.started.insert(labels.clone(), figures.started);
        let outcomes = [
            ("completed", figures.completed),
            ("failed", figures.failed),
            ("stopped", figures.stopped),
            ("cancelled", figures.cancelled),
        ];
        self.ended.extend(outcomes.map(|(outcome, count)| (with("outcome", outcome), count)));
    }
}

/// An imported run can name any agent.
fn label(name: &str, value: &str) -> String {
    let value = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("{name}=\"{value}\"")
}

/// By Prometheus's convention, the counters are those whose name ends in `_total`.
fn family(name: &str, help: &str, series: Series<impl Display>) -> String {
    let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
    let mut text = format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
    for (labels, value) in series {
        let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
        _ = writeln!(text, "{name}{labels} {value}");
    }
    text
}
