//! Why one attempt failed, and so what to do next.

use std::error::Error;
use std::fmt::Display;
use std::io;

use tokio_postgres::error::{DbError, Severity};

pub(super) const POOLER: &str = "a pooler shares the server's sessions among clients, which breaks \
    holds and notifications: connect directly, or pool by session";

/// Why one attempt failed.
#[derive(Clone, Debug)]
pub struct Fault {
    pub(super) kind: Kind,
    pub(super) cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// There is no connection, or it broke.
    Lost,
    /// The server will be ready later.
    Busy,
    /// The server takes no writes, as a standby does until it is promoted.
    ReadOnly,
    /// The URL or the server's settings must change.
    Misconfigured,
    /// The statement was undone, and another attempt would fail alike.
    Refused,
}

impl Fault {
    pub(super) fn new(kind: Kind, cause: impl Display) -> Self {
        Self { kind, cause: cause.to_string() }
    }

    pub(super) fn lost(cause: impl Display) -> Self {
        let remedy = "check that it is running, and the URL's host and port";
        Self::new(Kind::Lost, format!("cannot reach the server ({cause}): {remedy}"))
    }

    pub(super) fn misconfigured(cause: impl Display) -> Self {
        Self::new(Kind::Misconfigured, cause)
    }

    pub(super) fn read_only(cause: impl Display) -> Self {
        let remedy = "use the primary, with `default_transaction_read_only` off";
        Self::new(Kind::ReadOnly, format!("the server is read-only ({cause}): {remedy}"))
    }

    /// The server's detail is left out, since it may quote a row.
    fn from_server(error: &DbError) -> Self {
        let said = error.message();
        let is_fatal = matches!(error.parsed_severity(), Some(Severity::Fatal | Severity::Panic));
        let (kind, meaning, remedy) = match error.code().code() {
            "25006" => return Self::read_only(said),
            "26000" | "42P05" | "WK003" => return Self::misconfigured(POOLER),
            "WK002" => return Self::misconfigured(said),
            "53100" => {
                // With no room for its log the server stops, and the commit is in doubt.
                let kind = if is_fatal { Kind::Lost } else { Kind::Refused };
                (kind, "the server's disk is full", "give it more room, or delete runs")
            }
            "53300" => (
                Kind::Busy,
                "the server has too many clients",
                "raise `max_connections`, or lower `pool_size` in the URL",
            ),
            "57P03" | "40001" | "40P01" | "55P03" | "WK001" => {
                (Kind::Busy, "the server is not ready", "try again later")
            }
            "28000" | "28P01" => (
                Kind::Misconfigured,
                "the login was refused",
                "check the user, the password, `sslmode` and the server's pg_hba.conf",
            ),
            "3D000" => {
                (Kind::Misconfigured, "the database is missing", "create it with `createdb`")
            }
            "42501" => (
                Kind::Misconfigured,
                "the user lacks a right",
                "let it create a schema in the database, or make it the owner of wink's schema",
            ),
            "22023" | "42601" | "42704" | "55P02" if is_fatal => {
                (Kind::Misconfigured, "the server refused a setting", "check `options` (PGOPTIONS)")
            }
            _ if is_fatal => return Self::lost(said),
            _ => (Kind::Refused, "the server refused a statement", "see its log"),
        };
        Self::new(kind, format!("{meaning} ({said}): {remedy}"))
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(error) = error.as_db_error() {
            return Self::from_server(error);
        }
        let source = error.source();
        let said = source.map_or_else(|| error.to_string(), |source| format!("{error}: {source}"));
        let broken = source.and_then(|source| source.downcast_ref::<io::Error>());
        let tls = broken
            .and_then(io::Error::get_ref)
            .is_some_and(<dyn Error + Send + Sync>::is::<rustls::Error>);
        // The client's own kinds of error show only in their text.
        if tls || broken.is_none() && said.contains("TLS") {
            let remedy = "check `sslmode`, `sslrootcert` and the certificates";
            Self::misconfigured(format!("TLS failed ({said}): {remedy}"))
        } else if said.starts_with("authentication") || said.starts_with("invalid configuration") {
            let remedy = "check the password (PGPASSWORD), and `channel_binding`";
            Self::misconfigured(format!("the login failed ({said}): {remedy}"))
        } else if said.starts_with("error encoding") || said.contains("serializing") {
            Self::new(Kind::Refused, said)
        } else {
            Self::lost(said)
        }
    }
}

/// Why a statement was given up. The message names the server, the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
pub enum LinkError {
    /// The URL or the server's settings must change.
    #[error("{0}")]
    Misconfigured(String),
    /// The server cannot be reached, or it is unknown what it did.
    #[error("{0}")]
    Failed(String),
    /// The server undid the statement, perhaps for only a part of what it was given.
    #[error("{0}")]
    Refused(String),
}

impl From<LinkError> for crate::StoreError {
    fn from(error: LinkError) -> Self {
        match error {
            LinkError::Misconfigured(message) => Self::Misconfigured(message),
            LinkError::Failed(message) | LinkError::Refused(message) => Self::Backend(message),
        }
    }
}
