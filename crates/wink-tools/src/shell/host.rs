//! A command in the user's own folder, reported as a sandboxed one is.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use tokio::process::Command;

use super::{Ending, Report, ShellError};
use crate::command::PROVIDER_KEYS;
use crate::command::child::{self, Finished};
use crate::page::PAGE_BYTES;

/// Has `/bin/sh` run `line` in `folder`, with this process's environment less providers' keys.
///
/// # Errors
///
/// Fails if it never began.
pub async fn run_on_host(
    line: &str,
    folder: &Path,
    timeout: Duration,
) -> Result<Report, ShellError> {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", line]).current_dir(folder);
    for key in PROVIDER_KEYS {
        command.env_remove(key);
    }
    let Finished { status, stdout, stderr } =
        child::run_watched(command, &[], [PAGE_BYTES / 2; 2], timeout).await?;
    let ending = match status {
        None => Ending::TimedOut(timeout),
        Some(status) => {
            status.code().map_or(Ending::Killed(status.signal().unwrap_or(9)), Ending::Exited)
        }
    };
    Ok(Report { ending, stdout: stdout.to_string(), stderr: stderr.to_string() })
}
