//! A real Redis server, for the length of a test.

use std::io::{Error, Result};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use wink_core::RunId;

use crate::server::{escape, eventually, make_certificates, output};

const SETTINGS: &str = "bind 127.0.0.1\nunixsocket admin.sock\nlogfile log\nsave \"\"\n\
    appendonly yes\nappendfsync always\nmaxmemory-policy noeviction\n";
const SLOTS: [[&str; 2]; 3] = [["0", "5460"], ["5461", "10922"], ["10923", "16383"]];

/// Runs `redis-server` 7 or later on a free loopback port, with its data in a temporary folder,
/// `appendfsync always` and `noeviction`. Dropping it kills the server and removes the folder.
///
/// It needs `redis-server` and `redis-cli` on `PATH`. Its methods block.
///
/// ```
/// use test_support::{RedisServer, require_program};
///
/// if require_program("redis-server") {
///     let mut server = RedisServer::start()?;
///     server.command(&["SET", "tea", "green"])?;
///     server.restart()?;
///     assert_eq!(server.command(&["GET", "tea"])?, ["green"]);
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct RedisServer {
    url: String,
    nodes: Vec<Node>,
}

#[derive(Debug)]
struct Node {
    folder: PathBuf,
    port: u16,
    /// The port on which the nodes of a cluster talk to each other.
    bus: u16,
    password: Option<String>,
    process: Option<Child>,
}

impl RedisServer {
    /// One server, open to all.
    ///
    /// # Errors
    ///
    /// Fails with the server's log if it does not start.
    pub fn start() -> Result<Self> {
        let node = Node::new()?.start(|node| format!("port {}", node.port))?;
        Ok(Self { url: format!("redis://127.0.0.1:{}", node.port), nodes: vec![node] })
    }

    /// One server that asks for `password`, which its [URL](Self::url) has.
    ///
    /// # Errors
    ///
    /// Fails with the server's log if it does not start.
    pub fn start_with_password(password: &str) -> Result<Self> {
        let mut node = Node::new()?;
        node.password = Some(password.to_owned());
        let quoted = escape(password, "\\x");
        let node = node.start(|node| format!("port {}\nrequirepass \"{quoted}\"", node.port))?;
        let url = format!("redis://:{}@127.0.0.1:{}", escape(password, "%"), node.port);
        Ok(Self { url, nodes: vec![node] })
    }

    /// One server that speaks only TLS, and asks for a client certificate. Its [URL](Self::url)
    /// names the files of a new authority and of a certificate, which `openssl` makes.
    ///
    /// # Errors
    ///
    /// Fails if `openssl` does, or the server does not start.
    pub fn start_with_tls() -> Result<Self> {
        let node = Node::new()?;
        make_certificates(&node.folder)?;
        let files = "tls-ca-cert-file ca.pem\ntls-cert-file cert.pem\ntls-key-file key.pem";
        let node = node.start(|node| format!("port 0\ntls-port {}\n{files}", node.port))?;
        let folder = escape(&node.folder.to_string_lossy(), "%");
        let files = ["ca", "cert", "key"].map(|name| format!("{name}={folder}/{name}.pem"));
        let url = format!("rediss://127.0.0.1:{}?{}", node.port, files.join("&"));
        Ok(Self { url, nodes: vec![node] })
    }

    /// A cluster of three primaries. Its [URL](Self::url) is that of the first.
    ///
    /// # Errors
    ///
    /// Fails if a node does not start, or they do not agree.
    pub fn start_cluster() -> Result<Self> {
        let mut nodes: Vec<Node> = Vec::new();
        for [first, last] in SLOTS {
            let node = Node::new()?.start(|Node { port, bus, .. }| {
                format!("port {port}\ncluster-enabled yes\ncluster-port {bus}")
            })?;
            node.command(&["CLUSTER", "ADDSLOTSRANGE", first, last])?;
            node.command(&["CLUSTER", "SET-CONFIG-EPOCH", &(nodes.len() + 1).to_string()])?;
            for Node { port, bus, .. } in &nodes {
                let port = port.to_string();
                let bus = bus.to_string();
                node.command(&["CLUSTER", "MEET", "127.0.0.1", &port, &bus])?;
            }
            nodes.push(node);
        }
        let cluster = Self { url: format!("redis://127.0.0.1:{}", nodes[0].port), nodes };
        eventually(|| {
            let states = cluster.command(&["CLUSTER", "INFO"])?;
            let unready = states.into_iter().find(|state| !state.contains("cluster_state:ok"));
            unready.map_or(Ok(()), |state| Err(Error::other(state)))
        })?;
        Ok(cluster)
    }

    /// A replica of this lone server. It is online when this returns.
    ///
    /// # Errors
    ///
    /// Fails if it does not start, or does not come online.
    pub fn start_replica(&self) -> Result<Self> {
        self.command(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"])?;
        let replica = Self::start()?;
        replica.command(&["REPLICAOF", "127.0.0.1", &self.nodes[0].port.to_string()])?;
        eventually(|| {
            let info = self.command(&["INFO", "replication"])?.concat();
            if info.contains("state=online") { Ok(()) } else { Err(Error::other(info)) }
        })?;
        Ok(replica)
    }

    /// What to open a store or a broker with.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Gives a command to each node, and returns what `redis-cli` prints of each answer.
    ///
    /// # Errors
    ///
    /// Fails if a node is down or refuses the command.
    pub fn command(&self, words: &[&str]) -> Result<Vec<String>> {
        self.nodes.iter().map(|node| node.command(words)).collect()
    }

    /// Kills every node with SIGKILL, until the next [`restart`](Self::restart).
    pub fn kill(&mut self) {
        self.nodes.iter_mut().for_each(Node::kill);
    }

    /// Kills every node with SIGKILL, and starts it on the same port and data.
    ///
    /// # Errors
    ///
    /// Fails with a node's log if it does not start.
    pub fn restart(&mut self) -> Result<()> {
        self.kill();
        // For a moment some outgoing connection may have the port.
        self.nodes.iter_mut().try_for_each(|node| eventually(|| node.spawn()))
    }
}

impl Node {
    fn new() -> Result<Self> {
        let folder = env::temp_dir().join(format!("wink-redis-{}", RunId::random()?));
        fs::create_dir(&folder)?;
        Ok(Self { folder, port: 0, bus: 0, password: None, process: None })
    }

    /// Starts with further `settings`, on other ports if something takes the first ones.
    fn start(mut self, settings: impl Fn(&Self) -> String) -> Result<Self> {
        let mut attempt = || {
            let free = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
            (self.port, self.bus) = (free[0].local_addr()?.port(), free[1].local_addr()?.port());
            drop(free);
            fs::write(self.folder.join("redis.conf"), format!("{SETTINGS}{}\n", settings(&self)))?;
            self.spawn()
        };
        attempt().or_else(|_| attempt()).or_else(|_| attempt())?;
        Ok(self)
    }

    fn spawn(&mut self) -> Result<()> {
        self.kill();
        let mut command = Command::new("redis-server");
        command.arg("redis.conf").current_dir(&self.folder);
        let spawned = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let failed = |cause| Error::other(format!("cannot run redis-server: {cause}"));
        self.process = Some(spawned.map_err(failed)?);
        let is_up = eventually(|| match self.process.as_mut().map(Child::try_wait) {
            Some(Ok(None)) => self.command(&["DBSIZE"]).map(|_| true),
            _ => Ok(false),
        })?;
        let log = || fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        if is_up { Ok(()) } else { Err(Error::other(format!("redis-server exited: {}", log()))) }
    }

    /// Goes through the socket in the node's folder, so it never reaches another server.
    fn command(&self, words: &[&str]) -> Result<String> {
        let mut command = Command::new("redis-cli");
        command.env_remove("REDISCLI_AUTH");
        command.envs(self.password.iter().map(|password| ("REDISCLI_AUTH", password)));
        output(command.args(["-e", "-s", "admin.sock"]).args(words), &self.folder)
    }

    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            _ = process.kill();
            _ = process.wait();
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.kill();
        _ = fs::remove_dir_all(&self.folder);
    }
}
