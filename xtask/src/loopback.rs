//! Starting a server that cannot pick a port itself.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::process::Tethered;

const START_TIMEOUT: Duration = Duration::from_mins(5);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Borrows a port from the system, to be handed over.
pub(crate) fn free_address() -> Result<SocketAddr> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
        .and_then(|listener| listener.local_addr())
        .context("cannot find a free loopback port")
}

/// Waits until `server` accepts connections at `address`.
pub(crate) fn wait_for(server: &mut Tethered, address: SocketAddr) -> Result<()> {
    let deadline = Instant::now() + START_TIMEOUT;
    while TcpStream::connect(address).is_err() {
        ensure!(!server.has_ended()?, "it exited");
        ensure!(Instant::now() < deadline, "it did not listen within {START_TIMEOUT:?}");
        thread::sleep(POLL_INTERVAL);
    }
    Ok(())
}
