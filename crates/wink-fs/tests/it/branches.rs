//! A branch has what the run saw and did, or says what it lacks.

use std::fs::{self, File};
use std::sync::Arc;

use test_support::require_program;
use wink_fs::{Branch, BranchError, Committed, MAX_FILE_BYTES, Omission, Workspace};

use crate::fixture::Host;

fn repository(files: &[(&str, &str)]) -> Option<Host> {
    let host = require_program("git").then(|| Host::with(files))?;
    host.git(&["init", "-q", "-b", "main"]);
    host.git(&["config", "user.name", "test"]);
    host.git(&["config", "user.email", "test@example.com"]);
    host.git(&["add", "-A"]);
    host.git(&["commit", "-qm", "First"]);
    Some(host)
}

/// Writes the file `new` in `workspace`, and commits that to `branch`.
fn create(branch: &Branch, workspace: &Workspace) -> Result<Committed, BranchError> {
    workspace.write("new", "by the run").unwrap();
    branch.create(&workspace.staged(), workspace.uncommitted().as_ref(), "Work")
}

fn files(host: &Host) -> String {
    host.git(&["ls-tree", "-r", "--name-only", "work"]).replace('\n', " ")
}

#[test]
fn no_branch_is_made_in_a_repository_that_is_gone_or_lacks_the_commit() {
    let Some((host, other)) = repository(&[("a", "1")]).zip(repository(&[("b", "2")])) else {
        return;
    };
    let within = |path| create(&Branch::new("work").in_repository(other.path(path)), &host.open());
    let base = host.git(&["rev-parse", "HEAD"]);
    assert!(matches!(within(""), Err(BranchError::MissingCommit { commit, .. }) if commit == base));
    assert!(matches!(within("gone"), Err(BranchError::Elsewhere(_))));
    assert_eq!([&host, &other].map(|it| it.git(&["branch", "--list", "work"])), ["", ""]);
}

#[test]
fn a_branch_names_the_uncommitted_files_that_it_leaves_out() {
    let Some(host) = repository(&[("a", "1")]) else { return };
    host.write("note", "mine");
    host.write("hidden", "not for the agent");
    File::create(host.path("huge")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    let workspace = host.open().concealing(Arc::new(|path| path == "hidden"));

    let left_out = create(&Branch::new("work"), &workspace).unwrap().left_out;
    let expected = [("hidden".into(), Omission::Concealed), ("huge".into(), Omission::TooLarge)];
    assert_eq!((left_out, files(&host)), (expected.into(), "a new note".into()));
}

#[test]
fn a_branch_names_a_submodule_with_edits_and_keeps_its_commit() {
    let Some((host, inner)) = repository(&[("a", "1")]).zip(repository(&[("b", "2")])) else {
        return;
    };
    let url = inner.path("").display().to_string();
    host.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", &url, "inner"]);
    host.git(&["commit", "-qm", "Second"]);
    host.write("inner/b", "edited");

    let left_out = create(&Branch::new("work"), &host.open()).unwrap().left_out;
    assert_eq!(left_out, [("inner".into(), Omission::Repository)].into());
    assert_eq!(host.git(&["rev-parse", "work:inner"]), inner.git(&["rev-parse", "HEAD"]));
}

#[test]
fn a_branch_has_the_file_or_link_that_the_user_put_in_place_of_a_folder() {
    let Some(host) = repository(&[("d/a", "1"), ("e/a", "2"), ("real/a", "3")]) else { return };
    for folder in ["d", "e"] {
        fs::remove_dir_all(host.path(folder)).unwrap();
    }
    host.write("d", "now a file");
    host.link("e", "real");
    create(&Branch::new("work"), &host.open()).unwrap();
    assert_eq!(files(&host), "d e new real/a");
}
