//! The files that a pull request may not change.

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{DeliveryError, Result};

/// The files that a pull request may not change, as lines of a `.gitignore`. Case is ignored.
///
/// A forge runs a branch's CI definitions as soon as it is pushed, often with secrets. The others
/// decide who must review a change, what the review shows, or what git fetches and runs.
pub const PROTECTED_PATHS: &[&str] = &[
    "/.github",
    "/.gitea",
    "/.forgejo",
    "/.gitlab",
    "*.gitlab-ci.yml",
    "/.buildkite",
    "/.circleci",
    "/.cirrus.*",
    "/.drone.*",
    "/.travis.yml",
    "/.woodpecker*",
    "azure-pipelines.y*ml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile*",
    "CODEOWNERS",
    ".git",
    ".gitattributes",
    ".gitmodules",
    ".lfsconfig",
    ".githooks",
    ".husky",
    ".pre-commit-config.yaml",
];

/// [`PROTECTED_PATHS`], less those that are allowed.
#[derive(Clone, Debug)]
pub(crate) struct Protection {
    protected: Gitignore,
    allowed: Gitignore,
}

impl Default for Protection {
    fn default() -> Self {
        // A test holds that every one of these compiles.
        let protected = matcher(PROTECTED_PATHS, true).unwrap_or_else(|_| Gitignore::empty());
        Self { protected, allowed: Gitignore::empty() }
    }
}

impl Protection {
    pub(crate) fn allowing(globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        Ok(Self { allowed: matcher(globs, false)?, ..Self::default() })
    }

    /// `name` is from the top of the repository.
    pub(crate) fn covers(&self, name: &str) -> bool {
        let is_in = |rules: &Gitignore| rules.matched_path_or_any_parents(name, false).is_ignore();
        is_in(&self.protected) && !is_in(&self.allowed)
    }
}

fn matcher(
    globs: impl IntoIterator<Item = impl AsRef<str>>,
    ignores_case: bool,
) -> Result<Gitignore> {
    let malformed = |cause: ignore::Error| DeliveryError::Glob(cause.to_string());
    let mut rules = GitignoreBuilder::new(".");
    rules.allow_unclosed_class(false).case_insensitive(ignores_case).map_err(malformed)?;
    for glob in globs {
        let glob = glob.as_ref();
        if glob.trim().is_empty() || glob.starts_with('#') || glob.starts_with("./") {
            return Err(DeliveryError::Glob(format!("{glob:?} would match no file")));
        }
        rules.add_line(None, glob).map_err(malformed)?;
    }
    rules.build().map_err(malformed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn protected_paths_match_in_any_case_and_only_the_allowed_ones_are_lifted() {
        let protection = Protection::allowing([".github/workflows/docs.yml"]).unwrap();
        for name in [".github", ".GitHub/workflows/a.yml", ".gitlab-ci.yml", "docs/CODEOWNERS"] {
            assert!(protection.covers(name), "{name}");
        }
        for name in [".github/workflows/docs.yml", "src/.github.rs", "a/.github/b", ".gitignore"] {
            assert!(!protection.covers(name), "{name}");
        }
    }

    #[test]
    fn a_glob_that_could_allow_nothing_is_refused() {
        for glob in ["", "./.github", "a[", "{a,b"] {
            let refused = Protection::allowing([glob]);
            assert!(matches!(refused, Err(DeliveryError::Glob(_))), "{glob}");
        }
    }
}
