//! Holding the output against what is expected.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;
use serde_json::Value;
use wink_core::BoxFuture;
use wink_internal::numbers::{is_same_number, quote_inexact_numbers};

use crate::report::excerpt;
use crate::stats::share;
use crate::{Sample, Score, ScoreError, Scorer, Trial};

/// Passes if the output is what is expected. Space around text does not count, nor how a number
/// is written, and text is read as JSON if the other side is not text.
pub fn exact() -> Match {
    Match { kind: Kind::Exact, ignores_case: false }
}

/// Passes if the output has the expected text or, for a list, every text in it. Its value is the
/// share that it has. Typed output is searched in its values, and not in its keys.
pub fn contains() -> Match {
    Match { kind: Kind::Contains, ignores_case: false }
}

/// Passes if the output has every field of the expected object, as [`exact`] compares them, at any
/// depth. It may have more. Its value is the share of fields that match.
pub fn fields() -> Match {
    Match { kind: Kind::Fields, ignores_case: false }
}

/// A comparison of the output with what the sample expects.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Match {
    kind: Kind,
    ignores_case: bool,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Exact,
    Contains,
    Fields,
}

impl Match {
    /// Makes letter case not count.
    pub fn ignoring_case(self) -> Self {
        Self { ignores_case: true, ..self }
    }

    fn folded(self, text: &str) -> Cow<'_, str> {
        // An accent may be a character of its own, which no reader can tell.
        let text = ComposingNormalizerBorrowed::new_nfc().normalize(text.trim());
        if self.ignores_case { text.to_lowercase().into() } else { text }
    }

    fn same(self, a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::String(a), Value::String(b)) => self.folded(a) == self.folded(b),
            (Value::String(text), other) | (other, Value::String(text)) => {
                // Spreadsheets write `TRUE`.
                let text = if other.is_boolean() { &text.to_lowercase() } else { text };
                let read = quote_inexact_numbers(text).parse::<Value>();
                other.is_number() && is_same_number(text.trim(), &other.to_string())
                    || read.is_ok_and(|read| !read.is_string() && self.same(&read, other))
            }
            (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
                a.as_f64() == b.as_f64()
            }
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.same(a, b))
            }
            (Value::Object(a), Value::Object(b)) => {
                let is_in_b = |(name, a)| b.get::<String>(name).is_some_and(|b| self.same(a, b));
                a.len() == b.len() && a.iter().all(is_in_b)
            }
            _ => a == b,
        }
    }

    fn search(self, output: &Value, expected: &Value) -> Score {
        let texts = leaves(output);
        let wanted = leaves(expected);
        let texts: Vec<_> = texts.iter().map(|text| self.folded(text)).collect();
        let lacks =
            |wanted: &&Cow<'_, str>| !texts.iter().any(|t| t.contains(&*self.folded(wanted)));
        let missing =
            wanted.iter().filter(lacks).map(|text| format!("{:?} is missing", excerpt(text)));
        tally(&missing.collect::<Vec<_>>(), wanted.len())
    }

    /// Counts the fields of `expected`, and notes each that `output` does not match.
    fn compare(
        self,
        path: &str,
        output: Option<&Value>,
        expected: &Value,
        faults: &mut Vec<String>,
    ) -> usize {
        if let Some(fields) = expected.as_object().filter(|fields| !fields.is_empty()) {
            let each = fields.iter().map(|(name, field)| {
                let output = output.and_then(|output| output.get(name));
                self.compare(&format!("{path}.{name}"), output, field, faults)
            });
            return each.sum();
        }
        let path = path.trim_start_matches('.');
        match output {
            Some(output) if self.same(output, expected) => {}
            Some(output) => faults.push(format!("`{path}`: {}", differs(output, expected))),
            None => faults.push(format!("`{path}` is missing")),
        }
        1
    }
}

impl Scorer for Match {
    fn score<'a>(&'a self, trial: &'a Trial<'a>) -> BoxFuture<'a, Result<Score, ScoreError>> {
        let output = trial.output;
        let expected = &trial.sample.expected;
        let score = match self.kind {
            Kind::Exact if self.same(output, expected) => Score::check(true, ""),
            Kind::Exact => Score::check(false, differs(output, expected)),
            Kind::Contains => self.search(output, &unquoted(expected, Value::is_array)),
            Kind::Fields => {
                let [output, expected] = [output, expected].map(|v| unquoted(v, Value::is_object));
                let mut faults = Vec::new();
                let count = self.compare("", Some(&output), &expected, &mut faults);
                tally(&faults, count)
            }
        };
        Box::pin(std::future::ready(Ok(score)))
    }

    fn name(&self) -> String {
        let case = if self.ignores_case { " (any case)" } else { "" };
        format!("{:?}{case}", self.kind).to_lowercase()
    }

    fn check(&self, sample: &Sample) -> Result<(), ScoreError> {
        let expected = &sample.expected;
        let need = match self.kind {
            Kind::Exact if expected.is_null() => "a value",
            Kind::Contains if leaves(&unquoted(expected, Value::is_array)).is_empty() => {
                "some text"
            }
            Kind::Fields
                if unquoted(expected, Value::is_object)
                    .as_object()
                    .is_none_or(serde_json::Map::is_empty) =>
            {
                "a JSON object with a field"
            }
            _ => return Ok(()),
        };
        Err(format!("the scorer `{}` needs {need} in `expected`", self.name()).into())
    }
}

fn tally(faults: &[String], count: usize) -> Score {
    Score::new(share(count - faults.len(), count), faults.is_empty(), faults.join("; "))
}

fn differs(output: &Value, expected: &Value) -> String {
    let [output, expected] = [output, expected].map(ToString::to_string);
    format!("expected {}, got {}", excerpt(&expected), excerpt(&output))
}

/// The JSON that `value` spells, if it is text and that JSON `is_wanted`.
fn unquoted(value: &Value, is_wanted: fn(&Value) -> bool) -> Cow<'_, Value> {
    let read = value.as_str().and_then(|text| quote_inexact_numbers(text).parse().ok());
    read.filter(is_wanted).map_or(Cow::Borrowed(value), Cow::Owned)
}

/// Every scalar in `value` that is not blank, as text.
fn leaves(value: &Value) -> Vec<Cow<'_, str>> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::String(text) => vec![text.into()],
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(fields) => fields.values().flat_map(leaves).collect(),
        other => vec![other.to_string().into()],
    }
}
