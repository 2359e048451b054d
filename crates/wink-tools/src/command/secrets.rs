//! Clearing a server's words of the secrets that it was given.

use std::cmp::Reverse;
use std::fmt;

use serde_json::Value;

/// Hiding a shorter value would garble ordinary text.
const MIN_BYTES: usize = 8;
const HIDDEN: &str = "[secret]";
const MAX_QUOTE_BYTES: usize = 2 << 10;

/// Longest first, so that one which holds another is hidden whole.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

impl Secrets {
    /// Hides `secret` from now on.
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        if secret.len() >= MIN_BYTES {
            // Results often hold JSON as text.
            let quoted = Value::from(secret).to_string();
            self.0.extend([secret, &quoted[1..quoted.len() - 1]].map(str::to_owned));
            self.0.sort_by_key(|secret| Reverse(secret.len()));
            self.0.dedup();
        }
    }

    /// Those that have so many bytes, or more.
    #[must_use]
    pub fn of_at_least(&self, bytes: usize) -> Self {
        Self(self.0.iter().filter(|secret| secret.len() >= bytes).cloned().collect())
    }

    /// `text` without the secrets.
    pub fn hide(&self, text: String) -> String {
        self.0.iter().fold(text, |text, secret| text.replace(secret, HIDDEN))
    }

    /// `value` without the secrets, in keys or in strings.
    pub fn hide_in(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.hide(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, item)| (self.hide(key), self.hide_in(item))).collect()
            }
            other => other,
        }
    }

    /// The end of `text`, fit for an error message: no secret, and nothing that a terminal obeys.
    pub fn quote(&self, text: &str) -> String {
        let text = self.hide(text.trim().replace("\r\n", "\n"));
        let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_QUOTE_BYTES));
        let is_obeyed = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
        format!(
            "{}{}",
            if start > 0 { "…" } else { "" },
            text[start..].replace(is_obeyed, "\u{fffd}")
        )
    }
}
