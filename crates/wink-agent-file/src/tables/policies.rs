//! An agent file's `policies` tables. A rule that could never apply or be met is a mistake.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use wink_prompt::{Policy, PromptBuilder, Section};
use wink_tools::policies::{Allowlist, CallLimit, PathRules, ReadBeforeWrite};
use wink_tools::policies::{SequentialDependency, SetArguments};

use crate::Result;
use crate::names::check_known;
use crate::source::Source;
use crate::tables::rule::Rule;
use crate::values::{Maybe, Name, Spanned, to_json};

const VENDOR_TOOLS: [&str; 3] = ["vendor_read", "vendor_edit", "vendor_execute"];

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a `[policies]` table")]
pub(crate) struct Policies {
    /// If set, only these tools may be called.
    allow: Option<Vec<Name>>,
    /// Rules for the calls that wait for a person's approval.
    approval: Vec<Rule>,
    /// Rules for the calls that are always refused.
    deny: Vec<Rule>,
    /// For each tool, argument values that replace whatever the model wrote.
    #[schemars(with = "BTreeMap<String, serde_json::Map<String, serde_json::Value>>")]
    set_arguments: BTreeMap<Name, toml::Table>,
    /// For each tool, the tools that must have succeeded before it is called.
    pub(crate) requires: BTreeMap<Name, Vec<Name>>,
    /// For each tool, the most calls in a run. Successful calls count, and so do external calls
    /// that failed.
    max_calls: BTreeMap<Name, usize>,
    /// Limits which workspace files may change.
    write_paths: Option<WritePaths>,
    /// Denies writing a file that has not been read, judged by a call's `path` or `file_path`
    /// argument.
    read_before_write: Option<ReadersAndWriters>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table with `allow` or `deny`")]
struct WritePaths {
    /// If set, only files that match these globs may change.
    allow: Option<Spanned<Vec<Name>>>,
    /// Files that match these globs may not change.
    deny: Vec<Name>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with `read` and `write`")]
struct ReadersAndWriters {
    /// The tools that read a file.
    read: Spanned<Vec<Name>>,
    /// The tools that write a file.
    write: Vec<Name>,
}

/// What can carry policies.
pub(crate) trait Guarded {
    fn guard(self, policy: impl Policy) -> Self;
}

impl Guarded for Section {
    fn guard(self, policy: impl Policy) -> Self {
        self.policy(policy)
    }
}

impl Guarded for PromptBuilder {
    fn guard(self, policy: impl Policy) -> Self {
        self.policy(policy)
    }
}

impl Policies {
    /// Adds the policies to `target`, whose tools are `governed`.
    pub(crate) fn apply<T: Guarded>(
        &self,
        mut target: T,
        governed: &[String],
        source: &Source,
    ) -> Result<T> {
        let writers = self.read_before_write.iter().flat_map(|table| &table.write);
        let subjects = self.requires.keys().chain(self.max_calls.keys()).chain(writers);
        let rules = self.approval.iter().chain(&self.deny);
        let subjects =
            subjects.chain(rules.map(|rule| &rule.tool)).chain(self.set_arguments.keys());
        check_known(subjects, governed, "under these policies", source)?;
        target = target
            .maybe(self.allow.as_ref(), |it, allowed| it.guard(Allowlist::new(plain(allowed))));
        for (tool, prerequisites) in &self.requires {
            target = target.guard(SequentialDependency::new(tool.get_ref(), plain(prerequisites)));
        }
        for (tool, max) in &self.max_calls {
            target = target.guard(CallLimit::new(tool.get_ref(), *max));
        }
        if let Some(ReadersAndWriters { read, write }) = &self.read_before_write {
            let read = filled(read, "`read` is empty: name the tools that read", source)?;
            target = target.guard(ReadBeforeWrite::new(plain(read), plain(write)));
        }
        if let Some(table) = &self.write_paths {
            target = target.guard(table.rules(source)?);
        }
        for (tool, values) in &self.set_arguments {
            if VENDOR_TOOLS.contains(&tool.get_ref().as_str()) {
                let fault =
                    "a vendor's own tool takes no other arguments: write a rule under `deny`";
                return Err(source.error(tool.span(), fault));
            }
            let set = |policy: SetArguments, (name, value)| policy.with(name, to_json(value));
            target = target.guard(values.iter().fold(SetArguments::new(tool.get_ref()), set));
        }
        for rule in &self.deny {
            target = target.guard(rule.denial(source)?);
        }
        for rule in &self.approval {
            target = target.guard(rule.approval(source)?);
        }
        Ok(target)
    }

    /// The tools that the table names, and which may be anywhere in the agent.
    pub(crate) fn references(&self) -> impl Iterator<Item = &Name> {
        let readers = self.read_before_write.iter().map(|table| table.read.get_ref());
        self.allow.iter().chain(self.requires.values()).chain(readers).flatten()
    }
}

impl WritePaths {
    fn rules(&self, source: &Source) -> Result<PathRules> {
        let mut rules = PathRules::new();
        if let Some(allowed) = &self.allow {
            let remedy = "`allow` is empty: list globs, or forbid all with `deny = [\"*\"]`";
            for glob in filled(allowed, remedy, source)? {
                rules =
                    rules.allow(glob.get_ref()).map_err(|bad| source.error(glob.span(), bad))?;
            }
        }
        self.deny.iter().try_fold(rules, |rules, glob| {
            rules.deny(glob.get_ref()).map_err(|bad| source.error(glob.span(), bad))
        })
    }
}

/// Refuses tools that wait for each other, within one table or across several.
pub(crate) fn check_cycles(tables: &[&Policies], source: &Source) -> Result<()> {
    let mut waiting: BTreeMap<&Name, Vec<&Name>> = BTreeMap::new();
    for (tool, prerequisites) in tables.iter().flat_map(|table| &table.requires) {
        waiting.entry(tool).or_default().extend(prerequisites);
    }
    let blocker = |waiting: &BTreeMap<&Name, Vec<_>>, tool: &Name| {
        waiting[tool].iter().copied().find(|other: &&Name| waiting.contains_key(other))
    };
    while let Some(free) = waiting.keys().copied().find(|tool| blocker(&waiting, tool).is_none()) {
        waiting.remove(free);
    }
    // Each tool that is left waits for another that is left, so following them leads to a cycle.
    let cycle = crate::cycle::find(waiting.keys().next().copied(), |tool| blocker(&waiting, tool));
    let Some(last) = cycle.last() else { return Ok(()) };
    let names: Vec<_> = cycle.iter().map(|name| name.get_ref().as_str()).collect();
    let message =
        format!("`{}`, so none can ever run: remove one requirement", names.join("` requires `"));
    Err(source.error(last.span(), message))
}

fn plain(names: &[Name]) -> impl Iterator<Item = &String> {
    names.iter().map(Spanned::get_ref)
}

fn filled<'a>(
    list: &'a Spanned<Vec<Name>>,
    otherwise: &str,
    source: &Source,
) -> Result<&'a [Name]> {
    match list.get_ref().as_slice() {
        [] => Err(source.error(list.span(), otherwise)),
        names => Ok(names),
    }
}
