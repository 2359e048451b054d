//! Finding skills on the host, and reading their files within limits.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use wink_fs::{Mount, Workspace};

use super::{MANIFEST, SkillError};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_SKILL_BYTES: usize = 10 << 20;
const MAX_ENTRIES: usize = 10_000;
const MAX_DEPTH: usize = 6;
const NO_SKILLS: [&str; 2] = [".git", "node_modules"];

/// The skills in the collection `folder`: its own skill files, and the folders at any depth that are skills.
pub(super) fn skills_in(folder: &Path) -> Result<Vec<PathBuf>, SkillError> {
    let mut skills = Vec::new();
    search(folder, 0, &mut BTreeSet::new(), &mut skills)?;
    skills
        .extend(entries(folder)?.into_iter().filter(|path| !path.is_dir() && is_loose_skill(path)));
    if skills.is_empty() {
        let message = format!("it has no `{MANIFEST}`: add one, or name a folder of skills");
        return Err(SkillError::new(folder, message));
    }
    Ok(skills)
}

/// The `SKILL.md` of `folder`, in whatever letter case.
pub(super) fn manifest_of(folder: &Path) -> Option<PathBuf> {
    [MANIFEST, "skill.md", "Skill.md", "SKILL.MD"]
        .iter()
        .map(|it| folder.join(it))
        .find(|it| it.exists())
}

/// Hidden folders are searched only where no other has a skill, as some collections keep all in one.
fn search(
    folder: &Path,
    depth: usize,
    seen: &mut BTreeSet<PathBuf>,
    skills: &mut Vec<PathBuf>,
) -> Result<(), SkillError> {
    if seen.len() > MAX_ENTRIES {
        let message =
            format!("there are over {MAX_ENTRIES} folders to search: name the one with the skills");
        return Err(SkillError::new(folder, message));
    }
    let is_skipped = |path: &PathBuf| NO_SKILLS.iter().any(|name| path.ends_with(name));
    // A folder below that cannot be listed has no skill to give.
    let entries =
        all_entries(folder).or_else(|fault| if depth > 0 { Ok(Vec::new()) } else { Err(fault) })?;
    let folders = entries.into_iter().filter(|path| path.is_dir() && !is_skipped(path));
    let (hidden, shown): (Vec<_>, Vec<_>) = folders.partition(|path| is_hidden(path));
    let before = skills.len();
    for group in [shown, hidden] {
        // A link may lead to a folder that has been seen.
        for path in group {
            if !path.canonicalize().is_ok_and(|real| seen.insert(real)) {
                continue;
            }
            if manifest_of(&path).is_some() {
                skills.push(path);
            } else if depth < MAX_DEPTH && !path.is_symlink() {
                search(&path, depth + 1, seen, skills)?;
            }
        }
        if skills.len() > before {
            break;
        }
    }
    Ok(())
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

/// The files of the skill in `folder`, by their paths there, but for those that a mount would hide. One
/// that cannot be used is left out, and added to `warnings`.
pub(super) fn files_of(
    folder: &Path,
    warnings: &mut Vec<SkillError>,
) -> Result<BTreeMap<String, Vec<u8>>, SkillError> {
    let root = real(folder)?;
    let mounted = Workspace::builder().mount(Mount::new(&root).at("/")).build();
    let mounted = mounted.map_err(|cause| SkillError::new(folder, cause))?;
    let mut files = BTreeMap::new();
    let (mut count, mut size) = (0, 0);
    let mut pending = vec![(String::new(), folder.to_owned())];
    while let Some((prefix, parent)) = pending.pop() {
        for path in entries(&parent)? {
            let name = format!("{prefix}{}", path.file_name().unwrap_or_default().display());
            match within(&root, &path) {
                Ok(_) if !mounted.exists(&name) || name.eq_ignore_ascii_case(MANIFEST) => continue,
                Ok(target) if !target.is_dir() => match read(&path) {
                    Ok(bytes) => {
                        size += bytes.len();
                        files.insert(name, bytes);
                    }
                    Err(fault) => warnings.push(fault.left_out()),
                },
                Ok(target) if real(&parent)?.starts_with(&target) => {
                    warnings.push(
                        SkillError::new(&path, "this link makes a loop: remove it").left_out(),
                    );
                }
                Ok(_) => pending.push((name + "/", path)),
                Err(fault) => warnings.push(fault.left_out()),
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

pub(super) fn real(path: &Path) -> Result<PathBuf, SkillError> {
    path.canonicalize().map_err(SkillError::unreadable(path))
}

/// Where `path` really is, if that is in the skill whose folder really is `root`.
pub(super) fn within(root: &Path, path: &Path) -> Result<PathBuf, SkillError> {
    let leaves = || SkillError::new(path, "this link leaves the skill: replace it with a copy");
    Some(real(path)?).filter(|target| target.starts_with(root)).ok_or_else(leaves)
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
    Ok(all_entries(folder)?.into_iter().filter(|path| !is_hidden(path)).collect())
}

fn all_entries(folder: &Path) -> Result<Vec<PathBuf>, SkillError> {
    let listed: Result<Vec<_>, _> = fs::read_dir(folder).and_then(Iterator::collect);
    let listed = listed.map_err(SkillError::unreadable(folder))?;
    let mut paths: Vec<_> = listed.iter().map(fs::DirEntry::path).collect();
    paths.sort();
    Ok(paths)
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
