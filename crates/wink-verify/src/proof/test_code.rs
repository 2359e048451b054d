//! Telling the hunks of tests from those of the fix.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Regex, bytes};
use std::collections::HashSet;
use wink_fs::{ChangeSet, FileChange, Version};

/// Where the usual test runners look, and what their files are called.
const USUAL: &str = r"(?x)
    (^|/)(?i:tests?|specs?|__tests__|__snapshots__|__mocks__|__fixtures__|fixtures|testdata|e2e)/
  | (^|/)(tests?|conftest)\.[^/]+$
  | (^|/)tests?[_-][^/]+$
  | [._-](tests?|spec)\.[^/.]+$
  | [a-z0-9](Tests?|Spec)\.(java|kt|scala|cs|swift|php|groovy)$";

/// A Rust module of tests, as rustfmt writes it at the top level of a file.
const RUST_MODULE: &str = r"(?m)(^\r?\n)*^#\[cfg\(test\)\]\r?\n(#\[.*\n)*(pub(\(\w+\))? )?mod \w+(;\r?\n| \{\r?\n(?s:.*?)^\}\r?\n?)";

const RUST_DECLARATION: &str = r"(?m)^(pub(\(\w+\))? )?mod (?<name>\w+);\r?\n?";

/// Whether the file at `path` is a test, by its name.
pub(super) fn is_usual_test(path: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(USUAL).ok());
    PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(path))
}

/// The bytes of the new file that are tests within a source file.
pub(super) fn inline_tests(change: &FileChange) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Option<bytes::Regex>> =
        LazyLock::new(|| bytes::Regex::new(RUST_MODULE).ok());
    PATTERN.iter().flat_map(|it| it.find_iter(rust(change))).map(|found| found.range()).collect()
}

/// The names of the Rust modules that `changes` adds, and that have tests.
pub(super) fn new_tested_modules(changes: &ChangeSet) -> HashSet<&[u8]> {
    let added = changes.files().filter(|it| it.before().is_none() && !inline_tests(it).is_empty());
    let stems = added.map(|it| it.path().trim_end_matches(".rs").trim_end_matches("/mod"));
    stems.filter_map(|stem| Some(stem.rsplit('/').next()?.as_bytes())).collect()
}

/// The lines of the new file that declare one of `modules`. Without those, its tests would not run.
pub(super) fn declarations(change: &FileChange, modules: &HashSet<&[u8]>) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Option<bytes::Regex>> =
        LazyLock::new(|| bytes::Regex::new(RUST_DECLARATION).ok());
    let found = PATTERN.iter().flat_map(|it| it.captures_iter(rust(change)));
    found
        .filter(|it| modules.contains(&it["name"]))
        .filter_map(|it| Some(it.get(0)?.range()))
        .collect()
}

/// The new text of a Rust file. Any other has none.
fn rust(change: &FileChange) -> &[u8] {
    let is_rust = change.path().rsplit('.').next() == Some("rs");
    change.after().filter(|_| is_rust).map(Version::bytes).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn tests_are_known_by_their_usual_names() {
        let tests = "tests/sum.sh a/test/b.js test_calc.py src/a_test.go a.spec.ts ui/a.test.tsx \
                     conftest.py src/tests.rs test.sh src/CalcTest.java spec/a_spec.rb";
        let others = "src/lib.rs contest.py latest.txt src/attest/a.go testing.md src/Contest.java";
        for (paths, expected) in [(tests, true), (others, false)] {
            for path in paths.split(' ') {
                assert_eq!(super::is_usual_test(path), expected, "{path}");
            }
        }
    }
}
