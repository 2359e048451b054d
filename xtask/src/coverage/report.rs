//! Tables of line coverage, from counts in the LCOV format.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// A line of code by its number, and whether it ran.
type Line = (usize, bool);

/// The lines of each file, by its path in the workspace.
pub(super) struct Report(BTreeMap<String, Vec<Line>>);

impl Report {
    pub(super) fn parse(lcov: &str) -> Result<Self> {
        let mut files = BTreeMap::new();
        for record in lcov.split("end_of_record") {
            let Some(path) = record.lines().find_map(|it| it.strip_prefix("SF:")) else { continue };
            let lines = record.lines().filter_map(|it| it.strip_prefix("DA:")).map(|line| {
                let (number, count) = line.split_once(',')?;
                Some((number.parse().ok()?, count != "0"))
            });
            let lines = lines.collect::<Option<_>>();
            files.insert(path.to_owned(), lines.with_context(|| format!("bad counts for {path}"))?);
        }
        Ok(Self(files))
    }

    pub(super) fn by_crate(&self) -> String {
        let mut crates = BTreeMap::<_, Vec<Line>>::new();
        for (path, lines) in &self.0 {
            crates.entry(crate_of(path).unwrap_or(path)).or_default().extend(lines);
        }
        let all: Vec<_> = self.0.values().flatten().copied().collect();
        let rows = crates.iter().map(|(name, lines)| row(&format!("`{name}`"), lines));
        let head = "| Crate | Lines | Not run | Covered |\n|---|--:|--:|--:|".to_owned();
        [head].into_iter().chain(rows).chain([row("all", &all)]).collect::<Vec<_>>().join("\n")
    }

    pub(super) fn by_file(&self, name: &str) -> Result<String> {
        let files = self.0.iter().filter(|(path, _)| crate_of(path) == Some(name));
        let rows = files.map(|(path, lines)| format!("{} {} |", row(path, lines), gaps(lines)));
        let rows = rows.collect::<Vec<_>>().join("\n");
        ensure!(!rows.is_empty(), "no crate `{name}`; `cargo xtask coverage show` lists them");
        Ok(format!("| File | Lines | Not run | Covered | Gaps |\n|---|--:|--:|--:|---|\n{rows}"))
    }
}

/// `lcov` with only the crates' own code, and with paths from `root`. `read` gives a file's text.
pub(super) fn without_tests(
    lcov: &str,
    root: &Path,
    read: impl Fn(&Path) -> io::Result<String>,
) -> Result<String> {
    let mut kept = String::new();
    for (path, lines) in Report::parse(lcov)?.0 {
        let Some(relative) = Path::new(&path).strip_prefix(root).ok().and_then(Path::to_str) else {
            continue;
        };
        if crate_of(relative).is_none() || relative.ends_with("/tests.rs") {
            continue;
        }
        let tests = test_items(&read(Path::new(&path))?);
        writeln!(kept, "SF:{relative}")?;
        for (number, has_run) in lines {
            if !tests.iter().any(|item| item.contains(&number)) {
                writeln!(kept, "DA:{number},{}", u8::from(has_run))?;
            }
        }
        writeln!(kept, "end_of_record")?;
    }
    Ok(kept)
}

/// The crate whose source has the file at `path`.
fn crate_of(path: &str) -> Option<&str> {
    let (name, rest) = path.strip_prefix("crates/")?.split_once('/')?;
    rest.starts_with("src/").then_some(name)
}

/// The lines of each top-level item that only tests compile. It relies on rustfmt's layout.
fn test_items(source: &str) -> Vec<RangeInclusive<usize>> {
    let (mut items, mut start) = (Vec::new(), None);
    for (number, line) in (1..).zip(source.lines()) {
        if line == "#[cfg(test)]" || line.starts_with("#[cfg(all(test,") {
            start = Some(number);
        } else if !line.starts_with(' ') && line.ends_with(['}', ';']) {
            items.extend(start.take().map(|start| start..=number));
        }
    }
    items
}

/// The share is rounded down, so that only a whole is 100%.
fn row(name: &str, lines: &[Line]) -> String {
    let (all, run) = (lines.len(), lines.iter().filter(|(_, has_run)| *has_run).count());
    let permille = (1000 * run).checked_div(all).unwrap_or(1000);
    format!("| {name} | {all} | {} | {}.{}% |", all - run, permille / 10, permille % 10)
}

/// The lines that did not run, as in `3, 7-9`.
fn gaps(lines: &[Line]) -> String {
    let gaps = lines.chunk_by(|a, b| a.1 == b.1).filter_map(|lines| match lines {
        [(only, false)] => Some(only.to_string()),
        [(first, false), .., (last, _)] => Some(format!("{first}-{last}")),
        _ => None,
    });
    gaps.collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The report on `paths`, each with the text `source` and these counts for its lines.
    fn report(paths: &[&str], source: &str, counts: &[u64]) -> Report {
        let counts = (1..).zip(counts).map(|(number, count)| format!("DA:{number},{count}"));
        let counts = counts.collect::<Vec<_>>().join("\n");
        let records = paths.iter().map(|path| format!("SF:{path}\n{counts}\nend_of_record"));
        let lcov = records.collect::<Vec<_>>().join("\n");
        let lcov = without_tests(&lcov, Path::new("/w/"), |_| Ok(source.to_owned())).unwrap();
        Report::parse(&lcov).unwrap()
    }

    #[test]
    fn only_the_source_of_crates_is_counted() {
        let source = ["/w/crates/a/src/lib.rs", "/w/crates/a/src/x/y.rs", "/w/crates/b/src/lib.rs"];
        let tests = ["/w/crates/a/tests/it/main.rs", "/w/crates/a/src/x/tests.rs"];
        let others = ["/w/xtask/src/main.rs", "/registry/crates/c/src/lib.rs"];
        let table = report(&[&source[..], &tests, &others].concat(), "", &[20, 0, 1]).by_crate();
        assert_eq!(
            table.lines().skip(2).collect::<Vec<_>>(),
            ["| `a` | 6 | 2 | 66.6% |", "| `b` | 3 | 1 | 66.6% |", "| all | 9 | 3 | 66.6% |"]
        );
    }

    #[test]
    fn a_module_of_tests_is_not_counted() {
        let source = "#[cfg(test)]\nmod apart;\nfn a() {\n}\n\
            #[cfg(test)]\nmod tests {\n    fn b() {\n    }\n}\nfn c() {}\n";
        let report = report(&["/w/crates/a/src/lib.rs"], source, &[0; 10]);
        assert_eq!(report.0["crates/a/src/lib.rs"], [(3, false), (4, false), (10, false)]);
    }

    #[test]
    fn a_crates_files_are_listed_with_their_gaps() {
        let report = report(&["/w/crates/a/src/lib.rs"], "", &[0, 1, 0, 0, 0]);
        let table = report.by_file("a").unwrap();
        assert!(table.ends_with("| crates/a/src/lib.rs | 5 | 4 | 20.0% | 1, 3-5 |"), "{table}");
        assert!(report.by_file("b").unwrap_err().to_string().starts_with("no crate `b`"));
    }
}
