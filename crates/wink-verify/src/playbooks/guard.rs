//! What a rule enforces, once a user has opted in to it.

use serde::Deserialize;

use super::rules::Rule;
use crate::{Contract, ManualCheck};

/// Terms that are added to a contract.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Guard {
    forbidden_tools: Vec<String>,
    forbidden_paths: Vec<String>,
    protected_paths: Vec<String>,
    /// A contract with no required check gains one, which is a person's.
    needs_check: bool,
    /// Each of the contract's `forbidden` that is a path is protected.
    protects_forbidden: bool,
}

impl Guard {
    /// Tink describes its two guards only in prose, so they are known by their ids.
    pub(super) fn of(rule: &Rule) -> Option<Self> {
        rule.guard.clone().or(match rule.id.as_str() {
            "guard:release-verification-stop" => {
                Some(Self { needs_check: true, ..Self::default() })
            }
            "guard:forbidden-path-write" => {
                Some(Self { protects_forbidden: true, ..Self::default() })
            }
            _ => None,
        })
    }

    pub(super) fn tighten(self, contract: &mut Contract) {
        contract.forbidden_tools.extend(self.forbidden_tools);
        contract.forbidden_paths.extend(self.forbidden_paths);
        contract.protected_paths.extend(self.protected_paths);
        if self.protects_forbidden {
            let paths: Vec<_> = forbidden_paths(contract).cloned().collect();
            contract.protected_paths.extend(paths);
        }
        if self.needs_check && !contract.verification.has_required() {
            contract.verification.manual_checks.push(ManualCheck::new("the work has been checked"));
        }
    }
}

/// Those of the contract's `forbidden` that are paths, and not prose.
pub(super) fn forbidden_paths(contract: &Contract) -> impl Iterator<Item = &String> {
    contract.forbidden.iter().filter(|it| !it.contains(' ') && it.contains(['/', '.', '*']))
}
