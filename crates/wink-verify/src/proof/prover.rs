//! Proving a change, or a stored run's.

use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use serde_json::json;
use wink_fs::{ChangeSet, Workspace};
use wink_journal::Store;
use wink_prompt::Prompt;
use wink_runtime::{Status, StoredRun};
use wink_tools::policies::PathRules;
use wink_tools::shell::Shell;

use super::results::Results;
use super::search::Search;
use super::test_files::is_usual_test;
use super::variants::Variants;
use super::{ANNOTATION, Proof, digest, on_commits_of};
use crate::contract::Judge;
use crate::{
    CheckKind, CheckResult, CheckStatus, Contract, Evidence, Result, Verification, VerifyError,
};

const MAX_TIME: Duration = Duration::from_mins(10);
/// More would rarely be faster, since most test runners use several cores themselves.
const MAX_USUAL_CONCURRENCY: usize = 4;

/// Runs a contract's required checks on variants of a change. It asks no model and no person, and
/// changes no file.
///
/// ```no_run
/// use wink_fs::Workspace;
/// use wink_tools::shell::{Bubblewrap, Shell};
/// use wink_verify::{Contract, Prover};
///
/// # async fn example() -> Result<(), Box<dyn std::error::Error>> {
/// let files = Workspace::open(".")?;
/// let edited = files.fork();
/// edited.write("src/leap.py", "def is_leap(year): return year % 4 == 0\n")?;
///
/// let prover = Prover::new(&Contract::load("contract.json")?, Shell::new(Bubblewrap::new()))?;
/// let proof = prover.prove(&files, &edited.changes()).await?;
/// assert!(proof.is_proven(), "{proof}");
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[must_use]
#[debug("Prover({:?})", judge.contract.origin())]
pub struct Prover {
    judge: Judge,
    max_time: Duration,
    concurrency: Option<NonZeroUsize>,
    /// They deny the tests' paths.
    tests: Option<PathRules>,
}

impl Prover {
    /// A prover that runs the checks of `contract` in `shell`.
    ///
    /// # Errors
    ///
    /// Fails if a glob of the contract is malformed, or a command is empty.
    pub fn new(contract: &Contract, shell: Shell) -> Result<Self> {
        Judge::new(contract, shell).map(Self::with_judge)
    }

    /// A prover with the contract and the sandbox that are [enforced](Contract::enforce) on `prompt`.
    pub fn of<O>(prompt: &Prompt<O>) -> Option<Self> {
        prompt.completion().find().cloned().map(Self::with_judge)
    }

    fn with_judge(judge: Judge) -> Self {
        Self { judge, max_time: MAX_TIME, concurrency: None, tests: None }
    }

    /// Sets the time for leaving hunks out, in place of ten minutes. The runs before and after the
    /// change come on top of that.
    pub fn with_max_time(self, max_time: Duration) -> Self {
        Self { max_time, ..self }
    }

    /// Sets how many variants are checked at once. By default that is the number of cores, from 2 to
    /// 4. It is 1 if the checks have the host's network, where they would compete for ports.
    pub fn with_concurrency(self, variants: NonZeroUsize) -> Self {
        Self { concurrency: Some(variants), ..self }
    }

    /// Takes the files that match `globs` for the tests, in place of those with the usual names.
    ///
    /// # Errors
    ///
    /// Fails if one is malformed.
    pub fn with_tests(self, globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let rules = globs.into_iter().try_fold(PathRules::new(), |all, it| all.deny(it.as_ref()));
        let rules = rules.map_err(|bad| VerifyError::new("the globs of the tests", bad))?;
        Ok(Self { tests: Some(rules), ..self })
    }

    /// The sandbox in which it runs the checks.
    pub fn shell(&self) -> &Shell {
        &self.judge.shell
    }

    /// Whether its contract is the one that last judged `run`.
    pub fn has_contract_of(&self, run: &StoredRun) -> bool {
        let judged = Evidence::of(run).ok().and_then(|evidence| evidence.contract);
        judged == Some(self.judge.contract.without_secrets())
    }

    /// Proves `changes`, among the other files of `files`. Those may have the changes already.
    ///
    /// # Errors
    ///
    /// Fails if the sandbox does not work, or the changes cannot be laid over `files`.
    pub async fn prove(&self, files: &Workspace, changes: &ChangeSet) -> Result<Proof> {
        self.prove_vouched(files, changes, None).await
    }

    /// Proves the changes that `run` made itself, on `files` or else on its own mounts. The proof is
    /// [recorded](Proof::of) with the run, if it has [the run's contract](Self::has_contract_of) and
    /// the checks that passed at the run's end do not fail now.
    ///
    /// # Errors
    ///
    /// As for [`prove`](Self::prove), and if the run is running or its mounts are gone.
    pub async fn prove_run(
        &self,
        store: &dyn Store,
        run: &StoredRun,
        files: Option<&Workspace>,
    ) -> Result<Proof> {
        let place = format!("run {}", run.summary().id);
        if run.summary().status == Status::Running {
            return Err(VerifyError::new(place, "it is still running: wait for it to end"));
        }
        let files = files.map_or_else(|| Workspace::reopen(run.origin()), |it| Ok(it.fork()));
        let files = files.map_err(|cause| VerifyError::new(&place, cause))?;
        store.local_path().into_iter().for_each(|path| files.hide(path));
        files.merge(&run.initial_changes());

        let evidence = Evidence::of(run)?;
        let is_own = self.has_contract_of(run);
        let vouched = evidence.verification().filter(|_| is_own);
        let mut proof = self.prove_vouched(&files, &run.own_changes(), vouched).await?;
        proof.subject = on_commits_of(run, proof.subject);
        // The project has moved on, so this says nothing of the files that the run worked on.
        let has_passed = vouched.is_some_and(|it| it.result == CheckStatus::Pass);
        if is_own && !(has_passed && proof.after == CheckStatus::Fail) {
            let recorded = run.annotate(store, ANNOTATION, json!(proof)).await;
            recorded.map_err(|cause| VerifyError::new(place, cause))?;
        }
        Ok(proof)
    }

    /// `vouched` is a verification of the whole change, which stands for the checks that need a person.
    pub(crate) async fn prove_vouched(
        &self,
        files: &Workspace,
        changes: &ChangeSet,
        vouched: Option<&Verification>,
    ) -> Result<Proof> {
        let started = Instant::now();
        let is_test_file = |path: &str| match &self.tests {
            Some(rules) => !rules.allows(path),
            None => is_usual_test(path),
        };
        let variants = Variants::new(files, changes, is_test_file);
        let search = self.search(&variants)?;
        let unfit = |cause| VerifyError::new("the change", cause);
        let breach = self.judge.breach(&variants.files(&[]).map_err(unfit)?);
        let untouched = variants.untouched();
        variants.files(&untouched).map_err(unfit)?;
        let tests_only = variants.tests_only().filter(|it| variants.files(it).is_ok());
        let before = &tests_only.as_ref().unwrap_or(&untouched).clone();

        let mut results = Results::default();
        search.compare(before, &mut results).await;
        let mut hunks = variants.described.clone();
        if results.can_judge_hunks() {
            let groups = search.leave_out(self.max_time, &mut results).await;
            // A check may turn out to be flaky at any time, so nothing is concluded until now.
            for group in groups.iter().filter(|_| results.can_judge_hunks()) {
                // Checks that pass for lack of their tests show nothing.
                let drops_tests = group.iter().any(|at| variants.declaring.contains(at));
                let needed = results.needed(group).filter(|is_needed| *is_needed || !drops_tests);
                for at in group {
                    hunks[*at].needed = needed;
                }
            }
        }
        let is_vouched = |check: &CheckResult| {
            let mut earlier = vouched.iter().flat_map(|it| &it.checks);
            check.needs_person()
                && earlier.any(|it| it.name == check.name && it.status == CheckStatus::Pass)
        };
        // Only a command can run tests, so no other check shows that they fail.
        let has_commands = !search.contract.verification.commands.is_empty();
        let is_no_test = |check: &CheckResult| has_commands && check.kind != CheckKind::Command;
        let tests_only = tests_only.as_ref().map(|it| results.result(it, is_no_test));
        let untouched = results.result(&untouched, |_| false);
        Ok(Proof {
            before: tests_only.unwrap_or(untouched),
            after: breach.map_or_else(|| results.result(&[], is_vouched), |_| CheckStatus::Fail),
            untouched,
            tests_only,
            hunks,
            flaky: results.flaky_names(),
            checks_before: results.checks(before).to_vec(),
            checks_after: results.checks(&[]).to_vec(),
            runs: results.total(),
            elapsed_ms: u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX),
            subject: digest(changes, Some(&self.judge.contract.without_secrets())),
        })
    }

    fn search<'a>(&'a self, variants: &'a Variants<'a>) -> Result<Search<'a>> {
        let Judge { contract, shell, .. } = &self.judge;
        let mut contract = contract.clone();
        contract.verification.commands.retain(|check| check.required);
        contract.verification.manual_checks.retain(|check| check.required);
        if !contract.verification.commands.is_empty() {
            shell.check().map_err(|cause| contract.fault(cause))?;
        }
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let usual =
            if shell.has_host_network() { 1 } else { cores.clamp(2, MAX_USUAL_CONCURRENCY) };
        let concurrency = self.concurrency.map_or(usual, NonZeroUsize::get);
        Ok(Search { variants, contract, shell, concurrency })
    }
}
