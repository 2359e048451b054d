//! Holding a prompt's runs to a contract.

use std::fmt::Write;

use wink_core::BoxFuture;
use wink_prompt::resources::{Binding, Resources};
use wink_prompt::{Claim, Completion, PromptBuilder, Toolset, Unfinished};
use wink_tools::policies::PathRules;
use wink_tools::shell::Shell;

use super::Contract;
use super::limits::Limits;
use crate::{CheckResult, CheckStatus, FailureType, Person, Result, Verifier};

/// How much of the failed checks' output goes back to the model, between them.
const MAX_FEEDBACK_BYTES: usize = 16 << 10;

impl Contract {
    /// Adds to `prompt` its [section](Self::section), a policy for its tools and paths, and a
    /// completion check that runs its checks in `shell`, on a fresh copy of the staged files.
    ///
    /// A failure goes back to the model. Each [`Verification`](crate::Verification) is journalled,
    /// and the last is in the outcome's state. Checks that need a [`Person`] ask the run's resource
    /// of that type, if it has one.
    ///
    /// # Errors
    ///
    /// Fails if a glob is malformed, or a command is empty.
    pub fn enforce<O>(
        &self,
        mut prompt: PromptBuilder<O>,
        shell: Shell,
    ) -> Result<PromptBuilder<O>> {
        struct Usable;
        self.validate()?;
        let limits = Limits::of(self)?;
        if !self.forbidden_paths.is_empty() {
            let rules = limits.concealed.clone();
            prompt = prompt.conceal(move |path| !rules.allows(path));
        }
        if !self.verification.commands.is_empty() {
            // A run that could never be verified is refused before it costs anything.
            let shell = shell.clone();
            let usable = Binding::singleton(move |_| Ok(shell.check().map(|()| Usable)?));
            prompt = prompt.resources(&Resources::new().bind(usable.eager()));
        }
        let judge = Judge { contract: self.clone(), limits: limits.clone(), shell };
        // So a stored run says that it has a contract, even if it never got as far as the checks.
        let contract = self.without_secrets();
        let record = Toolset::new().seed(move || Ok(contract.clone()));
        Ok(prompt.section(self.section().tools(record)).policy(limits).completion(judge))
    }

    pub(crate) fn concealed(&self) -> Result<PathRules> {
        Ok(Limits::of(self)?.concealed)
    }
}

struct Judge {
    contract: Contract,
    limits: Limits,
    shell: Shell,
}

impl Completion for Judge {
    fn check(&self, Claim { context, .. }: Claim) -> BoxFuture<'_, Result<(), Unfinished>> {
        Box::pin(async move {
            let mut verifier =
                Verifier::sandboxed(self.shell.clone(), context.workspace().revealed());
            if let Ok(person) = context.resource::<Person>() {
                verifier = verifier.with_person(Person::clone(&person));
            }
            // The run may have been resumed under another.
            let contract = self.contract.without_secrets();
            if context.state().latest() != Some(&contract) {
                context.dispatch(contract)?;
            }
            let limits = self.limits.clone();
            let breach =
                context.blocking(move |it| limits.evasion(&it.workspace().revealed())).await;
            let verification = verifier.judging(breach).verify(&self.contract).await;
            let unmet: Vec<_> = verification.unmet().collect();
            let text = feedback(&unmet);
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
        })
    }
}

/// Whether changing the files could make it pass.
fn is_fixable(check: &CheckResult) -> bool {
    check.status == CheckStatus::Fail || check.failure_type == Some(FailureType::MissingTarget)
}

fn feedback(unmet: &[&CheckResult]) -> String {
    let share = MAX_FEEDBACK_BYTES / unmet.len().max(1);
    let mut text = "The contract's checks do not pass.".to_owned();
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
