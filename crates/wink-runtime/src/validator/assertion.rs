//! The rules that ask about a value alone.

use std::cmp::Ordering;
use std::collections::HashSet;

use serde_json::{Number, Value};

use super::schema::{Assertion, canonical, whole};
use super::shown;

impl Assertion {
    /// What is wrong with `value`, if anything.
    pub(super) fn fault(&self, value: &Value) -> Option<String> {
        let expected = match (self, value) {
            (Self::Never, _) => "allowed here".to_owned(),
            (Self::Types(types), _) if !types.iter().any(|name| is_of_type(value, name)) => {
                format!("of type \"{}\"", types.join("\" or \""))
            }
            (Self::Choices(all, text), _) if !all.contains(&canonical(value)) => text.clone(),
            (Self::Bound(limit, banned, word), Value::Number(number))
                if compare(number, limit).is_none_or(|it| banned.contains(&it)) =>
            {
                format!("{word} {limit}")
            }
            (Self::MultipleOf(step), Value::Number(number)) if !is_multiple(number, step) => {
                format!("a multiple of {step}")
            }
            (Self::Pattern(pattern, text), Value::String(string)) if !pattern.is_in(string) => {
                format!("a match for {text}")
            }
            (Self::Size(unit, limit, banned), _) => {
                let size = size(value, unit)? as u64;
                let word = if banned.is_lt() { "least" } else { "most" };
                return (size.cmp(limit) == *banned).then(|| {
                    format!("the number of {unit} is {size}, and must be at {word} {limit}")
                });
            }
            (Self::Unique, Value::Array(items)) => {
                let mut seen = HashSet::new();
                let twice = items.iter().find(|item| !seen.insert(canonical(item)))?;
                return Some(format!("{} is there twice", shown(twice)));
            }
            (Self::Required(given, names), Value::Object(fields))
                if given.as_ref().is_none_or(|name| fields.contains_key(name)) =>
            {
                let missing = names.iter().filter(|name| !fields.contains_key(*name));
                let missing: Vec<_> = missing.map(|name| format!("`{name}`")).collect();
                let verb = if missing.len() == 1 { "is" } else { "are" };
                return (!missing.is_empty())
                    .then(|| format!("{} {verb} missing", missing.join(", ")));
            }
            _ => return None,
        };
        Some(format!("{} is not {expected}", shown(value)))
    }
}

fn is_of_type(value: &Value, name: &str) -> bool {
    match value {
        Value::Number(number) if name == "integer" => {
            number.as_f64().is_some_and(|it| it.fract() == 0.0)
        }
        Value::Number(_) => name == "number",
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

fn size(value: &Value, unit: &str) -> Option<usize> {
    match (value, unit) {
        (Value::String(text), "characters") => Some(text.chars().count()),
        (Value::Array(items), "items") => Some(items.len()),
        (Value::Object(fields), "fields") => Some(fields.len()),
        _ => None,
    }
}

fn compare(number: &Number, limit: &Number) -> Option<Ordering> {
    match whole(number).zip(whole(limit)) {
        Some((number, limit)) => Some(number.cmp(&limit)),
        None => number.as_f64()?.partial_cmp(&limit.as_f64()?),
    }
}

/// Fractions are compared within rounding, so that 0.3 is a multiple of 0.1.
fn is_multiple(number: &Number, step: &Number) -> bool {
    if let Some((number, step)) = whole(number).zip(whole(step)) {
        return number % step == 0;
    }
    let times = number.as_f64().zip(step.as_f64()).map(|(number, step)| number / step);
    times.is_some_and(|times| (times - times.round()).abs() <= times.abs() * 4.0 * f64::EPSILON)
}
