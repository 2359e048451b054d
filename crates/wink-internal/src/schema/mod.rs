//! JSON Schema validation by the `jsonschema` crate, with faults worded for a model.

mod faults;
mod rewrite;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use jsonschema::Draft;
use serde_json::Value;

/// What is wrong with a value, or with a schema. It names the first few places at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Violation(String);

/// A compiled schema. It never fetches anything: a `$ref` to another document is an error.
#[derive(Debug)]
pub struct Validator {
    schema: Value,
    compiled: jsonschema::Validator,
    /// The schema in a form that explains faults, compiled when the first is found.
    explaining: OnceLock<Option<jsonschema::Validator>>,
}

impl Validator {
    /// Compiles `schema`.
    ///
    /// # Errors
    ///
    /// Fails if it is not valid JSON Schema.
    pub fn new(schema: &Value) -> Result<Self, Violation> {
        let schema = rewrite::modernised(schema);
        let compiled = compile(&schema).map_err(|error| Violation(faults::of_schema(&error)))?;
        Ok(Self { schema, compiled, explaining: OnceLock::new() })
    }

    /// Checks `value` against the schema.
    ///
    /// # Errors
    ///
    /// Names the first few fields at fault.
    pub fn check(&self, value: &Value) -> Result<(), Violation> {
        if self.compiled.is_valid(value) {
            return Ok(());
        }
        let explain = || compile(&rewrite::with_one_branch_taken(&self.schema)).ok();
        let explaining = self.explaining.get_or_init(explain).iter();
        Err(Violation(faults::of_value(explaining.flat_map(|it| it.iter_errors(value)))))
    }
}

fn compile(schema: &Value) -> Result<jsonschema::Validator, jsonschema::ValidationError<'static>> {
    let options = jsonschema::options().with_draft(Draft::Draft202012);
    options.offline().should_validate_formats(false).build(schema)
}
