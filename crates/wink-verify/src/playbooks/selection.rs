//! What was chosen for a contract, and its place in a prompt.

use wink_prompt::{PromptBuilder, Section, Toolset};
use wink_tools::shell::Shell;

use super::Playbook;
use super::rules::Rule;
use crate::context::Considered;
use crate::words::{bullets, headed, literal};
use crate::{ContextEntry, Contract, Result};

/// The playbooks and rules for one contract.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Selection {
    /// The contract, with the terms of the guards that were opted in to.
    pub contract: Contract,
    /// The playbooks, in the order of their choice.
    pub playbooks: Vec<Playbook>,
    /// Every playbook, rule and guard, with the reason that it is in or out.
    pub context: Vec<ContextEntry>,
    advice: String,
}

impl Selection {
    pub(super) fn new(
        contract: Contract,
        playbooks: Vec<Playbook>,
        rules: &[&Rule],
        context: Vec<ContextEntry>,
    ) -> Self {
        let advice = rules.iter().map(|rule| {
            let paths = rule.include_paths.iter().map(|path| format!("Look at `{path}`."));
            let items = bullets(rule.checks.iter().cloned().chain(paths));
            // A rule that only selects a playbook has nothing more to say.
            let is_said = !items.is_empty() || rule.playbooks().is_empty();
            if is_said { format!("{}\n{items}", rule.reason).trim().to_owned() } else { items }
        });
        let advice = advice.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");
        Self { contract, playbooks, context, advice }
    }

    /// [Enforces](Contract::enforce) its contract on `prompt`, and adds the section `playbooks`.
    /// Each run records the choice, from which [usage](crate::Playbooks::usage) is counted.
    ///
    /// # Errors
    ///
    /// Fails if a guard's glob is malformed.
    pub fn enforce<O>(&self, prompt: PromptBuilder<O>, shell: Shell) -> Result<PromptBuilder<O>> {
        let names: Vec<_> =
            self.playbooks.iter().map(|it| format!("Playbook `{}`:", it.name)).collect();
        let bodies = self.playbooks.iter().map(|playbook| {
            // A title of its own would break the prompt's outline.
            let body = playbook.body.trim();
            let after_title = body.strip_prefix("# ").map(|rest| rest.split_once('\n').unzip().1);
            after_title.map_or(body, Option::unwrap_or_default).trim().to_owned()
        });
        let text = headed(
            names.iter().map(String::as_str).zip(bodies).chain([("Rules:", self.advice.clone())]),
        );
        let section = Section::new("playbooks", "How to work", literal(&text))
            .tools(Considered(self.context.clone()).record_in(Toolset::new()))
            .enabled(!text.is_empty());
        Ok(self.contract.enforce(prompt, shell)?.section(section))
    }
}
