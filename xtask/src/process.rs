//! Running other programs, with errors that name them, and without leaving any behind.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, ChildStdin, Command, ExitStatus, Stdio};

use anyhow::{Context, Result, ensure};

/// Runs a command to its end, however it ends.
pub(crate) fn status(command: &mut Command) -> Result<ExitStatus> {
    command.status().with_context(|| format!("cannot start `{}`", display(command)))
}

/// Runs a command that must succeed.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = status(command)?;
    succeeded(command, status)
}

/// Runs a command that must succeed, and gives its standard output.
pub(crate) fn read(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot start `{}`", display(command)))?;
    succeeded(command, output.status)?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Whether a program of this name is on `PATH`.
pub(crate) fn on_path(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}

/// The value of `PATH`, with `folder` in front.
pub(crate) fn path_with(folder: &Path) -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([folder.to_owned()].into_iter().chain(env::split_paths(&path)))?)
}

/// Whether `python3` exists and runs this code without an error.
pub(crate) fn python_accepts(code: &str) -> bool {
    Command::new("python3").args(["-c", code]).output().is_ok_and(|output| output.status.success())
}

/// The value of an environment variable, unless it is unset or empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn succeeded(command: &Command, status: ExitStatus) -> Result<()> {
    ensure!(status.success(), "`{}` failed ({status})", display(command));
    Ok(())
}

fn display(command: &Command) -> String {
    let words: Vec<_> = [command.get_program()].into_iter().chain(command.get_args()).collect();
    let words = words.strip_prefix(&TETHER.map(OsStr::new)).unwrap_or(&words);
    words.join(OsStr::new(" ")).to_string_lossy().into_owned()
}

/// Becomes the program in its arguments, beside a watcher that kills their process group when
/// standard input closes.
const TETHER: [&str; 4] = [
    "/bin/sh",
    "-c",
    r#"exec 3<&0 </dev/null; { read -r _ <&3; kill -s KILL 0; } & exec "$@" 3<&-"#,
    "sh",
];

/// A process that ends, with all its descendants, when this value is dropped or xtask dies.
///
/// The tether is a pipe, which the kernel closes however xtask ends. That covers Ctrl-C, a closed
/// terminal and `kill -9` alike, where a signal handler could not.
pub(crate) struct Tethered {
    child: Child,
    pipe: Option<ChildStdin>,
}

impl Tethered {
    /// A command for `program`, to be configured and then given to `spawn` or `run`.
    pub(crate) fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(TETHER[0]);
        command.args(&TETHER[1..]).arg(program).stdin(Stdio::piped()).process_group(0);
        command
    }

    pub(crate) fn spawn(command: &mut Command) -> Result<Self> {
        let child = command.spawn();
        let mut child = child.with_context(|| format!("cannot start `{}`", display(command)))?;
        // `Child::wait` would close the pipe if the child still held it.
        Ok(Self { pipe: child.stdin.take(), child })
    }

    /// Runs a command that must succeed.
    pub(crate) fn run(command: &mut Command) -> Result<()> {
        Self::spawn(command)?.finish(command)
    }

    /// Waits for the process, which must succeed. An error names `command`.
    pub(crate) fn finish(mut self, command: &Command) -> Result<()> {
        succeeded(command, self.child.wait()?)
    }

    pub(crate) fn has_ended(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        self.pipe = None;
        let _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::io::{self, BufRead, BufReader};

    use super::*;

    #[test]
    fn dropping_a_tethered_process_ends_its_descendants() {
        let (reader, writer) = io::pipe().unwrap();
        let script = "{ echo started; sleep 30; echo survived; } & wait";
        let process =
            Tethered::spawn(Tethered::command("sh").args(["-c", script]).stdout(writer)).unwrap();
        let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
        assert_eq!(lines.next().as_deref(), Some("started"));

        drop(process);
        assert_eq!(lines.next(), None);
    }

    #[test]
    fn a_failure_names_the_program_and_not_its_tether() {
        let error = Tethered::run(Tethered::command("false").arg("now")).unwrap_err();
        assert_eq!(error.to_string(), "`false now` failed (exit status: 1)");
    }
}
