//! How each playbook has fared, as the journal tells it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::Serialize;
use wink_core::Timestamp;
use wink_journal::{Query, Store};
use wink_runtime::{CallStatus, ErrorKind, Status, StoredRun, list_runs};

use super::Playbooks;
use crate::{CheckStatus, Evidence, Result, VerifyError, files, words};

const MAX_RUNS: u32 = 10_000;

/// The record of one playbook.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct PlaybookUsage {
    /// Its name.
    pub id: String,
    /// The runs that were given it.
    pub uses: usize,
    /// Those that completed.
    pub successes: usize,
    /// Those that failed for their own work, and not for a provider's fault.
    pub failures: usize,
    /// Those whose required checks could not run.
    pub blocked: usize,
    /// Its `tokens`, roughly.
    pub context_cost: ContextCost,
    /// About how many tokens it adds to a prompt.
    pub tokens: u64,
    /// When a run was last given it, in ISO 8601.
    pub last_used: Option<String>,
}

/// How much of a prompt a playbook takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ContextCost {
    /// Up to 500 tokens.
    #[default]
    Low,
    /// Up to 2,000.
    Medium,
    /// More.
    High,
}

impl fmt::Display for ContextCost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum RunResult {
    Success,
    Failed,
    Blocked,
    Unknown,
}

/// One run for which playbooks were chosen.
#[derive(Debug)]
pub(super) struct PlaybookRun {
    pub(super) handle: String,
    pub(super) at: Timestamp,
    pub(super) status: Status,
    pub(super) ending: RunResult,
    pub(super) playbooks: BTreeSet<String>,
    /// The advice that would have spared it a setback.
    pub(super) friction: BTreeSet<String>,
}

impl Playbooks {
    /// The record of each playbook in the latest 10,000 runs of `store`.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot list its runs. One that cannot be read is passed over.
    pub async fn usage(&self, store: &dyn Store) -> Result<Vec<PlaybookUsage>> {
        Ok(self.tally(&runs(store).await?))
    }

    pub(super) fn tally(&self, runs: &[PlaybookRun]) -> Vec<PlaybookUsage> {
        let tallies = self.known.iter().map(|(name, source)| {
            let own: Vec<_> = runs.iter().filter(|it| it.playbooks.contains(name)).collect();
            let count = |ending| own.iter().filter(|it| it.ending == ending).count();
            let tokens = words::tokens(source.bytes());
            PlaybookUsage {
                id: name.clone(),
                uses: own.len(),
                successes: count(RunResult::Success),
                failures: count(RunResult::Failed),
                blocked: count(RunResult::Blocked),
                context_cost: match tokens {
                    ..=500 => ContextCost::Low,
                    501..=2000 => ContextCost::Medium,
                    _ => ContextCost::High,
                },
                tokens,
                last_used: own.first().map(|latest| files::date(latest.at)),
            }
        });
        tallies.collect()
    }
}

/// Newest first.
pub(super) async fn runs(store: &dyn Store) -> Result<Vec<PlaybookRun>> {
    let mut query = Query::default();
    query.limit = Some(MAX_RUNS);
    let listed =
        list_runs(store, query).await.map_err(|cause| VerifyError::new("the store", cause))?;
    let mut runs = Vec::new();
    let mut agents = BTreeMap::new();
    for summary in listed.into_iter().flatten() {
        agents.insert(summary.id.clone(), summary.agent.clone());
        let Ok(run) = StoredRun::load(store, &summary.id).await else { continue };
        let Ok(evidence) = Evidence::of(&run) else { continue };
        if evidence.context.iter().any(|entry| entry.kind == "playbook") {
            runs.push((summary, PlaybookRun::new(&run, &evidence)));
        }
    }
    // A helper has its parent's prompt, and is no use of its own.
    runs.retain(|(run, _)| run.child_of().and_then(|it| agents.get(it)) != Some(&run.agent));
    Ok(runs.into_iter().map(|(_, run)| run).collect())
}

impl PlaybookRun {
    fn new(run: &StoredRun, evidence: &Evidence) -> Self {
        use ErrorKind::{Blocked, Incomplete, InvalidOutput, Stalled};
        let summary = &evidence.summary;
        let ending = match summary.error.as_ref().map(|error| error.kind) {
            None if summary.status == Status::Completed => RunResult::Success,
            Some(Blocked) => RunResult::Blocked,
            Some(Incomplete | InvalidOutput | Stalled) => RunResult::Failed,
            _ => RunResult::Unknown,
        };
        let line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let checks = evidence.verifications.iter().flat_map(crate::Verification::unmet);
        let checks = checks.filter(|check| check.status == CheckStatus::Fail).map(|check| {
            match &check.command {
                Some(command) => format!(
                    "Run `{}` yourself before you answer, and mend what it reports.",
                    line(command)
                ),
                None => format!("Before you answer, make sure that `{}` holds.", line(&check.name)),
            }
        });
        // Only names that the author gave come into a draft, and never a model's words.
        let is_offered = |name: &str| run.tools().iter().any(|tool| tool.name() == name);
        let denied = run.calls().iter().filter(|it| {
            let is_denial = it.status == CallStatus::Denied
                || it.refusal == Some(wink_runtime::Refusal::Policy);
            is_denial && is_offered(&it.call.name)
        });
        let denied = denied.map(|it| {
            let tool = &it.call.name;
            format!("Check the contract's limits before you call `{tool}`, which is often denied.")
        });
        Self {
            handle: format!("run:{}", summary.id),
            at: summary.started_at,
            status: summary.status,
            ending,
            playbooks: evidence.given("playbook").map(str::to_owned).collect(),
            friction: checks.chain(denied).collect(),
        }
    }
}
