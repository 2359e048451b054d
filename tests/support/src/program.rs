//! Tests that need a program which a machine may lack.

use std::env;
use std::fs::OpenOptions;
use std::io::Write;

/// Whether `program` is on `PATH`. If not, the calling test should return early.
///
/// The skip is noted on stderr, and appended to the file that `WINK_SKIP_LOG` names, if it is set,
/// so that a test run can list its skips or refuse them.
///
/// ```
/// fn patches_apply() {
///     if !test_support::require_program("git") {
///         return;
///     }
///     // Run git.
/// }
/// ```
pub fn require_program(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    if env::split_paths(&path).any(|folder| folder.join(program).is_file()) {
        return true;
    }
    let line = format!(
        "{}: {program} is not on PATH\n",
        std::thread::current().name().unwrap_or("a test")
    );
    eprint!("skipped {line}");
    if let Some(log) = env::var_os("WINK_SKIP_LOG") {
        _ = OpenOptions::new()
            .create(true)
            .append(true)
            .open(log)
            .and_then(|mut log| log.write_all(line.as_bytes()));
    }
    false
}
