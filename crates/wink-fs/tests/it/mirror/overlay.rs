//! An overlay's checks. The tests write to its upper layer, as the kernel would for a program.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::path::PathBuf;

use wink_fs::{MAX_FILE_BYTES, MirrorError, Overlay, Workspace};

use crate::fixture::Host;

/// An overlay that shows `workspace`, and its upper layer.
fn overlay(workspace: &Workspace) -> (Overlay, PathBuf) {
    let mut overlay = Overlay::new(workspace).unwrap();
    overlay.update(workspace).unwrap();
    let upper = overlay.layers(None).remove(0).upper;
    (overlay, upper)
}

#[test]
fn an_overlay_never_stages_over_a_save_made_during_the_command() {
    let host = Host::with(&[("a", "old")]);
    let workspace = host.open();
    let (mut overlay, upper) = overlay(&workspace);
    fs::write(upper.join("a"), "by the command").unwrap();
    // The file system's clock moves in ticks, so the save is repeated until one has passed.
    let began = upper.join("a").metadata().unwrap().modified().unwrap();
    while {
        host.write("a", "saved");
        host.path("a").metadata().unwrap().modified().unwrap() <= began
    } {}

    let error = overlay.collect(&workspace).unwrap_err().to_string();
    assert!(error.contains("changed"), "{error}");
    assert_eq!(workspace.read_text("a").unwrap(), "saved");
}

#[test]
fn an_overlay_that_was_deleted_stages_nothing() {
    let host = Host::with(&[("a", "old")]);
    let workspace = host.open();
    let (mut overlay, upper) = overlay(&workspace);
    fs::remove_dir_all(upper).unwrap();
    assert!(matches!(overlay.collect(&workspace), Err(MirrorError::Lost)));
    assert!(!workspace.staged().changes_files());
}

#[test]
fn an_overlay_lets_a_file_too_large_to_stage_be_opened_but_not_changed() {
    let host = Host::with(&[]);
    let huge = |path| {
        let file = File::create(path).unwrap();
        file.set_len(MAX_FILE_BYTES + 1).unwrap();
        file
    };
    huge(host.path("db")).set_modified(std::time::UNIX_EPOCH).unwrap();
    let workspace = host.open();
    let (mut overlay, upper) = overlay(&workspace);
    huge(upper.join("db")).set_modified(std::time::UNIX_EPOCH).unwrap();
    overlay.collect(&workspace).unwrap();

    overlay.update(&workspace).unwrap();
    huge(upper.join("db"));
    let error = overlay.collect(&workspace).unwrap_err().to_string();
    assert!(error.contains("db") && error.contains("64 MiB"), "{error}");
    assert!(!workspace.staged().changes_files());
}
