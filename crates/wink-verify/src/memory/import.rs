//! Making candidates of the notes in `lessons.md`, `mistakes.md` and `preferences.md`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::entry::DEFAULT_KIND;
use super::markdown::{self, Note};
use super::{MAX_CANDIDATES, Memory, MemoryEntry, MemoryProposal, MemoryStatus, id_of};
use crate::{Result, VerifyError, files};

pub(super) const KINDS: [&str; 3] = ["lesson", "mistake", "preference"];
/// Where the files may be, within a folder that is given.
const PLACES: [&str; 3] = ["", "memory", ".tink/memory"];
/// The most entries that one file may have.
const MAX_NOTES: usize = 10_000;

/// What [`Memory::import`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct MemoryImport {
    /// The new candidates.
    pub proposed: Vec<MemoryEntry>,
    /// The entries that said the same already, which keep their status.
    pub known: Vec<MemoryEntry>,
    /// The entries that cannot be proposed as they are.
    pub refused: Vec<NotImported>,
    /// What was not taken for entries: a template, a comment, or another file of a folder.
    pub ignored: Vec<NotImported>,
}

/// Something that an import has left where it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[non_exhaustive]
#[display("{place}: {reason}")]
pub struct NotImported {
    /// The file, and the lines in it.
    pub place: String,
    /// Why, and any remedy.
    pub reason: String,
}

impl Memory {
    /// Proposes each entry of the Markdown files at `paths`, and approves none. For a folder, those
    /// are its `lessons.md`, `mistakes.md` and `preferences.md`, or else those of its `.tink/memory`.
    /// An entry's kind comes from its file's name. Importing again adds nothing.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// let file = folder.path().join("mistakes.md");
    /// std::fs::write(&file, "# Mistakes\n\n- Do not edit `gen/` by hand.\n")?;
    /// let import = wink_verify::Memory::new(folder.path().join(".wink")).import([file])?;
    /// assert_eq!(import.proposed[0].kind, "mistake");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Fails before it proposes anything if a file cannot be read, or a folder has none of those files.
    pub fn import(
        &self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<MemoryImport> {
        let mut import = MemoryImport::default();
        let mut notes = Vec::new();
        for path in paths {
            for file in files_at(path.as_ref(), &mut import.ignored)? {
                let read = read(&file, &mut import.ignored)?;
                notes.extend(read.into_iter().map(|note| (file.clone(), note)));
            }
        }
        let entries = self.entries()?;
        let mut room = MAX_CANDIDATES.saturating_sub(super::candidates(&entries));
        let mut by_id = HashMap::new();
        // Rejected entries come last, and so prevail.
        for entry in entries {
            by_id.extend([(id_of(&entry.text), entry.clone()), (entry.id.clone(), entry)]);
        }
        let mut over = Vec::new();
        for (file, note) in notes {
            let place = format!("{}:{}", file.display(), note.line);
            let (proposal, bare) = proposal(&file, &place, &note);
            // What was rejected stays so under any heading.
            let rejected =
                by_id.get(&id_of(&bare)).filter(|it| it.status == MemoryStatus::Rejected);
            if let Some(known) = by_id.get(&id_of(&proposal.text)).or(rejected) {
                import.known.push(known.clone());
                continue;
            }
            match proposal.checked() {
                Ok(_) if room == 0 => over.push(place),
                Ok(proposal) => {
                    let entry = self.write_candidate(&proposal)?;
                    by_id.insert(entry.id.clone(), entry.clone());
                    room -= 1;
                    import.proposed.push(entry);
                }
                Err(reason) => import.refused.push(NotImported { place, reason }),
            }
        }
        import.refused.extend(over.first().map(|first| NotImported {
            place: first.clone(),
            reason: format!(
                "it and {} later entries have no room among {MAX_CANDIDATES} candidates: decide some of those",
                over.len() - 1
            ),
        }));
        Ok(import)
    }
}

fn files_at(path: &Path, ignored: &mut Vec<NotImported>) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let is_named = |name: &str| KINDS.contains(&name.to_lowercase().trim_end_matches('s'));
    for folder in PLACES.map(|place| path.join(place)).into_iter().filter(|it| it.is_dir()) {
        let pages = files::pages(&folder)?.into_iter();
        let found: Vec<_> = pages.filter(|(name, _)| is_named(name)).map(|(_, it)| it).collect();
        if found.is_empty() {
            continue;
        }
        // Tink keeps notes of no fixed form there.
        for layer in
            ["approved", "candidate"].map(|it| folder.join(it)).iter().filter(|it| it.is_dir())
        {
            ignored.extend(files::pages(layer)?.into_iter().map(|(_, page)| NotImported {
                place: page.display().to_string(),
                reason: "it is not one of the three files: name it to import it".to_owned(),
            }));
        }
        return Ok(found);
    }
    let message = "it has no lessons.md, mistakes.md or preferences.md: name the files to import";
    Err(VerifyError::new(path.display(), message))
}

fn read(file: &Path, ignored: &mut Vec<NotImported>) -> Result<Vec<Note>> {
    let notes = markdown::read(&files::read(file)?, kind_of(file));
    if notes.entries.len() > MAX_NOTES {
        let message = format!("it has over {MAX_NOTES} entries: split it");
        return Err(VerifyError::new(file.display(), message));
    }
    ignored.extend(notes.set_aside.iter().map(|[first, last]| NotImported {
        place: format!("{}:{first}-{last}", file.display()),
        reason: "it is a template, front matter or a comment".to_owned(),
    }));
    Ok(notes.entries)
}

fn kind_of(file: &Path) -> &'static str {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    KINDS.into_iter().find(|kind| name.contains(kind)).unwrap_or(DEFAULT_KIND)
}

/// The proposal of `note`, and its text without its topics.
fn proposal(file: &Path, place: &str, note: &Note) -> (MemoryProposal, String) {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let (bare, fields) = tink_entry(&note.text).unwrap_or((note.text.clone(), Vec::new()));
    let scope = fields.iter().find(|(key, value)| *key == "applies_to" && *value != "global");
    let scope = scope.map(|(_, it)| format!("For {}", it.replace("harness:", "the playbook ")));
    let topics = scope.iter().chain(&note.topics).map(|it| it.trim_end_matches([':', '.']));
    let handles = fields.iter().filter(|(key, _)| !["kind", "applies_to"].contains(key));
    let handles = handles.map(|(key, value)| format!("{key}:{value}"));
    let proposal = MemoryProposal {
        text: topics.chain([bare.as_str()]).collect::<Vec<_>>().join(": "),
        kind: Some(kind_of(file).to_owned()),
        reusable_because: Some(format!("It was kept in {name} for later tasks.")),
        left_out: Some("Nothing of its text.".to_owned()),
        evidence: [format!("file:{place}")].into_iter().chain(handles).collect(),
    };
    (proposal, bare)
}

/// The note and the other fields of an entry such as `[DATE] kind=…; note=…; approval=…`.
fn tink_entry(text: &str) -> Option<(String, Vec<(&str, &str)>)> {
    static SHAPE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let head = r"(?:\[(?<date>[\d-]+)\]\s*)?(?<fields>(?:\w+=[^;\n]*;\s*)+?)";
        let tail = r"(?:;\s*approval=(?<approval>[^;\n]*);?(?<rest>\n.*)?)?";
        Regex::new(&format!(r"(?s)^{head}note=(?<note>.*?){tail}$")).ok()
    });
    let found = SHAPE.as_ref()?.captures(text)?;
    let part = |name| found.name(name).map(|it| it.as_str());
    let fields = part("fields")?.split(';').filter_map(|field| field.trim().split_once('='));
    let others = ["date", "approval"].into_iter().filter_map(|key| Some((key, part(key)?)));
    let note = [part("note")?.trim(), part("rest").unwrap_or_default()].concat();
    Some((note, fields.chain(others).collect()))
}
