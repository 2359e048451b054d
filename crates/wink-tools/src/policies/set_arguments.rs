//! Some arguments are the author's to choose, and not the model's.

use serde_json::{Map, Value};
use wink_core::{BoxError, ToolSpec};
use wink_internal::schema::Validator;
use wink_prompt::schema::{Leniency, coerce};
use wink_prompt::{Denial, Policy, Proposal};

use super::check_argument;

/// Gives arguments of a tool fixed values, whatever the model wrote. A person who edits the call
/// cannot change them either.
///
/// ```
/// use wink_prompt::Prompt;
/// use wink_tools::policies::SetArguments;
///
/// let rehearse = SetArguments::new("deploy").with("dry_run", true).with("target", "staging");
/// let prompt = Prompt::builder("harbor", "release").policy(rehearse);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct SetArguments {
    tool: String,
    values: Map<String, Value>,
}

impl SetArguments {
    /// For the calls of `tool`.
    pub fn new(tool: impl Into<String>) -> Self {
        Self { tool: tool.into(), values: Map::new() }
    }

    /// Sets the argument `name` to `value`.
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.values.insert(name.into(), value.into());
        self
    }

    /// The first of its values that `call` lacks.
    fn differing<'a>(&'a self, call: &Proposal<'_>) -> Option<(&'a String, &'a Value)> {
        let mut values = self.values.iter().filter(|_| self.applies_to(call.tool));
        values.find(|(name, value)| call.arguments.get(name) != Some(value))
    }
}

impl Policy for SetArguments {
    fn rewrite(&self, call: &Proposal<'_>) -> Result<Option<Value>, Denial> {
        Ok(self.differing(call).and(call.arguments.as_object().cloned()).map(|mut arguments| {
            arguments.extend(self.values.clone());
            arguments.into()
        }))
    }

    fn check(&self, call: &Proposal<'_>) -> Result<(), Denial> {
        self.differing(call).map_or(Ok(()), |(name, value)| {
            let reason = format!("`{name}` of `{}` is fixed at {value}", self.tool);
            Err(Denial::new(reason, "Give it that value."))
        })
    }

    fn applies_to(&self, tool: &str) -> bool {
        self.tool == tool
    }

    fn named_tools(&self) -> Vec<&str> {
        vec![&self.tool]
    }

    fn check_spec(&self, spec: &ToolSpec) -> Result<(), BoxError> {
        self.values.keys().try_for_each(|name| check_argument(spec, [name.as_str()]))?;
        let unfit =
            |fault| format!("`{}` cannot have the arguments that are set: {fault}", self.tool);
        let values = Value::from(self.values.clone());
        let mut taken = values.clone();
        coerce(&mut taken, spec.parameters(), Leniency::Spelling);
        if taken != values {
            return Err(unfit(format!("write them as {taken}")).into());
        }
        // The model gives the other arguments, so only what is said of each one applies.
        let mut schema = spec.parameters().as_object().cloned().unwrap_or_default();
        schema.retain(|key, _| ["$schema", "$defs", "definitions", "properties"].contains(&&**key));
        // A schema that is invalid is reported when the agent is made.
        let validator = Validator::new(&schema.into()).ok();
        Ok(validator
            .iter()
            .try_for_each(|it| it.check(&values))
            .map_err(|it| unfit(it.to_string()))?)
    }
}
