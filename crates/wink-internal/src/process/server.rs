//! A program that serves us on its stdin and stdout, and whose processes end when we do.

use std::collections::VecDeque;
use std::io;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::watchdog;
use crate::redact::Redactor;

/// How long each step of ending a server may take.
pub const GRACE: Duration = Duration::from_secs(1);

/// Far more than is ever quoted, so that a secret which is cut in two here is not.
const STDERR_BYTES: usize = 64 << 10;

/// Dropping it kills the group.
#[derive(Debug)]
pub struct Process {
    server: Child,
    watchdog: Child,
    stderr: JoinHandle<VecDeque<u8>>,
}

impl Process {
    /// Starts `command`, and gives its output and its input.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be started.
    pub fn start(mut command: Command) -> io::Result<(Self, (ChildStdout, ChildStdin))> {
        let watchdog = watchdog::watch(&mut command)?;
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut server = command.kill_on_drop(true).spawn()?;
        let pipes =
            server.stdout.take().zip(server.stdin.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr = tokio::spawn(tail(server.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?));
        Ok((Self { server, watchdog, stderr }, pipes))
    }

    /// Waits until the server has exited and its last messages have had time to be read. Its
    /// stdout may not say so, if a child holds it.
    pub async fn exited(&mut self) {
        _ = self.server.wait().await;
        tokio::time::sleep(GRACE).await;
    }

    /// Ends it, unless it ends by itself within `patience`. Gives lines on how it ended, for a message.
    pub async fn end(mut self, patience: Duration, secrets: &Redactor) -> String {
        let status = timeout(patience, self.server.wait()).await;
        if let (Err(_), Some(orders)) = (&status, &mut self.watchdog.stdin) {
            _ = orders.write_all(b"\n").await;
            _ = timeout(GRACE, self.server.wait()).await;
        }
        // Waiting closes its input.
        _ = timeout(GRACE, async { tokio::join!(self.watchdog.wait(), self.server.wait()) }).await;
        let stderr = timeout(GRACE, self.stderr).await.ok().and_then(Result::ok);
        let stderr = Vec::from(stderr.unwrap_or_default());
        let stderr = secrets.quote_tail(&String::from_utf8_lossy(&stderr));
        let status = status.ok().and_then(Result::ok).map(|s| format!("\nIt ended with {s}."));
        let heading = if stderr.is_empty() { "" } else { "\nstderr:\n" };
        format!("{}{heading}{stderr}", status.unwrap_or_default())
    }
}

async fn tail(mut stream: ChildStderr) -> VecDeque<u8> {
    let mut kept = VecDeque::new();
    let mut buffer = vec![0; 16 << 10];
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(STDERR_BYTES));
    }
    kept
}
