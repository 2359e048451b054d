//! Running one child to its end, or killing it with all that it started.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::pin::pin;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::Command;

use super::capture::Capture;
use super::watchdog;

/// How long output is awaited once the child has exited. Only something that it left running in
/// the background can keep the pipes open that long.
const GRACE: Duration = Duration::from_secs(1);

/// A child that has exited or been killed.
#[derive(Debug)]
pub struct Finished {
    /// `None` if it was given up on, and killed.
    pub status: Option<ExitStatus>,
    /// What it wrote to stdout.
    pub stdout: Capture,
    /// What it wrote to stderr.
    pub stderr: Capture,
}

/// Kills a process group when dropped, unless it has been emptied.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            // Programs such as `timeout` and `setsid` start groups of their own.
            for leader in descendants(group).into_iter().chain([group]) {
                // It fails only for a process that leads no group, or one that has exited.
                _ = kill_process_group(leader, Signal::KILL);
                _ = kill_process(leader, Signal::KILL);
            }
        }
    }
}

/// The process id `id`, unless it is out of range.
pub fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}

/// The processes below `root`, parents first, on systems that have Linux's `/proc`.
pub fn descendants(root: Pid) -> Vec<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let parents = entries.filter_map(|entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        // The name before these fields may hold anything.
        let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((pid, Pid::from_raw(parent)?))
    });
    let mut others: Vec<_> = parents.collect();
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(current) = pending.pop() {
        pending.extend(others.extract_if(.., |(_, parent)| *parent == current).map(|(pid, _)| pid));
        found.extend((current != root).then_some(current));
    }
    found
}

/// A file with no name. Unlike a pipe, it gives a child all of `input` even if we are killed.
fn holding(input: &[u8]) -> io::Result<File> {
    let file = tempfile::tempfile().and_then(|file| file.write_all_at(input, 0).map(|()| file));
    file.map_err(|cause| io::Error::other(format!("cannot put its input in TMPDIR: {cause}")))
}

/// Runs a program on the host, which must not outlive this process, keeping so many bytes of its
/// stdout and its stderr.
///
/// # Errors
///
/// Fails if it cannot be started.
pub async fn run_watched(
    mut command: Command,
    input: &[u8],
    max_bytes: [usize; 2],
    timeout: Duration,
) -> io::Result<Finished> {
    let mut watchdog = watchdog::watch(&mut command)?;
    let finished = run_in_group(command, input, max_bytes, |_| tokio::time::sleep(timeout)).await?;
    if finished.status.is_some() {
        // What it left in the background is meant to stay.
        watchdog.start_kill()?;
    }
    watchdog.wait().await?;
    Ok(finished)
}

/// Runs `command`, keeping so many bytes of its stdout and its stderr. `patience` is given its
/// process id, and if the future that it returns ends first, the child is killed.
///
/// # Errors
///
/// Fails if it cannot be started.
pub async fn run<F: Future<Output = ()>>(
    mut command: Command,
    input: &[u8],
    max_bytes: [usize; 2],
    patience: impl FnOnce(u32) -> F,
) -> io::Result<Finished> {
    command.process_group(0);
    run_in_group(command, input, max_bytes, patience).await
}

async fn run_in_group<F: Future<Output = ()>>(
    mut command: Command,
    input: &[u8],
    max_bytes: [usize; 2],
    patience: impl FnOnce(u32) -> F,
) -> io::Result<Finished> {
    command.stdin(holding(input)?).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let id = child.id().ok_or_else(|| io::Error::other("it has no process id"))?;
    let mut group = Group(pid(id));
    let patience = patience(id);

    let out = child.stdout.take();
    let err = child.stderr.take();
    let [mut stdout, mut stderr] = max_bytes.map(Capture::new);
    let exit = async {
        let mut pipes = pin!(async { tokio::join!(stdout.drain(out), stderr.drain(err)) });
        tokio::select! {
            _ = &mut pipes => child.wait().await,
            status = child.wait() => {
                _ = tokio::time::timeout(GRACE, pipes).await;
                status
            }
        }
    };
    // A child that has exited is in time, whatever still holds its pipes.
    let status = tokio::select! {
        status = exit => Some(status?),
        () = patience => child.try_wait()?,
    };
    if status.is_some() {
        group.0 = None;
    }
    Ok(Finished { status, stdout, stderr })
}
