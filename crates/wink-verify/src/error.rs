//! The crate's one error.

use std::fmt::Display;
use std::io;
use std::path::Path;

/// A file that cannot be read, written or used. It displays as the place, the fault and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct VerifyError {
    place: String,
    message: String,
}

impl VerifyError {
    pub(crate) fn new(place: impl Display, message: impl Display) -> Self {
        Self { place: place.to_string(), message: message.to_string() }
    }

    pub(crate) fn io(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::new(path.display(), format!("cannot {verb} it: {cause}"))
    }

    /// The file, or the run, at fault.
    pub fn place(&self) -> &str {
        &self.place
    }
}
