//! Watching over one command until it and all that it started are dead.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

use wink_internal::process::{self, Finished};

use super::job::{NO_FOLDER, STARTED};
use super::proxy::Proxy;
use super::{Ending, Invocation, Job, Report, Result, Shell, ShellError, Supervisor};

/// Whether the caller has stopped waiting.
pub(super) type IsUnwanted<'a> = &'a dyn Fn() -> bool;

/// How often a command is held to its limits.
pub(super) const TICK: Duration = Duration::from_millis(20);

/// How long a sandbox has to stop, before its program is killed and its folder given up.
const STOPPING: Duration = Duration::from_secs(30);

pub(super) fn block_on<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // The proxy may still be looking up a name.
    runtime.shutdown_background();
    result
}

/// Runs `job`. `is_vacant` is cleared if a process of it may still be alive.
pub(super) fn execute(
    shell: &Shell,
    job: &Job<'_>,
    invocation: &Invocation,
    proxy: Option<&Proxy>,
    is_unwanted: IsUnwanted<'_>,
    is_vacant: &mut bool,
) -> Result<Report> {
    let command = shell.sandbox.command(job)?.into();
    let timeout = invocation.timeout.unwrap_or(shell.timeout);
    let kept = shell.max_output_bytes.max(super::output::MAX_STREAM_BYTES);
    let (mut supervisor, mut verdict) = (None, None);
    let running = process::run(command, &invocation.input, [kept; 2], |pid| {
        *is_vacant = false;
        let slot = &mut supervisor;
        let verdict = &mut verdict;
        let supervisor = slot.insert(shell.sandbox.supervise(job, pid));
        async move {
            if let Ok(supervisor) = supervisor {
                *verdict = Some(watch(supervisor.as_mut(), timeout, is_unwanted).await);
                stop(supervisor.as_mut()).await;
            }
        }
    });
    let finished = block_on(async {
        proxy.map(Proxy::spawn).transpose()?;
        running.await
    });
    drop(supervisor.transpose()?);

    let Finished { status, stdout, stderr } = finished?;
    // Only a sandbox's program that exits by itself has seen its processes out.
    let code = status.and_then(|status| status.code());
    *is_vacant = code.is_some();
    let stdout = stdout.to_string();
    let stderr = stderr.to_string();
    let after_start = stdout.strip_prefix(STARTED);
    let ending = match (verdict, code) {
        (Some(ending), _) => ending,
        (None, Some(_)) if stdout.starts_with(NO_FOLDER) => {
            let cwd = invocation.cwd.display();
            return Err(ShellError::Invalid(format!("there is no folder `{cwd}`: correct `cwd`")));
        }
        (None, Some(code)) if after_start.is_none() => {
            let cause = if stderr.is_empty() { format!("exit code {code}") } else { stderr };
            return Err(ShellError::NotStarted(cause));
        }
        (None, Some(code @ 129..=159)) => Ending::Killed(code - 128),
        (None, Some(code)) => Ending::Exited(code),
        (None, None) => Ending::Killed(status.and_then(|status| status.signal()).unwrap_or(9)),
    };
    Ok(Report::new(ending, after_start.unwrap_or_default(), &stderr))
}

/// Returns when the command must be killed, with the reason.
async fn watch(
    supervisor: &mut dyn Supervisor,
    timeout: Duration,
    is_unwanted: IsUnwanted<'_>,
) -> Ending {
    let start = Instant::now();
    loop {
        tokio::time::sleep(TICK).await;
        if is_unwanted() {
            return Ending::Killed(9);
        }
        if start.elapsed() >= timeout {
            return Ending::TimedOut(timeout);
        }
        if let Some(ending) = supervisor.excess() {
            return ending;
        }
    }
}

/// This is dropped once the sandbox's program has exited.
async fn stop(supervisor: &mut dyn Supervisor) {
    let start = Instant::now();
    while start.elapsed() < STOPPING {
        supervisor.stop();
        tokio::time::sleep(TICK).await;
    }
}
