//! What later runs are told, once a person has approved it.

mod entry;
mod import;
mod markdown;
mod proposal;
mod section;

use std::collections::BTreeMap;
use std::path::PathBuf;

use wink_core::Digest;
use wink_internal::redact::shapes;

pub use self::entry::{MemoryEntry, MemoryStatus};
pub use self::import::{MemoryImport, NotImported};
pub use self::proposal::MemoryProposal;
pub(crate) use self::section::{Proposed, Recalled};
use crate::{Result, Save, VerifyError, files};

const MAX_CANDIDATES: usize = 1000;
/// Of all approved texts, which every prompt carries.
const MAX_APPROVED_BYTES: usize = 128 << 10;

/// The tool with which an agent proposes an entry.
pub(crate) const TOOL: &str = "remember";

/// The entries under `memory/` of a folder such as `.wink`: one file each, in `candidate/`,
/// `approved/` or `rejected/`.
///
/// ```
/// use wink_verify::{Memory, MemoryStatus};
///
/// # let folder = tempfile::tempdir()?;
/// let memory = Memory::new(folder.path());
/// let entry = memory.propose("Run `make gen` before the tests.", None, &["run:r1".into()])?;
/// let save = memory.approve(&entry.id)?;
/// println!("Save {:?} to {}? To undo it, {}.", save.text, save.destination.display(), save.undo);
/// save.commit()?;
/// assert_eq!(memory.entries()?[0].status, MemoryStatus::Approved);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Memory {
    folder: PathBuf,
}

impl Memory {
    /// The memory in `folder`, which need not exist yet.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// Every entry: candidates, then approved and rejected ones, each oldest first. One that a
    /// merge has left in two folders counts as rejected, or else as approved.
    ///
    /// # Errors
    ///
    /// Names a file that cannot be read.
    pub fn entries(&self) -> Result<Vec<MemoryEntry>> {
        let mut by_id = BTreeMap::new();
        for status in [MemoryStatus::Candidate, MemoryStatus::Approved, MemoryStatus::Rejected] {
            for (id, path) in files::pages(&self.status_folder(status))? {
                // It may have been decided since it was listed.
                if let Some(source) = files::read_optional(&path)? {
                    by_id.insert(id.clone(), MemoryEntry::parse((id, &path), status, source)?);
                }
            }
        }
        let mut entries: Vec<_> = by_id.into_values().filter(|it| !it.text.is_empty()).collect();
        entries.sort_by(|a, b| (a.status, &a.proposed_at).cmp(&(b.status, &b.proposed_at)));
        Ok(entries)
    }

    /// [Adds a candidate](Self::add_candidate) that gives no reasons.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn propose(
        &self,
        text: &str,
        kind: Option<&str>,
        evidence: &[String],
    ) -> Result<MemoryEntry> {
        let kind = kind.map(str::to_owned);
        self.add_candidate(&MemoryProposal {
            kind,
            evidence: evidence.into(),
            ..MemoryProposal::new(text)
        })
    }

    /// Adds a candidate. If an entry says the same already, whatever its case, spacing and full
    /// stop, this gives that one instead, which may be approved or rejected. A candidate with the same
    /// evidence gains the reasons that it lacks.
    ///
    /// # Errors
    ///
    /// Fails if a text is empty, too long or seems to hold a secret, or too many candidates wait.
    pub fn add_candidate(&self, proposal: &MemoryProposal) -> Result<MemoryEntry> {
        let refuse = |message: String| VerifyError::new("memory", message);
        let proposal = proposal.checked().map_err(refuse)?;
        let entries = self.entries()?;
        let Some(known) = find_same(&entries, &proposal.text) else {
            check_queue(&entries).map_err(refuse)?;
            return self.write_candidate(&proposal);
        };
        let is_own = known.status == MemoryStatus::Candidate
            && known.id == id_of(&known.text)
            && known.evidence == proposal.evidence;
        let completed = MemoryProposal {
            text: known.text.clone(),
            kind: Some(known.kind.clone()),
            reusable_because: known.reusable_because.clone().or(proposal.reusable_because),
            left_out: known.left_out.clone().or(proposal.left_out),
            evidence: proposal.evidence,
        };
        let adds = completed.reusable_because != known.reusable_because
            || completed.left_out != known.left_out;
        if is_own && adds { self.write_candidate(&completed) } else { Ok(known.clone()) }
    }

    fn write_candidate(&self, proposal: &MemoryProposal) -> Result<MemoryEntry> {
        let id = id_of(&proposal.text);
        let path = self.status_folder(MemoryStatus::Candidate).join(format!("{id}.md"));
        let source = MemoryEntry::compose(proposal);
        files::write_file(&path, &source)?;
        MemoryEntry::parse((id, &path), MemoryStatus::Candidate, source)
    }

    /// The save that would have new runs shown the entry `id`.
    ///
    /// # Errors
    ///
    /// Fails if there is no such entry, it seems to hold a secret, or memory is full.
    pub fn approve(&self, id: &str) -> Result<Save> {
        let (entry, entries) = self.find(id)?;
        let reasons = entry.reusable_because.iter().chain(&entry.left_out);
        if reasons.chain([&entry.text]).any(|text| shapes::has_secret(text)) {
            let message = "it seems to hold a secret: remove that";
            return Err(VerifyError::new(entry.path.display(), message));
        }
        let is_kept = |it: &&MemoryEntry| it.status == MemoryStatus::Approved || it.id == entry.id;
        self.check_room(entries.iter().filter(is_kept))?;
        let undo = format!("run `wink memory reject {}`, or delete that file", entry.id);
        self.shift(&entry, MemoryStatus::Approved, "approve memory", undo)
    }

    /// The save that would keep the entry `id` out of prompts, and from being proposed again.
    ///
    /// # Errors
    ///
    /// Fails if there is no such entry.
    pub fn reject(&self, id: &str) -> Result<Save> {
        let (entry, _) = self.find(id)?;
        let undo = format!("run `wink memory approve {}`, or delete that file", entry.id);
        self.shift(&entry, MemoryStatus::Rejected, "reject memory", undo)
    }

    fn status_folder(&self, status: MemoryStatus) -> PathBuf {
        self.folder.join(format!("memory/{status}"))
    }

    /// The entry `id`, and all.
    fn find(&self, id: &str) -> Result<(MemoryEntry, Vec<MemoryEntry>)> {
        let entries = self.entries()?;
        let entry = entries.iter().find(|entry| entry.id == id).cloned().ok_or_else(|| {
            let message = format!("there is no entry `{id}`: `wink memory list` shows them");
            VerifyError::new(self.folder.join("memory").display(), message)
        })?;
        Ok((entry, entries))
    }

    fn check_room<'a>(&self, kept: impl Iterator<Item = &'a MemoryEntry>) -> Result<()> {
        if kept.map(|entry| entry.text.len()).sum::<usize>() <= MAX_APPROVED_BYTES {
            return Ok(());
        }
        let message =
            format!("approved entries may total {} KiB: reject some", MAX_APPROVED_BYTES >> 10);
        Err(VerifyError::new(self.status_folder(MemoryStatus::Approved).display(), message))
    }

    fn shift(
        &self,
        entry: &MemoryEntry,
        status: MemoryStatus,
        operation: &str,
        undo: String,
    ) -> Result<Save> {
        let destination =
            self.status_folder(status).join(entry.path.file_name().unwrap_or_default());
        let mut save = Save::new(&self.folder, operation, destination.clone(), &entry.text);
        (save.id, save.undo, save.evidence) = (entry.id.clone(), undo, entry.evidence.clone());
        save.reusable_because.clone_from(&entry.reusable_because);
        save.left_out.clone_from(&entry.left_out);
        if entry.status == status {
            return Ok(save);
        }
        save.setting(&destination, Some(&entry.source))?.setting(&entry.path, None)
    }
}

/// The entry that says what `text` says. It looks from the back, so that a rejected one comes first.
fn find_same<'a>(entries: &'a [MemoryEntry], text: &str) -> Option<&'a MemoryEntry> {
    let id = id_of(text);
    let meaning = gist(text);
    entries.iter().rfind(|it| it.id == id || gist(&it.text) == meaning)
}

fn candidates(entries: &[MemoryEntry]) -> usize {
    entries.iter().filter(|it| it.status == MemoryStatus::Candidate).count()
}

fn check_queue(entries: &[MemoryEntry]) -> Result<(), String> {
    if candidates(entries) < MAX_CANDIDATES {
        return Ok(());
    }
    Err(format!("{MAX_CANDIDATES} candidates wait: a person must decide some"))
}

fn id_of(text: &str) -> String {
    format!("{:.10}", Digest::of(gist(text)))
}

/// What is left of `text` without its case, its spacing and its closing marks.
fn gist(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    words.to_lowercase().trim_end_matches(['.', '!', '。', ' ']).to_owned()
}
