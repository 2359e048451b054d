//! Removing secrets from text, before it is logged, journalled or shown to a model.

#[cfg(feature = "secret-shapes")]
pub mod shapes;

use std::cmp::Reverse;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// What stands in the place of a secret.
pub const MASK: &str = "[secret]";

/// A shorter value is a placeholder, and is never hidden.
const MIN_BYTES_IN_ERRORS: usize = 4;
/// Hiding a shorter value would garble content that a model must read exactly.
const MIN_BYTES_IN_CONTENT: usize = 8;
const MAX_LINE_CHARS: usize = 600;
const MAX_TAIL_BYTES: usize = 2 << 10;

/// A set of known secrets. The longest are hidden first, since one may contain another.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("{}", MASK)]
pub struct Redactor(Vec<String>);

impl Redactor {
    /// Hides `secret` from now on: as it is, percent-decoded, and escaped as in a JSON string.
    pub fn add(&mut self, secret: &str) {
        let secret = secret.trim();
        let quoted = Value::from(secret).to_string();
        let decoded = percent_decode_str(secret).decode_utf8_lossy();
        for form in [secret, &quoted[1..quoted.len() - 1], &decoded] {
            if form.len() >= MIN_BYTES_IN_ERRORS && !self.0.iter().any(|known| known == form) {
                self.0.push(form.to_owned());
            }
        }
        self.0.sort_by_key(|secret| Reverse(secret.len()));
    }

    /// A redactor of only those secrets that have at least so many `bytes`.
    #[must_use]
    pub fn of_at_least(&self, bytes: usize) -> Self {
        Self(self.0.iter().filter(|secret| secret.len() >= bytes).cloned().collect())
    }

    /// Content, such as a tool's result, without the secrets.
    pub fn redact(&self, text: String) -> String {
        let long = self.0.iter().take_while(|secret| secret.len() >= MIN_BYTES_IN_CONTENT);
        long.fold(text, |text, secret| text.replace(secret, MASK))
    }

    /// As [`redact`](Self::redact), for every key and string in `value`.
    pub fn redact_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.redact(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.redact_json(item)).collect(),
            Value::Object(fields) => {
                let fields = fields.into_iter();
                fields.map(|(key, item)| (self.redact(key), self.redact_json(item))).collect()
            }
            other => other,
        }
    }

    /// An error message without the secrets, even the short ones.
    pub fn redact_error(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    /// The start of an error message, as one line. It is redacted before it is cut, so that no
    /// part of a secret is left.
    pub fn quote_line(&self, text: &str) -> String {
        let text = self.redact_error(text);
        let words = text.split(|c: char| c.is_control() || c.is_whitespace());
        let spaced = words.filter(|word| !word.is_empty()).flat_map(|word| [" ", word]);
        let mut chars = spaced.skip(1).flat_map(str::chars);
        let mut line: String = chars.by_ref().take(MAX_LINE_CHARS).collect();
        line.extend(chars.next().map(|_| '…'));
        line
    }

    /// The end of an error message, redacted and without characters that control a terminal.
    pub fn quote_tail(&self, text: &str) -> String {
        let text = self.redact_error(&text.trim().replace("\r\n", "\n"));
        let start = text.ceil_char_boundary(text.len().saturating_sub(MAX_TAIL_BYTES));
        let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
        let tail = text[start..].replace(is_control, "\u{fffd}");
        if start > 0 { format!("…{tail}") } else { tail }
    }
}
