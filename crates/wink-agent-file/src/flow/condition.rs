//! The conditions of `when` and `until`: one reference, which is true or equals a text.

use serde_json::Value;
use wink_internal::text::text_of;

use crate::flow::text::{self, Piece, Reference};

pub(crate) const FORMS: &str = "a condition is one reference: write \"${stage.output.key}\" or \
    \"${param}\", with `not` before it, or with `== word` or `!= 'some words'` after it";

pub(crate) struct Condition {
    /// As the file has it.
    pub(crate) text: String,
    pub(crate) reference: Reference,
    /// With none, the value itself must be true.
    pub(crate) equals: Option<String>,
    is_negated: bool,
}

impl Condition {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let negated = text.strip_prefix("not ").map(str::trim_start);
        let rest = negated.unwrap_or(text);
        let end = rest.find('}').filter(|_| rest.starts_with("${")).ok_or(FORMS)?;
        let (reference, comparison) = rest.split_at(end + 1);
        let Ok([Piece::Reference(reference)]) = <[Piece; 1]>::try_from(text::parse(reference)?)
        else {
            return Err(FORMS.to_owned());
        };
        let comparison = comparison.trim_start();
        let (equals, is_negated) = match comparison.split_at_checked(2) {
            _ if comparison.is_empty() => (None, negated.is_some()),
            Some((operator @ ("==" | "!="), other)) if negated.is_none() => {
                (Some(literal(other.trim_start()).ok_or(FORMS)?.to_owned()), operator == "!=")
            }
            _ => return Err(FORMS.to_owned()),
        };
        Ok(Self { text: text.to_owned(), reference, equals, is_negated })
    }

    pub(crate) fn is_about_null(&self) -> bool {
        self.equals.as_ref().is_some_and(|text| text.eq_ignore_ascii_case("null"))
    }

    /// Whether it holds when its reference has `value`.
    pub(crate) fn holds(&self, value: &Value) -> bool {
        let is_met = match &self.equals {
            Some(text) => is_equal(value, text),
            None => wink_prompt::is_set(value),
        };
        is_met != self.is_negated
    }
}

/// One word, or a text in quotes. Anything else may be meant as an expression.
fn literal(text: &str) -> Option<&str> {
    let within = |quote: char| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote))
    };
    let is_word = |c: char| c.is_alphanumeric() || "_-.+/:".contains(c);
    let word = Some(text).filter(|it| !it.is_empty() && it.chars().all(is_word));
    word.or(within('\'')).or(within('"')).filter(|it| !it.contains("${"))
}

/// Letter case and surrounding space do not count, and `2.0` equals `2`.
pub(crate) fn is_equal(value: &Value, text: &str) -> bool {
    let number = value.as_f64().filter(|_| value.is_f64() || text.contains('.'));
    number.is_some_and(|number| text.parse() == Ok(number))
        || text_of(value).trim().to_lowercase() == text.trim().to_lowercase()
}
