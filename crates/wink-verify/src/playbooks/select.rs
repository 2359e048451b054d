//! Choosing the smallest useful set: what is asked for, what is mandatory, then what fits best.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde_json::json;

use super::guard::{Guard, forbidden_paths};
use super::rules::{Facts, Load, Rule, because};
use super::{Playbooks, Selection, stock};
use crate::words::{self, tokens};
use crate::{ContextEntry, Contract, Result, VerifyError};

const BYTES_PER_UNIT: usize = 2 << 10;

struct Selector<'a> {
    library: &'a Playbooks,
    /// The chosen playbooks, each with the reason.
    playbooks: Vec<(&'a str, String)>,
    rules: Vec<&'a Rule>,
    /// The latest word on each rule.
    verdicts: HashMap<&'a str, ContextEntry>,
    spent: u32,
}

impl Playbooks {
    /// Chooses for `contract`, and reads only the playbooks that are chosen.
    ///
    /// # Errors
    ///
    /// Fails if one of those cannot be read, or a playbook or guard that was named is unknown.
    pub fn select(&self, contract: &Contract) -> Result<Selection> {
        let text = words::plain(&contract.success_conditions.join(" "));
        let mut known = contract.clone();
        // Tink's word for it.
        known.forbidden.extend(forbidden_paths(contract).next().map(|_| "path_write".to_owned()));
        let facts = Facts { contract: json!(known), text };
        let (playbooks, rules, verdicts) = Default::default();
        let mut selector = Selector { library: self, playbooks, rules, verdicts, spent: 0 };
        for name in &self.wanted {
            if !self.known.contains_key(name) {
                let known = self.known.keys().cloned().collect::<Vec<_>>().join(", ");
                let message = format!("there is no playbook `{name}`: use one of {known}");
                return Err(VerifyError::new(self.pages.display(), message));
            }
            selector.add_playbook(name, "It was asked for.".to_owned());
        }
        selector.take_mandatory(&facts);
        selector.take_relevant(&facts, self.budget.map_or_else(|| self.index.budget(), Ok)?);
        let mut contract = contract.clone().protecting_file(self.folder.join(stock::INDEX_PATH));
        selector.take_guards(&facts, &mut contract)?;
        selector.finish(contract)
    }
}

impl<'a> Selector<'a> {
    fn advice(&self) -> impl Iterator<Item = &'a Rule> + use<'a> {
        self.library.index.nodes.iter().filter(|rule| !rule.is_guard())
    }

    fn take_mandatory(&mut self, facts: &Facts) {
        for rule in self.advice().filter(|rule| rule.load == Load::Mandatory) {
            match rule.applies(facts) {
                Ok(met) => self.take(rule, format!("It is mandatory. {}", because(&met))),
                Err(key) => self.leave(rule, format!("The contract's `{key}` does not match.")),
            }
        }
    }

    fn take_relevant(&mut self, facts: &Facts, budget: u32) {
        let mut relevant = Vec::new();
        for rule in self.advice().filter(|rule| rule.load == Load::Retrievable) {
            match rule.relevance(facts) {
                Some((score, why)) => relevant.push((score, why, rule)),
                None => self.leave(rule, "No fact, keyword or changed path matches."),
            }
        }
        relevant.sort_by_key(|(score, _, rule)| (Reverse(*score), rule.budget_cost));
        let mut by_phase = BTreeMap::<&str, usize>::new();
        for (_, why, rule) in relevant {
            let cost = self.cost(rule);
            let taken = by_phase.entry(&rule.phase).or_default();
            let says_nothing = rule.checks.is_empty() && rule.include_paths.is_empty();
            if says_nothing
                && !rule.playbooks().is_empty()
                && self.new_playbooks(rule).next().is_none()
            {
                self.leave(rule, "It would add no playbook.");
            } else if *taken >= self.library.index.max_per_phase() {
                self.leave(rule, format!("The phase `{}` has its most rules already.", rule.phase));
            } else if self.spent.saturating_add(cost) > budget {
                let left = budget.saturating_sub(self.spent);
                let why = format!("It costs {cost}, and {left} of the budget of {budget} is left.");
                self.leave(rule, why);
            } else {
                *taken += 1;
                self.take(rule, why);
            }
        }
    }

    fn take_guards(&mut self, facts: &Facts, contract: &mut Contract) -> Result<()> {
        let Playbooks { index, guards: wanted, .. } = self.library;
        let guards = || index.nodes.iter().filter(|rule| rule.is_guard());
        let usable: Vec<_> =
            guards().filter(|it| Guard::of(it).is_some()).map(|it| &*it.id).collect();
        if let Some(id) = wanted.iter().find(|id| !usable.contains(&id.as_str())) {
            let message =
                format!("no rule `{id}` has a `guard`: add one, or use one of {usable:?}");
            return Err(VerifyError::new(&index.origin, message));
        }
        for rule in guards() {
            let left = |reason: &str| ContextEntry::excluded("guard", &rule.id, reason);
            let verdict = match (rule.applies(facts), Guard::of(rule)) {
                (Err(key), _) => left(&format!("The contract's `{key}` does not match.")),
                (Ok(met), Some(guard)) if wanted.contains(&rule.id) => {
                    guard.tighten(contract);
                    let why = format!("You opted in. {}", because(&met));
                    ContextEntry::included("guard", &rule.id, why)
                }
                (Ok(_), _) => left("It applies, but you have not opted in."),
            };
            self.verdicts.insert(&rule.id, verdict);
        }
        Ok(())
    }

    /// Takes `rule`, with the checks that it requires.
    fn take(&mut self, rule: &'a Rule, why: String) {
        let mut due = vec![(rule, why)];
        while let Some((rule, why)) = due.pop() {
            if self.has(rule) {
                continue;
            }
            self.spent = self.spent.saturating_add(self.cost(rule));
            for name in self.new_playbooks(rule).collect::<Vec<_>>() {
                self.add_playbook(name, format!("The rule `{}` selects it.", rule.id));
            }
            self.rules.push(rule);
            self.verdicts.insert(&rule.id, ContextEntry::included("rule", &rule.id, why));
            let edges = self.library.index.edges.iter();
            for edge in edges.filter(|it| it.from == rule.id && it.relation == "requires_check") {
                let required = self.advice().find(|other| other.id == edge.to);
                due.extend(required.map(|it| (it, format!("`{}` requires it.", rule.id))));
            }
        }
    }

    fn leave(&mut self, rule: &'a Rule, why: impl Into<String>) {
        if !self.has(rule) {
            self.verdicts.insert(&rule.id, ContextEntry::excluded("rule", &rule.id, why));
        }
    }

    fn has(&self, rule: &Rule) -> bool {
        self.verdicts.get(rule.id.as_str()).is_some_and(|verdict| verdict.included)
    }

    fn has_playbook(&self, name: &str) -> bool {
        self.playbooks.iter().any(|(chosen, _)| *chosen == name)
    }

    fn add_playbook(&mut self, name: &'a str, why: String) {
        if !self.has_playbook(name) {
            self.playbooks.push((name, why));
        }
    }

    fn new_playbooks(&self, rule: &'a Rule) -> impl Iterator<Item = &'a str> {
        let names = rule.playbooks().iter().map(String::as_str);
        names.filter(|name| self.library.known.contains_key(*name) && !self.has_playbook(name))
    }

    fn cost(&self, rule: &'a Rule) -> u32 {
        let bytes: usize = self.new_playbooks(rule).map(|it| self.library.known[it].bytes()).sum();
        rule.budget_cost.max(bytes.div_ceil(BYTES_PER_UNIT).try_into().unwrap_or(u32::MAX))
    }

    fn finish(mut self, contract: Contract) -> Result<Selection> {
        let Playbooks { known, index, drafts, .. } = self.library;
        let (mut playbooks, mut context) = (Vec::new(), Vec::new());
        let chosen = self.playbooks.iter();
        let loaded = chosen.map(|(name, why)| Ok(("playbook", known[*name].load(name)?, &**why)));
        let drafted =
            drafts.iter().map(|it| Ok(("draft", it.clone(), "It is for this run alone.")));
        for chosen in loaded.chain(drafted) {
            let (kind, playbook, why) = chosen?;
            let tokens = Some(tokens(playbook.body.len()));
            context
                .push(ContextEntry { tokens, ..ContextEntry::included(kind, &playbook.name, why) });
            playbooks.push(playbook);
        }
        let unused = known.keys().filter(|name| !self.has_playbook(name));
        context.extend(
            unused.map(|it| ContextEntry::excluded("playbook", it, "No chosen rule selects it.")),
        );
        let named = self.rules.iter().flat_map(|rule| rule.playbooks());
        let missing = named.filter(|name| !known.contains_key(*name));
        let why = "It is retired, or has no file.";
        context.extend(missing.map(|it| ContextEntry::excluded("playbook", it, why)));
        context
            .extend(index.nodes.iter().filter_map(|rule| self.verdicts.remove(rule.id.as_str())));
        Ok(Selection::new(contract, playbooks, &self.rules, context))
    }
}
