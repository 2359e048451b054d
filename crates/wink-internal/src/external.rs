//! Marking text from outside as data, so that a model can tell it from its instructions.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// `text` without anything that reads as a mark.
pub fn escape(text: &str) -> Cow<'_, str> {
    static MARK: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?i)<(\s*/?\s*external-data)").ok());
    MARK.as_ref().map_or(Cow::Borrowed(""), |mark| mark.replace_all(text, "&lt;$1"))
}

/// `text` between marks that name its `source`.
pub fn mark(source: &str, text: &str) -> String {
    format!(
        "<external-data source={:?}>\n{}\n</external-data>",
        escape(source),
        escape(text.trim_end())
    )
}
