//! Answers the child's requests from the call's workspace, by the rules of the file tools.
//!
//! Staged files live in the parent's memory, out of reach of the child's limit, so they have one
//! of their own.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Read;

use monty_types::{ExcType, MontyException};
use serde_json::json;
use wink_fs::FsErrorKind::{PartlyRead, ReadInFlight, Stale, Unread};
use wink_fs::{Entry, EntryKind, FsError, Version, Workspace};
use wink_internal::text::bytes_without_bom;

use super::lookup::{PythonError, file_at, list, stat, unfollowed};
use super::wire::{Form, Operation};
use crate::files::locate::check_rooted;
use crate::files::text::{Text, check_encoding};

type Result<T, E = PythonError> = std::result::Result<T, E>;

/// The most that one call may stage, with the originals that are kept for the diff.
const MAX_CHANGED_BYTES: u64 = 256 << 20;
/// What a change costs besides its bytes. This limits the number of files.
const CHANGE_BYTES: u64 = 4 << 10;

/// What one call has done, by each file's own path.
#[derive(Default)]
pub(super) struct Files {
    read: HashSet<String>,
    written: HashSet<String>,
    /// An empty line as each file would hold it, taken before `open` empties the file.
    samples: HashMap<String, Vec<u8>>,
    /// What is yet to be added to each file. To stage every `write` would copy the file each time.
    appended: BTreeMap<String, Vec<u8>>,
    changed_bytes: u64,
}

impl Files {
    pub(super) fn answer(
        &mut self,
        workspace: &Workspace,
        operation: &Operation,
        path: &str,
        body: Vec<u8>,
    ) -> Result<Vec<u8>, MontyException> {
        let answer = self.perform(workspace, operation, path, body);
        answer.map_err(|PythonError(class, message)| MontyException::new(class, Some(message)))
    }

    /// Stages what is still held back.
    pub(super) fn finish(mut self, workspace: &Workspace) -> Result<(), String> {
        let paths: Vec<_> = self.appended.keys().cloned().collect();
        paths.iter().try_for_each(|path| self.flush(workspace, path)).map_err(|fault| fault.1)
    }

    fn perform(
        &mut self,
        workspace: &Workspace,
        operation: &Operation,
        path: &str,
        body: Vec<u8>,
    ) -> Result<Vec<u8>> {
        if !matches!(operation, Operation::Append(_)) {
            self.flush(workspace, path)?;
        }
        let answer = match operation {
            Operation::Read(form) => return self.read(workspace, path, *form),
            Operation::Stat => json!(stat(&workspace.entry(path)?)?),
            Operation::IsLink => json!(unfollowed(workspace, path)?.kind() == EntryKind::Link),
            Operation::List => json!(list(workspace, path)?),
            Operation::Write(form) => json!(self.write(workspace, path, *form, body)?),
            Operation::Append(form) => json!(self.append(workspace, path, *form, body)?),
            Operation::Remove => json!(self.remove(workspace, path)?),
            Operation::RenameTo(target) => json!(self.rename(workspace, path, target)?),
        };
        Ok(answer.to_string().into_bytes())
    }

    /// It pins nothing, since the model has not seen what its code read.
    fn read(&mut self, workspace: &Workspace, path: &str, form: Form) -> Result<Vec<u8>> {
        let bytes = workspace.read(path)?;
        self.read.insert(workspace.entry(path)?.path().to_owned());
        Ok(match form {
            Form::Text => Text::new(&bytes).into_seen(),
            Form::Bytes => bytes.to_vec(),
        })
    }

    fn write(
        &mut self,
        workspace: &Workspace,
        path: &str,
        form: Form,
        mut bytes: Vec<u8>,
    ) -> Result<()> {
        let file = file_at(workspace, path);
        match (&file, form) {
            (Some(file), Form::Text) => bytes = self.styled(workspace, file, &bytes)?,
            (Some(file), Form::Bytes) => _ = self.samples.remove(file.path()),
            (None, _) => {}
        }
        let is_read = file.is_some_and(|file| self.read.contains(file.path()));
        self.stage(workspace, path, &bytes, is_read, 0)
    }

    fn append(
        &mut self,
        workspace: &Workspace,
        path: &str,
        form: Form,
        mut bytes: Vec<u8>,
    ) -> Result<()> {
        let Some(file) = file_at(workspace, path) else {
            return self.write(workspace, path, form, bytes);
        };
        if matches!(form, Form::Text) {
            bytes = bytes_without_bom(&self.styled(workspace, &file, &bytes)?).to_vec();
        }
        self.changed_bytes = within_limit(self.changed_bytes + bytes.len() as u64)?;
        self.appended.entry(file.path().to_owned()).or_default().extend(bytes);
        Ok(())
    }

    /// `text` with the byte order mark and the line ending of `file`.
    fn styled(&mut self, workspace: &Workspace, file: &Entry, text: &[u8]) -> Result<Vec<u8>> {
        let path = file.path();
        if !self.samples.contains_key(path) {
            let bytes = workspace.read(path)?;
            // What is not text is kept whole, for `check_encoding` to refuse.
            let is_text = check_encoding(path, &bytes, "\u{fffd}").is_ok();
            self.samples.insert(
                path.into(),
                if is_text { Text::new(&bytes).rewritten("\n") } else { bytes.to_vec() },
            );
        }
        let sample = &self.samples[path];
        let text = String::from_utf8_lossy(text);
        check_encoding(path, sample, &text)
            .map_err(|fault| PythonError(ExcType::ValueError, fault))?;
        Ok(Text::new(sample).rewritten(&text))
    }

    fn flush(&mut self, workspace: &Workspace, path: &str) -> Result<()> {
        if !self.appended.is_empty()
            && let Some(file) = file_at(workspace, path)
            && let Some(tail) = self.appended.get(file.path())
        {
            let whole = [&workspace.read(path)?[..], tail].concat();
            let paid = tail.len() as u64;
            self.stage(workspace, path, &whole, true, paid)?;
            self.appended.remove(file.path());
        }
        Ok(())
    }

    /// Unless the code has read the file, it may replace only one that the model could.
    fn stage(
        &mut self,
        workspace: &Workspace,
        path: &str,
        bytes: &[u8],
        is_read: bool,
        paid: u64,
    ) -> Result<()> {
        let total = self.admit(workspace, path, bytes.len() as u64 - paid)?;
        match workspace.replace_pinned(path, |_| Ok::<_, FsError>(bytes.to_vec())) {
            Err(error)
                if is_read
                    && matches!(error.kind(), Unread | Stale | PartlyRead | ReadInFlight) =>
            {
                workspace.write(path, bytes)?;
            }
            outcome => outcome?,
        }
        self.changed_bytes = total;
        self.written.insert(workspace.entry(path)?.path().to_owned());
        Ok(())
    }

    fn remove(&mut self, workspace: &Workspace, path: &str) -> Result<()> {
        let file = unfollowed(workspace, path)?;
        let total = self.with_replaced(&file, 0)?;
        workspace.remove(path)?;
        self.changed_bytes = total;
        self.forget(file.path());
        Ok(())
    }

    fn rename(&mut self, workspace: &Workspace, path: &str, target: &str) -> Result<()> {
        let source = unfollowed(workspace, path)?;
        if unfollowed(workspace, target).is_ok_and(|it| it.path() == source.path()) {
            return Ok(());
        }
        let mut file = source.open()?;
        let mut bytes = Vec::new();
        self.flush(workspace, target)?;
        let total = self.admit(workspace, target, CHANGE_BYTES + file.size().saturating_mul(2))?;
        file.read_to_end(&mut bytes)
            .map_err(|error| PythonError(ExcType::OSError, error.to_string()))?;
        workspace.put(target, Version::new(bytes, file.mode()))?;
        self.changed_bytes = total;
        workspace.remove(source.path())?;
        self.forget(source.path());
        self.forget(unfollowed(workspace, target)?.path());
        Ok(())
    }

    /// Whatever comes to be at `path` is another file.
    fn forget(&mut self, path: &str) {
        self.read.remove(path);
        self.written.remove(path);
        self.samples.remove(path);
    }

    /// What the call will have changed once `bytes` are staged at `path`, if they may be.
    fn admit(&self, workspace: &Workspace, path: &str, bytes: u64) -> Result<u64> {
        check_rooted(path, workspace).map_err(|why| PythonError(ExcType::PermissionError, why))?;
        match file_at(workspace, path) {
            Some(file) => self.with_replaced(&file, bytes),
            None => within_limit((self.changed_bytes + CHANGE_BYTES).saturating_add(bytes)),
        }
    }

    /// An original is kept. What this call wrote is dropped.
    fn with_replaced(&self, file: &Entry, bytes: u64) -> Result<u64> {
        let total = self.changed_bytes.saturating_add(bytes);
        let size = file.scan()?.size();
        within_limit(if self.written.contains(file.path()) {
            total.saturating_sub(size)
        } else {
            total.saturating_add(size).saturating_add(CHANGE_BYTES)
        })
    }
}

fn within_limit(changed_bytes: u64) -> Result<u64> {
    if changed_bytes <= MAX_CHANGED_BYTES {
        return Ok(changed_bytes);
    }
    let limit = MAX_CHANGED_BYTES >> 20;
    let why = format!("One call may change at most {limit} MiB of files. Change less at a time.");
    Err(PythonError(ExcType::OSError, why))
}
