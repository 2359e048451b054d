//! The few keywords that most tools' schemas keep to.
//!
//! Compiling any schema with `jsonschema` first compiles the meta-schema, which is most of the work
//! of starting a process. A plain schema is known to be valid, and can accept a value on its own.
//! It never rejects one: whatever it is unsure of goes to `jsonschema`.

use serde_json::Value;

const DRAFT: &str = "https://json-schema.org/draft/2020-12/schema";

#[derive(Debug, Default)]
pub(super) struct Plain {
    /// One bit for each type that is allowed, unless all are.
    types: Option<u8>,
    choices: Option<Vec<String>>,
    minimum: Option<i64>,
    maximum: Option<i64>,
    items: Option<Box<Plain>>,
    properties: Vec<(String, Plain)>,
    required: Vec<String>,
    is_closed: bool,
}

const NULL: u8 = 1;
const BOOLEAN: u8 = 1 << 1;
const INTEGER: u8 = 1 << 2;
const NUMBER: u8 = 1 << 3;
const STRING: u8 = 1 << 4;
const ARRAY: u8 = 1 << 5;
const OBJECT: u8 = 1 << 6;

impl Plain {
    /// Gives `None` if `schema` has any other keyword, or may be invalid.
    pub(super) fn new(schema: &Value) -> Option<Self> {
        let mut plain = Self::default();
        for (keyword, value) in schema.as_object()? {
            match (keyword.as_str(), value) {
                ("$schema", Value::String(draft)) if draft == DRAFT => {}
                // In this draft a format is only an annotation.
                ("title" | "description" | "format", Value::String(_)) => {}
                ("default", _) if !value.is_object() && !value.is_array() => {}
                ("type", Value::String(name)) => plain.types = Some(bit(name)?),
                ("type", names) => {
                    let names = distinct(names).filter(|names| !names.is_empty())?;
                    plain.types = Some(names.iter().map(|name| bit(name)).sum::<Option<u8>>()?);
                }
                ("enum", _) => plain.choices = Some(distinct(value).filter(|it| !it.is_empty())?),
                ("minimum", _) => plain.minimum = Some(value.as_i64()?),
                ("maximum", _) => plain.maximum = Some(value.as_i64()?),
                ("items", _) => plain.items = Some(Box::new(Self::new(value)?)),
                ("properties", Value::Object(properties)) => {
                    for (name, schema) in properties {
                        plain.properties.push((name.clone(), Self::new(schema)?));
                    }
                }
                ("required", _) => plain.required = distinct(value)?,
                ("additionalProperties", Value::Bool(is_open)) => plain.is_closed = !is_open,
                _ => return None,
            }
        }
        Some(plain)
    }

    /// Whether `value` is certain to be valid.
    pub(super) fn accepts(&self, value: &Value) -> bool {
        let (types, fits) = match value {
            Value::Null => (NULL, true),
            Value::Bool(_) => (BOOLEAN, true),
            Value::String(_) => (STRING, true),
            Value::Number(number) => match number.as_i64() {
                Some(whole) => {
                    let range = self.minimum.unwrap_or(i64::MIN)..=self.maximum.unwrap_or(i64::MAX);
                    (INTEGER | NUMBER, range.contains(&whole))
                }
                None => (NUMBER, self.minimum.or(self.maximum).is_none()),
            },
            Value::Array(items) => {
                (ARRAY, self.items.as_ref().is_none_or(|of| items.iter().all(|it| of.accepts(it))))
            }
            Value::Object(fields) => {
                let fits = |(name, value): (&String, &Value)| {
                    let known = self.properties.iter().find(|(known, _)| known == name);
                    known.map_or(!self.is_closed, |(_, schema)| schema.accepts(value))
                };
                let is_whole = self.required.iter().all(|name| fields.contains_key(name));
                (OBJECT, is_whole && fields.iter().all(fits))
            }
        };
        fits && self.types.is_none_or(|allowed| allowed & types != 0)
            && self.choices.as_ref().is_none_or(|choices| choices.iter().any(|it| value == it))
    }
}

fn bit(name: &str) -> Option<u8> {
    Some(match name {
        "null" => NULL,
        "boolean" => BOOLEAN,
        "integer" => INTEGER,
        "number" => NUMBER,
        "string" => STRING,
        "array" => ARRAY,
        "object" => OBJECT,
        _ => return None,
    })
}

/// The strings of `list`, if it holds nothing else and none twice.
fn distinct(list: &Value) -> Option<Vec<String>> {
    let strings = list.as_array()?.iter().map(|item| item.as_str().map(str::to_owned));
    let mut strings: Vec<_> = strings.collect::<Option<_>>()?;
    strings.sort_unstable();
    strings.windows(2).all(|pair| pair[0] != pair[1]).then_some(strings)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const KEYWORDS: &str = "$schema title description format default type enum minimum maximum \
                            items properties required additionalProperties pattern";

    /// Each serves as the value of every keyword, and as a value to check.
    fn values() -> Vec<Value> {
        let values = json!([
            null, true, false, -1, 0, 1, 1.0, 1.5, u64::MAX, "a", "email", "integer", "number",
            "object", DRAFT, "http://json-schema.org/draft-04/schema#", [], ["a"], ["a", "a"],
            ["a", "b"], [1], ["string", "null"], ["array", "array"], {}, {"a": 1}, {"a": "a"},
            {"b": null}, {"a": {"type": "string"}}, {"a": {"type": "text"}}, {"type": "integer"},
            {"$ref": "#/a"},
        ]);
        serde_json::from_value(values).unwrap()
    }

    #[test]
    fn whatever_a_plain_schema_accepts_is_valid() {
        let (values, mut accepted) = (values(), 0);
        let members = || KEYWORDS.split(' ').flat_map(|key| values.iter().map(move |it| (key, it)));
        let members: Vec<_> =
            members().filter(|(key, it)| Plain::new(&json!({*key: it})).is_some()).collect();
        for (at, (key, value)) in members.iter().enumerate() {
            for (other_key, other) in &members[at..] {
                let schema = json!({*key: value, *other_key: other});
                let (plain, full) = (Plain::new(&schema), jsonschema::validator_for(&schema));
                let (plain, full) = (plain.unwrap(), full.unwrap());
                for value in values.iter().filter(|value| plain.accepts(value)) {
                    assert!(full.is_valid(value), "{schema} accepted {value}");
                    accepted += 1;
                }
            }
        }
        assert!(accepted > 10_000, "{accepted}");
    }
}
