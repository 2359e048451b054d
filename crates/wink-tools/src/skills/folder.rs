//! Finding skills on the host, and reading their files within limits.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use wink_fs::{Mount, Workspace};

use super::{MANIFEST, SkillError};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_SKILL_BYTES: usize = 10 << 20;
const MAX_ENTRIES: usize = 10_000;

/// `folder` if it is a skill, and otherwise the skill files and the folders in it, which must all be
/// skills.
pub(super) fn skills_in(folder: &Path) -> Result<Vec<PathBuf>, SkillError> {
    let is_skill = |folder: &Path| folder.join(MANIFEST).exists();
    if is_skill(folder) {
        return Ok(vec![folder.to_owned()]);
    }
    let (skills, mut files): (Vec<_>, Vec<_>) =
        entries(folder)?.into_iter().partition(|path| path.is_dir());
    files.retain(|path| is_loose_skill(path));
    let (path, remedy) = match skills.iter().find(|path| !is_skill(path)) {
        _ if files.is_empty() && !skills.iter().any(|path| is_skill(path)) => {
            (folder, "name a folder of skills")
        }
        Some(stray) => (stray.as_path(), "move the folder away from the skills"),
        None => return Ok([skills, files].concat()),
    };
    Err(SkillError::new(path, format!("it has no `{MANIFEST}`: add one, or {remedy}")))
}

/// Whether `file` is Markdown with front matter, and no README.
fn is_loose_skill(file: &Path) -> bool {
    let has_front_matter = |bytes: Vec<u8>| {
        wink_internal::text::read_text(&*bytes)
            .is_ok_and(|text| text.trim_start().starts_with("---"))
    };
    file.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"))
        && !file.file_stem().is_some_and(|it| it.eq_ignore_ascii_case("readme"))
        && read(file).map_or(true, has_front_matter)
}

/// The files of the skill in `folder`, by their paths there, but for those that a mount would hide.
pub(super) fn files_of(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>, SkillError> {
    let real = |path: &Path| path.canonicalize().map_err(SkillError::unreadable(path));
    let root = real(folder)?;
    let mounted = Workspace::builder().mount(Mount::new(&root).at("/")).build();
    let mounted = mounted.map_err(|cause| SkillError::new(folder, cause))?;
    let is_shown = |path: &str| path == MANIFEST || mounted.exists(path);
    let mut files = BTreeMap::new();
    let mut count = 0;
    let mut size = 0;
    let mut pending = vec![(String::new(), folder.to_owned())];
    while let Some((prefix, parent)) = pending.pop() {
        for path in entries(&parent)? {
            let name = format!("{prefix}{}", path.file_name().unwrap_or_default().display());
            let target = real(&path)?;
            if !target.starts_with(&root) {
                let message = "this link leaves the skill: replace it with a copy";
                return Err(SkillError::new(&path, message));
            }
            if !is_shown(&name) {
                continue;
            }
            if !target.is_dir() {
                let bytes = read(&path)?;
                size += bytes.len();
                files.insert(name, bytes);
            } else if real(&parent)?.starts_with(&target) {
                return Err(SkillError::new(&path, "this link makes a loop: remove it"));
            } else {
                pending.push((name + "/", path));
            }
            count += 1;
            if count > MAX_ENTRIES || size > MAX_SKILL_BYTES {
                let limits = format!("{} MiB in {MAX_ENTRIES} files", MAX_SKILL_BYTES >> 20);
                let message = format!("a skill holds at most {limits}: move some out");
                return Err(SkillError::new(folder, message));
            }
        }
    }
    Ok(files)
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, SkillError> {
    let metadata = path.metadata().map_err(SkillError::unreadable(path))?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        let message = format!("a skill holds plain files of at most {limit} MiB: split or move it");
        return Err(SkillError::new(path, message));
    }
    fs::read(path).map_err(SkillError::unreadable(path))
}

/// What is in `folder`, sorted. Hidden files, such as `.git` and `.env`, are no part of a skill.
fn entries(folder: &Path) -> Result<Vec<PathBuf>, SkillError> {
    let listed: Result<Vec<_>, _> = fs::read_dir(folder).and_then(Iterator::collect);
    let listed = listed.map_err(SkillError::unreadable(folder))?.into_iter();
    let shown = listed.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}
