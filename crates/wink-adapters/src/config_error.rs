//! Why a model could not be set up.

use wink_internal::http::ClientError;

use crate::provider::Provider;

/// A model string, variable or setting that cannot work. The message says what to change, and
/// holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// The model string has no known prefix, or nothing after it.
    #[error("the model {model:?} needs a known prefix and a name: use {}", Provider::forms())]
    #[non_exhaustive]
    UnknownModel {
        /// The string given.
        model: String,
    },
    /// The server needs a key, and there is none.
    #[error("{url} needs a key: set {key_variable}, or set {url_variable} to use another server")]
    #[non_exhaustive]
    MissingKey {
        /// The base URL.
        url: String,
        /// The variable that should hold the key.
        key_variable: &'static str,
        /// The variable that names the server.
        url_variable: &'static str,
    },
    /// A cloud's server is not known, as its region, project or resource is not set.
    #[error("{model} has no server: {remedy}")]
    #[non_exhaustive]
    MissingAddress {
        /// The model string.
        model: String,
        /// The variables to set.
        remedy: &'static str,
    },
    /// A setting or variable has a value that cannot be used.
    #[error("{setting} {problem}")]
    #[non_exhaustive]
    Invalid {
        /// The setting or variable.
        setting: String,
        /// What is wrong with it, and the remedy.
        problem: String,
    },
    /// The HTTP client could not be made, as when the system has no root certificates.
    #[error(
        "cannot set up HTTPS: {reason}; install root certificates, or set SSL_CERT_FILE to a PEM file without a byte order mark"
    )]
    #[non_exhaustive]
    Client {
        /// What the TLS or HTTP library said.
        reason: String,
    },
}

impl ConfigError {
    /// What to change, apart from what is wrong.
    pub fn remedy(&self) -> String {
        match self {
            Self::UnknownModel { .. } => format!("use {}", Provider::forms()),
            Self::MissingKey { key_variable, .. } => format!("set {key_variable}"),
            Self::MissingAddress { remedy, .. } => (*remedy).to_owned(),
            Self::Invalid { setting, problem } => match problem.rsplit_once(": ") {
                Some((_, remedy)) => remedy.strip_suffix(" it").map_or_else(
                    || format!("for {setting}, {remedy}"),
                    |start| format!("{start} {setting}"),
                ),
                None => format!("change {setting}"),
            },
            Self::Client { .. } => "install root certificates, or set SSL_CERT_FILE to a PEM file without a byte order mark".to_owned(),
        }
    }

    pub(crate) fn of_client(error: ClientError) -> Self {
        match error {
            ClientError::Invalid { setting, problem } => Self::invalid(setting, problem),
            ClientError::Tls(reason) => Self::Client { reason },
        }
    }

    pub(crate) fn invalid(setting: impl Into<String>, problem: impl Into<String>) -> Self {
        Self::Invalid { setting: setting.into(), problem: problem.into() }
    }
}
