//! The JSON Schemas with which editors complete a TOML file.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

/// The schema of a TOML file that is parsed into a `T`.
pub fn of_toml_file<T: JsonSchema>(description: &str) -> Value {
    let mut settings = SchemaSettings::draft07().with_transform(RecursiveTransform(for_toml));
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.insert("description".to_owned(), description.into());
    schema.into()
}

/// TOML has no null, and editors do not know Rust's integer formats.
fn for_toml(schema: &mut Schema) {
    schema.remove("format");
    schema.remove("default");
    for keyword in ["type", "anyOf"] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.retain(|choice| choice != "null" && choice["type"] != "null");
        }
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        schema.insert("type".to_owned(), only.clone());
    }
}
