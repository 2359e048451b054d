//! How much of each section is shown, which is a function of the state.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use wink_session::{Reducers, Stored, upsert_by};

/// How much of a section a model sees.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Visibility {
    /// Its body, children and tools.
    #[default]
    Full,
    /// Only its summary, until the model reads or opens it.
    Summary,
}

/// An event that sets a section's visibility, whatever the section itself says.
///
/// `open_sections` dispatches it, and so may a tool or a run's seed. What a call opens is appended
/// to its result. Text cannot be taken back, so closing a section only withdraws its tools.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetVisibility {
    pub(crate) path: String,
    pub(crate) visibility: Visibility,
}

impl SetVisibility {
    /// Sets the section at the dotted `path`. One that has no summary is always full.
    pub fn section(path: impl Into<String>, visibility: Visibility) -> Self {
        Self { path: path.into(), visibility }
    }

    /// Opens the chapter `key`.
    pub fn open_chapter(key: &str) -> Self {
        Self::section(chapter_path(key), Visibility::Full)
    }

    pub(crate) fn reducers() -> &'static Reducers {
        static REDUCERS: LazyLock<Reducers> =
            LazyLock::new(|| Reducers::new().on(upsert_by(|set: &SetVisibility| set.path.clone())));
        &REDUCERS
    }
}

impl Stored for SetVisibility {
    const NAME: &'static str = "wink.visibility";
}

/// No key holds a colon, so this is no section's path.
pub(crate) fn chapter_path(key: &str) -> String {
    format!("chapter:{key}")
}
