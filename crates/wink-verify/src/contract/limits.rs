//! The policy that keeps a run off a contract's forbidden tools and paths.

use std::path::PathBuf;

use wink_fs::{ChangeSet, EntryKind, Workspace};
use wink_prompt::{Denial, Policy, Proposal, Toolset};
use wink_tools::policies::PathRules;

use super::Contract;
use crate::Result;

/// wink's own suites and tools. One contract may serve agents that have them and agents that do not.
const STOCK: &str = "files files:read ls read_file glob grep write_file edit_file rm shell_execute \
    evaluate_python planning_setup_plan planning_add_step planning_update_step planning_read_plan \
    ask_user task memory remember read_skill_file read_section open_sections vendor";

#[derive(Clone)]
pub(super) struct Limits {
    tools: Vec<String>,
    /// What may not change, and what may not even be seen.
    frozen: PathRules,
    pub(super) concealed: PathRules,
    /// What may only be added to.
    preserved: PathRules,
    judges: Vec<PathBuf>,
}

impl Limits {
    pub(super) fn of(contract: &Contract) -> Result<Self> {
        let deny = |key: &str, rules: PathRules, globs: &[String]| {
            let mut globs = globs.iter().map(|glob| glob.trim().replace('\\', "/"));
            let rules = globs.try_fold(rules, |rules, glob| {
                // The sandbox's name for the root.
                let rooted = glob.strip_prefix("/workspace/").map(|rest| format!("/{rest}"));
                rooted.into_iter().try_fold(rules.deny(&glob)?, |rules, it| rules.deny(&it))
            });
            rules.map_err(|bad| contract.fault(format!("`{key}`: {bad}")))
        };
        let concealed = deny("forbidden_paths", PathRules::new(), &contract.forbidden_paths)?;
        let frozen = deny("protected_paths", concealed.clone(), &contract.protected_paths)?;
        let mut tools: Vec<_> =
            contract.forbidden_tools.iter().map(|name| name.trim().to_lowercase()).collect();
        // The suites whose tools do not begin with their names.
        let names = |set: Toolset| set.iter().map(|it| it.spec().name().to_owned()).collect();
        let of_suites = tools.iter().flat_map(|name| match name.as_str() {
            "files" => names(wink_tools::files()),
            "files:read" => names(wink_tools::read_only_files()),
            "memory" => vec![crate::memory::TOOL.to_owned()],
            _ => Vec::new(),
        });
        tools.extend(of_suites.collect::<Vec<_>>());
        let preserved = deny("preserved_paths", PathRules::new(), &contract.preserved_paths)?;
        Ok(Self { tools, frozen, concealed, preserved, judges: contract.judges.clone() })
    }

    /// A staged change that a link of the host's makes one to a guarded path. Finding the links
    /// takes a walk of all files, so this is for the judge, and not for each call.
    pub(super) fn evasion(&self, workspace: &Workspace) -> Option<String> {
        let staged = workspace.staged();
        let original = workspace.pristine();
        let entries = staged.changes_files().then(|| original.walk("").ok())??;
        entries.iter().filter(|entry| entry.kind() == EntryKind::Link).find_map(|link| {
            let target = original.entry(link.path()).ok()?;
            staged.files().find_map(|change| {
                let rest = change.path().strip_prefix(target.path());
                let rest = rest.filter(|it| it.is_empty() || it.starts_with('/'))?;
                let alias = format!("{}{}", link.path(), rest);
                let is_kept = change.before().is_some() && !self.preserved.allows(&alias);
                (is_kept || !self.frozen.allows(&alias)).then(|| {
                    format!("`{}` has changed, and a link makes it `{alias}`.", change.path())
                })
            })
        })
    }

    fn forbids(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| covers(name, tool))
    }
}

impl Policy for Limits {
    fn check_tools(&self, tools: &[&str]) -> Result<(), wink_core::BoxError> {
        let known = || STOCK.split(' ').chain(tools.iter().copied());
        let is_unknown = |name: &&String| !known().any(|tool| covers(name, tool));
        let Some(name) = self.tools.iter().find(is_unknown) else { return Ok(()) };
        let remedy = wink_internal::suggest::closest(name, known())
            .map_or("remove it".to_owned(), |near| format!("did you mean `{near}`?"));
        Err(format!("the contract's `forbidden_tools` has `{name}`, which names no tool: {remedy}")
            .into())
    }

    fn check_files(&self, files: &Workspace) -> Result<(), wink_core::BoxError> {
        [&self.frozen, &self.preserved].iter().try_for_each(|rules| rules.check_files(files))
    }

    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        if self.forbids(call.tool) {
            let reason = format!("the contract forbids `{}`", call.tool);
            return Err(Denial::new(reason, "Do the task without it."));
        }
        Ok(())
    }

    fn check_changes(&self, call: &Proposal<'_>, changes: &ChangeSet) -> Result<(), Denial> {
        self.frozen.check_changes(call, changes)?;
        // A file that the run has added stays its own.
        let mut guarded = changes.files().filter(|change| !self.preserved.allows(change.path()));
        let original = call.workspace.pristine();
        if let Some(change) = guarded.find(|change| original.exists(change.path())) {
            let reason = format!("`{}` must stay as it is", change.path());
            return Err(Denial::new(reason, "Put what you add in a new file."));
        }
        for mount in call.workspace.origin().mounts() {
            let inside = self.judges.iter().flat_map(|file| file.strip_prefix(mount.host_path()));
            for rest in inside {
                let path = format!("{}/{}", mount.at(), rest.display());
                let path = path.trim_matches('/');
                if changes.files().any(|change| change.path().eq_ignore_ascii_case(path)) {
                    let reason = format!("`{path}` says how this run is judged");
                    return Err(Denial::new(reason, "Leave it as it is, and meet its terms."));
                }
            }
        }
        Ok(())
    }
}

/// Whether an entry of `forbidden_tools` stands for `tool`.
fn covers(name: &str, tool: &str) -> bool {
    let tool = tool.to_lowercase();
    match name.strip_suffix('*') {
        Some(start) => tool.starts_with(start),
        None => tool.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with('_')),
    }
}
