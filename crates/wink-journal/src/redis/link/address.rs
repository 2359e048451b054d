//! What a URL says. No error repeats any of it, since a password with a stray `/`, `?` or `#`
//! could have ended up in any part.

use std::fmt;
use std::path::PathBuf;

use redis::io::tcp::TcpSettings;
use redis::{ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion};
use redis::{RedisConnectionInfo, RedisResult};

use super::fault::LinkError;
use super::tls::Tls;

const FORM: &str = "write redis[s]://[[USER]:PASSWORD@]HOST[:PORT][/DB][?prefix=NAME], \
    with any `/`, `?`, `#` or `%` in the password percent-encoded";

/// Where a node listens.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Host {
    pub(super) name: String,
    pub(super) port: u16,
}

pub(super) struct Address {
    pub(super) host: Host,
    login: RedisConnectionInfo,
    pub(super) tls: Option<Tls>,
    pub(super) prefix: String,
    /// Whether the server must keep all that it acknowledges.
    pub(super) is_durable: bool,
}

impl Address {
    pub(super) fn parse(url: &str) -> Result<Self, LinkError> {
        Self::read(url).map_err(|problem| {
            LinkError::Misconfigured(format!("the Redis URL is unusable: {problem}"))
        })
    }

    fn read(url: &str) -> Result<Self, &'static str> {
        let mut url = redis::parse_redis_url(url).ok_or(FORM)?;
        if url.fragment().is_some() {
            return Err(FORM);
        }
        let mut prefix = "wink".to_owned();
        let mut files = Tls::default();
        let mut is_durable = true;
        for (name, value) in url.query_pairs() {
            match &*name {
                "durability" if value == "unchecked" => is_durable = false,
                "durability" => return Err("`durability` can only be `unchecked`"),
                "prefix" => prefix = value.into_owned(),
                "ca" => files.authority = Some(PathBuf::from(&*value)),
                "cert" => files.certificate = Some(PathBuf::from(&*value)),
                "key" => files.key = Some(PathBuf::from(&*value)),
                _ => {
                    return Err(
                        "its only parameters are `prefix`, `durability`, `ca`, `cert` and `key`",
                    );
                }
            }
        }
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        if !(1..=64).contains(&prefix.len()) || !prefix.chars().all(is_plain) {
            return Err("`prefix` takes 1 to 64 ASCII letters, digits or `._-`");
        }
        if files.certificate.is_some() != files.key.is_some() {
            return Err("give both `cert` and `key`, or neither");
        }
        let is_tls = match url.scheme() {
            "rediss" | "valkeys" => true,
            "redis" | "valkey" if files == Tls::default() => false,
            "redis" | "valkey" => return Err("`ca`, `cert` and `key` need rediss://"),
            _ => return Err(FORM),
        };
        url.set_scheme("redis").map_err(|()| FORM)?;
        url.set_query(None);
        let info = url.into_connection_info().map_err(|_| FORM)?;
        let ConnectionAddr::Tcp(name, port) = info.addr().clone() else { return Err(FORM) };
        let login = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        let tls = is_tls.then_some(files);
        Ok(Self { host: Host { name, port }, login, tls, prefix, is_durable })
    }

    /// How to reach the node `host`.
    pub(super) fn of(&self, Host { name, port }: &Host) -> RedisResult<ConnectionInfo> {
        let address = match self.tls {
            Some(_) => {
                let (host, port) = (name.clone(), *port);
                ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None }
            }
            None => ConnectionAddr::Tcp(name.clone(), *port),
        };
        let info = address.into_connection_info()?.set_redis_settings(self.login.clone());
        Ok(info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))
    }

    /// A failure in full. A server may quote a command that it refuses, with its password.
    pub(super) fn explain(&self, cause: &str) -> String {
        let cause = match self.login.password().filter(|password| !password.is_empty()) {
            Some(password) => &cause.replace(password, "***"),
            None => cause,
        };
        format!("Redis at {}: {cause}", self.host)
    }
}

impl Host {
    /// Reads `NAME:PORT` in a redirection from `self`, where no name means the same one.
    pub(super) fn redirected(&self, to: &str) -> Option<Self> {
        let (name, port) = to.rsplit_once(':')?;
        Some(self.peer(name, port.parse().ok()?))
    }

    /// A node as `self` names it.
    pub(super) fn peer(&self, name: &str, port: u16) -> Self {
        Self { name: if name.is_empty() { &self.name } else { name }.to_owned(), port }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, port } = self;
        if name.contains(':') { write!(f, "[{name}]:{port}") } else { write!(f, "{name}:{port}") }
    }
}
