//! Telling the files of tests from the others.

use std::sync::LazyLock;

use regex::Regex;

/// Where the usual test runners look, and what their files are called.
const USUAL: &str = r"(?x)
    (^|/)(?i:tests?|specs?|__tests__|__snapshots__|__mocks__|__fixtures__|fixtures|testdata|e2e)/
  | (^|/)(tests?|conftest)\.[^/]+$
  | (^|/)tests?[_-][^/]+$
  | [._-](tests?|spec)\.[^/.]+$
  | [a-z0-9](Tests?|Spec)\.(java|kt|scala|cs|swift|php|groovy)$";

/// Whether the file at `path` is a test, by its name.
pub(super) fn is_usual_test(path: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(USUAL).ok());
    PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(path))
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
