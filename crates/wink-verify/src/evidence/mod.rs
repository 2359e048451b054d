//! A run's contract, checks, plan, answers and context, read from its journal and written out as files.

mod answers;
mod children;
mod context;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use wink_internal::redact::{Redactor, shapes};
use wink_runtime::{RecordedDecision, StoredRun, Summary};
use wink_tools::{Plan, StepStatus};

use crate::external::{Fetched, hint_checks};
use crate::memory::Proposed;
use crate::words::{bullets, excerpt, headed};
use crate::{
    Baseline, ContextEntry, Contract, ManualCheck, Proof, Result, Verification, VerifyError, files,
};

const MAX_STEP_CHARS: usize = 200;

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
    task: Map<String, Value>,
    decisions: Vec<RecordedDecision>,
    /// What people have given when they were asked for a secret.
    secrets: Redactor,
    fetched: Vec<Fetched>,
    changed: Vec<String>,
}

impl Evidence {
    /// Gathers it from `run` alone. [`with_children`](Self::with_children) adds what its helpers fetched.
    ///
    /// # Errors
    ///
    /// Fails if the run's events are damaged.
    pub fn of(run: &StoredRun) -> Result<Self> {
        let summary = run.summary().clone();
        let state = run.state(&Plan::reducers());
        let state =
            state.map_err(|cause| VerifyError::new(format!("run {}", summary.id), cause))?;
        let mut secrets = Redactor::default();
        answers::add_secrets(&mut secrets, run.decision_log());
        Ok(Self {
            secrets,
            contract: state.latest().cloned(),
            baseline: state.latest().map(|Baseline(baseline)| baseline.clone()),
            proof: Proof::of(run),
            verifications: state.slice().to_vec(),
            context: context::entries(run, &state),
            proposed: state.slice::<Proposed>().iter().map(|it| it.0.clone()).collect(),
            summary,
            plan: state.latest().cloned(),
            task: context::task(run),
            decisions: run.decision_log().to_vec(),
            fetched: state.slice().to_vec(),
            changed: run.changes().files().map(|change| change.path().to_owned()).collect(),
        })
    }

    /// The latest verification, unless it is a pass that later work may have undone.
    pub fn verification(&self) -> Option<&Verification> {
        self.verifications.last().filter(|latest| latest.stands(&self.summary))
    }

    /// Where the run stands, in a few lines for someone who decides whether to resume it.
    pub fn progress(&self) -> String {
        let reached = format!("step {}; staged files: {}", self.summary.steps, self.changed.len());
        let mut steps = self.plan.iter().flat_map(Plan::steps);
        let next = steps.find(|step| step.status() != StepStatus::Done);
        let next = next.map(|step| format!("Next step: {}", excerpt(step.title(), MAX_STEP_CHARS)));
        let open = self.summary.pending.iter().map(answers::question);
        let verdict = self.verification().map_or("none yet", |it| &it.report.result_line);
        let lines = [format!("Last safe point: {reached}")].into_iter().chain(next);
        let lines = lines.chain(open.map(|question| format!("Open question: {question}")));
        bullets(lines.chain([format!("Verification: {verdict}")]))
    }

    /// The manual checks that the verification hints of its outside context add to its contract.
    pub fn hint_checks(&self) -> Vec<ManualCheck> {
        hint_checks(&self.fetched)
    }

    /// Its contract with those checks. Without one, they make a contract of their own.
    fn whole_contract(&self) -> Option<Contract> {
        let hints = self.hint_checks();
        let bare = || (!hints.is_empty()).then(|| Contract::new("unknown"));
        Some(self.contract.clone().or_else(bare)?.with_manual_checks(hints))
    }

    /// Writes its files in `folder`, and gives their paths: `plan.md`, `steps.json`, `checks.md`,
    /// `notes.md`, `answers.md`, `context-pack.md`, `context-map.json`, `excluded-context.md` and, if
    /// the run has them, `contract.json`, `baseline.json`, `verification.json` and `proof.json`.
    ///
    /// # Errors
    ///
    /// Fails if one cannot be written.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        // Texts are cut for the pages, and a part of a secret would no longer be known.
        let mut masked = self.clone();
        self.mask(&mut masked.task);
        self.mask(&mut masked.summary.pending);
        for decided in &mut masked.decisions {
            self.mask(&mut decided.request);
            self.mask(&mut decided.decision);
        }
        masked.write_files(folder.as_ref())
    }

    fn mask<T: Serialize + DeserializeOwned>(&self, part: &mut T) {
        if let Ok(masked) = T::deserialize(self.secrets.redact_json(json!(part))) {
            *part = masked;
        }
    }

    fn write_files(&self, folder: &Path) -> Result<Vec<PathBuf>> {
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
            ("answers.md", page("Answers", self.answers())),
            ("context-pack.md", page("Context", self.context_pack())),
            ("context-map.json", data(self.context_map())),
            ("excluded-context.md", page("Excluded context", self.exclusions())),
            ("contract.json", self.whole_contract().as_ref().map(Contract::to_json)),
            ("baseline.json", self.baseline.as_ref().map(Verification::to_json)),
            ("verification.json", self.verification().map(Verification::to_json)),
            ("proof.json", self.proof.as_ref().map(Proof::to_json)),
        ];
        let present = texts.into_iter().filter_map(|(name, text)| Some((folder.join(name), text?)));
        let write = |(path, text): (PathBuf, String)| {
            files::write_file(&path, &self.secrets.redact_error(&text)).map(|()| path)
        };
        present.map(write).collect()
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
            let reason = step.reason().map(|reason| format!(" (blocked: {reason})"));
            format!("[{mark}] {}{}", step.title(), reason.unwrap_or_default())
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
        let Some(contract) = self.whole_contract() else { return String::new() };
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
}
