//! Forks, merges, pins and the stored form of changes.

use std::collections::HashMap;

use wink_fs::{ChangeKind, ChangeSet, FsError, FsErrorKind, Manifest, Mode, Version, Workspace};

use crate::fixture::{Host, fault, list, walk};

fn summary(changes: &ChangeSet) -> Vec<(&str, ChangeKind)> {
    changes.files().map(|file| (file.path(), file.kind())).collect()
}

fn pin(workspace: &Workspace, path: &str) {
    workspace
        .read_and_pin(path, |reader| reader.read_exact(&mut [0]).map(|()| ((), vec![])))
        .unwrap();
}

fn append(workspace: &Workspace, path: &str) -> Result<(), FsError> {
    workspace.update_pinned(path, |bytes| Ok([bytes.unwrap_or_default(), b"!"].concat()))
}

#[test]
fn a_fork_is_private_until_it_is_merged() {
    let host = Host::with(&[("a", "1"), ("b", "2")]);
    let run = host.open();
    run.write("earlier", "0").unwrap();
    let call = run.fork();
    assert!(call.changes().is_empty());
    call.write("a", "changed").unwrap();
    call.remove("b").unwrap();
    call.write("c/d", "new").unwrap();
    assert_eq!(walk(&run), ["a", "b", "earlier"]);

    let expected =
        [("a", ChangeKind::Modified), ("b", ChangeKind::Deleted), ("c/d", ChangeKind::Added)];
    assert_eq!(summary(&call.changes()), expected);
    run.merge(&call.changes());
    assert_eq!(walk(&run), ["a", "c/d", "earlier"]);
    assert_eq!(run.read_text("a").unwrap(), "changed");
    assert_eq!([host.text("a"), host.text("b")], ["1", "2"]);
}

#[test]
fn changes_that_cancel_out_vanish() {
    let host = Host::with(&[("a", "1")]);
    let run = host.open();
    run.write("a", "2").unwrap();
    run.write("new", "x").unwrap();
    let call = run.fork();
    call.write("a", "1").unwrap();
    call.remove("new").unwrap();
    assert_eq!(call.changes().files().len(), 2);
    run.merge(&call.changes());
    assert!(run.staged().is_empty());
}

#[test]
fn stored_changes_fold_without_the_host() {
    let host = Host::with(&[("a", "1"), ("b", "2")]);
    let run = host.open();
    let (mut records, mut blobs) = (Vec::new(), HashMap::new());
    for (path, text) in [("a", "x"), ("a", "y"), ("b", "z"), ("b", "2"), ("c", "3")] {
        let call = run.fork();
        call.write(path, text).unwrap();
        records.push(serde_json::to_string(&call.changes().manifest()).unwrap());
        blobs.extend(call.changes().blobs());
        run.merge(&call.changes());
    }
    drop(host);

    let folded = Workspace::new();
    for record in records {
        let manifest: Manifest = serde_json::from_str(&record).unwrap();
        assert!(manifest.digests().all(|digest| blobs.contains_key(&digest)));
        folded.merge(&manifest.load(|digest| blobs.get(digest).cloned()).unwrap());
    }
    assert_eq!(folded.staged(), run.staged());
    assert_eq!(summary(&folded.staged()), [("a", ChangeKind::Modified), ("c", ChangeKind::Added)]);
}

#[test]
fn the_manifest_keeps_its_form() {
    let run = Workspace::new();
    run.write("gone", "").unwrap();
    let call = run.fork();
    call.remove("gone").unwrap();
    call.put("run.sh", Version::new(*b"a", Mode::Executable)).unwrap();
    pin(&call, "run.sh");
    let a = "ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb";
    let empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
    let expected = serde_json::json!({
        "files": {
            "gone": {"before": {"digest": empty}},
            "run.sh": {"after": {"digest": a, "mode": "executable"}},
        },
        "pins": {"run.sh": a},
    });
    assert_eq!(serde_json::to_value(call.changes().manifest()).unwrap(), expected);
    assert_eq!(serde_json::to_string(&Manifest::default()).unwrap(), "{}");
}

#[test]
fn a_missing_or_damaged_blob_is_named() {
    let workspace = Workspace::new();
    workspace.write("a", "1").unwrap();
    let manifest = workspace.changes().manifest();
    assert_eq!(manifest.load(|_| None).unwrap_err().path, "a");
    assert_eq!(manifest.load(|_| Some([b'2'].into())).unwrap_err().path, "a");
}

#[test]
fn a_pin_covers_the_whole_file_and_notices_the_host() {
    let long = "x".repeat(200_000);
    let host = Host::with(&[("a", &long)]);
    let workspace = host.open();
    assert_eq!(fault(append(&workspace, "a")), FsErrorKind::Unread);
    pin(&workspace, "a");
    assert!(!workspace.changes().is_empty() && !workspace.changes().changes_files());

    host.write("a", format!("{long}y"));
    assert_eq!(fault(append(&workspace, "a")), FsErrorKind::Stale);
    pin(&workspace, "a");
    append(&workspace, "a").unwrap();
    append(&workspace, "a").unwrap();
    assert!(workspace.read_text("a").unwrap().ends_with("xy!!"));
}

#[test]
fn pins_roll_back_with_their_fork() {
    let host = Host::with(&[("a", "1")]);
    let run = host.open();
    let call = run.fork();
    pin(&call, "a");
    assert_eq!(fault(append(&run, "a")), FsErrorKind::Unread);
    run.merge(&call.changes());
    append(&run, "a").unwrap();
}

#[test]
fn folders_come_and_go_with_their_files() {
    let host = Host::with(&[("d/e/a", "1"), ("d/b", "2"), ("f", "3")]);
    let workspace = host.open();
    assert_eq!(fault(workspace.write("d", "x")), FsErrorKind::IsFolder);
    assert_eq!(fault(workspace.write("f/x", "x")), FsErrorKind::NotFolder);
    assert_eq!(fault(workspace.remove("/")), FsErrorKind::Root);

    assert_eq!(workspace.remove("d"), Ok(2));
    assert_eq!(list(&workspace, ""), ["f"]);
    assert!(!workspace.exists("d/e"));
    workspace.write("d", "now a file").unwrap();
    workspace.remove("f").unwrap();
    workspace.write("f/x", "now a folder").unwrap();
    assert_eq!(walk(&workspace), ["d", "f/x"]);
}
