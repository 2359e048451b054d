//! Ways of working that a run can be given, and the rules that choose among them.

mod guard;
mod review;
mod rules;
mod select;
mod selection;
pub(crate) mod stock;
mod usage;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use self::review::{Advice, PlaybookReview, Recommendation};
use self::rules::Index;
pub use self::selection::Selection;
pub use self::usage::{ContextCost, PlaybookUsage};
use crate::{Result, VerifyError, files};

const MAX_PLAYBOOK_BYTES: usize = 64 << 10;

/// A way of working, in Markdown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Playbook {
    /// The name of its file.
    pub name: String,
    /// Its text.
    pub body: String,
}

impl Playbook {
    /// A playbook that is in no folder.
    pub fn new(name: impl Into<String>, body: impl Into<String>) -> Self {
        Self { name: name.into(), body: body.into() }
    }

    /// Reads the file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or is over 64 KiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let body = files::with_readable_head(&files::read(path)?, "# ");
        if body.len() > MAX_PLAYBOOK_BYTES {
            let message =
                format!("a playbook has at most {} KiB: shorten it", MAX_PLAYBOOK_BYTES >> 10);
            return Err(VerifyError::new(path.display(), message));
        }
        Ok(Self::new(path.file_stem().unwrap_or_default().to_string_lossy(), body))
    }

    /// The first item of its first numbered list.
    pub fn first_step(&self) -> Option<&str> {
        self.body.split(['\n', '\r']).find_map(|line| line.trim().strip_prefix("1. "))
    }
}

/// The playbooks and rules of a folder such as `.wink`, over the stock ones.
///
/// ```
/// use wink_verify::{Contract, Playbooks};
///
/// let selection = Playbooks::open("no-such-folder")?.select(&Contract::new("bug_fix"))?;
/// assert_eq!(selection.playbooks[0].name, "bug-fix");
/// # Ok::<(), wink_verify::VerifyError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Playbooks {
    folder: PathBuf,
    /// The folder of the playbooks themselves.
    pages: PathBuf,
    index: Index,
    /// Those that are not retired. No body is read until it is chosen.
    known: BTreeMap<String, PlaybookSource>,
    budget: Option<u32>,
    wanted: Vec<String>,
    drafts: Vec<Playbook>,
    guards: Vec<String>,
}

#[derive(Clone, Debug)]
enum PlaybookSource {
    BuiltIn(&'static str),
    File(PathBuf),
}

impl PlaybookSource {
    fn bytes(&self) -> usize {
        match self {
            Self::BuiltIn(body) => body.len(),
            Self::File(path) => {
                path.metadata().map_or(0, |it| it.len().try_into().unwrap_or(usize::MAX))
            }
        }
    }

    fn load(&self, name: &str) -> Result<Playbook> {
        match self {
            Self::BuiltIn(body) => Ok(Playbook::new(name, *body)),
            Self::File(path) => Playbook::load(path),
        }
    }
}

impl Playbooks {
    /// Reads `rules/index.json` and lists `playbooks/`, or else Tink's `harnesses/`. The stock rules
    /// stand in for a missing index, and a stock playbook for a missing file, unless it is in
    /// `playbooks/retired/`.
    ///
    /// # Errors
    ///
    /// Names the file, the key and the remedy.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self> {
        let folder = folder.into();
        let candidates = ["playbooks", "harnesses"].map(|name| folder.join(name));
        let pages =
            candidates.iter().find(|pages| pages.is_dir()).unwrap_or(&candidates[0]).clone();
        let mut known: BTreeMap<_, _> = stock::PLAYBOOKS
            .map(|(name, body)| (name.to_owned(), PlaybookSource::BuiltIn(body)))
            .into();
        for (retired, _) in files::pages(&pages.join("retired"))? {
            known.remove(&retired);
        }
        let own = files::pages(&pages)?.into_iter();
        known.extend(own.map(|(name, path)| (name, PlaybookSource::File(path))));
        let index = Index::load(&folder.join(stock::INDEX_PATH))?;
        let (wanted, drafts, guards) = Default::default();
        Ok(Self { folder, pages, index, known, budget: None, wanted, drafts, guards })
    }

    /// Sets how much may be chosen beyond what is mandatory, in place of the index's budget. A rule
    /// costs its `budget_cost`, or one for each 2 KiB of its playbooks if that is more.
    pub fn with_budget(self, budget: u32) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// Always chooses the playbook `name`.
    pub fn using(mut self, name: impl Into<String>) -> Self {
        self.wanted.push(name.into());
        self
    }

    /// Adds a playbook for the runs of this selection alone.
    pub fn with_draft(mut self, draft: Playbook) -> Self {
        self.drafts.push(draft);
        self
    }

    /// Opts in to the guard of the rule `id`, which is then enforced wherever the rule applies.
    pub fn with_guard(mut self, id: impl Into<String>) -> Self {
        self.guards.push(id.into());
        self
    }
}
