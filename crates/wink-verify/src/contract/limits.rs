//! The policy that keeps a run off a contract's forbidden tools and paths.

use std::path::PathBuf;

use wink_fs::ChangeSet;
use wink_prompt::{Denial, Policy, Proposal};
use wink_tools::policies::PathRules;

use super::Contract;
use crate::VerifyError;

pub(super) struct Limits {
    tools: Vec<String>,
    /// What may not change, and what may not even be seen.
    frozen: PathRules,
    pub(super) concealed: PathRules,
    judges: Vec<PathBuf>,
}

impl Limits {
    pub(super) fn of(contract: &Contract) -> Result<Self, VerifyError> {
        let deny = |key: &str, rules: PathRules, globs: &[String]| {
            let mut globs = globs.iter().map(|glob| glob.trim().replace('\\', "/"));
            let rules = globs.try_fold(rules, |rules, glob| rules.deny(&glob));
            rules.map_err(|bad| contract.fault(format!("`{key}`: {bad}")))
        };
        let concealed = deny("forbidden_paths", PathRules::new(), &contract.forbidden_paths)?;
        let frozen = deny("protected_paths", concealed.clone(), &contract.protected_paths)?;
        let mut tools: Vec<_> =
            contract.forbidden_tools.iter().map(|name| name.trim().to_lowercase()).collect();
        // The one suite whose tools do not begin with its name.
        if tools.iter().any(|name| name == "files") {
            tools.extend(wink_tools::files().iter().map(|tool| tool.spec().name().to_owned()));
        }
        Ok(Self { tools, frozen, concealed, judges: contract.judges.clone() })
    }

    fn forbids(&self, tool: &str) -> bool {
        let tool = tool.to_lowercase();
        self.tools.iter().any(|name| match name.strip_suffix('*') {
            Some(start) => tool.starts_with(start),
            None => tool.strip_prefix(name).is_some_and(|it| it.is_empty() || it.starts_with('_')),
        })
    }
}

impl Policy for Limits {
    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        if self.forbids(call.tool) {
            let reason = format!("the contract forbids `{}`", call.tool);
            return Err(Denial::new(reason, "Do the task without it."));
        }
        Ok(())
    }

    fn check_changes(&self, call: &Proposal<'_>, changes: &ChangeSet) -> Result<(), Denial> {
        self.frozen.check_changes(call, changes)?;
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
