//! What each published crate says of itself, and the licences and sources of all that it brings in.

use std::collections::BTreeSet;

use anyhow::Result;
use spdx::{Expression, ParseMode};

use crate::cargo::{Package, Workspace};
use crate::process;

/// None asks more of a program that uses wink than a notice.
const PERMISSIVE: [&str; 14] = [
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unicode-DFS-2016",
    "Unlicense",
    "Zlib",
];

/// MPL-2.0, but only macros: none of its code ends up in a binary.
const EXEMPT: [&str; 1] = ["contracts"];

/// How `Cargo.lock` names crates.io, whichever mirror serves it.
const CRATES_IO: &str = "registry+https://github.com/rust-lang/crates.io-index";

pub(super) fn check(workspace: &Workspace) -> Result<()> {
    let packages = workspace.published()?;
    let mut problems: Vec<_> = packages.iter().flat_map(omissions).collect();
    let mut tree =
        workspace.cargo(&["tree", "--locked", "--all-features", "--target=all", "--edges=no-dev"]);
    tree.args(["--prefix=none", "--format={p}|{l}|"]);
    let tree = process::read(tree.args(packages.iter().flat_map(|it| ["--package", &it.name])))?;
    let refused: BTreeSet<_> = tree.lines().filter_map(refusal).collect();
    problems.extend(refused);
    problems.extend(foreign_sources(&fs_err::read_to_string(workspace.path("Cargo.lock"))?));
    super::none_of(&problems)
}

/// Advisories and yanks cover only the crates of crates.io.
fn foreign_sources(lock: &str) -> BTreeSet<String> {
    let sources = lock.lines().filter_map(|line| line.strip_prefix("source = "));
    let foreign = sources.filter(|source| source.trim_matches('"') != CRATES_IO);
    foreign.map(|source| format!("Cargo.lock has a crate from {source}; use crates.io")).collect()
}

fn omissions(package: &Package) -> impl Iterator<Item = String> {
    let has = |name| package.manifest_path.with_file_name(name).is_file();
    let needs = [
        ("a `description`", package.description.is_some()),
        (
            "`keywords` and `categories`",
            !package.keywords.is_empty() && !package.categories.is_empty(),
        ),
        ("a `rust-version`", package.rust_version.is_some()),
        ("a README.md", has("README.md")),
        ("a link to LICENSE", has("LICENSE")),
    ];
    let unmet = needs.into_iter().filter(|(_, is_met)| !is_met);
    unmet.map(|(what, _)| format!("{} needs {what}", package.name))
}

/// What is wrong with a line of `PACKAGE|LICENCE|`, if anything is.
fn refusal(line: &str) -> Option<String> {
    let mut parts = line.split('|');
    let (package, licence) = (parts.next()?, parts.next()?);
    let is_permissive = Expression::parse_mode(licence, ParseMode::LAX).is_ok_and(|terms| {
        terms.evaluate(|term| term.license.id().is_some_and(|id| PERMISSIVE.contains(&id.name)))
    });
    let is_exempt = EXEMPT.contains(&package.split(' ').next()?);
    (!is_permissive && !is_exempt)
        .then(|| format!("{package} has the licence {licence:?}; see {}", file!()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crate_from_anywhere_but_crates_io_is_refused() {
        let lock = format!("name = \"a\"\nsource = \"{CRATES_IO}\"\nsource = \"git+file:///b\"\n");
        let refusal = "Cargo.lock has a crate from \"git+file:///b\"; use crates.io";
        assert_eq!(Vec::from_iter(foreign_sources(&lock)), [refusal]);
    }

    #[test]
    fn a_licence_passes_only_if_permissive_terms_alone_can_meet_it() {
        let passes = |licence| refusal(&format!("a v1.0.0|{licence}| (*)")).is_none();
        assert_eq!(["MIT/Apache-2.0", "GPL-3.0-only OR MIT"].map(passes), [true; 2]);
        assert_eq!(["", "MPL-2.0", "MIT AND LGPL-3.0-only"].map(passes), [false; 3]);
    }
}
