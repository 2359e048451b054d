//! A run's contract, checks, plan and context, read from its journal and written out as files.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wink_internal::redact::shapes;
use wink_runtime::{StoredRun, Summary};
use wink_tools::{Plan, StepStatus};

use crate::context::Considered;
use crate::external::Fetched;
use crate::memory::{Proposed, Recalled};
use crate::words::{bullets, headed};
use crate::{Baseline, ContextEntry, Contract, Proof, Result, Verification, VerifyError, files};

/// What a stored run can show for itself. It holds the end of each check's output, and none of a tool's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Evidence {
    /// The contract that last judged it, or that it began under.
    pub contract: Option<Contract>,
    /// What its checks said of the untouched files.
    pub baseline: Option<Verification>,
    /// Each time that they ran after that, in order.
    pub verifications: Vec<Verification>,
    /// The proof of its changes as they stand, if one was made.
    pub proof: Option<Proof>,
    /// What its prompt was given, and what was left out.
    pub context: Vec<ContextEntry>,
    /// The ids of the memory entries that it proposed.
    pub proposed: Vec<String>,
    pub(crate) summary: Summary,
    plan: Option<Plan>,
    fetched: Vec<Fetched>,
    changed: Vec<String>,
}

impl Evidence {
    /// Gathers it from `run`.
    ///
    /// # Errors
    ///
    /// Fails if the run's events are damaged.
    pub fn of(run: &StoredRun) -> Result<Self> {
        let summary = run.summary().clone();
        let state = run.state(&Plan::reducers());
        let state =
            state.map_err(|cause| VerifyError::new(format!("run {}", summary.id), cause))?;
        let considered = state.slice::<Considered>();
        let recalled = state.latest::<Recalled>().into_iter().flat_map(Recalled::context);
        Ok(Self {
            contract: state.latest().cloned(),
            baseline: state.latest().map(|Baseline(baseline)| baseline.clone()),
            proof: Proof::of(run),
            verifications: state.slice().to_vec(),
            context: considered.iter().flat_map(|it| it.0.clone()).chain(recalled).collect(),
            proposed: state.slice::<Proposed>().iter().map(|it| it.0.clone()).collect(),
            summary,
            plan: state.latest().cloned(),
            fetched: state.slice().to_vec(),
            changed: run.changes().files().map(|change| change.path().to_owned()).collect(),
        })
    }

    /// The latest verification, unless it is a pass that later work may have undone.
    pub fn verification(&self) -> Option<&Verification> {
        self.verifications.last().filter(|latest| latest.stands(&self.summary))
    }

    /// Writes its files in `folder`, and gives their paths: `plan.md`, `steps.json`, `checks.md`,
    /// `notes.md`, `context-map.json`, `excluded-context.md` and, if the run has them,
    /// `contract.json`, `baseline.json`, `verification.json` and `proof.json`.
    ///
    /// # Errors
    ///
    /// Fails if one cannot be written.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let page = |title: &str, body: String| {
            let body = if body.is_empty() { "None.".to_owned() } else { shapes::redact(&body) };
            Some(format!("# {title}\n\n{body}\n"))
        };
        let data = |json: Value| Some(format!("{:#}\n", shapes::redact_json(json)));
        let steps = self.plan.as_ref().map_or(&[][..], Plan::steps);
        let texts = [
            ("plan.md", page("Plan", self.plan())),
            ("steps.json", data(json!({"steps": steps}))),
            ("checks.md", page("Checks", self.checks())),
            ("notes.md", page("Notes", self.notes())),
            ("context-map.json", data(self.context_map())),
            ("excluded-context.md", page("Excluded context", self.exclusions())),
            ("contract.json", self.contract.as_ref().map(Contract::to_json)),
            ("baseline.json", self.baseline.as_ref().map(Verification::to_json)),
            ("verification.json", self.verification().map(Verification::to_json)),
            ("proof.json", self.proof.as_ref().map(Proof::to_json)),
        ];
        let present =
            texts.into_iter().filter_map(|(name, text)| Some((folder.as_ref().join(name), text?)));
        present.map(|(path, text)| files::write_file(&path, &text).map(|()| path)).collect()
    }

    /// The included entries of `kind`.
    pub(crate) fn given(&self, kind: &str) -> impl Iterator<Item = &str> {
        let given = self.context.iter().filter(move |it| it.included && it.kind == kind);
        given.map(|entry| entry.source.as_str())
    }

    fn goal(&self) -> String {
        let conditions = self.contract.as_ref().map(|it| it.success_conditions.join("; "));
        let objective = || Some(self.plan.as_ref()?.objective().to_owned());
        let goal = conditions.filter(|it| !it.is_empty()).or_else(objective);
        goal.unwrap_or(self.summary.agent.clone())
    }

    fn plan(&self) -> String {
        let steps = self.plan.iter().flat_map(Plan::steps).map(|step| {
            let mark = if step.status() == StepStatus::Done { 'x' } else { ' ' };
            format!("[{mark}] {}", step.title())
        });
        let barred = self.contract.iter().flat_map(|it| {
            [&it.forbidden, &it.forbidden_paths, &it.protected_paths, &it.preserved_paths]
        });
        let barred = barred.flatten();
        headed([
            ("## Goal\n", self.goal()),
            ("## Playbooks\n", bullets(self.given("playbook").chain(self.given("draft")))),
            ("## Out of scope\n", bullets(barred)),
            ("## Steps\n", bullets(steps)),
        ])
    }

    fn checks(&self) -> String {
        let Some(contract) = &self.contract else { return String::new() };
        headed([
            ("## Done when\n", bullets(&contract.success_conditions)),
            ("## Checks\n", contract.verification.listed()),
            ("## Evidence\n", bullets(&contract.evidence.required)),
        ])
    }

    fn notes(&self) -> String {
        let Summary { id, status, steps, .. } = &self.summary;
        let brief = |verification: &Verification| {
            let unmet = verification.unmet().map(|check| format!("\n{check}"));
            [verification.report.result_line.clone()].into_iter().chain(unmet).collect::<String>()
        };
        headed([
            (
                "## Last safe point\n",
                format!("Run {id} is {status}, and journalled up to step {steps}."),
            ),
            ("## Staged files\n", bullets(&self.changed)),
            ("## Baseline\n", bullets(self.baseline.iter().map(brief))),
            ("## Each verification\n", bullets(self.verifications.iter().map(brief))),
            ("## Verification\n", self.verification().map(ToString::to_string).unwrap_or_default()),
            ("## Proof\n", self.proof.as_ref().map(ToString::to_string).unwrap_or_default()),
            ("## Proposed for memory\n", bullets(&self.proposed)),
        ])
    }

    fn exclusions(&self) -> String {
        let unseen = self.context.iter().filter(|entry| !entry.included);
        let cut = self.fetched.iter().filter(|it| !it.excluded.is_empty());
        bullets(unseen.map(|it| format!("{} `{}`: {}", it.kind, it.source, it.reason)).chain(
            cut.map(|it| format!("external `{}`: {}.", it.source_ref, it.excluded.join("; "))),
        ))
    }

    /// In the format of Tink's `context-map.json`.
    fn context_map(&self) -> Value {
        let with = |mut entry: Value, key: &str, value: &str| {
            entry[key] = value.into();
            entry
        };
        let entries = |included| -> Value {
            let chosen = self.context.iter().filter(|entry| entry.included == included);
            chosen.map(|entry| with(json!(entry), "confidence", "high")).collect()
        };
        let fetched = self.fetched.iter().map(|it| {
            with(with(json!(it), "reason", "The agent asked for it."), "confidence", "low")
        });
        let signals = self.contract.iter().flat_map(|contract| {
            let risks = contract.risk.iter().map(|risk| ("risk", risk));
            let paths = contract.changed_paths.iter().map(|path| ("changed_path", path));
            [("task_type", &contract.task_type)].into_iter().chain(risks).chain(paths)
        });
        let signal = |(kind, value)| json!({"kind": kind, "value": value, "reason": "The contract states it."});
        json!({
            "task": {
                "summary": self.goal(),
                "type": self.contract.as_ref().map_or("unknown", |it| &it.task_type),
                "harnesses": self.given("playbook").chain(self.given("draft")).collect::<Vec<_>>(),
            },
            "included": entries(true),
            "excluded": entries(false),
            "signals": signals.map(signal).collect::<Value>(),
            "external_context": fetched.collect::<Value>(),
            "generated_at": files::now(),
        })
    }
}
