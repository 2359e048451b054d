//! Ctrl-C, SIGTERM and SIGHUP.

use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::OptionFuture;
use tokio::signal::unix::{self, SignalKind};

static WAS_CAUGHT: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Signal {
    Interrupt,
    Terminate,
}

/// Once made, no signal of these kills the process.
pub(crate) struct Signals {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    hangup: Option<unix::Signal>,
}

impl Signals {
    pub(crate) fn catch() -> std::io::Result<Self> {
        let interrupt = unix::signal(SignalKind::interrupt())?;
        let hangup = handles_hangup().then(|| unix::signal(SignalKind::hangup())).transpose()?;
        Ok(Self { interrupt, terminate: unix::signal(SignalKind::terminate())?, hangup })
    }

    pub(crate) async fn next(&mut self) -> Signal {
        let hangup = OptionFuture::from(self.hangup.as_mut().map(unix::Signal::recv));
        let signal = tokio::select! {
        _ = self.interrupt.recv() => Signal::Interrupt,
        _ = self.terminate.recv() => Signal::Terminate,
        Some(_) = hangup => Signal::Terminate, };
        WAS_CAUGHT.store(true, Ordering::Relaxed);
        signal
    }

    /// Completes on any of them.
    pub(crate) async fn any(mut self) {
        self.next().await;
    }
}

/// Whether SIGHUP is known not to be ignored, as it is under `nohup`. Only Linux's `/proc` tells.
fn handles_hangup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    // SIGHUP is the lowest bit.
    mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok()).is_some_and(|n| n & 1 == 0)
}

/// Whether this process has caught a signal.
pub(crate) fn was_caught() -> bool {
    WAS_CAUGHT.load(Ordering::Relaxed)
}
