//! Telling a model when what its commands had installed is gone.

use serde::{Deserialize, Serialize};
use wink_session::Stored;

use crate::names::quoted;

const MAX_PATHS: usize = 10;

/// The ignored files that a run's commands have left. They last only as long as its [`Site`](super::Site).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::shell) struct Leftovers(Vec<String>);

impl Stored for Leftovers {
    const NAME: &'static str = "wink.shell_leftovers";
}

impl Leftovers {
    pub(super) fn new(paths: impl IntoIterator<Item = String>) -> Self {
        Self(paths.into_iter().take(MAX_PATHS).collect())
    }

    /// What to tell a model whose earlier commands worked elsewhere.
    pub(in crate::shell) fn loss(&self) -> Option<String> {
        let paths = quoted(&self.0, ", ");
        (!self.0.is_empty()).then(|| format!(
            "The sandbox was made anew, so what earlier commands had installed or built in {paths} was \
             dropped. Do that again if you need it."
        ))
    }
}
