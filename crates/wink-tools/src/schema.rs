//! Keeping schemas short. They are sent with every request, and a small model reads slowly.

use schemars::Schema;
use serde_json::Value;

/// Drops the keywords of each field that tell a model nothing.
pub(crate) fn terse(schema: &mut Schema) {
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut);
    for field in fields.into_iter().flatten().filter_map(|(_, field)| field.as_object_mut()) {
        field.retain(|keyword, _| !["default", "format", "minimum"].contains(&keyword.as_str()));
    }
}
