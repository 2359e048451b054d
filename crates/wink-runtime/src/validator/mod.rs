//! JSON Schema validation, with faults worded for a model.

mod plain;

use std::sync::OnceLock;

use serde_json::Value;
use wink_core::ToolSpec;
use wink_prompt::schema::{Leniency, coerce};

use self::plain::Plain;

const MAX_FAULTS: usize = 5;
const MAX_FAULT_BYTES: usize = 300;

/// A compiled schema. It never fetches anything: a `$ref` to another document is an error.
#[derive(Debug)]
pub(crate) struct Validator(Compiled);

#[derive(Debug)]
enum Compiled {
    Full(jsonschema::Validator),
    /// It is compiled in full for the first value that may be at fault.
    Plain {
        plain: Plain,
        schema: Value,
        full: OnceLock<Result<jsonschema::Validator, String>>,
    },
}

impl Validator {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        Ok(Self(match Plain::new(schema) {
            Some(plain) => Compiled::Plain { plain, schema: schema.clone(), full: OnceLock::new() },
            None => Compiled::Full(compile(schema)?),
        }))
    }

    /// `arguments` as the tool of `spec` takes them, whose schema this is.
    pub(crate) fn fit(&self, mut arguments: Value, spec: &ToolSpec) -> Result<Value, String> {
        coerce(&mut arguments, spec.parameters(), Leniency::Spelling);
        self.check(&arguments).map(|()| arguments)
    }

    /// Names the first few fields at fault.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        let full = match &self.0 {
            Compiled::Full(full) => full,
            Compiled::Plain { plain, .. } if plain.accepts(value) => return Ok(()),
            Compiled::Plain { schema, full, .. } => {
                full.get_or_init(|| compile(schema)).as_ref()?
            }
        };
        if full.is_valid(value) {
            return Ok(());
        }
        let faults = full.iter_errors(value).take(MAX_FAULTS).map(|error| describe(&error));
        Err(faults.collect::<Vec<_>>().join("; "))
    }
}

fn compile(schema: &Value) -> Result<jsonschema::Validator, String> {
    jsonschema::validator_for(schema).map_err(|error| {
        let types = "; a type is object, array, string, number, integer, boolean or null";
        let is_type = error.instance_path().as_str().ends_with("/type");
        describe(&error) + if is_type { types } else { "" }
    })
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
