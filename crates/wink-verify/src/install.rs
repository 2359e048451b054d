//! Setting up a project's files, and updating them without touching a person's edits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::Digest;

use crate::playbooks::stock;
use crate::{Result, files};

const OTHERS: [(&str, &str); 3] = [
    (stock::INDEX_PATH, stock::INDEX),
    ("mcp-policy.json", include_str!("../stock/mcp-policy.json")),
    ("memory/README.md", include_str!("../stock/memory.md")),
];

/// What [`install`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Installed {
    /// The files that were missing.
    pub written: Vec<PathBuf>,
    /// Those that an earlier release had written, and nobody had edited.
    pub updated: Vec<PathBuf>,
    /// Those that a person has edited, which are left alone.
    pub kept: Vec<PathBuf>,
}

/// The digest of each file as it was last installed.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    version: u64,
    files: BTreeMap<String, Digest>,
}

/// Puts the stock playbooks, rules and context policy in `folder`, such as `.wink`, with any `more`
/// files, each a path in it and a text. A file is replaced only if it is still as it was installed,
/// and a playbook that was retired stays so.
///
/// # Errors
///
/// Fails if a file cannot be read or written.
pub fn install(folder: impl AsRef<Path>, more: &[(&str, &str)]) -> Result<Installed> {
    let folder = folder.as_ref();
    let mut done = Installed::default();
    let record = folder.join("installed.json");
    let mut manifest: Manifest = files::read_json(&record)?.unwrap_or_default();
    files::check_version(record.display(), manifest.version)?;

    let is_active = |name| !folder.join(format!("playbooks/retired/{name}.md")).exists();
    let playbooks = stock::PLAYBOOKS.iter().filter(|(name, _)| is_active(name));
    let playbooks = playbooks.map(|(name, text)| (format!("playbooks/{name}.md"), *text));
    let others = OTHERS.iter().chain(more).map(|(name, text)| ((*name).to_owned(), *text));
    for (name, text) in playbooks.chain(others) {
        let path = folder.join(&name);
        let shipped = Digest::of(text);
        let list = match files::read_optional(&path)?.map(Digest::of) {
            None => Some(&mut done.written),
            Some(found) if found == shipped => None,
            Some(found) if manifest.files.get(&name) == Some(&found) => Some(&mut done.updated),
            Some(_) => {
                done.kept.push(path);
                continue;
            }
        };
        if let Some(list) = list {
            files::write_file(&path, text)?;
            list.push(path);
        }
        manifest.files.insert(name, shipped);
    }
    manifest.version = 1;
    files::write_file(&record, &format!("{:#}\n", json!(manifest))).map(|()| done)
}
