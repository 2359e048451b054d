//! The log of what did not run because this machine lacks a program or a server.
//!
//! Tests find it in `WINK_SKIP_LOG`, and append one line each: `test name: what is missing`.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fs_err as fs;
use fs_err::File;

/// An empty log at first, removed when dropped.
pub(crate) struct Skips {
    path: PathBuf,
}

impl Skips {
    pub(crate) fn new(folder: &Path) -> Result<Self> {
        let path = folder.join(format!("skips-{}.log", std::process::id()));
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, ""))?;
        Ok(Self { path })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn add(&self, name: &str, missing: &str) -> Result<()> {
        let mut file = File::options().append(true).open(&self.path)?;
        Ok(writeln!(file, "{name}: {missing}")?)
    }

    /// Lists the skips. If `strict`, any skip is an error.
    pub(crate) fn report(&self, strict: bool) -> Result<()> {
        let log = fs::read_to_string(&self.path)?;
        let lines: BTreeSet<_> = log.lines().collect();
        for line in &lines {
            eprintln!("skipped {line}");
        }
        ensure!(!strict || lines.is_empty(), "WINK_NO_SKIP is set, and {} skipped", lines.len());
        Ok(())
    }
}

impl Drop for Skips {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_skip_fails_only_when_strict() {
        let skips = Skips::new(&std::env::temp_dir()).unwrap();
        skips.report(true).unwrap();

        skips.add("some_test", "git").unwrap();
        skips.report(false).unwrap();
        let error = skips.report(true).unwrap_err();
        assert_eq!(error.to_string(), "WINK_NO_SKIP is set, and 1 skipped");
    }
}
