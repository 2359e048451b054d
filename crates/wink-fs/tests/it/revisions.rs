use wink_fs::{FileChange, Workspace};

fn edited() -> (Workspace, Workspace) {
    let earlier = Workspace::new();
    for path in ["kept", "changed", "removed"] {
        earlier.write(path, "1").unwrap();
    }
    let later = earlier.fork();
    later.write("changed", "2").unwrap();
    later.write("added", "2").unwrap();
    later.revert("removed");
    (earlier, later)
}

#[test]
fn what_was_staged_since_a_revision_takes_a_workspace_from_there_to_now() {
    let (earlier, later) = edited();
    let (changes, reverted) = later.staged_since(earlier.revisions().next());
    assert_eq!(changes.files().map(FileChange::path).collect::<Vec<_>>(), ["added", "changed"]);
    assert_eq!(reverted, ["removed"]);

    let rebuilt = Workspace::new().with_staged_of(&earlier);
    rebuilt.merge(&changes);
    rebuilt.revert(&reverted[0]);
    assert_eq!((rebuilt.staged(), rebuilt.staged_count()), (later.staged(), 3));
    assert_eq!(later.staged_since(None).0, later.staged());
}

#[test]
fn the_same_changes_give_the_same_revisions_and_others_do_not() {
    let (earlier, later) = edited();
    assert!(later.revisions().eq(edited().1.revisions()));
    let (one, other) = (earlier.fork(), earlier.fork());
    one.write("changed", "2").unwrap();
    other.write("changed", "3").unwrap();
    assert_ne!(one.revisions().next(), other.revisions().next());
    assert_eq!(Workspace::new().revisions().next(), None);
}
