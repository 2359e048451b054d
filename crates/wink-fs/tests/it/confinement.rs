//! What cannot be reached.

use wink_fs::{FsErrorKind, Mode, Mount, Version, Workspace};

use crate::fixture::{Host, assert_refused, fault, list, walk};

#[test]
fn paths_cannot_leave_the_workspace() {
    let host = Host::with(&[("d/a", "1"), ("../outside", "secret")]);
    let workspace = host.open();
    assert_refused(&workspace, "../outside", FsErrorKind::Outside);
    assert_refused(&workspace, "d/../../outside", FsErrorKind::Outside);
    let absolute = host.path("../outside").canonicalize().unwrap();
    assert_eq!(fault(workspace.read(absolute.to_str().unwrap())), FsErrorKind::NotFound);
    assert_eq!(workspace.read_text("d/../d/a").unwrap(), "1");
}

#[test]
fn links_cannot_leave_their_mount() {
    let host = Host::with(&[("../outside/file", "secret")]);
    host.link("file", "../outside/file");
    host.link("folder", "../outside");
    host.link("absolute", host.path("../outside/file").canonicalize().unwrap());
    host.link("roundabout", host.path("../outside/file"));
    host.link("dangling", "../outside/none");
    host.link("loop", "loop");
    for at in ["", "deep/down"] {
        let workspace =
            Workspace::builder().mount(Mount::new(host.path("")).at(at)).build().unwrap();
        for path in ["file", "folder/file", "folder/new", "absolute", "roundabout", "dangling"] {
            assert_refused(&workspace, &format!("{at}/{path}"), FsErrorKind::Outside);
        }
        assert_refused(&workspace, &format!("{at}/loop"), FsErrorKind::LinkLoop);
        assert_eq!(fault(workspace.list(&format!("{at}/folder"))), FsErrorKind::Outside);
        assert_eq!(walk(&workspace).len(), 6);
    }
}

#[test]
fn a_removed_link_is_not_a_way_out() {
    let host = Host::with(&[("../outside/file", "secret")]);
    host.link("folder", "../outside");
    let workspace = host.open();
    workspace.remove("folder").unwrap();
    workspace.write("folder/new", "").unwrap();
    assert_eq!(fault(workspace.read("folder/file")), FsErrorKind::NotFound);
    assert_eq!(walk(&workspace), ["folder/new"]);

    workspace.put("staged", Version::new(*b"../outside", Mode::Symlink)).unwrap();
    assert_refused(&workspace, "staged/file", FsErrorKind::Outside);
}

#[test]
fn links_inside_the_mount_work() {
    let host = Host::with(&[("d/a", "1")]);
    host.link("d/e/up", "..");
    host.link("absolute", host.path("d/a"));
    let workspace = host.open();
    workspace.write("absolute", "2").unwrap();
    assert_eq!(workspace.read_text("d/e/up/a").unwrap(), "2");
    assert_eq!(list(&workspace, "d/e/up"), ["a", "e"]);
    assert_eq!(workspace.staged().files().next().unwrap().path(), "d/a");
    workspace.remove("absolute").unwrap();
    assert!(workspace.exists("d/a"));
}

#[test]
fn links_are_no_way_round_the_rules() {
    let files = [(".gitignore", "secret"), ("secret/a", ""), (".git/config", ""), ("db", "")];
    let host = Host::with(&files);
    host.link("ignored", "secret");
    host.link("git", ".git");
    host.link("store", "db");
    let workspace = host.open();
    workspace.hide(&host.path("db"));
    assert_refused(&workspace, "ignored/a", FsErrorKind::Excluded);
    assert_refused(&workspace, "git/config", FsErrorKind::Protected);
    assert_refused(&workspace, "store", FsErrorKind::Protected);
}

#[test]
fn git_and_wink_folders_are_protected() {
    let host = Host::with(&[(".git/HEAD", ""), ("sub/.git", ""), (".wink/runs.db", ""), ("a", "")]);
    let workspace = host.open();
    assert_eq!(walk(&workspace), ["a"]);
    for path in [".git/HEAD", ".GIT/hooks/pre-commit", "sub/.git", "new/.Git/x", ".wink/runs.db"] {
        assert_refused(&workspace, path, FsErrorKind::Protected);
        assert_eq!(fault(workspace.remove(path)), FsErrorKind::Protected);
    }
}

#[test]
fn hidden_paths_are_protected_before_they_exist() {
    let host = Host::with(&[("a", "")]);
    host.link("../alias", "repo");
    let workspace = host.open();
    let fork = workspace.fork();
    workspace.hide(&host.path("../alias/data/runs.db"));
    let store = ["", "-wal", "-shm", "-journal"].map(|end| format!("data/runs.db{end}"));
    for path in &store {
        assert_refused(&fork, path, FsErrorKind::Protected);
        host.write(path, "");
        assert_refused(&fork, path, FsErrorKind::Protected);
    }
    assert_eq!(walk(&fork), ["a"]);
}
