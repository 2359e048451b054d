//! A contract's checks as a run's test for "done".

use std::fmt::Write;

use wink_core::{BoxError, BoxFuture, Profile};
use wink_fs::Workspace;
use wink_prompt::{Claim, Completion, Context, Rendered, Unfinished};
use wink_runtime::StoredRun;
use wink_runtime::children::Parent;
use wink_session::events::PromptRendered;
use wink_tools::shell::{Shell, Site};

use super::Contract;
use super::limits::Limits;
use crate::external::{HasHintedSource, HintedSource, hint_checks};
use crate::verifier::missing_installer;
use crate::{
    Baseline, CheckResult, CheckStatus, Evidence, FailureType, ManualCheck, Person, Result,
    Verifier,
};

/// How much of the failed checks' output goes to the model, between them.
const MAX_FEEDBACK_BYTES: usize = 16 << 10;
/// The same for the baseline, which stays in the first message for the whole run.
const MAX_BASELINE_BYTES: usize = 4 << 10;
/// How much of that each check gets if the model can run it: the end, where test runners sum up.
const SUMMARY_BYTES: usize = 512;

#[derive(Clone)]
pub(crate) struct Judge {
    pub(crate) contract: Contract,
    pub(crate) shell: Shell,
    limits: Limits,
}

impl Judge {
    pub(crate) fn new(contract: &Contract, shell: Shell) -> Result<Self> {
        contract.validate()?;
        Ok(Self { contract: contract.clone(), limits: Limits::of(contract)?, shell })
    }

    /// How `files` break the contract, whatever its checks say. It blocks.
    pub(crate) fn breach(&self, files: &Workspace) -> Option<String> {
        self.limits.evasion(files)
    }

    fn verifier(&self, context: &Context) -> Verifier {
        let site = context.resource::<Site>().map(|it| it.sibling()).unwrap_or_default();
        Verifier::in_site(self.shell.clone(), site, context.workspace().revealed())
    }

    /// Whether the model can be left to run a check for the rest of its output.
    fn can_run_checks(&self, context: &Context) -> bool {
        let prompt = context.prompt().filter(|it| it.profile() != Profile::Small);
        let rendered = prompt.map(|it| it.render(&context.state()));
        self.contract.forbidden_tools.is_empty()
            && context.allows_tool("shell_execute")
            && !context.workspace().is_concealing()
            && rendered.iter().flat_map(Rendered::tools).any(|it| it.name() == "shell_execute")
    }

    async fn take_baseline(&self, context: Context) -> Result<Option<String>, Unfinished> {
        let verifier = self.verifier(&context);
        let baseline = verifier.verify(&self.contract).await;
        context.dispatch(Baseline(baseline.clone()))?;

        if let Some(program) = baseline.unmet().find_map(missing_installer) {
            return Err(Unfinished::blocked(format!(
                "the checks cannot run, since the sandbox's `setup` cannot find `{program}`: install \
                 it. If it is on your PATH already, add its folder to `paths` under `[sandbox]`, and \
                 resume with --accept-changes"
            )));
        }
        let commands = self.contract.verification.commands.iter().zip(&baseline.checks);
        for (check, result) in commands.filter(|(it, _)| it.required && !self.shell.has_setup()) {
            if let Some(program) = verifier.missing_program(check, result).await {
                return Err(Unfinished::blocked(format!(
                    "the check `{}` cannot find `{program}` in the sandbox: \
                     install it. If it is on your PATH already, add its folder to `paths` under \
                     `[sandbox]`, or add a `setup` there that installs it, and resume with \
                     --accept-changes",
                    result.name
                )));
            }
        }
        let failing: Vec<_> = baseline.unmet().filter(|check| is_fixable(check)).collect();
        let heading = "Before any change, these checks of the contract do not pass.";
        let each = if self.can_run_checks(&context) { SUMMARY_BYTES } else { MAX_BASELINE_BYTES };
        let bytes = MAX_BASELINE_BYTES.min(each * failing.len());
        Ok((!failing.is_empty()).then(|| feedback(heading, &failing, bytes)))
    }

    async fn judge(&self, context: Context) -> Result<(), Unfinished> {
        let mut verifier = self.verifier(&context);
        if let Ok(person) = context.resource::<Person>() {
            let waiter = context.resource().into_iter();
            verifier =
                verifier.with_person(waiter.fold(Person::clone(&person), Person::awaited_by));
        }
        // The run may have been resumed under another.
        let contract = self.contract.without_secrets();
        if context.state().latest() != Some(&contract) {
            context.dispatch(contract)?;
        }
        let limits = self.limits.clone();
        let breach = context.blocking(move |it| limits.evasion(&it.workspace().revealed())).await;
        let hints = hints(&context).await.map_err(|cause| {
            Unfinished::blocked(format!("the hints of its outside context cannot be read: {cause}"))
        })?;
        let contract = self.contract.clone().with_manual_checks(hints);
        let verification = verifier.judging(breach).verify(&contract).await;
        let verification = verification.after(context.state().latest());
        let unmet: Vec<_> = verification.unmet().collect();
        let text = feedback("The contract's checks do not pass.", &unmet, MAX_FEEDBACK_BYTES);
        let is_blocked = !unmet.iter().any(|it| is_fixable(it));
        let result = verification.result;
        let is_unverified = verification.proves_nothing();
        context.dispatch(verification)?;
        match result {
            CheckStatus::Pass => Ok(()),
            _ if is_unverified => Ok(()),
            _ if is_blocked => Err(Unfinished::blocked(text)),
            _ => Err(Unfinished::new(text)),
        }
    }
}

impl Completion for Judge {
    fn baseline(&self, context: Context) -> BoxFuture<'_, Result<Option<String>, Unfinished>> {
        Box::pin(self.take_baseline(context))
    }

    fn check(&self, Claim { context, .. }: Claim) -> BoxFuture<'_, Result<(), Unfinished>> {
        Box::pin(self.judge(context))
    }
}

/// The checks that outside context has added, in the run and in its helpers or stages.
async fn hints(context: &Context) -> Result<Vec<ManualCheck>, BoxError> {
    let state = context.state();
    // A helper has its parent's sources. A flow renders no prompt, and a changed definition a second.
    let helpers_have_none = state.slice::<PromptRendered>().len() == 1
        && state.slice::<HintedSource>().is_empty()
        && context.resource::<HasHintedSource>().is_err();
    let Some(parent) = context.resource::<Parent>().ok().filter(|_| !helpers_have_none) else {
        return Ok(hint_checks(&state.slice().to_vec()));
    };
    let store = parent.runner().store();
    let run = StoredRun::load_own(store, parent.id()).await?;
    Ok(Evidence::hint_checks_with_children(store, &run).await?)
}

/// Whether changing the files could make it pass.
fn is_fixable(check: &CheckResult) -> bool {
    check.status == CheckStatus::Fail || check.failure_type == Some(FailureType::MissingTarget)
}

/// `unmet` in words for a model, with about `bytes` of their output.
fn feedback(heading: &str, unmet: &[&CheckResult], bytes: usize) -> String {
    let share = bytes / unmet.len().max(1);
    let mut text = heading.to_owned();
    for check in unmet {
        _ = write!(text, "\n\n{check}");
        if !is_fixable(check) {
            _ = write!(text, " {}", check.next_action.as_deref().unwrap_or_default());
        }
        if let Some(output) = check.output_within(share) {
            _ = write!(text, "\n{output}");
        }
    }
    text
}
