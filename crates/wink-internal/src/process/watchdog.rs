//! A small process that kills our children if we die first.

use std::io;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use tokio::process::{Child, Command};

/// Leads the process group. A line asks the group to end, and the end of input kills it. The kernel
/// closes that input however we exit, even by `SIGKILL`. Where there is a `/proc`, processes that
/// have left the group are found by the mark in their environment, or by descent from one that has it.
const SCRIPT: &str = r#"trap '' HUP TERM TTIN TTOU
read x && kill -s TERM 0 && read x
for round in 1 2 3; do
    marked=$(grep -lszxF "$1" /proc/[0-9]*/environ | cut -d/ -f3)
    [ -n "$marked" ] || break
    below=$marked
    while [ -n "$below" ]; do
        below=$(for pid in $below; do cat /proc/$pid/task/*/children; done)
        marked="$marked $below"
    done
    kill -s KILL $marked
done
kill -s KILL 0"#;

const MARK: &str = "WINK_WARDEN";

/// Starts a watchdog, and sets `command` up to run under it. Dropping the watchdog kills the command
/// and all that it started. Killing the watchdog lets them go on.
pub(crate) fn watch(command: &mut Command) -> io::Result<Child> {
    static STARTED: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let count = STARTED.fetch_add(1, Ordering::Relaxed);
    let mark = format!("{}-{count}-{now}", std::process::id());
    let watchdog = Command::new("/bin/sh")
        .args(["-c", SCRIPT, "watchdog", &format!("{MARK}={mark}")])
        .env_clear()
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let group = watchdog.id().and_then(|id| id.try_into().ok()).ok_or(io::ErrorKind::Other)?;
    command.env(MARK, mark).process_group(group);
    Ok(watchdog)
}
