//! JSON Schemas for Rust types, and mending values that nearly fit one.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use wink_internal::numbers::check_numbers;

use crate::digits::keeping_digits;

/// How many `$ref`s in a row are followed, which ends a cycle of them.
const MAX_HOPS: usize = 16;

/// The schema of `T` as a model gets it. Subschemas are inlined unless they recurse, since small
/// models and some servers do not follow `$ref`.
pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.ensure_object().shift_remove("title");
    schema.to_value()
}

/// Makes a struct's schema refuse keys that it does not list. One with flattened parts is left
/// open, as its `properties` are not the whole list.
pub(crate) fn close(schema: &mut Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    let open = ["allOf", "anyOf", "oneOf", "$ref", "patternProperties", "additionalProperties"];
    let is_plain = !open.iter().any(|keyword| schema.contains_key(*keyword));
    if is_plain && schema.get("type").is_some_and(|kind| kind == "object") {
        schema.entry("properties").or_insert_with(|| Map::new().into());
        schema.insert("additionalProperties".to_owned(), false.into());
    }
}

pub(crate) fn requires(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.iter().any(|listed| listed == name))
}

/// The keys that `schema` lists for an object. `None` if it lists none, or may list more in other parts.
pub fn listed_keys(schema: &Value) -> Option<Vec<&str>> {
    let other_parts = ["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"];
    let properties = schema["properties"].as_object().filter(|it| !it.is_empty())?;
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let required = required.filter(|key| !properties.contains_key(*key));
    let keys = properties.keys().map(String::as_str).chain(required);
    other_parts.iter().all(|part| schema[part].is_null()).then(|| keys.collect())
}

/// Reads a `T`, or says which field is at fault.
pub(crate) fn deserialize<T: DeserializeOwned>(value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().iter().next() {
        Some(_) => format!("`{}`: {}", error.path(), error.inner()),
        None => error.inner().to_string(),
    })
}

/// How far [`coerce`] goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Leniency {
    /// Unquotes numbers, booleans, lists and objects, and drops a null given for an optional field. Tool
    /// arguments get this much, since a tool acts on them.
    Spelling,
    /// Also quotes a number or boolean where text is wanted, makes a list of a lone item, and reads a
    /// spreadsheet's `TRUE` and `1200.0` as a boolean and an integer.
    Shape,
}

/// Converts the parts of `value` that have the wrong type for `schema`, where the intent is plain.
/// A part that already has the right type is never changed.
pub fn coerce(value: &mut Value, schema: &Value, leniency: Leniency) {
    Coercion { root: schema, leniency }.apply(value, schema);
}

/// Checks that `text` is JSON, if it is given for a field `name` of `schema` that takes an object or a list.
/// Text that may be the lone item of a list passes.
///
/// # Errors
///
/// Gives the line and the column of the mistake.
pub fn check_syntax(name: &str, text: &str, schema: &Value) -> serde_json::Result<()> {
    let coercion = Coercion { root: schema, leniency: Leniency::Shape };
    let takes = |schema, value: Value| coercion.admits(coercion.resolve(schema), &value);
    let field = coercion.resolve(&schema["properties"][name]);
    let is_lone_item = has_type(field, "array")
        && takes(&field["items"], "".into())
        && !text.trim_start().starts_with('[');
    let is_compound = takes(field, Map::new().into()) || takes(field, Value::Array(Vec::new()));
    if is_compound && !is_lone_item && !takes(field, "".into()) {
        text.parse::<Value>()?;
    }
    Ok(())
}

/// The boolean or the integer in `text`, as spreadsheets and data frames write them.
fn spreadsheet_value(text: &str) -> Option<Value> {
    let text = text.trim();
    match text.split_once('.') {
        None => text.to_ascii_lowercase().parse().ok().map(Value::Bool),
        // In many countries `1.000` is a thousand.
        Some((_, "000")) => None,
        Some((whole, zeros)) if !zeros.is_empty() && zeros.bytes().all(|digit| digit == b'0') => {
            // A float this long may have been rounded before it was written.
            check_numbers(text).ok()?;
            whole.parse::<i64>().ok().map(Value::from)
        }
        Some(_) => None,
    }
}

struct Coercion<'a> {
    root: &'a Value,
    leniency: Leniency,
}

impl<'a> Coercion<'a> {
    fn apply(&self, value: &mut Value, schema: &'a Value) {
        if value.is_null() {
            return;
        }
        let schema = self.resolve(schema);
        if !self.admits(schema, value)
            && let Some(converted) = self.convert(value, schema)
        {
            *value = converted;
        }
        match value {
            Value::Object(fields) => fields.retain(|name, field| {
                let property = &schema["properties"][name];
                self.apply(field, property);
                !field.is_null() || allows(property, field) || requires(schema, name)
            }),
            Value::Array(items) if schema["prefixItems"].is_null() => {
                for item in items {
                    self.apply(item, &schema["items"]);
                }
            }
            _ => {}
        }
    }

    fn convert(&self, value: &Value, schema: &'a Value) -> Option<Value> {
        let scalar = |value: &Value| value.is_number() || value.is_boolean();
        let unquoted = value.as_str().and_then(|text| text.parse::<Value>().ok());
        if let Some(unquoted) = unquoted.filter(|v| !v.is_null() && self.admits(schema, v)) {
            let is_scalar = scalar(&unquoted);
            let mend = |mut value: Value| {
                if !is_scalar {
                    self.apply(&mut value, schema);
                }
                value
            };
            return keeping_digits(value.as_str()?, unquoted, mend).ok();
        }
        // JSON Schema counts 3.0 as an integer, but serde does not.
        let whole = value.as_f64().and_then(|number| number.to_string().parse::<i64>().ok());
        if let Some(whole) = whole.filter(|_| has_type(schema, "integer")) {
            return Some(whole.into());
        }
        if self.leniency == Leniency::Spelling {
            return None;
        }
        let cell = value.as_str().and_then(spreadsheet_value);
        if let Some(cell) = cell.filter(|cell| self.admits(schema, cell)) {
            return Some(cell);
        }
        if scalar(value) && has_type(schema, "string") {
            return Some(value.to_string().into());
        }
        // A list of lists is left alone: one that recurses would be wrapped without end.
        let is_flat_list =
            has_type(schema, "array") && !has_type(self.resolve(&schema["items"]), "array");
        is_flat_list.then(|| vec![value.clone()].into())
    }

    /// Whether `schema`, or a branch of its union, has the type of `value`.
    fn admits(&self, schema: &'a Value, value: &Value) -> bool {
        let branches = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let is_branch = |branch| allows(self.resolve(branch), value);
        allows(schema, value) && branches.is_none_or(|branches| branches.iter().any(is_branch))
    }

    /// Follows `$ref`s, and looks through a union of one schema with null.
    fn resolve(&self, mut schema: &'a Value) -> &'a Value {
        for _ in 0..MAX_HOPS {
            let pointer = schema["$ref"].as_str().and_then(|target| target.strip_prefix('#'));
            let next = match (pointer, schema["anyOf"].as_array().map(Vec::as_slice)) {
                (Some(pointer), _) => self.root.pointer(pointer),
                (_, Some([only, null] | [null, only])) if null["type"] == "null" => Some(only),
                _ => None,
            };
            let Some(next) = next else { break };
            schema = next;
        }
        schema
    }
}

pub(crate) fn has_type(schema: &Value, name: &str) -> bool {
    match &schema["type"] {
        Value::Array(names) => names.iter().any(|listed| listed == name),
        single => single == name,
    }
}

/// Whether the `type` keyword of `schema`, if it has one, admits `value`.
fn allows(schema: &Value, value: &Value) -> bool {
    let has = |name| has_type(schema, name);
    schema["type"].is_null()
        || match value {
            Value::Null => has("null"),
            Value::Bool(_) => has("boolean"),
            Value::Number(number) => has("number") || has("integer") && !number.is_f64(),
            Value::String(_) => has("string"),
            Value::Array(_) => has("array"),
            Value::Object(_) => has("object"),
        }
}

/// Checks that an object has the keys that `schema` requires, and none that it forbids.
pub(crate) fn check_keys(value: &Value, schema: &Value) -> Result<(), String> {
    let Some(fields) = value.as_object() else { return Ok(()) };
    let mut required =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if let Some(key) = required.find(|key| !fields.contains_key(*key)) {
        return Err(format!("the key `{key}` is missing"));
    }
    let is_closed =
        schema["additionalProperties"] == false && schema["patternProperties"].is_null();
    let extra = fields.keys().find(|key| is_closed && schema["properties"].get(key).is_none());
    extra.map_or(Ok(()), |key| Err(format!("the key `{key}` is not allowed")))
}
