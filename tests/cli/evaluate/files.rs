//! What code can do with files.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::library::Desk;

#[test]
fn open_pathlib_and_os_act_on_staged_files() {
    let desk = Desk::with(&[("src/a.txt", "one\ntwo\n"), ("old.txt", "old"), ("run.sh", "true")]);
    fs::set_permissions(desk.host.path("in/run.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    let shown = desk.ok(r"
import os
from pathlib import Path
Path('out').mkdir(parents=True, exist_ok=True)
with open('out/b.txt', 'w') as out:
    for line in open('src/a.txt').readlines():
        out.write(line.upper())
with open('src/a.txt', 'a') as log:
    log.write('three\n')
Path('out/c.bin').write_bytes(b'\x00\xff')
Path('old.txt').unlink()
Path('run.sh').rename('out/run.sh')
print(os.listdir('.'), [str(path) for path in Path('out').iterdir()])
print(Path('out/b.txt').stat().st_size, Path('old.txt').exists(), Path('src').is_dir())
print(Path('out/c.bin').read_bytes(), oct(Path('out/run.sh').stat().st_mode))");
    insta::assert_snapshot!(shown, @r"
    ['out', 'src'] ['out/b.txt', 'out/c.bin', 'out/run.sh']
    8 False True
    b'\x00\xff' 0o100755
    ");
    assert_eq!(desk.text("out/b.txt"), "ONE\nTWO\n");
    assert_eq!(desk.text("src/a.txt"), "one\ntwo\nthree\n");
    assert_eq!(desk.host.read("in/src/a.txt"), "one\ntwo\n");
    assert!(desk.host.path("in/old.txt").exists() && !desk.host.path("in/out").exists());
}

#[test]
fn many_small_writes_all_arrive_in_order() {
    let desk = Desk::with(&[]);
    desk.ok(r"
a, b = open('a', 'w'), open('b', 'wb')
for n in range(20000):
    a.write(f'{n}\n')
    b.write(b'x')
    if n == 5: assert read_text('b') == 'xxxxxx'");
    assert!(desk.text("a").lines().eq((0..20000).map(|n| n.to_string())));
    assert_eq!(desk.text("b").len(), 20000);
}

#[test]
fn text_keeps_its_files_conventions_and_bytes_are_exact() {
    let saved = "\u{feff}a\r\nb\r\n";
    let desk = Desk::with(&[("1", saved), ("2", saved), ("3", saved), ("4", saved)]);
    desk.host.write("in/latin", b"caf\xe9");
    desk.ok(r"
from pathlib import Path
assert read_text('1') == 'a\nb\n'
write_text('1', read_text('1').upper())
lines = open('2').readlines()
with open('2', 'w') as file:
    for line in lines:
        file.write(line.upper())
open('3', 'a').write('c\n')
Path('4').write_bytes(Path('4').read_bytes()[3:].replace(b'\r', b''))");
    let expected =
        ["\u{feff}A\r\nB\r\n", "\u{feff}A\r\nB\r\n", "\u{feff}a\r\nb\r\nc\r\n", "a\nb\n"];
    assert_eq!(["1", "2", "3", "4"].map(|path| desk.text(path)), expected);
    desk.fails("read_text('latin')", "`latin` is not UTF-8 text");
}

#[test]
fn code_replaces_only_a_file_that_it_or_the_model_has_read() {
    let desk = Desk::with(&[("a", "old"), ("b", "old")]);
    desk.fails("write_text('a', 'new')", "PermissionError: `a` has not been read");
    desk.fails("open('a', 'w')", "has not been read");
    desk.file_tool("read_file", json!({"file_path": "a"})).unwrap();
    for _ in 0..2 {
        desk.ok("write_text('a', 'new')\nf = open('c', 'w')\nf.write('1')\nf.write('2')");
    }
    desk.ok("write_text('b', read_text('./b') + 'er')");
    assert_eq!(["a", "b", "c"].map(|path| desk.text(path)), ["new", "older", "12"]);
    let blind = desk.file_tool("write_file", json!({"file_path": "b", "content": ""}));
    assert!(blind.unwrap_err().contains("has not been read"));
}

#[test]
fn code_reaches_only_what_the_file_tools_do() {
    let desk = Desk::with(&[(".gitignore", ".env"), (".env", "hidden"), (".git/HEAD", "hidden")]);
    desk.host.write("outside", "hidden");
    symlink("../outside", desk.host.path("in/link")).unwrap();
    let outside = desk.host.path("outside").display().to_string();
    for path in [".env", ".git/HEAD", "../outside", "link", &outside] {
        let reason = if path == outside { "FileNotFoundError" } else { "PermissionError" };
        assert!(!desk.fails(&format!("read_text('{path}')"), reason).contains("hidden"));
        desk.fails(&format!("write_text('{path}', 'x')"), "PermissionError");
        desk.fails(&format!("open('{path}', 'a').write('x')"), "PermissionError");
    }
    for module in ["socket", "subprocess", "urllib", "ctypes"] {
        desk.fails(&format!("import {module}"), "ModuleNotFoundError");
    }
    desk.fails("import datetime\ndatetime.date.today()", "there is no clock");
    assert_eq!(desk.host.read("outside"), "hidden");
}

#[test]
fn a_refusal_is_an_exception_that_code_can_catch() {
    let desk = Desk::with(&[("src/a", "")]);
    let caught =
        "try:\n    read_text('absent')\nexcept FileNotFoundError as error:\n    print(error)";
    assert_eq!(desk.ok(caught), "`absent` does not exist.");
    desk.fails("open('src')", "IsADirectoryError");
    desk.fails("import os\nos.listdir('src/a')", "NotADirectoryError");
    desk.fails("from pathlib import Path\nPath('src').unlink()", "IsADirectoryError");
    desk.fails("write_text('a', 1)", "TypeError");
    desk.fails("read_text('a' * 100000)", "a path is over 4096 bytes");
    desk.fails("write_text('a\\0b', '')", "is not a valid path");
}
