//! Lists of names, as they are taken from an author and shown to a model.

use std::fmt::Display;

pub(crate) fn owned(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

/// `names` in backticks, joined by `separator`.
pub(crate) fn quoted(names: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(separator)
}
