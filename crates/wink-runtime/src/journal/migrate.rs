//! Completing the records of the first release, which kept some facts only in labels or in text.
//!
//! This is the one place that reads such text. It applies to an execution whose settings have no
//! `kind`, and changes nothing in the store.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use wink_core::{Prices, RunId};

use super::{Entry, NotRunReason, Recorded, RunConfig, ToolFinished};
use crate::{Refusal, RunKind, Summary};

pub(super) fn entries(entries: &mut [Recorded]) {
    let has_prompt = entries.iter().any(|it| matches!(it.entry, Entry::PromptRendered(_)));
    let mut is_old = false;
    for Recorded { entry, .. } in entries {
        match entry {
            Entry::RunStarted(started) => is_old = config(&mut started.config, has_prompt),
            Entry::RunResumed(resumed) => is_old = config(resumed, has_prompt),
            Entry::RunForked(forked) if forked.limits.is_none() => {
                let name = forked.model.as_deref().filter(|_| has_prompt);
                forked.kind = name.map(|name| kind(name, false));
                forked.limits = label(&forked.labels, "fork_limits");
                forked.allowlist = allowlist(&forked.labels);
            }
            Entry::ToolFinished(finished) if is_old => result(finished),
            _ => {}
        }
    }
}

/// Reads the summary that is stored with a run.
pub(crate) fn summary(json: &str) -> Option<Summary> {
    #[derive(Deserialize)]
    struct Stated {
        kind: Option<RunKind>,
    }
    let mut summary: Summary = serde_json::from_str(json).ok()?;
    if serde_json::from_str::<Stated>(json).ok()?.kind.is_none() {
        summary.kind = kind(&summary.model, summary.steps == 0 && summary.child_steps > 0);
    }
    Some(summary)
}

/// Says whether `config` needed completing.
fn config(config: &mut RunConfig, has_prompt: bool) -> bool {
    if config.kind.is_some() {
        return false;
    }
    let is_flow = !has_prompt && config.prices == Some(Prices::new(0.0, 0.0));
    config.kind = Some(kind(&config.model, is_flow));
    config.allowlist = allowlist(&config.labels);
    true
}

fn kind(model: &str, is_flow: bool) -> RunKind {
    match model.split(':').next() {
        _ if is_flow => RunKind::Flow,
        _ if model == "mcp" => RunKind::Served,
        Some("claude-code" | "codex" | "opencode" | "copilot" | "acp") => RunKind::Harness,
        _ => RunKind::Model,
    }
}

fn allowlist(labels: &Map<String, Value>) -> Option<Vec<String>> {
    label(labels, "allowed_tools").filter(|names: &Vec<_>| !names.is_empty())
}

fn label<T: DeserializeOwned>(labels: &Map<String, Value>, name: &str) -> Option<T> {
    T::deserialize(labels.get(name)?).ok()
}

fn result(finished: &mut ToolFinished) {
    #[derive(Deserialize)]
    struct HelperReport {
        id: RunId,
        #[serde(rename = "calls")]
        _calls: Vec<Value>,
    }
    let text = finished.content.text();
    let may_be_denied = matches!(finished.not_run, None | Some(NotRunReason::Refused));
    if !finished.ok && may_be_denied && text.starts_with("Denied:") {
        finished.refusal = Some(Refusal::Policy);
    }
    let report = text.lines().last().and_then(|line| serde_json::from_str(line).ok());
    finished.child = report.map(|HelperReport { id, .. }| id);
}
