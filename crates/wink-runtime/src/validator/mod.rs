//! JSON Schema validation, with faults worded for a model.
//!
//! It is written here because the `jsonschema` crate brings some thirty others, and compiles the
//! meta-schema as a process starts. That crate is the oracle of the tests.

mod assertion;
mod choice;
mod compile;
mod pattern;
mod place;
mod schema;
#[cfg(test)]
mod tests;
mod walk;

use serde_json::Value;
use wink_core::ToolSpec;
use wink_prompt::schema::{Leniency, coerce};

const MAX_SHOWN_BYTES: usize = 200;

/// A compiled schema. It never fetches anything: a `$ref` to another document is an error.
#[derive(Debug)]
pub(crate) struct Validator(schema::Schema);

impl Validator {
    pub(crate) fn new(schema: &Value) -> Result<Self, String> {
        compile::compile(schema).map(Self)
    }

    /// `arguments` as the tool of `spec` takes them, whose schema this is.
    pub(crate) fn fit(&self, mut arguments: Value, spec: &ToolSpec) -> Result<Value, String> {
        coerce(&mut arguments, spec.parameters(), Leniency::Spelling);
        self.check(&arguments).map(|()| arguments)
    }

    /// Names the first few fields at fault.
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        let faults = walk::faults(&self.0, value);
        if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) }
    }
}

fn at(path: &str, fault: &str) -> String {
    if path.is_empty() { fault.to_owned() } else { format!("`{path}`: {fault}") }
}

/// The value as JSON, unless that is long. Finding out takes no longer for a large one.
fn shown(value: &Value) -> String {
    let mut buffer = std::io::Cursor::new([0; MAX_SHOWN_BYTES]);
    serde_json::to_writer(&mut buffer, value)
        .map_or_else(|_| "the value".into(), |()| value.to_string())
}
