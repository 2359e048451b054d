//! Model checking of TLA+ specs, with a pinned `tla-checker`.
//!
//! A check that cannot fail proves nothing. So a line `\* refute: NAME=VALUE breaks INVARIANT` in
//! a spec's `.cfg` has the checker run again with that constant, and demands that violation.
//!
//! The first use builds the checker in `.local/tla`. It reads a subset of TLA+, and needs no Java.
//! To see the steps that lead to a violation, run it yourself: `tla Worker.tla -c Fences=FALSE`.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use fs_err as fs;
use serde_json::Value;

use crate::cargo::Workspace;
use crate::process;

const VERSION: &str = "0.24.11";
const FOLDER: &str = ".local/tla";
const REFUTE: &str = r"\* refute:";
/// How the keywords of a `.cfg` begin.
const SECTIONS: [&str; 10] = [
    "CHECK_DEADLOCK",
    "CONSTANT",
    "CONSTRAINT",
    "INIT",
    "INVARIANT",
    "NEXT",
    "PROPERT",
    "SPECIFICATION",
    "SYM",
    "VIEW",
];

pub(crate) struct Checker(PathBuf);

impl Checker {
    /// The checker, if the pinned version is installed.
    pub(crate) fn find(workspace: &Workspace) -> Option<Self> {
        let program = workspace.path(FOLDER).join("bin/tla");
        let version = process::read(Command::new(&program).arg("--version")).ok()?;
        (version.split_whitespace().last() == Some(VERSION)).then_some(Self(program))
    }

    pub(crate) fn install(workspace: &Workspace) -> Result<Self> {
        if let Some(checker) = Self::find(workspace) {
            return Ok(checker);
        }
        let args = ["install", "tla-checker", "--bin=tla", "--locked", "--root", FOLDER];
        process::run(workspace.cargo(&args).arg(format!("--version=={VERSION}")).envs([
            // Its own profile is tuned for large models, and slow to build.
            ("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1"),
            ("CARGO_PROFILE_RELEASE_LTO", "false"),
            ("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16"),
        ]))?;
        Self::find(workspace).with_context(|| format!("cannot run the checker: delete {FOLDER}"))
    }

    /// Checks every spec in `specs/`.
    pub(crate) fn check_all(&self, workspace: &Workspace) -> Result<()> {
        let mut specs = Vec::new();
        for entry in fs::read_dir(workspace.path("specs"))? {
            specs.push(entry?.path());
        }
        specs.retain(|path| path.extension().is_some_and(|extension| extension == "tla"));
        ensure!(!specs.is_empty(), "specs/ holds no TLA+ spec");
        specs.sort();
        specs.iter().try_for_each(|spec| self.check(spec))
    }

    /// Checks that `spec` holds, and that it fails in each way that its `.cfg` says.
    pub(crate) fn check(&self, spec: &Path) -> Result<()> {
        ensure!(spec.is_file(), "{} is not a file: give the path of a .tla spec", spec.display());
        let name = spec.file_name().unwrap_or_default().display();
        let path = spec.with_extension("cfg");
        let config = if path.exists() { fs::read_to_string(&path) } else { Ok(String::new()) }?;
        let refutations = refutations(&config).with_context(|| path.display().to_string())?;

        let spec = &std::path::absolute(spec)?;
        let (report, warnings) = self.report(spec, &[])?;
        if report["status"] != "ok" {
            // Without `--json` the checker explains itself, with the steps that lead there.
            process::status(Command::new(&self.0).arg(spec))?;
            bail!("{name} does not pass the checker");
        }
        eprint!("{warnings}");
        eprintln!("{name} holds in all {} states", report["stats"]["states_explored"]);
        for (constant, invariant) in refutations {
            let narrowed = self.0.with_file_name(format!("refute-{}.cfg", std::process::id()));
            fs::write(&narrowed, with_only(invariant, &config))?;
            let args = ["--constant", constant, "--config", &narrowed.to_string_lossy()];
            let (report, _) = self.report(spec, &args)?;
            fs::remove_file(&narrowed)?;
            let fault =
                format!("{name}: {constant} should break {invariant}, but the checker says");
            ensure!(report["invariant_name"] == invariant, "{fault} {}", report["status"]);
            eprintln!("{name} breaks {invariant} with {constant}, as it should");
        }
        Ok(())
    }

    /// The checker's JSON report, which is null if it gave none, and its warnings.
    fn report(&self, spec: &Path, args: &[&str]) -> Result<(Value, String)> {
        let output = Command::new(&self.0).arg(spec).arg("--json").args(args).output();
        let output = output.with_context(|| format!("cannot start {}", self.0.display()))?;
        let [out, log] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        let report = out.lines().last().and_then(|line| serde_json::from_str(line).ok());
        let warnings = log.split_inclusive('\n').filter(|line| line.trim().starts_with("Warning"));
        Ok((report.unwrap_or_default(), warnings.collect()))
    }
}

/// `config` with no invariant but this one, since the checker stops at the first that breaks.
fn with_only(invariant: &str, config: &str) -> String {
    let lines = config.lines().map(|line| line.split_once(r"\*").map_or(line, |(code, _)| code));
    let code = lines.collect::<Vec<_>>().join("\n");
    let mut is_kept = true;
    let kept = code.split_inclusive(char::is_whitespace).filter(|word| {
        let section = SECTIONS.into_iter().find(|section| word.starts_with(section));
        is_kept = section.map_or(is_kept, |section| section != "INVARIANT");
        is_kept
    });
    format!("{}\nINVARIANT {invariant}\n", kept.collect::<String>())
}

/// Each constant's setting, with the invariant that it must break.
fn refutations(config: &str) -> Result<Vec<(&str, &str)>> {
    let lines = (1..).zip(config.trim_start_matches('\u{feff}').lines());
    let rules =
        lines.filter_map(|(number, line)| Some((number, line.trim().strip_prefix(REFUTE)?)));
    let parsed = rules.map(|(number, rule)| {
        let rule = rule.rsplit_once(" breaks ").filter(|(constant, _)| constant.contains('='));
        let rule = rule.map(|(constant, invariant)| (constant.trim(), invariant.trim()));
        rule.with_context(|| format!("line {number}: write `{REFUTE} NAME=VALUE breaks INVARIANT`"))
    });
    parsed.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refutations_are_read_from_comments() {
        let config = "\u{feff}\\* refute: N={1, 2} breaks Small\r\n\\* a note\r\nINIT Init\r\n";
        assert_eq!(refutations(config).unwrap(), [("N={1, 2}", "Small")]);
    }

    #[test]
    fn a_refutation_checks_one_invariant_under_the_same_settings() {
        let config = "CONSTANT N = 2 \\* INVARIANT\nINVARIANTS A\n  B\nNEXT Next INVARIANT C";
        assert_eq!(with_only("B", config), "CONSTANT N = 2 \nNEXT Next \nINVARIANT B\n");
    }

    #[test]
    fn a_garbled_refutation_is_an_error() {
        for rule in ["N=1", "N breaks Small", "N=1 breaks "] {
            let error = refutations(&format!("INIT Init\n{REFUTE} {rule}")).unwrap_err();
            assert!(error.to_string().starts_with("line 2: write"), "{error}");
        }
    }
}
