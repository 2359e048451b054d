//! The Python that the manual promises, and that which it rules out.

use insta::assert_snapshot;

use super::library::Desk;

#[test]
fn the_result_is_what_was_printed_and_the_last_value() {
    let desk = Desk::with(&[]);
    assert_eq!(desk.ok("x = 1"), "(no output)");
    assert_eq!(desk.ok(""), "(no output)");
    assert_eq!(
        desk.ok("\u{feff}print('é', end='')\r\n(1,), 2 ** 70"),
        "é\n=> ((1,), 1180591620717411303424)"
    );
    assert_eq!(desk.ok("{'a': [range(3), {(1,)}]}"), "=> {'a': [range(0, 3), {(1,)}]}");
    desk.fails("x", "NameError");
}

#[test]
fn an_exception_fails_the_call_with_its_traceback() {
    let desk = Desk::with(&[]);
    let code = "def share(n):\n    return 1 / n\nprint('before')\nshare(0)";
    assert_snapshot!(desk.run(code).unwrap_err(), @r#"
    before
    Traceback (most recent call last):
      File "code.py", line 4, in <module>
        share(0)
        ~~~~~~~~
      File "code.py", line 2, in share
        return 1 / n
               ~~~~~
    ZeroDivisionError: division by zero
    No file was changed.
    "#);
    desk.fails("for x in", "SyntaxError: Expected an expression");
}

#[test]
fn the_documented_python_runs() {
    let code = r"
import base64, binascii, datetime, functools, itertools, json, math, re, sys, unicodedata
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass
from typing import Optional

@dataclass
class Point:
    x: int
    def doubled(self) -> Optional[int]:
        return self.x * 2

def twice(f):
    return lambda *args, **kwargs: f(f(*args, **kwargs))

@twice
def next_up(n, step=1):
    return n + step

first, *rest = sorted({n % 3 for n in range(9)}, key=lambda n: -n)
try:
    int('x')
except ValueError:
    caught = True
finally:
    assert caught
assert (first, rest, next_up(1), Point(2).doubled()) == (2, [1, 0], 3, 4)
assert {k: v for k, v in zip('ab', [1, 2])} == json.loads(json.dumps({'a': 1, 'b': 2}))
assert Counter('aab').most_common(1) == [('a', 2)] and (n := math.isqrt(17)) == 4
assert re.sub(r'(\d+)', r'<\1>', 'a12') == 'a<12>' and base64.b64encode(b'a') == b'YQ=='
assert functools.reduce(lambda a, b: a * b, itertools.chain([2], [3])) == 6
assert (datetime.date(2024, 3, 1) - datetime.date(2024, 2, 1)).days == 29
if __name__ == '__main__':
    print(f'{1234.5:>9,.2f}|{rest!r}')";
    assert_eq!(Desk::with(&[]).ok(code), " 1,234.50|[1, 0]");
}

#[test]
fn the_python_that_is_ruled_out_fails_the_call() {
    let desk = Desk::with(&[("a", "line\n")]);
    for code in [
        "def f(): yield 1",
        "match 1:\n    case 1: pass",
        "x = {1: 2}\ndel x[1]",
        "class Oops(Exception): pass",
        "class A:\n    @property\n    def b(self): pass",
        "1j",
    ] {
        desk.fails(code, "NotImplementedError");
    }
    for module in ["csv", "random", "time", "statistics", "glob", "string", "hashlib", "decimal"] {
        desk.fails(&format!("import {module}"), "ModuleNotFoundError");
    }
    desk.fails("import os\nos.path", "AttributeError");
    desk.fails("from pathlib import Path\nPath('.').glob('*')", "AttributeError");
    desk.fails("for line in open('a'): pass", "TypeError");
    desk.fails("import json\njson.load", "AttributeError");
    desk.fails("'%d' % 1", "TypeError");
    desk.fails("eval('1')", "NameError");
}
