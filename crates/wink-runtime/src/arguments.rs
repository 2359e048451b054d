//! Checking the arguments of a call, whether a model or a person wrote them.

use serde_json::Value;
use wink_core::ToolSpec;
use wink_internal::schema::{Validator, Violation};
use wink_prompt::schema::{Leniency, coerce};

/// `arguments` as the tool of `spec` takes them, if they pass its `validator`.
pub(crate) fn fit(
    mut arguments: Value,
    spec: &ToolSpec,
    validator: &Validator,
) -> Result<Value, Violation> {
    coerce(&mut arguments, spec.parameters(), Leniency::Spelling);
    validator.check(&arguments).map(|()| arguments)
}
