//! The JSON Schemas with which editors complete a file. They are derived from the parser's types.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use crate::AgentFile;
use crate::document::Document;
use crate::flow::document::FlowDocument;

impl AgentFile {
    /// The JSON Schema of an agent file.
    pub fn schema() -> Value {
        derive::<Document>("An agent file of wink.")
    }

    /// The JSON Schema of a flow file.
    pub fn flow_schema() -> Value {
        derive::<FlowDocument>("A flow file of wink.")
    }
}

fn derive<T: JsonSchema>(description: &str) -> Value {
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
    if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        schema.insert("type".to_owned(), only.clone());
    }
}
