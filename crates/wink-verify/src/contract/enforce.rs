//! Holding a prompt's runs to a contract.

use wink_prompt::resources::{Binding, Resources};
use wink_prompt::{PromptBuilder, Toolset};
use wink_tools::policies::PathRules;
use wink_tools::shell::Shell;

use super::limits::Limits;
use super::{Contract, Judge};
use crate::Result;

impl Contract {
    /// Adds to `prompt` its [section](Self::section), a policy for its tools and paths, and a
    /// completion check that runs its checks in `shell`, on a fresh copy of the staged files.
    ///
    /// The checks first run on the untouched files, as the run's [`Baseline`](crate::Baseline). After
    /// that, a failure goes back to the model. Each [`Verification`](crate::Verification) is journalled,
    /// and the last is in the outcome's state. Checks that need a [`Person`](crate::Person) ask the
    /// run's resource of that type, if it has one.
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
        let judge = Judge::new(self, shell.clone())?;
        let limits = Limits::of(self)?;
        if !self.forbidden_paths.is_empty() {
            let rules = limits.concealed.clone();
            prompt = prompt.conceal(move |path| !rules.allows(path));
        }
        if !self.verification.commands.is_empty() {
            // A run that could never be verified is refused before it costs anything.
            let usable = Binding::singleton(move |_| Ok(shell.check().map(|()| Usable)?));
            prompt = prompt.resources(&Resources::new().bind(usable.eager()));
        }
        // So a stored run says that it has a contract, even if it never got as far as the checks.
        let contract = self.without_secrets();
        let record = Toolset::new().seed(move || Ok(contract.clone()));
        Ok(prompt.section(self.section().tools(record)).policy(limits).completion(judge))
    }

    pub(crate) fn concealed(&self) -> Result<PathRules> {
        Ok(Limits::of(self)?.concealed)
    }
}
