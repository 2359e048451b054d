//! Output that is too long to show, kept so that a model can page through it afterwards.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use parking_lot::Mutex;
use wink_core::Digest;

/// The most that is captured of one stream, half from either end.
pub(super) const MAX_STREAM_BYTES: usize = 8 << 20;
/// How many streams are kept. The oldest goes first.
const MAX_SAVED: usize = 8;

/// Where commands and `read_file` find them.
pub(crate) const FOLDER: &str = "/run/wink/output";

#[derive(Debug, Default)]
pub(super) struct Outputs(Mutex<VecDeque<(String, Arc<str>)>>);

impl Outputs {
    /// Cuts `text` to its head and its tail, if it has over `max_bytes`, and keeps all of it if `is_kept`.
    pub(super) fn cut(&self, text: &mut String, max_bytes: usize, is_kept: bool) {
        if text.len() <= max_bytes {
            return;
        }
        let left_out = text.floor_char_boundary(max_bytes / 2)
            ..text.ceil_char_boundary(text.len() - max_bytes / 2);
        let mut remedy = "To see them, ask for less.".to_owned();
        if is_kept {
            // The same output gets the same name, so a repeated call still counts as one.
            let name = format!("f{:.15}.txt", Digest::of(&**text));
            let line = text[..left_out.start].matches('\n').count() + 1;
            remedy = format!(
                "They start at line {line} of {FOLDER}/{name}, which read_file and commands can read."
            );
            let mut saved = self.0.lock();
            saved.retain(|(known, _)| *known != name);
            saved.truncate(MAX_SAVED - 1);
            saved.push_front((name, text.as_str().into()));
        }
        let note =
            format!("\n[Output cut: {} bytes are left out here. {remedy}]\n", left_out.len());
        text.replace_range(left_out, &note);
    }

    pub(super) fn get(&self, name: &str) -> Option<Arc<str>> {
        self.0.lock().iter().find(|(known, _)| known == name).map(|(_, text)| Arc::clone(text))
    }

    /// Makes `folder` hold what is kept, and says whether there is anything.
    pub(super) fn write(&self, folder: &Path) -> io::Result<bool> {
        let saved = self.0.lock().clone();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            if saved.iter().all(|(name, _)| entry.file_name() != **name) {
                fs::remove_file(entry.path())?;
            }
        }
        for (name, text) in saved.iter().filter(|(name, _)| !folder.join(name).exists()) {
            fs::create_dir_all(folder)?;
            fs::write(folder.join(name), &**text)?;
        }
        Ok(!saved.is_empty())
    }
}
