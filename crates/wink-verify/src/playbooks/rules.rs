//! The rule index, in the format of Tink's `rules/index.json`, and how a rule meets a contract.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;
use serde_json::Value;

use super::guard::Guard;
use super::stock;
use crate::{Result, VerifyError, files, words};

const MAX_RULES: usize = 10_000;
const PATHS: &str = "changed_paths";

#[derive(Clone, Debug, Deserialize)]
#[serde(expecting = "an object with `nodes`")]
pub(super) struct Index {
    #[serde(skip)]
    pub(super) origin: String,
    #[serde(default)]
    version: u64,
    #[serde(default)]
    selection_policy: Policy,
    pub(super) nodes: Vec<Rule>,
    #[serde(default)]
    pub(super) edges: Vec<Edge>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Policy {
    default_context_budget: Value,
    retrieval: Retrieval,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Retrieval {
    max_retrievable_per_phase: Option<usize>,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Edge {
    pub(super) from: String,
    pub(super) to: String,
    pub(super) relation: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Load {
    Mandatory,
    #[default]
    Retrievable,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct Rule {
    pub(super) id: String,
    #[serde(default, rename = "type")]
    kind: String,
    target: Option<String>,
    #[serde(default)]
    pub(super) load: Load,
    #[serde(default)]
    pub(super) phase: String,
    #[serde(default)]
    pub(super) budget_cost: u32,
    #[serde(default)]
    keywords: Vec<String>,
    #[serde(default)]
    when: BTreeMap<String, Vec<String>>,
    #[serde(default, alias = "select_playbooks")]
    select_harnesses: Vec<String>,
    #[serde(default)]
    pub(super) include_paths: Vec<String>,
    #[serde(default)]
    pub(super) checks: Vec<String>,
    #[serde(default)]
    pub(super) reason: String,
    pub(super) guard: Option<Guard>,
    #[serde(skip)]
    paths: GlobSet,
}

/// What a rule is held against.
pub(super) struct Facts {
    /// The contract's JSON.
    pub(super) contract: Value,
    /// Its success conditions, as [plain](words::plain) words.
    pub(super) text: String,
}

impl Index {
    pub(super) fn load(path: &Path) -> Result<Self> {
        let (origin, text) = match files::read_optional(path)? {
            Some(text) => (path.display().to_string(), text),
            None => ("the stock rules".to_owned(), stock::INDEX.to_owned()),
        };
        let mut index = Self { origin: origin.clone(), ..files::parse_json(&origin, &text)? };
        files::check_version(&origin, index.version)?;
        if index.nodes.len() > MAX_RULES {
            let message = format!("it has over {MAX_RULES} rules: remove some");
            return Err(VerifyError::new(origin, message));
        }
        let mut ids = HashSet::new();
        for rule in &mut index.nodes {
            let fault = |message| VerifyError::new(&origin, format!("`{}`: {message}", rule.id));
            if !ids.insert(rule.id.clone()) {
                return Err(fault("two rules have this id: rename one".to_owned()));
            }
            let globs = rule.when.get(PATHS).into_iter().flatten().flat_map(|glob| {
                let glob = glob.trim_start_matches("./").trim_end_matches('/');
                [glob.to_owned(), format!("{glob}/**")]
            });
            let globs = globs.map(|glob| GlobBuilder::new(&glob).literal_separator(true).build());
            let paths = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
            rule.paths = paths.map_err(|cause| fault(format!("{cause}: correct `{PATHS}`")))?;
        }
        index.budget().map(|_| index)
    }

    pub(super) fn budget(&self) -> Result<u32> {
        let given = &self.selection_policy.default_context_budget;
        let budget = match given.as_str().map(words::plain).as_deref() {
            None if given.is_null() => Some(8),
            Some("compact") => Some(8),
            Some("standard") => Some(16),
            Some("large" | "deep" | "full") => Some(32),
            _ => given.as_u64().and_then(|units| units.try_into().ok()),
        };
        let remedy = "`default_context_budget` is compact, standard, large or a whole number";
        budget.ok_or_else(|| VerifyError::new(&self.origin, remedy))
    }

    pub(super) fn max_per_phase(&self) -> usize {
        self.selection_policy.retrieval.max_retrievable_per_phase.unwrap_or(usize::MAX)
    }
}

impl Rule {
    pub(super) fn is_guard(&self) -> bool {
        self.guard.is_some() || words::is_same(&self.kind, "guard-candidate")
    }

    pub(super) fn playbooks(&self) -> &[String] {
        match &self.select_harnesses[..] {
            [] if matches!(self.kind.as_str(), "harness" | "playbook") => self.target.as_slice(),
            names => names,
        }
    }

    /// The facts that meet its conditions if all do, or else the first condition that none meets.
    pub(super) fn applies(&self, facts: &Facts) -> Result<Vec<String>, &str> {
        self.when.keys().map(|key| self.meets(key, facts).ok_or(key.as_str())).collect()
    }

    /// How well it fits, and why, unless it does not.
    pub(super) fn relevance(&self, facts: &Facts) -> Option<(usize, String)> {
        let met = self.applies(facts).unwrap_or_default();
        // Words alone do not bring in a rule for another type of task.
        let is_foreign =
            self.when.contains_key("task_type") && self.meets("task_type", facts).is_none();
        let said =
            self.keywords.iter().filter(|it| !is_foreign && words::mentions(&facts.text, it));
        let why: Vec<_> =
            met.iter().cloned().chain(said.map(|it| format!("the word `{it}`"))).collect();
        let is_for_all = self.when.is_empty() && self.keywords.is_empty();
        (is_for_all || !why.is_empty()).then(|| (why.len() + met.len(), because(&why)))
    }

    fn meets(&self, key: &str, facts: &Facts) -> Option<String> {
        let given = &facts.contract[key];
        let given = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        let found = given.iter().filter_map(Value::as_str).find(|fact| match key {
            PATHS => self.paths.is_match(fact.trim_start_matches("./")),
            _ => self.when[key].iter().any(|wanted| words::is_same(wanted, fact)),
        });
        found.map(|fact| format!("{key} `{fact}`"))
    }
}

pub(super) fn because(facts: &[String]) -> String {
    match facts {
        [] => "It applies to every task.".to_owned(),
        facts => format!("It matches {}.", facts.join(", and ")),
    }
}
