//! Keeping what wink stores from other users, and out of git.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::path::Path;

/// What a SQLite store adds to its own name for the files that it keeps beside it.
#[doc(hidden)]
pub const STORE_SUFFIXES: [&str; 4] = ["-wal", "-shm", "-journal", "-live"];

/// Makes `folder`, and any that are missing above it, so that only this user can enter them.
///
/// # Errors
///
/// Fails if one cannot be made.
#[doc(hidden)]
pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    make_private(folder, true);
    Ok(())
}

/// Makes `file` so that only this user can read it, or takes the right to read from one that exists.
///
/// # Errors
///
/// Fails if its folder cannot be made.
#[doc(hidden)]
pub fn create_private_file(file: &Path) -> io::Result<()> {
    file.parent().filter(|folder| !folder.exists()).map(create_private_folder).transpose()?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    // Whoever opens it next says best why it cannot be made.
    _ = options.write(true).create_new(true).open(file);
    make_private(file, false);
    Ok(())
}

/// Takes all rights from a group, or from others, that may not write. Those who may were let in on
/// purpose. It fails only for what is another user's, and so is theirs to decide.
#[doc(hidden)]
#[cfg_attr(not(unix), expect(unused_variables, reason = "other systems have no such modes"))]
pub fn make_private(path: &Path, is_folder: bool) {
    #[cfg(unix)]
    if let Some(found) = path.metadata().ok().filter(|found| found.is_dir() == is_folder) {
        use std::os::unix::fs::PermissionsExt;

        let mode = found.permissions().mode();
        let closed: u32 = [0o070, 0o007].into_iter().filter(|who| mode & who & 0o022 == 0).sum();
        if mode & closed != 0 && (is_folder || found.is_file()) {
            _ = fs::set_permissions(path, fs::Permissions::from_mode(mode & !closed));
        }
    }
}

/// The top of the nearest git work tree that holds `path`.
#[doc(hidden)]
pub fn repository_top(path: &Path) -> Option<&Path> {
    path.ancestors().find(|top| top.join(".git").exists())
}

/// Has git ignore the absolute `path`, and the files that a store keeps beside it. In a
/// `.wink` folder that takes a `.gitignore`. Elsewhere it takes a line in the repository's own
/// `info/exclude`, so that none of the user's files changes.
#[doc(hidden)]
pub fn keep_out_of_git(path: &Path) {
    let Some((folder, name)) = path.parent().zip(path.file_name()) else { return };
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    if folder.ends_with(".wink") {
        let name = escaped(&name.to_string_lossy());
        let rules = folder.join(".gitignore");
        let own = if rules.exists() { "" } else { "/.gitignore\n" };
        _ = add_rule(&rules, &format!("/{name}*"), own);
    } else if let Some(top) = repository_top(&folder) {
        let pointer = |file: &Path| fs::read_to_string(file).unwrap_or_default();
        let mut git = top.join(".git");
        if let Some(linked) = pointer(&git).strip_prefix("gitdir:") {
            git = top.join(linked.trim());
        }
        let info = git.join(pointer(&git.join("commondir")).trim()).join("info");
        let path = folder.strip_prefix(top).unwrap_or(&folder).join(name);
        let rule = format!("/{}", escaped(&path.to_string_lossy()));
        _ = fs::create_dir(&info);
        _ = add_rule(
            &info.join("exclude"),
            &rule,
            &STORE_SUFFIXES.map(|end| format!("{rule}{end}\n")).concat(),
        );
    }
}

fn add_rule(file: &Path, rule: &str, more: &str) -> io::Result<()> {
    let old = fs::read(file).unwrap_or_default();
    if String::from_utf8_lossy(&old).lines().any(|line| line == rule) || file.is_symlink() {
        return Ok(());
    }
    let gap = if old.last().is_none_or(|last| *last == b'\n') { "" } else { "\n" };
    let mut file = File::options().create(true).append(true).open(file)?;
    file.write_all(format!("{gap}{rule}\n{more}").as_bytes())
}

fn escaped(name: &str) -> String {
    let escape = |c| match c {
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{c}"),
        '\n' => "?".to_owned(),
        _ => c.to_string(),
    };
    name.chars().map(escape).collect()
}
