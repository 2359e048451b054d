//! `ls`, `glob` and `grep`.

use insta::assert_snapshot;
use serde_json::json;
use wink_fs::{Mount, Workspace};

use crate::desk::{Desk, last_line};

#[test]
fn listing_and_search_see_staged_files_and_no_ignored_ones() {
    let files = [(".gitignore", ".env"), (".env", "hit"), ("gone", "hit"), ("src/b", "hit")];
    let mut desk = Desk::with(&files);
    desk.ok("write_file", json!({"file_path": "new/a", "content": "miss\nhit"}));
    desk.ok("rm", json!({"path": "gone"}));
    assert_eq!(desk.ok("ls", json!({})), ".gitignore\nnew/\nsrc/");
    assert_eq!(desk.ok("ls", json!({"path": "src"})), "src/b");
    assert_eq!(desk.ok("glob", json!({"pattern": "*"})), ".gitignore\nnew/a\nsrc/b");
    assert_eq!(desk.ok("grep", json!({"pattern": "hit"})), "new/a:2:hit\nsrc/b:1:hit");
    assert!(desk.err("grep", json!({"pattern": "hit", "path": ".env"})).contains(".gitignore"));
}

#[test]
fn globs_match_at_every_depth() {
    let mut desk =
        Desk::with(&[("a.py", "x"), ("p/b.py", "x"), ("p/q/c.py", "x"), ("p/d.rs", "x")]);
    let mut glob = |pattern, path| desk.call("glob", json!({"pattern": pattern, "path": path}));
    assert_eq!(glob("**/*.py", "/").unwrap(), "a.py\np/b.py\np/q/c.py");
    assert_eq!(glob("*.py", "p").unwrap(), "p/b.py\np/q/c.py");
    assert_eq!(glob("./q/*.{py,rs}", "p").unwrap(), "p/q/c.py");
    assert_eq!(glob("*.go", "").unwrap(), "No files match.");
    assert!(glob("[a", "").unwrap_err().contains("unclosed"));
    assert_eq!(desk.ok("grep", json!({"pattern": "x", "glob": "*.rs"})), "p/d.rs:1:x");
}

#[test]
fn grep_matches_within_lines() {
    let mut desk =
        Desk::with(&[("a", "\u{feff}one\r\n\r\ntwo three\r\nfour\r\n"), ("bin", "one\0")]);
    let mut grep = |pattern| desk.call("grep", json!({"pattern": pattern}));
    assert_eq!(grep("^one$").unwrap(), "a:1:one");
    assert_eq!(grep("^$").unwrap(), "a:2:");
    assert_eq!(grep(r"\w\s+\w").unwrap(), "a:3:two three");
    assert_eq!(grep(r"one[^z]*four").unwrap(), "No matches.");
    assert_eq!(grep("").unwrap().lines().count(), 4);
    assert!(grep("f(").unwrap_err().contains("unclosed group"));
}

#[test]
fn grep_counts_lines_across_a_large_file() {
    let lines = (1..=150_000).map(|n| if n % 30_000 == 0 { "hit\n" } else { "a miss\n" });
    let mut desk = Desk::with(&[("a", &lines.collect::<String>())]);
    let expected: Vec<_> = (1..=5).map(|n| format!("a:{}:hit", n * 30_000)).collect();
    assert_eq!(desk.ok("grep", json!({"pattern": "hit"})), expected.join("\n"));
}

#[test]
fn cut_listings_say_so() {
    let mut desk = Desk::with(&[("long", &format!("{0}needle{0}", "é".repeat(50_000)))]);
    for index in 0..1200 {
        desk.workspace.write(&format!("d/{index:04}"), "hit").unwrap();
    }
    let listed = desk.ok("ls", json!({"path": "d"}));
    assert_snapshot!(last_line(&listed), @"[Output cut: 1000 of 1200 shown. Use glob with a narrower pattern or path for more.]");
    assert_eq!(desk.ok("glob", json!({"pattern": "d/*"})), listed);

    let found = desk.ok("grep", json!({"pattern": "hit"}));
    assert!(found.lines().take(1000).eq((0..1000).map(|index| format!("d/{index:04}:1:hit"))));
    assert_snapshot!(last_line(&found), @"[Output cut after 1000 matches. Use a narrower pattern, path or glob for more.]");

    let long = desk.ok("grep", json!({"pattern": "needle"}));
    assert!(long.starts_with("long:1:[cut] é") && long.contains("éneedleé") && long.len() < 600);
    desk.save("many", "a line of some length, with a match in it\n".repeat(5000));
    assert!(desk.ok("grep", json!({"pattern": "match"})).contains("[Output cut after"));
}

#[test]
fn grep_keeps_to_max_bytes_and_says_what_it_skipped() {
    let mut desk = Desk::with(&[("a", "a miss"), ("b", "b: hit"), ("c", "c: hit")]);
    let mount = Mount::new(desk.path("")).at("/").max_bytes(10);
    desk.workspace = Workspace::builder().mount(mount).build().unwrap();
    assert_snapshot!(desk.ok("grep", json!({"pattern": "hit"})), @r"
    b:1:b: hit
    [Skipped 1 file. `c` cannot be loaded: that would pass its mount's max_bytes of 10. Do without it.]
    ");
    assert!(desk.read("c").is_err() && desk.read("b").is_ok());
}

#[test]
fn grep_shows_context_and_can_ignore_case() {
    let mut desk = Desk::with(&[("a", "1\nFind\n3\n4\n5\n6\nfind\n")]);
    assert_eq!(desk.ok("grep", json!({"pattern": "find"})), "a:7:find");
    let found = desk.ok("grep", json!({"pattern": "find", "ignore_case": true, "context": 1}));
    assert_eq!(found, "a-1-1\na:2:Find\na-3-3\n--\na-6-6\na:7:find");
}

#[test]
fn brackets_match_as_they_are_written_too() {
    let mut desk = Desk::with(&[
        ("app/[slug]/page.tsx", "x"),
        ("app/s/page.tsx", "x"),
        ("app/[[...all]]/a", ""),
    ]);
    assert_eq!(
        desk.ok("glob", json!({"pattern": "app/[slug]/*.tsx"})),
        "app/[slug]/page.tsx\napp/s/page.tsx"
    );
    assert_eq!(desk.ok("glob", json!({"pattern": "app/[[...all]]/a"})), "app/[[...all]]/a");
}
