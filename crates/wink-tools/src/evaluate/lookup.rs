//! What the code can find out about a path, and the exception that a refusal becomes.

use monty_types::ExcType;
use wink_fs::{Entry, EntryKind, FsError, FsErrorKind, Mode, Workspace};

use super::wire::Stat;

pub(super) struct PythonError(pub(super) ExcType, pub(super) String);

impl From<FsError> for PythonError {
    fn from(error: FsError) -> Self {
        use FsErrorKind as Kind;
        let class = match error.kind() {
            Kind::NotFound => ExcType::FileNotFoundError,
            Kind::IsFolder => ExcType::IsADirectoryError,
            Kind::NotFolder => ExcType::NotADirectoryError,
            Kind::Outside
            | Kind::Unmounted
            | Kind::Excluded
            | Kind::ReadOnly
            | Kind::Protected
            | Kind::Root
            | Kind::Unread
            | Kind::Stale => ExcType::PermissionError,
            _ => ExcType::OSError,
        };
        Self(class, error.to_string())
    }
}

pub(super) fn file_at(workspace: &Workspace, path: &str) -> Option<Entry> {
    workspace.entry(path).ok().filter(|entry| entry.kind() == EntryKind::File)
}

pub(super) fn stat(entry: &Entry) -> Result<Stat, FsError> {
    let is_folder = entry.kind() == EntryKind::Folder;
    let file = (!is_folder).then(|| entry.scan()).transpose()?;
    let (size, is_executable) =
        file.map_or((0, false), |file| (file.size(), file.mode() == Mode::Executable));
    Ok(Stat { path: entry.path().to_owned(), is_folder, is_executable, size })
}

pub(super) fn list(workspace: &Workspace, path: &str) -> Result<Vec<String>, PythonError> {
    if workspace.entry(path)?.kind() != EntryKind::Folder {
        return Err(PythonError(ExcType::NotADirectoryError, format!("`{path}` is not a folder.")));
    }
    Ok(workspace.list(path)?.iter().map(|entry| entry.name().to_owned()).collect())
}

/// The entry at `path`, or the link if there is one.
pub(super) fn unfollowed(workspace: &Workspace, path: &str) -> Result<Entry, FsError> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let followed = workspace.entry(path);
    // Looking up a folder that has lost files lists it, which would be done for each further one.
    if followed
        .as_ref()
        .is_ok_and(|entry| entry.path() == path.trim_start_matches("./").trim_start_matches('/'))
    {
        return followed;
    }
    let Ok(folder) = workspace.entry(folder) else { return followed };
    let direct = [folder.path(), name].join("/");
    // Only a listing shows links, and it is slow in a large folder.
    if folder.kind() != EntryKind::Folder
        || followed.as_ref().is_ok_and(|entry| entry.path() == direct.trim_start_matches('/'))
    {
        return followed;
    }
    workspace.list(folder.path())?.into_iter().find(|it| it.name() == name).map_or(followed, Ok)
}
