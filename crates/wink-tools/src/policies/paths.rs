//! Which files may change.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet};
use wink_fs::{ChangeSet, Workspace, with_literal_brackets};
use wink_prompt::{Denial, Policy, Proposal};

use crate::names::quoted;

/// Rolls back any call that adds, changes or deletes a workspace file against the rules.
///
/// It judges what a call really staged, so the spelling of a path, a link, or removing a parent
/// folder makes no difference. It does not limit reading: use a mount's `exclude` for that.
///
/// As in `.gitignore`, a glob that matches a folder covers all that is in it, `*` stops at `/`, and
/// a glob with no `/` at its start or in its middle matches at any depth. `[slug]` matches a name
/// that is written so, as well as one of its letters.
#[derive(Clone, Debug, Default)]
pub struct PathRules {
    allowed: Vec<Rule>,
    denied: Vec<Rule>,
}

/// A glob that [`PathRules`] cannot use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{glob}` is not a valid glob: {reason}; write one such as `src/**` or `*.lock`")]
pub struct BadGlob {
    glob: String,
    reason: String,
}

impl PathRules {
    /// Rules that allow everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows changes to `glob`. Once there is such a rule, only what is allowed may change.
    ///
    /// # Errors
    ///
    /// Fails if the glob is malformed, or could match no path.
    pub fn allow(mut self, glob: &str) -> Result<Self, BadGlob> {
        self.allowed.push(Rule::new(glob, false)?);
        Ok(self)
    }

    /// Denies changes to `glob`, even where they are allowed. Case is ignored, as some file
    /// systems ignore it.
    ///
    /// # Errors
    ///
    /// As for [`allow`](Self::allow).
    pub fn deny(mut self, glob: &str) -> Result<Self, BadGlob> {
        self.denied.push(Rule::new(glob, true)?);
        Ok(self)
    }

    /// Whether `path`, from the workspace's root, may change.
    pub fn allows(&self, path: &str) -> bool {
        self.judge(path).is_ok()
    }

    fn judge(&self, path: &str) -> Result<(), Denial> {
        let covers = |rule: &&Rule| rule.matcher.is_match(path);
        if let Some(Rule { glob, .. }) = self.denied.iter().find(covers) {
            let reason = format!("`{path}` may not be changed, since it matches `{glob}`");
            return Err(Denial::new(reason, "Leave it as it is, and change only other files."));
        }
        if self.allowed.is_empty() || self.allowed.iter().any(|rule| covers(&rule)) {
            return Ok(());
        }
        let globs = quoted(self.allowed.iter().map(|rule| &rule.glob), " or ");
        let reason = format!("`{path}` is outside the paths that may be changed");
        Err(Denial::new(reason, format!("Change only files that match {globs}.")))
    }
}

impl Policy for PathRules {
    fn check_files(&self, files: &Workspace) -> Result<(), wink_core::BoxError> {
        self.allowed.iter().chain(&self.denied).try_for_each(|Rule { glob, .. }| {
            respelt(glob, files).map_or(Ok(()), |right| {
                let fault = format!("the path rule `{glob}` is not a path in the workspace");
                Err(format!("{fault}, and would match nothing: write `{right}`").into())
            })
        })
    }

    fn check(&self, _: &Proposal<'_>) -> Result<(), Denial> {
        Ok(())
    }

    fn check_changes(&self, _: &Proposal<'_>, changes: &ChangeSet) -> Result<(), Denial> {
        changes.files().try_for_each(|change| self.judge(change.path()))
    }
}

/// How the workspace spells `glob`, if that names a mounted file by its path on the host.
fn respelt(glob: &str, files: &Workspace) -> Option<String> {
    let end =
        glob.find(['*', '?', '[', '{']).map_or(Some(glob.len()), |at| glob[..at].rfind('/'))?;
    let literal = &glob[..end];
    let rest = &glob[end..];
    let within = literal.trim_start_matches("./").trim_matches('/');
    // A bare name matches at any depth.
    if !glob.trim_end_matches('/').contains('/') || within.is_empty() || files.exists(within) {
        return None;
    }
    let origin = files.origin();
    let has_root = origin.mounts().iter().any(|mount| mount.at().is_empty());
    origin.mounts().iter().find_map(|mount| {
        let from_mount = (!has_root).then(|| mount.host_path().join(within));
        let places = [PathBuf::from(literal)].into_iter().chain(from_mount);
        places.flat_map(|place| place.canonicalize()).find_map(|real| {
            let right = Path::new(mount.at()).join(real.strip_prefix(mount.host_path()).ok()?);
            let right = right.to_str()?.trim_end_matches('/');
            (right != within).then(|| format!("/{right}{rest}").replace("//", "/"))
        })
    })
}

#[derive(Clone, Debug)]
struct Rule {
    glob: String,
    matcher: GlobSet,
}

impl Rule {
    fn new(glob: &str, ignores_case: bool) -> Result<Self, BadGlob> {
        let bad = |reason: String| BadGlob { glob: glob.to_owned(), reason };
        let whole = glob.trim_end_matches('/');
        let rooted = whole.strip_prefix("./").or(whole.strip_prefix('/')).unwrap_or(whole);
        // A rule that silently matched nothing would protect nothing.
        if glob.starts_with('!') || rooted.split('/').any(|name| matches!(name, "" | "." | "..")) {
            return Err(
                bad("it may not start with `!`, or have an empty, `.` or `..` part".into()),
            );
        }
        let depth = if whole.contains('/') { "" } else { "**/" };
        let compile = |rooted: &str, below| {
            let pattern = format!("{depth}{rooted}{below}");
            let mut builder = GlobBuilder::new(&pattern);
            builder.literal_separator(true).case_insensitive(ignores_case).build()
        };
        let pair = |glob: &str| Ok([compile(glob, "")?, compile(glob, "/**")?]);
        let literal = with_literal_brackets(rooted).and_then(|glob| pair(&glob).ok());
        let plain: Result<_, globset::Error> =
            pair(rooted).or_else(|error| literal.clone().ok_or(error));
        let matcher = plain
            .and_then(|plain| GlobSet::new(plain.into_iter().chain(literal.into_iter().flatten())));
        let matcher = matcher.map_err(|error| bad(error.kind().to_string()))?;
        Ok(Self { glob: glob.to_owned(), matcher })
    }
}
