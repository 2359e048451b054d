//! Why a model or a harness cannot be set up.

use wink_adapters::ConfigError;

use crate::FileError;

const HARNESSES: &str = if cfg!(feature = "harness") {
    "a harness is `claude-code:MODEL`, `codex:MODEL`, `opencode:MODEL`, \
`copilot:MODEL` or `acp:COMMAND`"
} else {
    "a harness needs the feature `harness`, which this build lacks"
};

/// Why an [`Engine`](crate::Engine) cannot be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EngineError {
    /// A setting of the agent file cannot be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// The name is that of no model and no harness.
    #[error("{0}; {HARNESSES}")]
    UnknownName(#[source] ConfigError),
    /// The model's server or key is wrong or missing.
    #[error(transparent)]
    Model(#[from] ConfigError),
    /// A fallback model cannot be set up.
    #[error("the fallback model `{name}`: {source}")]
    #[non_exhaustive]
    Fallback {
        /// Its name.
        name: String,
        /// Why not.
        source: ConfigError,
    },
    /// It cannot be told which key a base URL should get.
    #[error(
        "`api_key_env` is for `{owner}`, so it is unclear which key `{name}` should send to the base URL: make that the file's `model`"
    )]
    #[non_exhaustive]
    UnclearKey {
        /// The model that was chosen.
        name: String,
        /// The model that the key is for.
        owner: String,
    },
    /// A fallback would send its server the key that is meant for the base URL.
    #[error(
        "the fallback model `{0}` would send OPENAI_API_KEY to a second server: put the key for the base URL in another variable, and name that in `api_key_env` under `[settings]`"
    )]
    SharedKey(String),
    /// A harness has fallback models, or is one.
    #[error("`fallback_models` works only between models, and `{0}` is a harness: remove one")]
    FallbackHarness(String),
    /// The harness's program or key is missing.
    #[cfg(feature = "harness")]
    #[error(transparent)]
    Harness(#[from] wink_harness::VendorError),
}

impl EngineError {
    /// Whether a harness has no key, and could use the user's login instead.
    pub fn could_use_login(&self) -> bool {
        match self {
            #[cfg(feature = "harness")]
            Self::Harness(error) => {
                matches!(error.kind, wink_harness::VendorErrorKind::NoCredentials(_))
            }
            _ => false,
        }
    }
}

/// `error`, which also lists the harnesses if it is about an unknown name.
pub(crate) fn unknown(error: ConfigError) -> EngineError {
    match error {
        ConfigError::UnknownModel { .. } => EngineError::UnknownName(error),
        other => other.into(),
    }
}
