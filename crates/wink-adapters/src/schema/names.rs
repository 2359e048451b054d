//! Property names that Claude's API refuses, such as `$filter`. One would fail every request.
//!
//! Such a property is described in words instead. It keeps its name, so no call needs translating.

use serde_json::{Map, Value};

use super::{Rewritten, loose};

const MAX_LEN: usize = 64;

/// The loose form of `schema` without such properties, if it has any.
pub(crate) fn with_plain_names(schema: &Value) -> Option<Rewritten> {
    let mut schema = loose::rewrite(schema);
    describe_odd(&mut schema).then_some(Rewritten { schema, strict: false })
}

fn is_plain(name: &str) -> bool {
    (1..=MAX_LEN).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// Whether it changed anything, at any depth.
fn describe_odd(schema: &mut Value) -> bool {
    let Value::Object(keywords) = schema else { return false };
    let mut has_changed = false;
    for (keyword, value) in keywords.iter_mut() {
        let inner: Vec<_> = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().collect()
            }
            ("anyOf" | "allOf" | "prefixItems", Value::Array(list)) => list.iter_mut().collect(),
            ("items" | "additionalProperties", inner) => vec![inner],
            _ => Vec::new(),
        };
        for schema in inner {
            has_changed |= describe_odd(schema);
        }
    }
    let Some(Value::Object(properties)) = keywords.get_mut("properties") else {
        return has_changed;
    };
    let (plain, odd): (Map<_, _>, Map<_, _>) =
        std::mem::take(properties).into_iter().partition(|(name, _)| is_plain(name));
    *properties = plain;
    if odd.is_empty() {
        return has_changed;
    }
    let own = keywords.get("description").and_then(Value::as_str).unwrap_or_default();
    let mut words = format!("{own} It also has these properties: {}", Value::from(odd));
    if let Some(Value::Array(required)) = keywords.get_mut("required") {
        let odd: Vec<_> =
            required.extract_if(.., |name| !name.as_str().is_some_and(is_plain)).collect();
        if !odd.is_empty() {
            words = format!("{words} Of those, it requires {}", Value::from(odd));
        }
    }
    keywords.insert("description".to_owned(), words.trim_start().into());
    keywords.insert("additionalProperties".to_owned(), true.into());
    true
}
