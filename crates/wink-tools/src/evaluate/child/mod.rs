//! The child process: it confines itself, evaluates one piece of code, and exits.

mod interpreter;
mod os;

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::{fs, process, thread};

use monty_types::{ExcType, MontyException};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::wire::{self, Frame, GREETING, Lengths, Limits, Operation, Reply, Request};

/// Enough for the interpreter's own limits on recursion to come first, even in a debug build.
const STACK_BYTES: usize = 64 << 20;
/// What the interpreter needs besides the code's data.
const OVERHEAD_BYTES: u64 = 16 << 20;

pub(super) fn main() -> ! {
    let outcome = serve().inspect_err(|error| _ = writeln!(io::stderr(), "{error}"));
    process::exit(outcome.is_err().into())
}

fn serve() -> io::Result<()> {
    io::stdout().write_all(GREETING)?;
    io::stdout().flush()?;
    let (limits, code) = receive()?.parse()?;
    let parent = Parent::listen()?;
    let interpreter = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        confine(limits)?;
        let ok = interpreter::evaluate(&String::from_utf8_lossy(&code), limits, parent);
        send(&Request::Done { ok }, &[])
    })?;
    interpreter.join().unwrap_or_else(|_| Err(io::Error::other("the interpreter panicked")))
}

fn confine(limits: Limits) -> io::Result<()> {
    let lower = |resource, limit: u64| {
        let limit = Some(getrlimit(resource).current.map_or(limit, |old| old.min(limit)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })
    };
    // Elsewhere this limit does not cover mapped memory.
    if cfg!(target_os = "linux") {
        let base = data_bytes().unwrap_or(STACK_BYTES as u64) + OVERHEAD_BYTES;
        lower(Resource::Data, limits.memory_bytes.saturating_add(base))?;
    }
    // The parent keeps the time. This is for a parent that is stopped.
    lower(Resource::Cpu, limits.timeout.as_secs().min(u32::MAX.into()) + 2)?;
    for resource in [Resource::Core, Resource::Fsize, Resource::Nofile, Resource::Nproc] {
        lower(resource, 0)?;
    }
    Ok(())
}

/// What is taken already: our stacks, and those of any runtime that `main` began with.
fn data_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmData:")?.1.split_whitespace().next()?;
    Some(kilobytes.parse::<u64>().ok()? << 10)
}

/// The way to the workspace.
struct Parent(Receiver<Frame>);

impl Parent {
    /// Reads stdin on a thread that ends the process once it is closed, as it is when the parent
    /// dies in any way, whatever the interpreter is doing.
    fn listen() -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            while let Ok(frame) = receive() {
                _ = sender.send(frame);
            }
            process::exit(1)
        })?;
        Ok(Self(receiver))
    }

    fn ask(&self, operation: Operation, path: &str, body: &[u8]) -> os::Outcome<Vec<u8>> {
        let exchange = || {
            send(&Request::File(operation, path.to_owned()), body)?;
            self.0.recv().map_err(io::Error::other)?.parse::<Reply>()
        };
        let (reply, body) = exchange()
            .map_err(|error| MontyException::new(ExcType::OSError, Some(error.to_string())))?;
        reply.map(|()| body)
    }
}

fn receive() -> io::Result<Frame> {
    let mut lengths = Lengths::default();
    io::stdin().read_exact(lengths.as_flattened_mut())?;
    let mut frame = Frame::new(lengths)?;
    io::stdin().read_exact(frame.buffer())?;
    Ok(frame)
}

fn send(request: &Request, body: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(&wire::prefix(request, body)?)?;
    stdout.write_all(body)?;
    stdout.flush()
}
