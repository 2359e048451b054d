//! A stdio server's processes, which end when we do.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::McpClient;

/// How long each step of ending a server may take.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// Far more than is ever quoted, so that a secret which is cut in two here is not.
const STDERR_BYTES: usize = 64 << 10;

/// Leads the server's process group. A line asks the group to end, and the end of input kills it.
/// The kernel closes that input however we exit, even by `SIGKILL`.
const WARDEN: &str =
    "trap '' HUP TERM TTIN TTOU; read x && kill -s TERM 0 && read x; kill -s KILL 0";

/// Dropping it kills the group.
pub(super) struct Process {
    server: Child,
    warden: Child,
    stderr: JoinHandle<VecDeque<u8>>,
}

impl Process {
    pub(super) fn start(
        program: &Path,
        client: &McpClient,
    ) -> io::Result<(Self, (ChildStdout, ChildStdin))> {
        let warden = Command::new("/bin/sh")
            .args(["-c", WARDEN])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let group = warden.id().and_then(|id| id.try_into().ok()).ok_or(io::ErrorKind::Other)?;
        let cwd = std::path::absolute(Path::new(".").join(&client.cwd))?;
        let is_bare = program.components().count() == 1;
        let inherited = McpClient::INHERITED_ENV.iter();
        let mut server = Command::new(if is_bare { program.to_owned() } else { cwd.join(program) })
            .args(&client.args)
            .current_dir(cwd)
            .env_clear()
            .envs(inherited.filter_map(|name| Some((name, std::env::var_os(name)?))))
            .envs(&client.env)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(group)
            .kill_on_drop(true)
            .spawn()?;
        let pipes =
            server.stdout.take().zip(server.stdin.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let stderr = tokio::spawn(tail(server.stderr.take().ok_or(io::ErrorKind::BrokenPipe)?));
        Ok((Self { server, warden, stderr }, pipes))
    }

    /// Waits until the server has exited and its last messages have had time to be read. Its
    /// stdout may not say so, if a child holds it.
    pub(super) async fn exited(&mut self) {
        _ = self.server.wait().await;
        tokio::time::sleep(GRACE).await;
    }

    /// Ends a server whose stdin has been closed. Gives lines on how it ended, for a message.
    pub(super) async fn end(mut self, client: &McpClient) -> String {
        let status = timeout(GRACE, self.server.wait()).await;
        if let (Err(_), Some(orders)) = (&status, &mut self.warden.stdin) {
            _ = orders.write_all(b"\n").await;
            _ = timeout(GRACE, self.server.wait()).await;
        }
        // Waiting closes its input.
        _ = timeout(GRACE, async { tokio::join!(self.warden.wait(), self.server.wait()) }).await;
        let stderr = timeout(GRACE, self.stderr).await.ok().and_then(Result::ok);
        let stderr = Vec::from(stderr.unwrap_or_default());
        let stderr = client.secrets.quote(&String::from_utf8_lossy(&stderr));
        let status = status.ok().and_then(Result::ok).map(|s| format!("\nIt ended with {s}."));
        let heading = if stderr.is_empty() { "" } else { "\nstderr:\n" };
        format!("{}{heading}{stderr}", status.unwrap_or_default())
    }
}

async fn tail(mut stream: ChildStderr) -> VecDeque<u8> {
    let (mut kept, mut buffer) = (VecDeque::new(), vec![0; 16 << 10]);
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        kept.extend(&buffer[..count]);
        kept.drain(..kept.len().saturating_sub(STDERR_BYTES));
    }
    kept
}
