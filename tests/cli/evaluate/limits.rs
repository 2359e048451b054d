//! Code that would take a process down, or never end.

use std::time::Duration;

use super::library::{Desk, evaluator};

#[test]
fn endless_code_is_stopped_whatever_it_catches() {
    let evaluator = evaluator().with_timeout(Duration::from_millis(300));
    let desk = Desk { evaluator, ..Desk::with(&[]) };
    for code in [
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "sum(range(10 ** 18))",
        "while True: print('flood')",
        "while True: write_text('a', 'b')",
    ] {
        assert!(desk.fails(code, "out of time after 300ms").len() < 40 << 10);
    }
}

#[test]
fn deep_recursion_is_an_exception() {
    let desk = Desk::with(&[]);
    assert_eq!(desk.ok("def f(n): return n and 1 + f(n - 1)\nf(900)"), "=> 900");
    for code in [
        "def f(): f()\nf()",
        "def f(x): return sorted([x], key=f)\nf(1)",
        "class A:\n    def __repr__(self): return repr(self)\nrepr(A())",
    ] {
        assert!(desk.fails(code, "RecursionError").len() < 40 << 10);
    }
}

#[test]
fn deep_nesting_fails_only_its_call() {
    let desk = Desk::with(&[]);
    let nested =
        |open: &str, close: &str| format!("{}1{}", open.repeat(200_000), close.repeat(200_000));
    for code in [nested("(", ")"), nested("[", "]"), nested("-", ""), nested("1+", "")] {
        assert!(desk.fails(&code, "nested").len() < 40 << 10);
    }
    desk.fails("import json\njson.loads('[' * 200000)", "Error");
    let chains = "a, b = [], []\nfor _ in range(100000): a, b = [a], [b]\n";
    desk.fails(&format!("{chains}a == b"), "RecursionError");
    assert!(desk.ok(&format!("{chains}a")).starts_with("=> [[[["));
    assert_eq!(desk.ok("a = []\na.append(a)\na"), "=> [[...]]");
}

#[test]
#[cfg(target_os = "linux")]
fn memory_is_limited_however_it_is_taken() {
    let desk = Desk { evaluator: evaluator().with_max_memory_bytes(32 << 20), ..Desk::with(&[]) };
    assert_eq!(desk.ok("len('x' * 20_000_000)"), "=> 20000000");
    for code in ["'x' * 10 ** 10", "[0] * 10 ** 10", "9 ** 9 ** 9"] {
        desk.fails(code, "MemoryError");
    }
    let creep = "print('before')\na = []\nwhile True: a.append('x' * 50000 + str(len(a)))";
    let told = "before\nThe code ran out of memory: the limit is 32 MiB. No file was changed.";
    assert_eq!(desk.run(creep).unwrap_err(), told);
}

#[test]
fn huge_output_keeps_its_head_and_tail() {
    let desk = Desk::with(&[]);
    for code in [
        "print('first')\nfor _ in range(5000): print('é' * 1000)\nprint('last')",
        "print('first' + 'x' * 10 ** 7 + 'last')",
    ] {
        let shown = desk.ok(code);
        assert!(shown.starts_with("first") && shown.ends_with("last"));
        assert!(shown.contains("[Output cut: ") && shown.len() < 33 << 10);
    }
    assert!(desk.ok("'x' * 10 ** 6").len() < 33 << 10);
    desk.fails("print('x' * 10 ** 6)\nraise ValueError('the cause')", "ValueError: the cause");
}

#[test]
fn code_and_changes_are_limited_in_size() {
    let desk = Desk::with(&[]);
    desk.fails(&"#".repeat((1 << 20) + 1), "over 1 MiB");
    desk.fails("write_text('a', 'x' * (65 << 20))", "a file over 64 MiB");
    let flood = "f = open('a', 'wb')\nwhile True: f.write(b'x' * (1 << 20))";
    desk.fails(flood, "at most 256 MiB of files");
}
