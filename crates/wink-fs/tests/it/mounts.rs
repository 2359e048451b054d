//! What a mount shows.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use wink_fs::{FsErrorKind, MAX_FILE_BYTES, Mount, MountError, Origin, Workspace};

use crate::fixture::{Host, assert_refused, fault, list, walk};

fn mounted(mount: Mount) -> Workspace {
    Workspace::builder().mount(mount).build().unwrap()
}

#[test]
fn mounts_are_lazy() {
    let host = Host::with(&[]);
    let workspace = host.open();
    host.write("later/a", "a\r\n");
    assert_eq!(workspace.read_text("/later/./a").unwrap(), "a\r\n");
}

#[test]
fn folders_and_files_mount_at_their_places() {
    let host = Host::with(&[("src/a", "1"), ("src/lib/old", "2"), ("book/b", "3"), ("c", "4")]);
    let workspace = Workspace::builder()
        .mount(Mount::new(host.path("src")))
        .mount(Mount::new(host.path("book")).at("src/lib"))
        .mount(Mount::new(host.path("c")).at("docs/one/"))
        .mount(Mount::new(host.path("c")).at("renamed"))
        .build()
        .unwrap();
    assert_eq!(walk(&workspace), ["docs/one/c", "renamed", "src/a", "src/lib/b"]);
    assert_eq!(workspace.read_text("renamed").unwrap(), "4");
    assert_eq!(fault(workspace.write("docs/one/d", "")), FsErrorKind::Unmounted);
    assert_eq!(fault(workspace.write("new", "")), FsErrorKind::Unmounted);
    assert_eq!(fault(workspace.remove("src/lib")), FsErrorKind::Root);
    workspace.remove("src/lib/b").unwrap();
    assert_eq!(list(&workspace, "src"), ["a", "lib"]);
}

#[test]
fn bad_mounts_are_refused_at_build() {
    let host = Host::with(&[("in/a", ""), ("out/b", ""), (".git/config", "")]);
    host.link("in/link", "../out");
    let build = |mount| {
        let builder = Workspace::builder().allow_root(host.path("in"));
        builder.mount(Mount::new(host.path("in"))).mount(mount).build().unwrap_err()
    };
    let mount = |path| Mount::new(host.path(path));
    assert!(matches!(build(mount("in/none")), MountError::Unreachable { .. }));
    assert!(matches!(build(mount("out")), MountError::NotAllowed { .. }));
    assert!(matches!(build(mount("in/link")), MountError::NotAllowed { .. }));
    assert!(matches!(build(mount(".git/config")), MountError::Unsuitable { .. }));
    assert!(matches!(build(mount("in/a").at("in")), MountError::Clash { .. }));
    assert!(matches!(build(mount("in/a").at("../a")), MountError::BadPlace(_)));
    assert!(build(mount("in/a").include("[z")).to_string().contains("[z"));
}

#[test]
fn globs_choose_what_is_shown() {
    let files = ["a.py", "a.txt", "docs/x.md", "pkg/b.py", "pkg/b_test.py", "pkg/vendor/c.py"];
    let host = Host::with(&files.map(|path| (path, "")));
    let mount = Mount::new(host.path("")).at("/").include("**/*.py").include("docs/");
    let workspace = mounted(mount.exclude("*_test.py").exclude("vendor"));
    assert_eq!(walk(&workspace), ["a.py", "docs/x.md", "pkg/b.py"]);
    for path in ["a.txt", "pkg/b_test.py", "pkg/vendor/c.py"] {
        assert_refused(&workspace, path, FsErrorKind::Excluded);
    }
}

#[test]
fn gitignore_holds_for_listing_reading_and_writing() {
    let host = Host::with(&[
        (".gitignore", "\u{feff}.env\r\n*.log\r\n[bad\r\n/target/\r\n"),
        (".env", "key"),
        ("a.log", ""),
        ("target/out", ""),
        ("sub/.gitignore", "!keep.log\nlocal\n"),
        ("sub/keep.log", ""),
        ("sub/local", ""),
        ("sub/target/kept", ""),
    ]);
    let workspace = host.open();
    assert_eq!(
        walk(&workspace),
        [".gitignore", "sub/.gitignore", "sub/keep.log", "sub/target/kept"]
    );
    workspace.write(".gitignore", "").unwrap();
    for path in [".env", "a.log", "target/out", "target/new", "sub/local"] {
        assert_refused(&workspace, path, FsErrorKind::Excluded);
    }
    workspace.write("new.log", "nothing is overwritten").unwrap();
    assert!(workspace.exists("new.log"));
}

#[test]
fn rules_above_the_mount_count_up_to_the_git_root() {
    let files = ["sub/a.log", "sub/b", "sub/private", "sub/beyond"];
    let host = Host::with(&files.map(|path| (path, "")));
    host.write("../.gitignore", "beyond");
    host.write(".gitignore", "/sub/*.log");
    host.write(".git/info/exclude", "private");
    assert_eq!(walk(&Workspace::open(host.path("sub")).unwrap()), ["b", "beyond"]);
}

#[test]
fn removing_a_folder_leaves_what_is_ignored() {
    let host = Host::with(&[(".gitignore", ".env"), ("d/.env", "key"), ("d/a", "")]);
    let workspace = host.open();
    assert_eq!(workspace.remove("d"), Ok(1));
    assert_eq!(fault(workspace.write("d", "")), FsErrorKind::IsFolder);
    crate::fixture::apply(&workspace).unwrap();
    assert_eq!(host.text("d/.env"), "key");
}

#[test]
fn max_bytes_caps_the_distinct_bytes_loaded() {
    let host = Host::with(&[("a", "123456"), ("b", "123456"), ("c", "1234")]);
    let workspace = mounted(Mount::new(host.path("")).at("/").max_bytes(10));
    let b = workspace.entry("b").unwrap();
    b.scan().unwrap();
    workspace.fork().read("a").unwrap();
    workspace.read("a").unwrap();
    assert!(workspace.read("b").unwrap_err().to_string().contains("max_bytes of 10"));
    assert!(matches!(fault(b.scan()), FsErrorKind::OverCap { cap: 10, .. }));
    workspace.read("c").unwrap();
}

#[test]
fn odd_files_abort_nothing() {
    let deep = format!("{}a", "d/".repeat(300));
    let host = Host::with(&[("$name", ""), ("naïve 文件", "ok"), (&deep, "deep")]);
    host.write("binary", [0, 0xff]);
    fs::write(host.path("").join(OsStr::from_bytes(b"caf\xe9")), "").unwrap();
    File::create(host.path("huge")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    let pipes = [host.path("pipe"), host.path(".gitignore")];
    assert!(Command::new("mkfifo").args(pipes).status().unwrap().success());

    let workspace = host.open();
    assert_eq!(walk(&workspace), ["$name", "binary", &deep, "huge", "naïve 文件"]);
    assert_eq!(workspace.read_text(&deep).unwrap(), "deep");
    assert_eq!(fault(workspace.read_text("binary")), FsErrorKind::NotText);
    assert_refused(&workspace, "pipe", FsErrorKind::Special);
    assert_refused(&workspace, "a\0b", FsErrorKind::InvalidPath);
    assert!(matches!(fault(workspace.read("huge")), FsErrorKind::TooLarge { .. }));
    assert_eq!(workspace.entry("huge").unwrap().open().unwrap().size(), MAX_FILE_BYTES + 1);
}

#[test]
fn the_origin_names_the_commit() {
    if !test_support::require_program("git") {
        return;
    }
    let host = Host::with(&[("sub/a", "")]);
    let commit = |path| {
        let origin = Workspace::open(host.path(path)).unwrap().origin();
        origin.mounts()[0].commit().map(str::to_owned)
    };
    host.git(&["init", "-q"]);
    assert_eq!(commit(""), None);
    host.git(&["commit", "-q", "--allow-empty", "-m", "first"]);
    let head = Some(host.git(&["rev-parse", "HEAD"]));
    assert_eq!(commit("sub"), head);
    host.git(&["worktree", "add", "-q", "../linked"]);
    host.git(&["pack-refs", "--all"]);
    assert_eq!(commit("../linked"), head);
    host.git(&["checkout", "-q", "--detach"]);
    assert_eq!(commit(""), head);
}

#[test]
fn a_stored_origin_opens_the_same_view() {
    let host = Host::with(&[("a", ""), ("b", ""), ("runs.db", "")]);
    let workspace = mounted(Mount::new(host.path("")).at("code").exclude("b"));
    workspace.hide(&host.path("runs.db"));
    let stored = serde_json::to_string(&workspace.origin()).unwrap();
    let origin: Origin = serde_json::from_str(&stored).unwrap();
    assert_eq!(walk(&Workspace::reopen(&origin).unwrap()), ["code/a"]);
}
