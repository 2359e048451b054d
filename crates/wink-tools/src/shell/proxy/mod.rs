//! The only way out of a sandbox that has `domains`: an HTTP proxy that runs in wink.
//!
//! The sandbox has a network of its own, with nothing but a loopback. Before the command begins, a
//! [helper](listener) opens ports there and hands them to this process, which serves them.

mod http;
pub(super) mod listener;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::net::UnixListener;
use std::sync::Arc;

use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;

use super::layout::Layout;
use crate::Domains;
use crate::domains::Unreachable;

/// Below the range from which the kernel picks ports.
const ADDRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 31280);
const MAX_CONNECTIONS: usize = 256;
const MAX_LOGGED: usize = 1000;

/// The proxy of one command.
pub(super) struct Proxy {
    socket: UnixListener,
    /// The loopback ports that lead straight to the host's, since clients use no proxy for those.
    forwarded: Vec<(SocketAddr, String)>,
    gate: Arc<Gate>,
}

struct Gate {
    domains: Domains,
    /// The proxy that the host's own environment names.
    upstream: Matcher,
    connections: Arc<Semaphore>,
    traffic: Mutex<Traffic>,
}

/// Where a command went.
#[derive(Debug, Default)]
pub(super) struct Traffic {
    /// Each as `HOST:PORT`.
    pub(super) reached: BTreeSet<String>,
    pub(super) refusals: BTreeSet<String>,
}

impl Proxy {
    /// Prepares to let a command reach `domains`, and adds to `layout` what that takes.
    pub(super) fn new(domains: Domains, layout: &mut Layout) -> io::Result<Self> {
        let mut direct = vec!["localhost", "127.0.0.1", "::1"];
        let mut forwarded = BTreeMap::new();
        for (host, ip, port) in domains.loopback() {
            match port.filter(|port| *port >= 1024 && ip.is_ipv4() && *port != ADDRESS.port()) {
                Some(port) => _ = forwarded.insert(SocketAddr::new(ip, port), host),
                None => direct.retain(|name| *name != host),
            }
        }
        let forwarded: Vec<_> = forwarded.into_iter().take(listener::MAX_PORTS - 1).collect();
        let addresses = [ADDRESS].into_iter().chain(forwarded.iter().map(|it| it.0));
        let socket = listener::install(addresses, layout)?;
        for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
            layout.set(name, format!("http://{ADDRESS}"));
        }
        for name in ["no_proxy", "NO_PROXY"] {
            layout.set(name, direct.join(","));
        }
        layout.set("NODE_USE_ENV_PROXY", "1");
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let gate =
            Gate { domains, upstream: Matcher::from_env(), connections, traffic: Mutex::default() };
        Ok(Self { socket, forwarded, gate: Arc::new(gate) })
    }

    /// Serves on the current runtime, for as long as that lasts.
    pub(super) fn spawn(&self) -> io::Result<()> {
        let socket = tokio::net::UnixListener::from_std(self.socket.try_clone()?)?;
        let targets =
            self.forwarded.iter().map(|(address, host)| Some((host.clone(), address.port())));
        let targets: Vec<_> = [None].into_iter().chain(targets).collect();
        let gate = Arc::clone(&self.gate);
        tokio::spawn(async move {
            for (port, target) in listener::receive(socket).await.into_iter().flatten().zip(targets)
            {
                tokio::spawn(Arc::clone(&gate).accept(port, target));
            }
        });
        Ok(())
    }

    pub(super) fn finish(self) -> Traffic {
        std::mem::take(&mut self.gate.traffic.lock())
    }
}

impl Gate {
    /// Passes each client of `port` on to `target` or, without one, to where it asks.
    async fn accept(self: Arc<Self>, port: TcpListener, target: Option<(String, u16)>) {
        while let Ok(permit) = Arc::clone(&self.connections).acquire_owned().await
            && let Ok((mut client, _)) = port.accept().await
        {
            let (gate, target) = (Arc::clone(&self), target.clone());
            tokio::spawn(async move {
                let Some((host, port)) = target else {
                    return http::serve(gate, client, permit).await;
                };
                if let Ok(addresses) = gate.admit(&host, port).await
                    && let Ok(mut server) = TcpStream::connect(&*addresses).await
                {
                    _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
                }
            });
        }
    }

    async fn admit(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Unreachable> {
        let verdict = self.domains.resolve(host, port).await;
        let Traffic { reached, refusals } = &mut *self.traffic.lock();
        let (log, entry) = match &verdict {
            Ok(_) | Err(Unreachable::Unknown(..)) => (reached, format!("{host}:{port}")),
            Err(refusal) => (refusals, refusal.to_string()),
        };
        log.extend((log.len() < MAX_LOGGED).then_some(entry));
        verdict
    }
}
