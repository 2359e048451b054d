//! `write_file`, `edit_file` and `rm`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use insta::assert_snapshot;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use wink_fs::{Mode, Workspace};

use crate::desk::Desk;

fn edit(old: &str, new: &str) -> Value {
    json!({"file_path": "a", "old_string": old, "new_string": new})
}

fn write(content: &str) -> Value {
    json!({"file_path": "a", "content": content})
}

/// What `tool` makes of a file that was read.
fn changed(bytes: &[u8], tool: &str, arguments: Value) -> Result<Vec<u8>, String> {
    let mut desk = Desk::with(&[]);
    desk.save("a", bytes);
    desk.read("a")?;
    desk.call(tool, arguments)?;
    Ok(desk.workspace.read("a").unwrap().to_vec())
}

#[test]
fn a_file_must_be_read_before_it_is_changed() {
    let mut desk = Desk::with(&[("a", "one\ntwo\n")]);
    assert_snapshot!(desk.err("edit_file", edit("one", "1")), @"`a` has not been read. Read it before you change it.");
    assert!(desk.err("write_file", write("")).contains("has not been read"));
    desk.ok("read_file", json!({"file_path": "./a", "limit": 1}));
    assert_snapshot!(desk.ok("edit_file", edit("two", "2")), @"Made 1 replacement in `a`.");
    assert!(desk.err("write_file", write("three")).contains("not seen"));
    desk.ok("read_file", json!({"file_path": "a", "offset": 1}));
    assert!(desk.err("write_file", write("three")).contains("not seen"));
    desk.ok("read_file", json!({"file_path": "a", "limit": 1}));
    assert_snapshot!(desk.ok("write_file", write("three")), @"Replaced `a`.");
    desk.ok("edit_file", edit("three", "3"));
    assert_eq!(desk.workspace.read_text("a").unwrap(), "3");
    assert_eq!(fs::read_to_string(desk.path("a")).unwrap(), "one\ntwo\n");
}

#[test]
fn a_file_that_changed_on_the_host_must_be_read_again() {
    let mut desk = Desk::with(&[("a", "one")]);
    desk.read("a").unwrap();
    desk.save("a", "one more");
    assert_snapshot!(desk.err("edit_file", edit("one", "1")), @"`a` has changed since you read it. Read it again before you change it.");
    desk.read("a").unwrap();
    desk.ok("edit_file", edit("one", "1"));
    assert_eq!(desk.workspace.read_text("a").unwrap(), "1 more");
}

#[test]
fn an_edit_keeps_every_byte_outside_the_match() {
    let cases: [(&[u8], &str, &str, &[u8]); 8] = [
        (b"a\r\nb\r\n", "a\nb", "x\ny\nz", b"x\r\ny\r\nz\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\r\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\nc\r\n", "b", "x\ny", b"a\r\nx\ny\nc\r\n"),
        (b"a\r\nb", "b", "x\ny", b"a\r\nx\r\ny"),
        (b"a\nb\n", "a", "x", b"x\nb\n"),
        (b"\xef\xbb\xbfa\n", "a", "x", b"\xef\xbb\xbfx\n"),
        (b"caf\xe9\rb\n", "b", "e", b"caf\xe9\re\n"),
    ];
    for (before, old, new, after) in cases {
        assert_eq!(changed(before, "edit_file", edit(old, new)).unwrap(), after, "{old:?}");
    }
}

#[test]
fn an_edit_needs_exactly_one_match() {
    let fault = |old| changed(b"aaa b b", "edit_file", edit(old, "x")).unwrap_err();
    assert_snapshot!(fault(""), @"old_string is empty. Give the text to replace, or use write_file.");
    assert_snapshot!(fault("c"), @"old_string is not in `a`. Copy it exactly, with its spaces and without line numbers.");
    assert_snapshot!(fault("b"), @"old_string is in `a` 2 times. Add the text around it, or set replace_all.");
    assert_eq!(fault("aa"), fault("b"));
}

#[test]
fn an_edit_cannot_blow_a_file_up() {
    let mut arguments = edit("a", &"b".repeat(100_000));
    arguments["replace_all"] = true.into();
    assert!(changed(&[b'a'; 1000], "edit_file", arguments).unwrap_err().contains("64 MiB"));
}

#[test]
fn replacing_a_file_keeps_its_conventions() {
    let replaced = changed(b"\xef\xbb\xbfa\r\n", "write_file", write("x\ny\n"));
    assert_eq!(replaced.unwrap(), b"\xef\xbb\xbfx\r\ny\r\n");
    assert!(
        changed(b"caf\xe9", "write_file", write("caf\u{fffd}!")).unwrap_err().contains("destroy")
    );

    let mut desk = Desk::with(&[("a", "one")]);
    fs::set_permissions(desk.path("a"), fs::Permissions::from_mode(0o755)).unwrap();
    desk.read("a").unwrap();
    desk.ok("write_file", write("two"));
    desk.ok("edit_file", edit("two", "2"));
    assert_eq!(desk.workspace.entry("a").unwrap().open().unwrap().mode(), Mode::Executable);
}

#[test]
fn a_write_to_an_invented_absolute_path_is_refused() {
    let mut desk = Desk::with(&[("src/a", "")]);
    let mut create = |path| desk.call("write_file", json!({"file_path": path, "content": ""}));
    assert_snapshot!(create("/home/user/a").unwrap_err(), @"`/home/user/a` is not in the workspace. Give a path from its root, with no leading slash.");
    for path in ["/top", "/src/deep/b", "new/c"] {
        assert_eq!(create(path).unwrap(), format!("Created `{path}`."));
    }
}

#[test]
fn rm_is_recursive_and_spares_the_root() {
    let mut desk = Desk::with(&[("d/a", ""), ("d/e/b", "\0"), ("kept", "")]);
    for root in ["", "/", ".", "d/.."] {
        assert!(desk.err("rm", json!({"path": root})).contains("is the root"));
    }
    assert_snapshot!(desk.ok("rm", json!({"path": "d"})), @"Deleted `d` (2 files).");
    assert_eq!(desk.ok("ls", json!({})), "kept");
    assert!(desk.path("d/a").exists());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn replace_all_on_crlf_equals_replace_all_on_lf(
        start in "[ab\n]{0,12}", old in "[ab\n]{1,3}", new in "[bc\n]{0,4}", end in "[ab]{0,3}\n[ab]{0,3}",
    ) {
        let text = [start.as_str(), &old, &end].concat();
        let mut arguments = edit(&old, &new);
        arguments["replace_all"] = true.into();
        for ending in ["\n", "\r\n"] {
            let mut desk = Desk::with(&[]);
            desk.workspace = Workspace::new();
            desk.ok("write_file", write(&text.replace('\n', ending)));
            desk.ok("edit_file", arguments.clone());
            let expected = text.replace(&old, &new).replace('\n', ending);
            prop_assert_eq!(desk.workspace.read_text("a").unwrap(), expected);
        }
    }
}

#[test]
fn text_outside_ascii_is_never_put_into_a_file_of_another_encoding() {
    for (tool, arguments) in [("edit_file", edit("b", "é")), ("write_file", write("é"))] {
        assert!(changed(b"caf\xe9\nb\n", tool, arguments).unwrap_err().contains("not UTF-8"));
    }
}

#[test]
fn several_edits_are_made_in_order_and_all_or_none() {
    let mut desk = Desk::with(&[("a", "one\r\ntwo two\r\n")]);
    desk.read("a").unwrap();
    let edits = |last: &str| {
        json!({"file_path": "a", "edits": [
            {"old_string": "one", "new_string": "1"},
            {"old_string": "two", "new_string": "2", "replace_all": true},
            {"old_string": last, "new_string": "done"},
        ]})
    };
    assert!(
        desk.err("edit_file", edits("three")).starts_with("Edit 3 of 3 failed, so none was made.")
    );
    assert!(!desk.workspace.staged().changes_files());
    assert_eq!(desk.ok("edit_file", edits("1\n2")), "Made 4 replacements in `a`.");
    assert_eq!(desk.workspace.read_text("a").unwrap(), "done 2\r\n");
    let half = desk.err("edit_file", json!({"file_path": "a", "old_string": "done"}));
    assert!(half.contains("both old_string and new_string"), "{half}");
}

#[test]
fn a_failed_edit_names_the_cause_and_shows_the_nearest_match() {
    let file =
        "first\n\tif ready:\nWe don\u{2019}t ship.\nname = 'a'\nlet total = price * count;\n";
    let mut desk = Desk::with(&[("a", file)]);
    desk.read("a").unwrap();
    let cases = [
        ("    if ready:", "tabs", "   2 | \tif ready:"),
        ("We don't ship.", "curly", "   3 | We don\u{2019}t ship."),
        ("name = \"a\"", "single and double quotes", "   4 | name = 'a'"),
        ("let total = price * amount;", "nearest match", "   5 | let total = price * count;"),
        ("nothing like it", "Copy it exactly", "`a`. Copy"),
    ];
    for (old, cause, line) in cases {
        let said =
            desk.err("edit_file", json!({"file_path": "a", "old_string": old, "new_string": ""}));
        assert!(said.contains(cause) && said.contains(line), "{said}");
    }
}

#[test]
fn the_paths_that_commands_print_name_the_same_files() {
    let mut desk = Desk::with(&[("src/a", "old")]);
    desk.read("/workspace/src/a").unwrap();
    let on_host = desk.path("src/a").canonicalize().unwrap();
    desk.ok("edit_file", json!({"file_path": on_host, "old_string": "old", "new_string": "new"}));
    desk.ok("write_file", json!({"file_path": on_host.with_file_name("b"), "content": "new"}));
    assert_eq!(
        desk.ok("grep", json!({"pattern": "new", "path": "/workspace"})),
        "src/a:1:new\nsrc/b:1:new"
    );
    assert_eq!(desk.ok("glob", json!({"pattern": on_host.with_file_name("*")})), "src/a\nsrc/b");
}
