//! A page of the list of runs, each under its parent.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::RunId;
use wink_evals::is_eval_run;
use wink_journal::Query;
use wink_runtime::{Summary, list_runs};

use super::Result;
use super::text::preview;
use crate::Viewer;

const PAGE: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    /// Words that must all be in the id, the agent, the model, the output or the error.
    q: String,
    status: String,
    agent: String,
    offset: usize,
    /// Whether to list the runs that evals made, too.
    evals: bool,
}

pub(super) async fn page(viewer: &Viewer, filter: &Filter) -> Result<Value> {
    let store = viewer.store()?;
    let (mut runs, mut unreadable) = (Vec::new(), Vec::new());
    for run in list_runs(&store, Query::default()).await? {
        match run {
            Ok(run) => runs.push(run),
            Err(error) => unreadable.push(error.to_string()),
        }
    }
    let agents: BTreeSet<_> = runs.iter().map(|run| &run.agent).collect();
    let words: Vec<_> = filter.q.split_whitespace().map(str::to_lowercase).collect();
    let mut found: Vec<_> = runs.iter().filter(|run| matches(run, &filter.agent, &words)).collect();
    let of_evals = of_evals(&runs);
    let eval_runs = found.iter().filter(|run| of_evals.contains(&run.id)).count();
    found.retain(|run| filter.evals || !of_evals.contains(&run.id));
    let mut statuses = HashMap::<_, usize>::new();
    for run in &found {
        *statuses.entry(run.status).or_default() += 1;
    }
    found.retain(|run| filter.status.is_empty() || run.status.to_string() == filter.status);
    let rows = nested(&found).into_iter().skip(filter.offset).take(PAGE);
    Ok(json!({
        "store": viewer.store_name,
        "total": found.len(),
        "eval_runs": eval_runs,
        "page": PAGE,
        "agents": agents,
        "statuses": statuses,
        "unreadable": &unreadable[..unreadable.len().min(PAGE)],
        "runs": rows.map(|(depth, run)| row(run, depth)).collect::<Value>(),
    }))
}

/// The samples and judges among `runs`, which come newest first, and their children.
fn of_evals(runs: &[Summary]) -> HashSet<&RunId> {
    let mut found = HashSet::new();
    for run in runs.iter().rev() {
        if is_eval_run(&run.id) || run.child_of().is_some_and(|parent| found.contains(parent)) {
            found.insert(&run.id);
        }
    }
    found
}

fn matches(run: &Summary, agent: &str, words: &[String]) -> bool {
    let has_words = || {
        let text = format!("{} {} {} {}", run.id, run.agent, run.model, result(run)).to_lowercase();
        words.iter().all(|word| text.contains(word))
    };
    (agent.is_empty() || run.agent == agent) && (words.is_empty() || has_words())
}

/// `runs`, which come newest first, with their depths. Each is followed by its descendants.
fn nested<'a>(runs: &[&'a Summary]) -> Vec<(usize, &'a Summary)> {
    let mut older = HashSet::new();
    let mut stack = Vec::new();
    let mut children = HashMap::<&RunId, Vec<_>>::new();
    // Only an older run can be a parent, since an id may have been deleted and used again.
    for run in runs.iter().rev() {
        match run.parent.as_ref().filter(|parent| older.contains(parent)) {
            Some(parent) => children.entry(parent).or_default().push(*run),
            None => stack.push((0, *run)),
        }
        older.insert(&run.id);
    }
    let mut rows = Vec::with_capacity(runs.len());
    while let Some((depth, run)) = stack.pop() {
        rows.push((depth, run));
        let below = children.remove(&run.id).unwrap_or_default();
        stack.extend(below.into_iter().rev().map(|child| (depth + 1, child)));
    }
    rows
}

pub(super) fn row(run: &Summary, depth: usize) -> Value {
    json!({
        "id": run.id, "status": run.status, "agent": run.agent, "model": run.model,
        "parent": run.parent, "depth": depth, "steps": run.steps, "tokens": run.usage.total(),
        "cost_usd": run.cost_usd, "working_ms": run.working_ms, "started_at": run.started_at,
        "result": preview(&result(run), 160),
    })
}

fn result(run: &Summary) -> String {
    match (&run.output, &run.error) {
        (Some(Value::String(text)), _) => text.clone(),
        (Some(output), _) => output.to_string(),
        (None, Some(error)) => error.to_string(),
        (None, None) => {
            run.pending.first().map(|call| format!("waits on {}", call.tool)).unwrap_or_default()
        }
    }
}
