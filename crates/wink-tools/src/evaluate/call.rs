//! The parent's side of one call: it starts a child, serves its requests, and kills it.

use std::io;
use std::process::{ExitStatus, Stdio};

use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, Command};
use wink_internal::process::Capture;
use wink_prompt::Context;

use super::files::Files;
use super::wire::{self, Frame, GREETING, Lengths, Limits, Reply, Request};
use crate::Result;
use crate::page::PAGE_BYTES;

enum CallEnd {
    Returned,
    /// The traceback is in the output.
    Raised,
    Failed(String),
    Crashed(Option<ExitStatus>),
}

pub(super) async fn run(
    command: std::process::Command,
    code: &str,
    limits: Limits,
    context: &Context,
) -> Result<String> {
    let mut command = Command::from(command);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child =
        command.spawn().map_err(|error| format!("Could not start the interpreter: {error}."))?;

    let stderr = child.stderr.take();
    let mut output = Capture::new(PAGE_BYTES);
    let work = async {
        let served = async {
            match serve(&mut child, code, limits, context).await {
                Ok(ending) => ending,
                Err(_) => CallEnd::Crashed(child.wait().await.ok()),
            }
        };
        let ending = tokio::time::timeout(limits.timeout, served).await;
        _ = child.kill().await;
        ending.unwrap_or_else(|_| {
            CallEnd::Failed(format!("The code ran out of time after {:?}.", limits.timeout))
        })
    };
    let (ending, ()) = tokio::join!(work, output.drain(stderr));

    let mut output = output.to_string();
    let reason = match ending {
        CallEnd::Returned if output.is_empty() => return Ok("(no output)".to_owned()),
        CallEnd::Returned => return Ok(output),
        CallEnd::Raised => return Err(format!("{output}\nNo file was changed.").into()),
        CallEnd::Failed(reason) => reason,
        CallEnd::Crashed(status) => explain_crash(status, &mut output, limits),
    };
    let gap = if output.is_empty() { "" } else { "\n" };
    Err(format!("{output}{gap}{reason} No file was changed.").into())
}

/// Rust aborts for both of these causes, and tells them apart only in its last words, which are
/// taken off the `output`.
fn explain_crash(status: Option<ExitStatus>, output: &mut String, limits: Limits) -> String {
    let mut said = |words| {
        let start = output.rfind(words).filter(|at| output[*at..].lines().count() <= 3);
        start.inspect(|at| output.truncate(output[..*at].trim_end().len())).is_some()
    };
    if said("memory allocation of") {
        format!("The code ran out of memory: the limit is {} MiB.", limits.memory_bytes >> 20)
    } else if said("fatal runtime error: stack overflow") {
        "The code or its data is nested too deeply.".to_owned()
    } else {
        let status = status.map_or_else(String::new, |status| format!(" with {status}"));
        format!("The interpreter ended{status}. Try other code.")
    }
}

/// Fails if the child breaks off. Either way its stdin is closed, which ends it.
async fn serve(
    child: &mut Child,
    code: &str,
    limits: Limits,
    context: &Context,
) -> io::Result<CallEnd> {
    let pipes = child.stdin.take().zip(child.stdout.take().map(BufReader::new));
    let (mut stdin, mut stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
    let mut greeting = [0; GREETING.len()];
    stdout.read_exact(&mut greeting).await?;
    if greeting != GREETING {
        return Err(io::ErrorKind::InvalidData.into());
    }
    send(&mut stdin, &limits, code.as_bytes()).await?;

    let mut files = Files::default();
    loop {
        let mut lengths = Lengths::default();
        stdout.read_exact(lengths.as_flattened_mut()).await?;
        let mut frame = Frame::new(lengths)?;
        stdout.read_exact(frame.buffer()).await?;
        let (operation, path, body) = match frame.parse()? {
            (Request::File(operation, path), body) => (operation, path, body),
            (Request::Done { ok: false }, _) => return Ok(CallEnd::Raised),
            (Request::Done { ok: true }, _) => {
                let finished = context.blocking(|context| files.finish(context.workspace())).await;
                return Ok(finished.map_or_else(CallEnd::Failed, |()| CallEnd::Returned));
            }
        };
        let answer;
        (answer, files) = context
            .blocking(move |context| {
                (files.answer(context.workspace(), &operation, &path, body), files)
            })
            .await;
        match answer {
            Ok(body) => send(&mut stdin, &Reply::Ok(()), &body).await?,
            Err(exception) => send(&mut stdin, &Reply::Err(exception), &[]).await?,
        }
    }
}

async fn send(stdin: &mut ChildStdin, head: &impl Serialize, body: &[u8]) -> io::Result<()> {
    stdin.write_all(&wire::prefix(head, body)?).await?;
    stdin.write_all(body).await
}
