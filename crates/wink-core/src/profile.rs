//! How much a model can take in. The serde form is part of the journal format.

use serde::{Deserialize, Serialize};

/// How wink words its requests to a model. A run keeps the one that it began with.
///
/// ```
/// use wink_core::Profile;
///
/// // As agent files and journals spell it.
/// assert_eq!(serde_json::from_str::<Profile>(r#""small""#)?, Profile::Small);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Profile {
    /// For a model of a few billion parameters. Tools have brief descriptions and fewer options, a short
    /// prompt is repeated as the first message, and an output's schema waits until the work is done.
    Small,
    /// For any other. Tools state their rules, and the output's schema is shown from the start.
    #[default]
    Standard,
}
