//! An apply that the host refuses, or that meets a user's edits, loses nothing.

use std::fs;
use std::os::unix::net::UnixListener;

use wink_core::Digest;
use wink_fs::{ApplyError, Workspace, merge};

use crate::fixture::{Host, apply};

/// The name under which an apply writes `name`, before that takes its place.
fn draft(name: &str) -> String {
    format!(".wink-apply-{:.16}", Digest::of(name))
}

fn aside(name: &str) -> String {
    draft(name) + ".aside"
}

#[test]
fn an_apply_that_the_host_refuses_names_the_file_and_can_be_finished() {
    let host = Host::with(&[("a", "old"), ("b", "old"), ("c", "old")]);
    let workspace = host.open();
    for path in ["a", "b", "c"] {
        workspace.write(path, "new").unwrap();
    }
    fs::create_dir(host.path(&draft("b"))).unwrap();
    assert!(matches!(apply(&workspace), Err(ApplyError::Io { path, .. }) if path == "b"));
    assert_eq!(["a", "b", "c"].map(|path| host.text(path)), ["new", "old", "old"]);

    fs::remove_dir(host.path(&draft("b"))).unwrap();
    assert_eq!(apply(&workspace).unwrap().written(), ["b", "c"]);
    assert_eq!(host.tree().keys().collect::<Vec<_>>(), ["a", "b", "c"]);
}

#[test]
fn a_save_left_aside_and_a_later_one_are_both_kept() {
    for is_link in [false, true] {
        let host = Host::with(&[("a", "old")]);
        let workspace = host.open();
        workspace.write("a", "new").unwrap();
        fs::remove_file(host.path("a")).unwrap();
        host.write(&aside("a"), "first save");
        if is_link {
            host.link("a", "nowhere");
        } else {
            host.write("a", "second save");
        }

        let before = host.tree();
        let error = apply(&workspace).unwrap_err().to_string();
        assert!(error.contains(&aside("a")), "{error}");
        assert_eq!(host.tree(), before);
    }
}

#[test]
fn a_deletion_that_was_killed_is_finished_unless_its_file_had_been_saved() {
    for (left, kept) in [("old", None), ("saved", Some("saved"))] {
        let host = Host::with(&[("a", "old")]);
        let workspace = host.open();
        workspace.remove("a").unwrap();
        fs::remove_file(host.path("a")).unwrap();
        host.write(&aside("a"), left);

        assert_eq!(apply(&workspace).is_ok(), kept.is_none());
        assert_eq!(fs::read_to_string(host.path("a")).ok().as_deref(), kept);
        assert!(!host.path(&aside("a")).exists());
    }
}

#[test]
fn a_socket_in_a_files_place_is_a_conflict() {
    let host = Host::with(&[]);
    let workspace = host.open();
    workspace.write("a", "new").unwrap();
    workspace.write("b", "new").unwrap();
    drop(UnixListener::bind(host.path("b")).unwrap());
    assert!(matches!(apply(&workspace), Err(ApplyError::Conflict { paths, .. }) if paths == ["b"]));
    assert!(!host.path("a").exists());
}

#[test]
fn a_binary_file_is_never_merged_though_its_edits_lie_apart() {
    for (middle, is_merged) in [("2\n3\n4\n", true), ("2\n\0\n4\n", false)] {
        let host = Host::with(&[("a", &format!("1\n{middle}5\n")), ("untouched", "old")]);
        let workspace = host.open();
        workspace.write("a", format!("run\n{middle}5\n")).unwrap();
        workspace.write("untouched", "new").unwrap();
        host.write("a", format!("1\n{middle}user\n"));

        let origin = workspace.origin();
        let applied = wink_fs::apply(&origin, &merge(&origin, &workspace.staged()));
        let (first, other) = if is_merged { ("run", "new") } else { ("1", "old") };
        assert_eq!(applied.is_ok(), is_merged);
        assert_eq!(host.text("a"), format!("{first}\n{middle}user\n"));
        assert_eq!(host.text("untouched"), other);
    }
}

#[test]
fn a_mount_that_has_become_a_link_is_neither_opened_again_nor_written() {
    let host = Host::with(&[("code/a", "old"), ("other/a", "old")]);
    let workspace = Workspace::open(host.path("code")).unwrap();
    workspace.write("a", "new").unwrap();
    fs::remove_dir_all(host.path("code")).unwrap();
    host.link("code", "other");

    let error = Workspace::reopen(&workspace.origin()).unwrap_err().to_string();
    assert!(error.contains("replaced by a link"), "{error}");
    assert!(matches!(apply(&workspace), Err(ApplyError::Conflict { .. })));
    assert_eq!(host.text("other/a"), "old");
}
