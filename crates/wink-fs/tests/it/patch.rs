//! Patches, checked with real git. `apply` must reach the same tree as `git apply` does.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wink_fs::{Mode, Version, Workspace};

use crate::fixture::{Host, Tree, apply};

fn host_of(tree: &Tree) -> Host {
    let host = Host::with(&[]);
    for (path, version) in tree {
        if version.mode() == Mode::Symlink {
            host.link(path, str::from_utf8(version.bytes()).unwrap());
        } else {
            host.write(path, version.bytes());
            host.chmod(path, if version.mode() == Mode::Executable { 0o755 } else { 0o644 });
        }
    }
    host
}

fn assert_round_trip(before: &Tree, after: &Tree) {
    let (ours, gits) = (host_of(before), host_of(before));
    let workspace = ours.open();
    for path in before.keys() {
        workspace.remove(path).unwrap();
    }
    for (path, version) in after {
        workspace.put(path, version.clone()).unwrap();
    }
    if before != after {
        gits.write("../patch", workspace.staged().patch());
        gits.git(&["apply", "../patch"]);
    }
    assert_eq!(&gits.tree(), after);
    apply(&workspace).unwrap();
    assert!(apply(&workspace).unwrap().written().is_empty());
    assert_eq!(&ours.tree(), after);
}

fn tree(files: &[(&str, &[u8], Mode)]) -> Tree {
    files.iter().map(|(path, bytes, mode)| ((*path).into(), Version::new(*bytes, *mode))).collect()
}

#[test]
fn git_applies_every_kind_of_change() {
    use Mode::{Executable, Regular, Symlink};
    if !test_support::require_program("git") {
        return;
    }
    let noise: Vec<u8> = (0..5000_u32).map(|n| (n * n / 7).to_le_bytes()[0]).collect();
    let before = tree(&[
        ("binary", &noise, Regular),
        ("crlf", b"a\r\nb\r\n", Regular),
        ("deleted binary", b"\0", Regular),
        ("deleted empty", b"", Regular),
        ("emptied", b"a\n", Regular),
        ("file", b"a\n", Regular),
        ("folder/a", b"a\n", Regular),
        ("latin1", b"caf\xe9\nx\n", Regular),
        ("link", b"crlf", Symlink),
        ("link to file", b"crlf", Symlink),
        ("link to folder", b"crlf", Symlink),
        ("mode only", b"a\n", Regular),
        ("open end", b"a\nb", Executable),
    ]);
    let after = tree(&[
        ("binary", &noise[7..], Executable),
        ("crlf", b"a\r\nc\r\n", Regular),
        ("emptied", b"", Regular),
        ("file/a", b"a\n", Regular),
        ("folder", b"a\n", Regular),
        ("latin1", b"caf\xe9\ny\n", Regular),
        ("link", b"latin1", Symlink),
        ("link to file", b"crlf", Regular),
        ("link to folder/a", b"a\n", Regular),
        ("mode only", b"a\n", Executable),
        ("new \"naïve\"\t\\\n", b"-- a\n", Regular),
        ("open end", b"a\nb\n", Regular),
        ("trailing ", b"a", Regular),
    ]);
    assert_round_trip(&before, &after);
    assert_round_trip(&after, &before);
}

#[test]
fn a_patch_reads_like_gits() {
    if !test_support::require_program("git") {
        return;
    }
    let lines = |changed: &[u32]| {
        (1..=20).fold(String::new(), |mut text, n| {
            writeln!(text, "{}{n}", if changed.contains(&n) { "changed " } else { "" }).unwrap();
            text
        })
    };
    let host = Host::with(&[("a b", &lines(&[]))]);
    let workspace = host.open();
    workspace.write("a b", lines(&[2, 9, 17])).unwrap();
    host.git(&["init", "-q"]);
    host.git(&["add", "."]);
    apply(&workspace).unwrap();
    let patch = String::from_utf8(workspace.staged().patch()).unwrap();
    assert_eq!(patch.trim(), host.git(&["diff", "--full-index"]));
    assert!(Workspace::new().staged().patch().is_empty());
}

#[test]
fn large_files_that_are_shuffled_or_rewritten_are_diffed() {
    let file = |count: u64, line: fn(u64) -> String| {
        tree(&[("a", (0..count).map(line).collect::<String>().as_bytes(), Mode::Regular)])
    };
    let shuffled = file(5_000, |n| format!("{}\n", n * 1999 % 5_003));
    assert_round_trip(&file(5_000, |n| format!("{n}\n")), &shuffled);
    let rewritten = file(50_000, |n| format!("new {n}\n\n"));
    assert_round_trip(&file(50_000, |n| format!("old {n}\n\n")), &rewritten);
}

fn any_tree() -> impl Strategy<Value = Tree> {
    let paths = prop::sample::select(&["a", "a/b", "a/b/c", "a b", "é/\"q\"", "z"][..]);
    let pieces: &[&[u8]] =
        &[b"a\n", b"b\n", b"c\n", b"d\r\n", b"\n", b"e", b"\r", b"\xe9\n", b"-- f\n", b"\\ g\n"];
    let text = prop::collection::vec(prop::sample::select(pieces), 0..30).prop_map(|p| p.concat());
    let bytes = prop_oneof![6 => text, 1 => prop::collection::vec(0..4_u8, 0..200)];
    let mode = prop::sample::select(&[Mode::Regular, Mode::Regular, Mode::Executable][..]);
    let version = prop_oneof![
        6 => (bytes, mode).prop_map(|(bytes, mode)| Version::new(bytes, mode)),
        1 => "[yz]".prop_map(|target| Version::new(target.as_bytes(), Mode::Symlink)),
    ];
    prop::collection::btree_map(paths.prop_map(String::from), version, 0..6).prop_map(|all| {
        let mut tree = all.clone();
        tree.retain(|path, _| !all.keys().any(|other| other.starts_with(&format!("{path}/"))));
        tree
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn git_and_apply_reach_any_tree_from_any_other(before in any_tree(), after in any_tree()) {
        if test_support::require_program("git") {
            assert_round_trip(&before, &after);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(21), ..ProptestConfig::default() })]

    /// Each edit is far from the others, so each is a hunk.
    #[test]
    fn any_choice_of_hunks_gives_the_file_with_just_those_edits(
        edits in prop::collection::vec((0..3_usize, any::<bool>()), 1..6),
        ending in prop::sample::select(vec!["\n", "\r\n"]),
    ) {
        let text = |is_made: &dyn Fn(bool) -> bool| {
            let mut text = String::new();
            for (at, (kind, is_kept)) in edits.iter().enumerate() {
                (0..8).for_each(|line| write!(text, "{at}.{line}{ending}").unwrap());
                let lines = [&["new"][..], &[], &["old", "more"]][*kind];
                for line in if is_made(*is_kept) { lines } else { &["old"] } {
                    write!(text, "{line} {at}{ending}").unwrap();
                }
            }
            text + "end"
        };
        let files = Workspace::new();
        files.write("a", text(&|_| false)).unwrap();
        let edited = files.fork();
        edited.write("a", text(&|_| true)).unwrap();
        let changes = edited.changes();
        let change = changes.files().next().unwrap();
        let hunks = change.hunks();
        prop_assert_eq!(hunks.len(), edits.len());
        let kept = hunks.iter().zip(&edits).filter(|(_, edit)| edit.1).map(|(hunk, _)| hunk);
        let partial = change.with_only(kept).unwrap();
        prop_assert_eq!(str::from_utf8(partial.bytes()).unwrap(), text(&|is_kept| is_kept));
    }
}

#[test]
fn any_one_hunk_can_be_kept_alone_and_all_of_them_give_the_new_file() {
    let plain = |bytes: &[u8]| Version::new(bytes, Mode::Regular);
    let before = plain(b"old\n");
    let script = |bytes: &[u8]| Version::new(bytes, Mode::Executable);
    let link = Version::new(*b"elsewhere", Mode::Symlink);
    for (after, alone) in [
        (script(b"new\n"), vec![script(b"old\n"), plain(b"new\n")]),
        (plain(b"\0"), vec![plain(b"\0")]),
        (link.clone(), vec![link]),
    ] {
        let files = Workspace::new();
        files.put("a", before.clone()).unwrap();
        let edited = files.fork();
        edited.put("a", after.clone()).unwrap();
        let changes = edited.changes();
        let change = changes.files().next().unwrap();
        let hunks = change.hunks();
        let kept: Vec<_> = hunks.iter().filter_map(|hunk| change.with_only([hunk])).collect();
        assert_eq!(kept, alone);
        assert_eq!(change.with_only(&hunks), Some(after));
        assert_eq!(change.with_only([]).as_ref(), Some(&before));
    }
}
