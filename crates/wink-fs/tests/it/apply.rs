//! Writing staged changes to the host.

use std::fs;

use wink_core::Digest;
use wink_fs::{ApplyError, Manifest, Mode, Mount, Version, Workspace};

use crate::fixture::{Host, apply};

#[track_caller]
fn conflicts(workspace: &Workspace) -> Vec<String> {
    match apply(workspace) {
        Err(ApplyError::Conflict { paths, .. }) => paths,
        other => panic!("expected a conflict, got {other:?}"),
    }
}

#[test]
fn apply_keeps_modes_and_removes_emptied_folders() {
    let host = Host::with(&[("run.sh", "1"), ("key", "1"), ("tool", "1"), ("d/e/a", "")]);
    host.chmod("run.sh", 0o750);
    host.chmod("tool", 0o640);
    let workspace = host.open();
    workspace.write("run.sh", "2").unwrap();
    workspace.write("key", "2").unwrap();
    workspace.put("tool", Version::new(*b"1", Mode::Executable)).unwrap();
    workspace.remove("d").unwrap();
    host.chmod("key", 0o400);
    assert!(matches!(apply(&workspace), Err(ApplyError::ReadOnly { .. })));
    host.chmod("key", 0o600);

    assert_eq!(apply(&workspace).unwrap().written(), ["d/e/a", "key", "run.sh", "tool"]);
    assert_eq!(["run.sh", "key", "tool"].map(|path| host.mode(path)), [0o750, 0o600, 0o750]);
    assert_eq!(host.text("key"), "2");
    assert!(!host.path("d").exists());
}

#[test]
fn a_conflict_writes_nothing() {
    let host = Host::with(&[("clean", "1"), ("edited", "1"), ("removed", "1"), ("vanished", "1")]);
    let workspace = host.open();
    for path in ["clean", "edited", "created", "vanished", "blocked/a"] {
        workspace.write(path, "2").unwrap();
    }
    workspace.remove("removed").unwrap();
    for path in ["edited", "created", "removed", "blocked"] {
        host.write(path, "theirs");
    }
    fs::remove_file(host.path("vanished")).unwrap();

    let before = host.tree();
    assert_eq!(conflicts(&workspace), ["blocked/a", "created", "edited", "removed", "vanished"]);
    assert_eq!(host.tree(), before);
}

#[test]
fn apply_finishes_what_a_crash_left() {
    let host = Host::with(&[("a", "1"), ("b", "1"), ("d/gone", "1")]);
    let workspace = host.open();
    workspace.write("a", "2").unwrap();
    workspace.write("b", "2").unwrap();
    workspace.remove("d").unwrap();
    fs::remove_file(host.path("d/gone")).unwrap();
    host.write("a", "2");
    host.write(&format!(".wink-apply-{:.16}", Digest::of("b")), "half");

    let applied = apply(&workspace).unwrap();
    assert_eq!(applied.written(), ["b"]);
    assert_eq!(applied.already_applied(), ["a", "d/gone"]);
    assert_eq!(host.path("").read_dir().unwrap().count(), 2);
    assert!(apply(&workspace).unwrap().written().is_empty());
}

#[test]
fn a_folder_swapped_for_a_link_is_a_conflict() {
    let host = Host::with(&[("d/a", "1")]);
    let workspace = host.open();
    workspace.write("d/a", "2").unwrap();
    workspace.write("d/new", "2").unwrap();
    fs::rename(host.path("d"), host.path("../outside")).unwrap();
    host.link("d", "../outside");
    assert_eq!(conflicts(&workspace), ["d/a", "d/new"]);
    assert_eq!(host.text("../outside/a"), "1");
}

#[test]
fn a_mount_that_has_gone_is_a_conflict() {
    let host = Host::with(&[]);
    let workspace = host.open();
    workspace.write("a", "").unwrap();
    fs::remove_dir(host.path("")).unwrap();
    assert_eq!(conflicts(&workspace), ["a"]);
}

#[test]
fn stored_changes_are_confined_again() {
    let host = Host::with(&[]);
    let workspace = host.open();
    workspace.hide(&host.path("runs.db"));
    let after = serde_json::json!({"after": {"digest": Digest::of("..")}});
    let link = serde_json::json!({"after": {"digest": Digest::of(".."), "mode": "symlink"}});
    let attempt = |files| {
        let manifest: Manifest =
            serde_json::from_value(serde_json::json!({"files": files})).unwrap();
        let changes = manifest.load(|_| Some((*b"..").into())).unwrap();
        wink_fs::apply(&workspace.origin(), &changes).unwrap_err()
    };
    for path in ["../outside", "/a", "", ".git/config", "a/../.git/config", "runs.db-wal"] {
        let error = attempt(serde_json::json!({path: after}));
        assert!(matches!(error, ApplyError::Refused { .. }), "{path}");
    }
    let error = attempt(serde_json::json!({"up": link, "up/outside": after}));
    assert!(matches!(error, ApplyError::Conflict { .. }));
    assert!(host.tree().is_empty());
}

#[test]
fn each_change_goes_to_its_own_mount() {
    let host = Host::with(&[("code/a", "1"), ("notes", "1")]);
    let workspace = Workspace::builder()
        .mount(Mount::new(host.path("code")).at("/"))
        .mount(Mount::new(host.path("code")).at("again"))
        .mount(Mount::new(host.path("notes")).at("docs/n"))
        .build()
        .unwrap();
    workspace.write("docs/n", "2").unwrap();
    workspace.write("a", "3").unwrap();
    workspace.write("again/a", "4").unwrap();
    assert_eq!(conflicts(&workspace), ["a"]);
    workspace.write("again/a", "3").unwrap();
    apply(&workspace).unwrap();
    assert_eq!([host.text("notes"), host.text("code/a")], ["2", "3"]);
}

#[test]
fn of_overlapping_applies_one_writes_every_file_and_the_others_none() {
    let names: Vec<_> = (0..20).map(|n| format!("d/{n}")).collect();
    let host = Host::with(&names.iter().map(|name| (name.as_str(), "old")).collect::<Vec<_>>());
    let staged = |text: &str, folder: &str| {
        let workspace = wink_fs::Workspace::open(host.path(folder)).unwrap();
        for name in &names {
            workspace.write(&name[folder.len()..], text).unwrap();
        }
        workspace
    };
    let runs = [staged("a", ""), staged("b", "d/"), staged("c", "")];
    let results = std::thread::scope(|scope| {
        runs.each_ref().map(|run| scope.spawn(|| apply(run))).map(|it| it.join().unwrap())
    });
    let conflicts = results.iter().filter(|it| matches!(it, Err(ApplyError::Conflict { .. })));
    assert_eq!(conflicts.count(), 2);
    assert!(
        names.iter().all(|name| host.text(name) == host.text("d/0") && host.text(name) != "old")
    );
}

#[test]
fn a_save_during_an_apply_is_kept_whether_its_file_was_to_be_replaced_or_deleted() {
    for is_deleted in [false, true] {
        let names: Vec<_> = (0..200).map(|n| format!("{n:03}")).chain(["z".to_owned()]).collect();
        let host = Host::with(&names.iter().map(|name| (name.as_str(), "old")).collect::<Vec<_>>());
        let workspace = host.open();
        for name in &names {
            if is_deleted {
                workspace.remove(name).map(drop)
            } else {
                workspace.write(name, "new")
            }
            .unwrap();
        }
        std::thread::scope(|scope| {
            let applying = scope.spawn(|| apply(&workspace));
            while fs::read(host.path("000")).is_ok_and(|it| it == b"old") && !applying.is_finished()
            {
            }
            host.write("z", "saved");
        });
        assert_eq!(host.text("z"), "saved");
    }
}

#[test]
fn a_save_that_a_killed_apply_left_aside_is_put_back() {
    let host = Host::with(&[("a", "old")]);
    let workspace = host.open();
    workspace.write("a", "new").unwrap();
    host.write("a", "new");
    host.write(&format!(".wink-apply-{:.16}.aside", Digest::of("a")), "saved");
    assert!(matches!(apply(&workspace), Err(ApplyError::Conflict { .. })));
    assert_eq!(host.text("a"), "saved");
}
