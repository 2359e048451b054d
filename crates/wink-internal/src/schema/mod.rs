//! JSON Schema validation by the `jsonschema` crate, with faults worded for a model.

mod faults;
mod rewrite;
#[cfg(test)]
mod tests;
mod toml_file;

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use jsonschema::Draft;
use serde_json::Value;

pub use self::toml_file::of_toml_file;

/// How many `$ref`s may follow one another at one place in a value.
const MAX_REF_DEPTH: usize = 200;
/// How many subschemas all `$ref`s together may expand to.
const MAX_EXPANSION: usize = 500_000;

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
    /// Fails if it is not valid JSON Schema, or its `$ref`s go on without end.
    pub fn new(schema: &Value) -> Result<Self, Violation> {
        let schema = rewrite::modernised(schema);
        check_expansion(&schema)?;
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

/// Refuses `$ref`s that loop or multiply without stepping into the value, so that no check hangs.
fn check_expansion(root: &Value) -> Result<(), Violation> {
    let mut targets = HashSet::new();
    let mut named = HashMap::new();
    rewrite::each_subschema(root, |keywords| {
        targets.extend(keywords.get("$ref").cloned());
        for name in ["$id", "$anchor"].iter().filter_map(|it| keywords.get(*it)?.as_str()) {
            named.insert(name.to_owned(), Value::from(keywords.clone()));
        }
    });
    let follow = |target: &Value, depth| {
        let by_name = || named.get(target.as_str()?.rsplit('#').next()?);
        Some((rewrite::resolve(root, target).or_else(by_name)?, depth))
    };
    let mut open: Vec<_> = targets.iter().filter_map(|target| follow(target, 0)).collect();
    for _ in 0..MAX_EXPANSION {
        let Some((part, depth)) = open.pop() else { return Ok(()) };
        if depth > MAX_REF_DEPTH {
            break;
        }
        let lists = ["allOf", "anyOf", "oneOf"].iter().filter_map(|it| part[it].as_array());
        let single = ["not", "if", "then", "else"].iter().filter_map(|it| part.get(it));
        let maps =
            ["dependentSchemas", "dependencies"].iter().filter_map(|it| part[it].as_object());
        let single = single.chain(maps.flat_map(serde_json::Map::values));
        open.extend(lists.flatten().chain(single).map(|inner| (inner, depth)));
        open.extend(follow(&part["$ref"], depth + 1));
    }
    Err(Violation("its `$ref`s lead in a circle or to too many others: remove one".to_owned()))
}
