//! The params of agent files and flow files, and their schemas.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use wink_internal::schema::Validator;
use wink_prompt::PromptBuilder;
use wink_prompt::schema::{Leniency, coerce};

use crate::Result;
use crate::source::Source;
use crate::values::{Spanned, to_json};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, such as `[params.name]` with `default = …`")]
pub(crate) struct Param {
    /// The value to use when none is given. Without a default, the param is required.
    #[schemars(with = "Option<Value>")]
    default: Option<Spanned<toml::Value>>,
    /// A JSON Schema that the value must fit, inline or as a path.
    schema: Option<Spanned<Value>>,
    /// A note for people who read the file.
    #[serde(rename = "description")]
    _description: Option<String>,
}

/// What the value of one param must fit.
pub(crate) struct ParamSchema {
    json: Value,
    validator: Validator,
}

impl Param {
    pub(crate) fn default_value(&self) -> Option<Value> {
        self.default.as_ref().map(|default| to_json(default.get_ref()))
    }

    /// Declares it in `builder`, under `name`.
    pub(crate) fn declare(
        &self,
        builder: PromptBuilder,
        name: &str,
        source: &Source,
    ) -> Result<PromptBuilder> {
        let builder = match self.default_value() {
            Some(default) => builder.param_or(name, default),
            None => builder.param(name),
        };
        let Some(schema) = self.schema(name, source)? else { return Ok(builder) };
        self.check_default(name, |value| schema.check(value), source)?;
        let mut shown = schema.json.clone();
        move_references(&mut shown, &format!("#/properties/{name}"));
        Ok(builder.checked_param(name, shown, move |value| schema.check(value)))
    }

    /// Fails at the line of its default, if it has one in which `check` finds a fault.
    pub(crate) fn check_default(
        &self,
        name: &str,
        check: impl Fn(&Value) -> Result<(), String>,
        source: &Source,
    ) -> Result<()> {
        let Some(default) = &self.default else { return Ok(()) };
        check(&to_json(default.get_ref())).map_err(|fault| {
            let fault = format!("the default of `{name}` does not fit: {fault}");
            source.error(default.span(), fault + "; correct it, or the schema")
        })
    }

    pub(crate) fn schema(&self, name: &str, source: &Source) -> Result<Option<ParamSchema>> {
        let Some(written) = &self.schema else { return Ok(None) };
        let mut json = source.schema(written)?;
        let validator = Validator::new(&json).map_err(|fault| {
            source.error(written.span(), format!("the schema of `{name}` is not valid: {fault}"))
        })?;
        add_type_of_choices(&mut json);
        Ok(Some(ParamSchema { json, validator }))
    }
}

impl ParamSchema {
    pub(crate) fn check(&self, value: &Value) -> Result<(), String> {
        self.validator.check(value).map_err(|fault| fault.to_string())
    }

    /// `value` with the type that is wanted, if it is a flow's text for a value of that type.
    pub(crate) fn convert(&self, mut value: Value) -> Value {
        // That is how a flow writes the output of a stage that was skipped.
        if value == "null" && self.check(&value).is_err() && self.check(&Value::Null).is_ok() {
            return Value::Null;
        }
        coerce(&mut value, &self.json, Leniency::Shape);
        value
    }
}

/// Text is converted by a schema's `type`, which a list of numbers or booleans leaves unsaid.
fn add_type_of_choices(schema: &mut Value) {
    let Some(choices) = schema["enum"].as_array().filter(|_| schema["type"].is_null()) else {
        return;
    };
    if choices.iter().all(Value::is_number) {
        schema["type"] = "number".into();
    } else if choices.iter().all(Value::is_boolean) {
        schema["type"] = "boolean".into();
    }
}

/// Keeps the `$ref`s of `schema` true for when it lies at the pointer `place` within another.
fn move_references(schema: &mut Value, place: &str) {
    match schema {
        Value::Object(fields) => {
            for (key, value) in fields {
                let pointer = value.as_str().and_then(|it| it.strip_prefix('#'));
                match pointer.filter(|it| key == "$ref" && (it.is_empty() || it.starts_with('/'))) {
                    Some(pointer) => *value = format!("{place}{pointer}").into(),
                    None => move_references(value, place),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| move_references(item, place)),
        _ => {}
    }
}
