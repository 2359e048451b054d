//! Wording the errors of `jsonschema` briefly, with the place of each.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

const MAX_FAULTS: usize = 5;
const MAX_BRANCHES: usize = 8;
const MAX_SHOWN_BYTES: usize = 200;

/// The first few `errors`. The missing fields of one object count as one.
pub(super) fn of_value<'a>(errors: impl Iterator<Item = ValidationError<'a>>) -> String {
    let mut errors = errors.peekable();
    let mut faults = Vec::new();
    while let Some(error) = errors.next().filter(|_| faults.len() < MAX_FAULTS) {
        let mut names = Vec::from_iter(missing_field(&error));
        let is_sibling = |next: &ValidationError<'_>| {
            missing_field(next).is_some() && next.instance_path() == error.instance_path()
        };
        while let Some(sibling) = errors.next_if(|next| !names.is_empty() && is_sibling(next)) {
            names.extend(missing_field(&sibling));
        }
        faults.push(match names.len() {
            0 | 1 => describe(&error),
            _ => placed(&error, &format!("{} are missing", names.join(", "))),
        });
    }
    if faults.is_empty() {
        return "it must fit exactly one of the schema's choices".to_owned();
    }
    faults.join("; ")
}

/// What is wrong with a schema.
pub(super) fn of_schema(error: &ValidationError<'_>) -> String {
    match error.kind() {
        Kind::Referencing(cause) => {
            format!("a `$ref` must point within this schema, as no other is fetched: {cause}")
        }
        _ => describe(error),
    }
}

fn missing_field(error: &ValidationError<'_>) -> Option<String> {
    let Kind::Required { property } = error.kind() else { return None };
    Some(format!("`{}`", property.as_str()?))
}

fn describe(error: &ValidationError<'_>) -> String {
    let value = shown(error.instance());
    let fault = match error.kind() {
        Kind::AnyOf { context } => {
            let firsts = context.iter().filter_map(|branch| branch.first());
            // A branch of another type, such as null, was probably not meant.
            let is_near = |it: &ValidationError<'_>| !matches!(it.kind(), Kind::Type { .. });
            let any_is_near = firsts.clone().any(is_near);
            let faults = firsts.filter(|it| is_near(it) || !any_is_near).map(describe);
            return faults.take(MAX_BRANCHES).collect::<Vec<_>>().join(", or ");
        }
        Kind::Required { .. } => format!("{} is missing", missing_field(error).unwrap_or_default()),
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let names = unexpected.iter().take(MAX_FAULTS).map(|name| format!("`{name:.200}`"));
            format!("there is no field {}", names.collect::<Vec<_>>().join(" or "))
        }
        Kind::FalseSchema => format!("{value} is not allowed here"),
        // The library lists only the first few.
        Kind::Enum { options } => format!("{value} is not one of {:.1000}", options.to_string()),
        Kind::Constant { expected_value } => format!("{value} is not {}", shown(expected_value)),
        _ => format!("{:.1000}", error.masked_with(value).to_string()),
    };
    placed(error, &fault)
}

fn placed(error: &ValidationError<'_>, fault: &str) -> String {
    let path: Vec<_> = error.instance_path().iter().map(|step| step.to_string()).collect();
    if path.is_empty() { fault.to_owned() } else { format!("`{}`: {fault}", path.join(".")) }
}

/// The value as JSON, unless that is long. Finding out takes no longer for a large one.
fn shown(value: &Value) -> String {
    let mut buffer = std::io::Cursor::new([0; MAX_SHOWN_BYTES]);
    serde_json::to_writer(&mut buffer, value)
        .map_or_else(|_| "the value".into(), |()| value.to_string())
}
