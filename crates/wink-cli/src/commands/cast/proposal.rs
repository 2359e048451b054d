//! Showing a draft, and hearing what the person wants done with it.

use serde_json::{Value, json};
use wink_agents::verify::{Alternative, Draft, Playbook, Selection};

use super::phrases::{Language, Phrase};
use crate::asking::reply;
use crate::input::Input;
use crate::terminal::escape_hidden;

pub(super) struct Proposal<'a> {
    pub(super) draft: &'a Draft,
    pub(super) selection: &'a Selection,
    pub(super) language: &'a Language,
    pub(super) setup: &'a [String],
}

pub(super) enum Response {
    Approve,
    Adjust(String),
    Alternative,
    Cancel,
}

impl Proposal<'_> {
    fn scope(&self) -> String {
        self.draft.scope().map_or_else(|| self.draft.request(), str::to_owned)
    }

    fn first_step(&self) -> &str {
        let of_playbook = self.selection.playbooks.iter().find_map(Playbook::first_step);
        let of_playbook = of_playbook.filter(|_| self.language.is_english());
        self.draft.first_step().or(of_playbook).unwrap_or(self.language.say(Phrase::ReadFirst))
    }

    pub(super) fn alternative(&self) -> Option<String> {
        self.draft.alternative().map(|alternative| match alternative {
            Alternative::Suggested(text) => text,
            _ => self.language.say(Phrase::Trial).to_owned(),
        })
    }

    /// Every term is shown whole, and no text of the model's starts a line.
    pub(super) fn text(&self) -> String {
        let contract = &self.selection.contract;
        let checks = &contract.verification;
        let scope = self.scope();
        // The scope stands for the first, which is the user's own task.
        let conditions = contract.success_conditions.iter().skip(1).filter(|it| **it != scope);
        let commands = checks.commands.iter().map(|check| format!("`{}`", check.command));
        let checks = commands.chain(checks.manual_checks.iter().map(|check| check.name.clone()));
        let frozen = contract.protected_paths.iter().chain(&contract.forbidden_paths);
        let joined =
            |items: Vec<&str>| Vec::from_iter((!items.is_empty()).then(|| items.join(" ")));
        let rows: [(Phrase, Vec<String>); 11] = [
            (Phrase::Scope, vec![scope.clone()]),
            (
                Phrase::Playbooks,
                self.selection.playbooks.iter().map(|it| it.name.clone()).collect(),
            ),
            (Phrase::DoneWhen, conditions.cloned().collect()),
            (Phrase::Forbidden, [&contract.forbidden[..], &contract.forbidden_tools].concat()),
            (Phrase::Protected, joined(frozen.map(String::as_str).collect())),
            (
                Phrase::Preserved,
                joined(contract.preserved_paths.iter().map(String::as_str).collect()),
            ),
            (Phrase::Risks, joined(contract.risk.iter().map(String::as_str).collect())),
            (Phrase::FirstStep, vec![self.first_step().to_owned()]),
            (Phrase::Setup, self.setup.iter().map(|line| format!("`{line}`")).collect()),
            (Phrase::Checks, checks.collect()),
            (Phrase::Alternative, self.alternative().into_iter().collect()),
        ];
        let lines = rows.into_iter().filter_map(|(label, items)| {
            let items: Vec<_> =
                items.iter().map(|it| escape_hidden(it).replace('\n', "\n    ")).collect();
            let label_text = self.language.say(label);
            match (&items[..], label) {
                ([], Phrase::Checks) => {
                    Some(format!("{label_text}: {}", self.language.say(Phrase::Nothing)))
                }
                ([], _) => None,
                ([only], _) => Some(format!("{label_text}: {only}")),
                _ => Some(format!("{label_text}:\n  - {}", items.join("\n  - "))),
            }
        });
        lines.chain([self.language.say(Phrase::NoSave).to_owned()]).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn json(&self) -> Value {
        json!({
            "status": "waiting",
            "scope": self.scope(),
            "first_step": self.first_step(),
            "playbooks": self.selection.playbooks.iter().map(|it| &it.name).collect::<Vec<_>>(),
            "alternative": self.alternative(),
            "setup": self.setup,
            "contract": self.selection.contract,
            "context": self.selection.context,
        })
    }

    pub(super) async fn ask(&self, input: &mut Input) -> Response {
        let mut choices = vec![('y', Phrase::Approve), ('a', Phrase::Adjust)];
        choices.extend(self.alternative().map(|_| ('b', Phrase::Alternative)));
        match choose(&choices, self.language, input).await {
            Some('y') => Response::Approve,
            Some('b') => Response::Alternative,
            Some(_) => {
                let request = format!("{} ", self.language.say(Phrase::HowToAdjust));
                reply(&request, input).await.map_or(Response::Cancel, Response::Adjust)
            }
            None => Response::Cancel,
        }
    }
}

/// The key of the choice that is made, by that key or by its word. `None` is to cancel.
pub(super) async fn choose(
    choices: &[(char, Phrase)],
    language: &Language,
    input: &mut Input,
) -> Option<char> {
    let all = choices.iter().chain(&[('n', Phrase::Cancel)]);
    let all: Vec<_> =
        all.map(|(key, phrase)| (*key, language.say(*phrase).to_lowercase())).collect();
    let menu: Vec<_> = all.iter().map(|(key, word)| format!("[{key}] {word}")).collect();
    input.discard();
    loop {
        let typed = reply(&format!("{}: ", menu.join(", ")), input).await?.to_lowercase();
        let typed = if matches!(typed.as_str(), "yes" | "no") { &typed[..1] } else { &typed };
        if let Some((key, _)) =
            all.iter().find(|(key, word)| word == typed || key.to_string() == typed)
        {
            return Some(*key).filter(|key| *key != 'n');
        }
    }
}
