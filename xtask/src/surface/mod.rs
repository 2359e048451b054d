//! The listings in `specs/surface/` of the public API, flags and file keys: one fact a line.
//!
//! They make each change to those show in a diff. A line that goes may break a user's program.

mod command_line;
mod rust;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};

use crate::cargo::Workspace;

const FOLDER: &str = "specs/surface";
/// Between a type and its traits, each of which is a fact.
const IMPLEMENTS: &str = " implements ";

/// Each file's name, with its lines.
type Listings = BTreeMap<String, Vec<String>>;

/// Fails unless the listings are what the code gives.
pub(crate) fn check(workspace: &Workspace) -> Result<()> {
    let (listed, current) = (read(workspace)?, current(workspace)?);
    let (gone, new) = (missing(&listed, &current), missing(&current, &listed));
    let changes =
        gone.iter().map(|it| format!("- {it}")).chain(new.iter().map(|it| format!("+ {it}")));
    ensure!(
        gone.is_empty() && new.is_empty(),
        "the listings differ from the code. If that is meant, run `cargo xtask surface`, and give \
         CHANGELOG.md an upgrade step for whatever the manual showed and is gone:\n{}",
        changes.collect::<Vec<_>>().join("\n")
    );
    Ok(())
}

/// Writes the listings.
pub(crate) fn update(workspace: &Workspace) -> Result<()> {
    fs::create_dir_all(workspace.path(FOLDER))?;
    for (name, lines) in current(workspace)? {
        fs::write(workspace.path(FOLDER).join(name), lines.join("\n") + "\n")?;
    }
    Ok(())
}

fn current(workspace: &Workspace) -> Result<Listings> {
    let mut listings = rust::listings(workspace)?;
    listings.extend(command_line::listings(workspace)?);
    Ok(listings)
}

fn read(workspace: &Workspace) -> Result<Listings> {
    let files =
        fs::read_dir(workspace.path(FOLDER)).with_context(|| format!("cannot list {FOLDER}"))?;
    files
        .map(|file| {
            let file = file?;
            let lines = fs::read_to_string(file.path())?.lines().map(str::to_owned).collect();
            Ok((file.file_name().to_string_lossy().into_owned(), lines))
        })
        .collect()
}

/// The facts of `wanted` that `found` lack.
fn missing(wanted: &Listings, found: &Listings) -> Vec<String> {
    facts(wanted).difference(&facts(found)).cloned().collect()
}

fn facts(listings: &Listings) -> BTreeSet<String> {
    let mut facts = BTreeSet::new();
    for (file, lines) in listings {
        for line in lines {
            match line.split_once(IMPLEMENTS) {
                Some((subject, traits)) => {
                    facts.extend(
                        traits.split("; ").map(|it| format!("{file}: {subject}{IMPLEMENTS}{it}")),
                    );
                }
                None => _ = facts.insert(format!("{file}: {line}")),
            }
        }
    }
    facts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gained_trait_is_no_loss_and_a_changed_signature_is() {
        let listing =
            |lines: [&str; 2]| Listings::from([("a".into(), lines.map(Into::into).into())]);
        let old = listing(["Run implements Send", "fn Run::id(&self)"]);
        let new = listing(["Run implements Clone; Send", "fn Run::id(self)"]);
        assert_eq!(missing(&old, &new), ["a: fn Run::id(&self)"]);
        assert_eq!(missing(&new, &old), ["a: Run implements Clone", "a: fn Run::id(self)"]);
    }
}
