//! The licences and notices of all that is compiled into a binary, as one text.
//!
//! A crate's own files are copied, including those of code that it bundles. A crate that was
//! published without any gets the standard text of its licence. Equal texts are printed once.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result};
use fs_err as fs;
use spdx::{Expression, ParseMode};
use walkdir::WalkDir;

use crate::cargo::{Package, Workspace};
use crate::process;

const HEADING: &str = "\
wink includes the following software, under the terms below each list.
Where its authors offer a choice of licences, wink uses it under a permissive one.
";

/// What the compilers link in, which no manifest names: its name, licence and authors.
const RUNTIMES: [[&str; 3]; 3] = [
    ["The Rust standard library", "MIT", "The Rust Project Contributors"],
    ["Zig's compiler runtime, on Linux", "MIT", "Zig contributors"],
    ["LLVM's libunwind, on Linux", "Apache-2.0", "The LLVM Project"],
];

/// The notices for the binary of `root`, as it is built for this system.
pub(super) fn of(workspace: &Workspace, root: &str) -> Result<String> {
    let mut tree = workspace.cargo(&["tree", "--locked", "--edges=normal,no-proc-macro"]);
    let tree = process::read(tree.args(["--prefix=none", "--format={p} ", "--package", root]))?;
    let mut users = BTreeMap::<String, BTreeSet<String>>::new();
    for package in workspace.resolved()? {
        let name = format!("{} v{} ", package.name, package.version);
        if tree.lines().any(|line| line.starts_with(&name)) {
            let authors = package.authors.join(", ");
            let entry = entry(name.trim_end(), package.license.as_deref(), &authors);
            for text in texts(&package).with_context(|| format!("no notice for {entry}"))? {
                users.entry(text).or_default().insert(entry.clone());
            }
        }
    }
    for [name, licence, authors] in RUNTIMES {
        for text in standard_texts(licence)? {
            users.entry(text).or_default().insert(entry(name, Some(licence), authors));
        }
    }

    let mut notices = HEADING.to_owned();
    for (text, users) in users {
        let users = Vec::from_iter(users).join("\n");
        writeln!(notices, "\n{}\n{users}\n{}\n\n{text}", "=".repeat(80), "-".repeat(80))?;
    }
    Ok(notices)
}

fn entry(name: &str, licence: Option<&str>, authors: &str) -> String {
    let licence = licence.map(|licence| format!(" ({licence})")).unwrap_or_default();
    let by = if authors.is_empty() { "" } else { ", by " };
    format!("{name}{licence}{by}{authors}")
}

fn texts(package: &Package) -> Result<Vec<String>> {
    let folder = package.manifest_path.parent().context("its manifest is in no folder")?;
    let mut texts = Vec::new();
    // wink's own licence is beside the notices. Its crates have only links to it.
    let mut has_licence = package.source.is_none();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if entry.file_type().is_file() && is_notice(entry.path().strip_prefix(folder)?) {
            has_licence |= entry.depth() == 1;
            let text = String::from_utf8_lossy(&fs::read(entry.path())?).replace("\r\n", "\n");
            texts.push(text.trim_matches('\n').to_owned());
        }
    }
    if !has_licence {
        texts.extend(standard_texts(package.license.as_deref().context("it names no licence")?)?);
    }
    Ok(texts)
}

fn is_notice(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
    let starts = ["LICENSE", "LICENCE", "UNLICENSE", "COPYING", "COPYRIGHT", "NOTICE"];
    starts.iter().any(|start| name.starts_with(start))
        && path.extension().is_none_or(|extension| extension != "rs")
}

fn standard_texts(licence: &str) -> Result<Vec<String>> {
    let terms = Expression::parse_mode(licence, ParseMode::LAX)?;
    let ids = terms.requirements().map(|term| term.req.license.id());
    ids.map(|id| Ok(id.context("its licence is not a standard one")?.text().trim_end().to_owned()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn licence_files_are_notices_and_source_files_are_not() {
        let is = |path| is_notice(Path::new(path));
        assert_eq!(["LICENSE-MIT", "license.txt", "third_party/a/NOTICE"].map(is), [true; 3]);
        assert_eq!(["src/notices.rs", "notices/mod.rs", "README.md"].map(is), [false; 3]);
    }

    #[test]
    fn a_crate_without_a_licence_file_gets_the_standard_text_or_fails() {
        let mut package = Package {
            manifest_path: "src/Cargo.toml".into(),
            source: Some("registry".into()),
            ..Package::default()
        };
        assert_eq!(texts(&package).unwrap_err().to_string(), "it names no licence");
        package.license = Some("MIT".into());
        assert!(texts(&package).unwrap()[0].contains("Permission is hereby granted"));
    }
}
