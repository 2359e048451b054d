//! Rust's tests, which share their files, and often their hunks, with the code that they test.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use wink_fs::{ChangeSet, FileChange, Hunk, Version};

/// A module of tests, as rustfmt writes it at the top level of a file.
const MODULE: &str = r"(?m)(^\r?\n)*^#\[cfg\(test\)\]\r?\n(#\[.*\n)*(pub(\(\w+\))? )?mod \w+(;\r?\n| \{\r?\n(?s:.*?)^\}\r?\n?)";

/// The new or changed modules of tests in a change.
pub(super) struct InlineTests<'a> {
    /// For each file that has one, all its modules of tests.
    modules: HashMap<&'a str, Vec<Range<usize>>>,
    /// For each file, the new modules that it must declare for their tests to run.
    declared: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> InlineTests<'a> {
    pub(super) fn of(changes: &'a ChangeSet) -> Self {
        let files: HashMap<_, _> =
            changes.files().filter(|it| is_rust(it)).map(|it| (it.path(), it)).collect();
        let texts = |side: Option<&'a Version>| {
            let text = side.map(Version::bytes).unwrap_or_default();
            modules(text).into_iter().map(|range| text[range].trim_ascii())
        };
        // Tests that have only moved are not new.
        let old: HashSet<_> = files.values().flat_map(|it| texts(it.before())).collect();
        let tested = files.values().filter(|it| texts(it.after()).any(|text| !old.contains(text)));
        let mut found = Self { modules: HashMap::new(), declared: HashMap::new() };
        for &change in tested {
            found.modules.insert(change.path(), modules(new_text(change)));
            let mut module = change;
            while let Some((parent, name)) = declarer(module, &files) {
                let names = found.declared.entry(parent.path()).or_default();
                if names.contains(&name) {
                    break;
                }
                names.push(name);
                module = parent;
            }
        }
        found
    }

    /// The bytes of the new file at `path` that are tests, if any of them is new.
    pub(super) fn in_file(&self, path: &str) -> &[Range<usize>] {
        self.modules.get(path).map_or(&[], Vec::as_slice)
    }

    /// Whether `hunk`, of the file at `path`, declares a new module that has tests.
    pub(super) fn is_declared_by(&self, path: &str, hunk: &Hunk) -> bool {
        let added = || hunk.lines().split(|byte| *byte == b'\n').filter(|it| it.starts_with(b"+"));
        let mut names = self.declared.get(path).into_iter().flatten();
        names.any(|name| added().any(|line| declares(line, name)))
    }

    pub(super) fn needs_declarations(&self) -> bool {
        !self.declared.is_empty()
    }

    /// `version` of the file of `change`, with the new file's tests in place of its own.
    pub(super) fn with_tests(
        &self,
        change: &FileChange,
        version: Option<&Version>,
    ) -> Option<Version> {
        let mut text = version.map(Version::bytes).unwrap_or_default().to_vec();
        for own in modules(&text).into_iter().rev() {
            text.drain(own);
        }
        text.push(b'\n');
        text.extend(
            self.in_file(change.path()).iter().flat_map(|it| &new_text(change)[it.clone()]),
        );
        Some(Version::new(text, change.after()?.mode()))
    }

    /// `version` of the file of `change`, declaring the new modules that have tests.
    pub(super) fn with_declarations(
        &self,
        change: &FileChange,
        version: Option<Version>,
    ) -> Option<Version> {
        let Some(names) = self.declared.get(change.path()) else { return version };
        let mut text = version.as_ref().map(Version::bytes).unwrap_or_default().to_vec();
        for name in names {
            if !declares(&text, name) {
                text.extend(format!("\nmod {name};\n").bytes());
            }
        }
        Some(Version::new(text, change.after()?.mode()))
    }
}

/// The changed file that declares `module`, if that is a new file, and the name that it gives.
fn declarer<'a>(
    module: &'a FileChange,
    files: &HashMap<&str, &'a FileChange>,
) -> Option<(&'a FileChange, &'a str)> {
    let stem = module.path().strip_suffix(".rs").filter(|_| module.before().is_none())?;
    let stem = stem.strip_suffix("/mod").unwrap_or(stem);
    let (folder, name) = stem.split_at(stem.rfind('/').map_or(0, |at| at + 1));
    let inside = ["lib", "main", "mod"].map(|file| format!("{folder}{file}.rs"));
    let paths = inside.into_iter().chain([format!("{}.rs", folder.trim_end_matches('/'))]);
    let mut parents = paths.filter_map(|path| files.get(path.as_str()).copied());
    Some((parents.find(|parent| declares(new_text(parent), name))?, name))
}

fn declares(text: &[u8], name: &str) -> bool {
    let declaration = format!("mod {name};");
    text.split(|byte| *byte == b'\n')
        .any(|line| line.trim_ascii_end().ends_with(declaration.as_bytes()))
}

fn modules(text: &[u8]) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(MODULE).ok());
    PATTERN.iter().flat_map(|pattern| pattern.find_iter(text)).map(|found| found.range()).collect()
}

fn new_text(change: &FileChange) -> &[u8] {
    change.after().map(Version::bytes).unwrap_or_default()
}

fn is_rust(change: &FileChange) -> bool {
    change.path().rsplit('.').next() == Some("rs")
}
