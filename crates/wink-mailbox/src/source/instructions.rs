//! Giving a checkout the `AGENTS.md` files of another commit.

use std::io;
use std::path::Path;

use tokio::fs;
use wink_internal::git::is_instructions;

use super::checkout::{command, output};

/// Leaves in the checkout at `folder` no instructions but those of the commit `trusted`.
pub(super) async fn replace(folder: &Path, trusted: &str) -> io::Result<()> {
    for path in listed(folder, "HEAD").await? {
        // Git follows no link on the way, and takes a folder of that name too.
        git(folder, &["rm", "--quiet", "--force", "-r", "--ignore-unmatch", "--", &path], "")
            .await?;
    }
    for path in listed(folder, trusted).await? {
        let read = ["cat-file", "--batch=%(objecttype)", "--follow-symlinks"];
        let object = git(folder, &read, &format!("{trusted}:{path}\n")).await?;
        let text = object.strip_prefix(b"blob\n").and_then(|rest| rest.strip_suffix(b"\n"));
        if let Some(text) = text.filter(|_| has_real_parents(folder, &path)) {
            fs::write(folder.join(&path), text).await?;
            // What git tracks shows in a workspace, even if the branch ignores it.
            git(folder, &["add", "--force", "--", &path], "").await?;
        }
    }
    Ok(())
}

/// The instructions in `commit`.
async fn listed(folder: &Path, commit: &str) -> io::Result<Vec<String>> {
    let all = git(folder, &["ls-tree", "-r", "-t", "-z", "--name-only", commit], "").await?;
    let paths = all.split(|byte| *byte == 0).filter_map(|path| str::from_utf8(path).ok());
    Ok(paths.filter(|path| is_instructions(path)).map(str::to_owned).collect())
}

/// Whether the branch has each folder above `path`, and has made none a link to somewhere else.
fn has_real_parents(folder: &Path, path: &str) -> bool {
    let mut parents = Path::new(path).ancestors().skip(1);
    parents.all(|parent| folder.join(parent).symlink_metadata().is_ok_and(|it| it.is_dir()))
}

async fn git(folder: &Path, args: &[&str], input: &str) -> io::Result<Vec<u8>> {
    let mut git = command();
    git.arg("--literal-pathspecs").args(args);
    output(git, folder, input.as_bytes()).await
}
