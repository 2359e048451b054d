//! `read_file`, and what a model is told about the tools.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use futures_util::FutureExt;
use insta::assert_snapshot;
use serde_json::json;
use wink_core::Effect;
use wink_prompt::Context;
use wink_tools::{Strategy, files, planning, read_only_files};

use crate::desk::{Desk, last_line};

#[test]
fn the_tools_are_described_briefly() {
    let (files, planning) = (files(), planning(Strategy::React));
    let specs = files.iter().chain(planning.iter()).map(|tool| {
        let spec = tool.brief_spec();
        format!(
            "{} ({:?}): {}\n{}",
            spec.name(),
            tool.effect(),
            spec.description(),
            spec.parameters()
        )
    });
    assert_snapshot!(specs.collect::<Vec<_>>().join("\n\n"));
    let effects: Vec<_> = read_only_files().iter().map(wink_prompt::Tool::effect).collect();
    assert_eq!(effects, [Effect::ReadOnly; 4]);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let mut desk = Desk::with(&[("lf", "a\n\nb\n"), ("crlf", "\u{feff}a\r\n\r\nb"), ("none", "")]);
    assert_eq!(desk.read("lf").unwrap(), "1\ta\n2\t\n3\tb");
    assert_eq!(desk.read("crlf"), desk.read("lf"));
    assert_snapshot!(desk.read("none").unwrap(), @"[The file is empty.]");
}

#[test]
fn what_is_not_utf8_is_named() {
    let mut desk = Desk::with(&[("image", "PNG\0")]);
    desk.save("wide", b"\xff\xfea\0");
    desk.save("latin1", b"caf\xe9");
    assert!(desk.read("image").unwrap_err().contains("is a binary file"));
    assert!(desk.read("wide").unwrap_err().contains("is UTF-16 text"));
    assert_snapshot!(desk.read("latin1").unwrap(), @r"
    1	caf�
    [Bytes that are not UTF-8 are shown as �. Edit around them.]
    ");
}

#[test]
fn following_the_offsets_gives_every_line_once() {
    let lines: Vec<_> = (0..5000).map(|n| "é".repeat(n % 40)).collect();
    let mut desk = Desk::with(&[("a", &lines.join("\n"))]);
    let (mut seen, mut offset) = (Vec::new(), Some(0));
    while let Some(from) = offset {
        let page = desk.ok("read_file", json!({"file_path": "a", "offset": from}));
        seen.extend(page.lines().filter_map(|line| Some(line.split_once('\t')?.1.to_owned())));
        let rest = last_line(&page).split_once("offset=");
        offset = rest.map(|(_, rest)| rest.split(' ').next().unwrap().parse().unwrap());
    }
    assert_eq!(seen, lines);
    assert_snapshot!(desk.ok("read_file", json!({"file_path": "a", "offset": 1, "limit": 2})), @r"
    2	é
    3	éé
    [Output cut: lines 2-3 of 5000 shown. Use offset=3 for more.]
    ");
    let past = desk.err("read_file", json!({"file_path": "a", "offset": u64::MAX}));
    assert_snapshot!(past, @"`a` has only 5000 lines. Use a smaller offset.");
}

#[test]
fn a_long_line_is_cut_and_can_be_read_alone() {
    let long = "語".repeat(5000);
    let mut desk = Desk::with(&[("a", &format!("short\n{long}\n{}\nend", "x".repeat(100_000)))]);
    let page = desk.read("a").unwrap();
    assert!(page.contains("語 [cut]\n") && page.contains("4\tend") && !page.contains('�'));
    assert_snapshot!(last_line(&page), @"[Long lines were cut. Read one alone for more, as with offset=1 and limit=1.]");
    let mut alone =
        |offset| desk.ok("read_file", json!({"file_path": "a", "offset": offset, "limit": 1}));
    assert!(alone(1).starts_with(&format!("2\t{long}\n")));
    assert!(alone(2).contains("[Line cut. grep shows"));
}

#[test]
fn a_file_too_large_to_hold_is_paged_and_searched() {
    let mut desk = Desk::with(&[("huge", &"text\n".repeat(2000))]);
    let mut file = File::options().write(true).open(desk.path("huge")).unwrap();
    file.seek(SeekFrom::Start(wink_fs::MAX_FILE_BYTES)).unwrap();
    file.write_all(b"\nthe end\n").unwrap();
    assert_eq!(desk.ok("read_file", json!({"file_path": "huge", "offset": 2001})), "2002\tthe end");
    assert_eq!(desk.ok("grep", json!({"pattern": "the end"})), "huge:2002:the end");
    let edit = json!({"file_path": "huge", "old_string": "end", "new_string": ""});
    assert!(desk.err("edit_file", edit).contains("the limit is 64 MiB"));
}

#[test]
fn a_missing_file_names_the_most_similar() {
    let mut desk = Desk::with(&[("src/main.rs", ""), ("tests/main.rs", ""), ("README.md", "")]);
    assert_snapshot!(desk.read("tests/mian.rs").unwrap_err(), @"`tests/mian.rs` does not exist. Did you mean `tests/main.rs`?");
    assert_snapshot!(desk.read("src/README.md").unwrap_err(), @"`src/README.md` does not exist. Did you mean `README.md`?");
    assert_snapshot!(desk.err("ls", json!({"path": "test"})), @"`test` does not exist. Did you mean `tests`?");
    assert_snapshot!(desk.read("zzz").unwrap_err(), @"`zzz` does not exist. Paths start at the workspace's root, which is `/`.");
}

#[test]
fn an_invented_prefix_is_dropped_when_one_file_matches() {
    let files = [("config.toml", "port"), ("src/a.rs", "a"), ("b.rs", ""), ("src/b.rs", "")];
    let mut desk = Desk::with(&files);
    assert_snapshot!(desk.read("/home/user/config.toml").unwrap(), @r"
    [There is no `/home/user/config.toml`. This is `config.toml`; use that path.]
    1	port
    ");
    for path in ["/path/to/src/a.rs", "project/src/a.rs", "/home/user/a.rs"] {
        assert!(desk.read(path).unwrap().ends_with("`src/a.rs`; use that path.]\n1\ta"));
    }
    assert_snapshot!(desk.read("/x/src/b.rs").unwrap_err(), @"`/x/src/b.rs` does not exist. Did you mean `src/b.rs` or `b.rs`?");
}

#[test]
fn an_invented_prefix_never_reaches_the_host() {
    let other = Desk::with(&[("notes", "outside"), ("only", "outside")]);
    let mut desk = Desk::with(&[("notes", "inside"), (".gitignore", ".env"), (".env", "key")]);
    assert!(desk.read(other.path("notes").to_str().unwrap()).unwrap().ends_with("\tinside"));
    assert!(desk.read(other.path("only").to_str().unwrap()).is_err());
    assert!(desk.read("/home/user/.env").is_err());
    assert!(desk.read("../notes").unwrap_err().contains("outside the workspace"));
}

#[test]
fn a_cancelled_call_stops_reading() {
    let desk = Desk::with(&[("a", "text")]);
    let context = Context::builder(&desk.session, &desk.workspace).build();
    context.clone().finish();
    let call = |name, arguments| {
        let tools = files().only(&[name]);
        tools.iter().next().unwrap().call(arguments, context.clone()).now_or_never().unwrap()
    };
    assert!(call("read_file", json!({"file_path": "a"})).is_err());
    assert_eq!(call("grep", json!({"pattern": "text"})).unwrap().content().text(), "No matches.");
}
