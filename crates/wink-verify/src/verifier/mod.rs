//! Running a contract's checks.

mod command;
mod finding;
mod manual;
mod place;
mod programs;

use std::path::PathBuf;
use std::sync::Arc;

use crate::CommandCheck;
use wink_core::BoxFuture;
use wink_fs::Workspace;
use wink_runtime::Waiter;
use wink_tools::shell::{Shell, Site};

use self::finding::Finding;
use self::place::Location;
pub(crate) use self::programs::missing_installer;
use crate::{CheckKind, CheckResult, CheckStatus, Contract, FailureType, Verification};

/// How much of a command's output is kept as its evidence, and how much of all commands' together.
const MAX_OUTPUT_BYTES: usize = 16 << 10;
const MAX_TOTAL_OUTPUT_BYTES: usize = 256 << 10;

/// Someone who can allow a command, and vouch for what no program can inspect.
#[derive(Clone, derive_more::Debug)]
#[debug("Person")]
pub struct Person(Arc<dyn Fn(String) -> BoxFuture<'static, Option<bool>> + Send + Sync>);

impl Person {
    /// `ask` puts a question of yes or no. With `None`, the check does not run.
    pub fn new<F: Future<Output = Option<bool>> + Send + 'static>(
        ask: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(move |question| Box::pin(ask(question))))
    }

    /// The same person, whose time is no working time of the run that has `waiter`.
    pub(crate) fn awaited_by(self, waiter: Arc<Waiter>) -> Self {
        Self::new(move |question| {
            let ask = Arc::clone(&self.0);
            let answer = waiter.wait(async move { ask(question).await });
            async { answer.await.flatten() }
        })
    }
}

/// Runs the checks of contracts, on a host folder or on a workspace in a sandbox.
///
/// ```
/// use wink_verify::{CheckStatus, CommandCheck, Contract, Verifier};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() {
/// let mut contract = Contract::new("code_change");
/// contract.verification.commands.push(CommandCheck::new("manifest", "test -f Cargo.toml"));
/// let verification = Verifier::on_host(".").verify(&contract).await;
/// assert_eq!(verification.result, CheckStatus::Pass, "{verification}");
/// # }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Verifier {
    place: Location,
    person: Option<Person>,
    spares_people: bool,
    /// How the files break the contract, whatever the checks say.
    breach: Option<String>,
}

impl Verifier {
    /// Runs commands in `folder` itself, with this process's rights and its environment, less model
    /// providers' keys. It needs a tokio runtime.
    pub fn on_host(folder: impl Into<PathBuf>) -> Self {
        Self {
            place: Location::Host(folder.into()),

            person: None,
            spares_people: false,
            breach: None,
        }
    }

    /// Runs commands in `shell`, on a copy of `workspace` that nothing else has worked in. Each
    /// starts from the same files: only ignored ones, such as build output, pass to the next.
    pub fn sandboxed(shell: Shell, workspace: Workspace) -> Self {
        Self::in_site(shell, Site::new(), workspace)
    }

    /// As [`sandboxed`](Self::sandboxed), in a `site` that has not been used.
    pub(crate) fn in_site(shell: Shell, site: Site, workspace: Workspace) -> Self {
        let place = Location::Sandbox(Box::new((shell, site, workspace)));
        Self { place, person: None, spares_people: false, breach: None }
    }

    /// Has `person` decide the checks that need one. Otherwise those do not run.
    pub fn with_person(self, person: Person) -> Self {
        Self { person: Some(person), ..self }
    }

    /// Asks nobody once a required check has failed, since the work will change again.
    pub(crate) fn judging(self, breach: Option<String>) -> Self {
        Self { spares_people: true, breach, ..self }
    }

    /// Runs every check of `contract`, in order.
    pub async fn verify(&self, contract: &Contract) -> Verification {
        let breach = self.breach.iter().map(|breach| {
            let finding = Finding::fault(FailureType::ManualFailed, breach, "Restore that file.");
            finding.result(CheckKind::Manual, "protected paths", None, true)
        });
        let mut results: Vec<_> = breach.collect();
        let commands = &contract.verification.commands;
        let share = MAX_OUTPUT_BYTES.min(MAX_TOTAL_OUTPUT_BYTES / commands.len().max(1));
        for check in commands {
            let finding = command::run(check, &self.place, self.person(&results), share).await;
            let subject = Some(check.command.as_str());
            results.push(finding.result(CheckKind::Command, &check.name, subject, check.required));
        }
        for check in &contract.verification.manual_checks {
            let finding = manual::inspect(check, &self.place, self.person(&results)).await;
            let subject = check.target.as_deref();
            results.push(finding.result(CheckKind::Manual, &check.name, subject, check.required));
        }
        Verification::new(contract, command::PLATFORM, results)
    }

    /// The program that `check` names bare, and for lack of which it had `result`.
    pub(crate) async fn missing_program(
        &self,
        check: &CommandCheck,
        result: &CheckResult,
    ) -> Option<String> {
        programs::missing(check, result, &self.place).await
    }

    fn person(&self, so_far: &[CheckResult]) -> Option<&Person> {
        let has_failed = || so_far.iter().any(|it| it.required && it.status == CheckStatus::Fail);
        self.person.as_ref().filter(|_| !(self.spares_people && has_failed()))
    }
}
