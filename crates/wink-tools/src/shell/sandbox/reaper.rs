//! A process on the host that clears up after a command, even if wink is killed.
//!
//! It waits on a pipe that only wink holds, so the kernel tells it of wink's death.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::Supervisor;

/// While the sandbox's program lives it may not yet have made what is to be removed, so the removal
/// is repeated, and done once more after that.
const SCRIPT: &str = r#"
pid=$1; shift; read -r _; tries=0
while kill -0 "$pid"; gone=$?; "$@"; [ "$gone" = 0 ] && [ $((tries += 1)) -lt 300 ]; do
    sleep 0.1
done"#;

pub(super) struct Reaper(Child);

impl Reaper {
    /// Runs `removal` when stopped, dropped or orphaned, until the process `pid` has gone.
    pub(super) fn start(
        pid: u32,
        removal: impl IntoIterator<Item = impl AsRef<OsStr>>,
        env: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> io::Result<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT, "wink-reaper", &pid.to_string()]).args(removal);
        // In a group of its own, it is spared whatever signal ends wink's.
        command.env_clear().envs(env).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Supervisor for Reaper {
    fn stop(&mut self) {
        self.0.stdin = None;
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        // This closes its stdin first.
        _ = self.0.wait();
    }
}
