//! JSON Schema validation, with faults worded for a model.

use serde_json::Value;
use wink_core::ToolSpec;
use wink_prompt::schema::{Leniency, coerce};

const MAX_FAULTS: usize = 5;
const MAX_FAULT_BYTES: usize = 300;

/// A compiled schema. It never fetches anything: a `$ref` to another document is an error.
#[derive(Debug)]
pub(crate) struct Validator(jsonschema::Validator);

impl Validator {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        jsonschema::validator_for(schema).map(Self).map_err(|error| {
            let types = "; a type is object, array, string, number, integer, boolean or null";
            let is_type = error.instance_path().as_str().ends_with("/type");
            describe(&error) + if is_type { types } else { "" }
        })
    }

    /// `arguments` as the tool of `spec` takes them, whose schema this is.
    pub(crate) fn fit(&self, mut arguments: Value, spec: &ToolSpec) -> Result<Value, String> {
        coerce(&mut arguments, spec.parameters(), Leniency::Spelling);
        self.check(&arguments).map(|()| arguments)
    }

    /// Names the first few fields at fault.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        if self.0.is_valid(value) {
            return Ok(());
        }
        let faults = self.0.iter_errors(value).take(MAX_FAULTS).map(|error| describe(&error));
        Err(faults.collect::<Vec<_>>().join("; "))
    }
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let mut fault = error.to_string();
    if fault.len() > MAX_FAULT_BYTES {
        fault = error.masked_with("the value").to_string();
    }
    match error.instance_path().as_str().strip_prefix('/') {
        Some(path) => format!("`{}`: {fault}", path.replace('/', ".")),
        None => fault,
    }
}
