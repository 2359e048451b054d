//! A history that has only the files which a workspace shows, under the paths that its mount has.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::GitHistory;
use crate::host::git;
use crate::{Entry, Workspace, path};

const MAX_COMMITS: u32 = 200;

/// Fills the git folder `to`, which keeps no link to the repository's `objects`.
pub(super) fn write(
    history: &GitHistory,
    workspace: &Workspace,
    objects: &[PathBuf],
    to: &Path,
) -> io::Result<()> {
    // A partial clone has the files of only its latest commit.
    write_latest(MAX_COMMITS, history, workspace, objects, to)
        .or_else(|_| write_latest(1, history, workspace, objects, to))
}

fn write_latest(
    count: u32,
    history: &GitHistory,
    workspace: &Workspace,
    objects: &[PathBuf],
    to: &Path,
) -> io::Result<()> {
    let GitHistory { at, folder, top, repository, .. } = history;
    let mut export = git::command(top, &repository.own);
    export.args(["--literal-pathspecs", "-c", "core.quotePath=false", "fast-export", "--no-data"]);
    export.args(["--reencode=yes", &format!("--max-count={count}"), "HEAD", "--"]).arg(folder);
    // A repository with no commit has nothing to export.
    let exported = git::run(&mut export, &[]).unwrap_or_default();
    let files = workspace.pristine().walk(at).unwrap_or_default();
    let shown: HashSet<_> =
        files.iter().map(Entry::path).filter_map(|it| path::below(it, at)).collect();
    let prefix = folder.strip_prefix(top).unwrap_or(folder).to_string_lossy();
    let stream =
        filter(&exported, |name| path::below(name, &prefix).filter(|it| shown.contains(it)));
    if stream.is_empty() {
        return Ok(());
    }
    let alternates = to.join("objects/info/alternates");
    let lines = objects.iter().map(|folder| folder.as_os_str().as_encoded_bytes());
    fs::write(&alternates, lines.collect::<Vec<_>>().join(&b'\n'))?;
    let run = |args: &[&str], input| git::run(git::command(folder, to).args(args), input);
    run(&["fast-import", "--quiet", "--force"], &stream)?;
    run(&["repack", "-adq"], &[])?;
    run(&["read-tree", "HEAD"], &[])?;
    fs::remove_file(alternates)
}

/// A `git fast-export` stream for the branch `main`, with each file renamed or left out.
fn filter(mut rest: &[u8], rename: impl Fn(&str) -> Option<&str>) -> Vec<u8> {
    let mut kept = Vec::new();
    while let Some(line) = rest.split_inclusive(|byte| *byte == b'\n').next() {
        let text = String::from_utf8_lossy(line);
        let (word, argument) = text.trim_end_matches('\n').split_once(' ').unwrap_or_default();
        let mut length = line.len();
        match word {
            "commit" => kept.extend(b"commit refs/heads/main\n"),
            "reset" => kept.extend(b"reset refs/heads/main\n"),
            "M" | "D" => {
                let mut fields: Vec<_> =
                    argument.splitn(if word == "M" { 3 } else { 1 }, ' ').collect();
                let name = fields.pop().unwrap_or_default().trim_matches('"');
                if let Some(name) = rename(name).filter(|name| !name.contains('\\')) {
                    fields.insert(0, word);
                    kept.extend(format!("{} \"{name}\"\n", fields.join(" ")).as_bytes());
                }
            }
            _ => {
                length += argument.parse().ok().filter(|_| word == "data").unwrap_or(0);
                length = length.min(rest.len());
                kept.extend(&rest[..length]);
            }
        }
        rest = &rest[length..];
    }
    kept
}
