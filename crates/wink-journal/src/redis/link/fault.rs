//! Why one attempt at a command failed, and so what to do next.

use std::fmt::Display;

use redis::{ErrorKind, RedisError};

#[derive(Clone, Debug)]
pub(super) struct CommandError {
    pub(super) kind: Kind,
    pub(super) cause: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// There is no connection, or it broke.
    Lost,
    /// The server did nothing, and will be ready later.
    Busy,
    /// The server is a replica, as a primary is after a failover.
    ReadOnly,
    /// The server does not have the script yet.
    NoScript,
    /// The key's slot belongs to another node.
    Moved,
    /// The key is on its way to this node.
    Ask(String),
    /// The URL or the server's settings must change.
    Misconfigured,
    /// Another attempt would fail alike.
    Refused,
}

impl CommandError {
    pub(super) fn lost(cause: impl Display) -> Self {
        let remedy = "check that it is running, and the URL's scheme, host and port";
        Self { kind: Kind::Lost, cause: format!("cannot reach the server ({cause}): {remedy}") }
    }

    pub(super) fn misconfigured(cause: impl Display) -> Self {
        Self { kind: Kind::Misconfigured, cause: cause.to_string() }
    }
}

impl From<RedisError> for CommandError {
    fn from(error: RedisError) -> Self {
        // The client keeps only the text of an error in the handshake.
        if error.is_io_error() && error.to_string().contains("peer certificate") {
            return Self::misconfigured(format!(
                "TLS failed ({error}): if a private authority signed the certificate, add `?ca=FILE`"
            ));
        }
        if error.is_io_error() || error.kind() == ErrorKind::ClusterConnectionNotFound {
            return Self::lost(error);
        }
        let target = || error.redirect_node().map_or("", |(node, _)| node).to_owned();
        let login = "the login was refused: check the user and the password in the URL";
        let (kind, meaning) = match error.code() {
            Some("MOVED") => (Kind::Moved, "the cluster keeps redirecting"),
            Some("ASK") => (Kind::Ask(target()), "the cluster keeps redirecting"),
            Some("NOSCRIPT") => (Kind::NoScript, "the server keeps losing its scripts"),
            Some("LOADING" | "BUSY" | "TRYAGAIN" | "CLUSTERDOWN" | "MASTERDOWN" | "NOREPLICAS") => {
                (Kind::Busy, "the server is not ready")
            }
            Some("READONLY") => (Kind::ReadOnly, "the server is read-only: use the primary"),
            Some("OOM") => {
                (Kind::Refused, "the server is out of memory: delete runs, or raise `maxmemory`")
            }
            Some("NOAUTH" | "WRONGPASS") => (Kind::Misconfigured, login),
            _ if error.kind() == ErrorKind::AuthenticationFailed => (Kind::Misconfigured, login),
            Some(_) => (Kind::Refused, "the server refused a command"),
            None if error.kind() == ErrorKind::Client => (Kind::Busy, "the cluster is changing"),
            None => (Kind::Misconfigured, "the server does not answer as Redis 7 or later does"),
        };
        Self { kind, cause: format!("{meaning} ({error})") }
    }
}

/// Why a command was given up. The message names the server, the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LinkError {
    /// The URL or the server's settings must change.
    #[error("{0}")]
    Misconfigured(String),
    /// The server cannot be reached, or failed.
    #[error("{0}")]
    Failed(String),
}

impl From<LinkError> for crate::StoreError {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Misconfigured(message) => Self::Misconfigured(message),
            LinkError::Failed(message) => Self::Backend(message),
        }
    }
}
