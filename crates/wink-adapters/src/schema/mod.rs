//! Rewrites a JSON Schema into what a provider takes.
//!
//! A rewritten schema only guides the model. The caller validates against the original, so a
//! constraint that is dropped here, or moved into a description, still holds.

mod loose;
mod names;
mod strict;

use serde_json::Value;

pub(crate) use self::names::with_plain_names;

/// Whose rules a schema must follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dialect {
    /// Any server's, with no strict mode.
    Loose,
    OpenAi,
    Anthropic,
}

pub(crate) struct Rewritten {
    pub(crate) schema: Value,
    /// Whether the provider can be asked to enforce it.
    pub(crate) strict: bool,
}

/// How many strict schemas one request may have, and how many optional and union parameters in all.
#[derive(Clone, Copy)]
pub(crate) struct StrictLimits {
    schemas: usize,
    optional: usize,
    unions: usize,
}

impl StrictLimits {
    pub(crate) fn of(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Anthropic => Self { schemas: 20, optional: 24, unions: 16 },
            _ => Self { schemas: usize::MAX, optional: usize::MAX, unions: usize::MAX },
        }
    }
}

impl Dialect {
    /// This dialect, or the loose one if `strict` mode is off.
    pub(crate) fn when(self, strict: bool) -> Self {
        if strict { self } else { Self::Loose }
    }

    /// The strict form of `schema` if it has one that fits in what is `left`, or else the loose.
    pub(crate) fn rewrite(self, schema: &Value, left: &mut StrictLimits) -> Rewritten {
        match (self != Self::Loose).then(|| strict::rewrite(schema, self, left)).flatten() {
            Some(schema) => Rewritten { schema, strict: true },
            None => Rewritten { schema: loose::rewrite(schema), strict: false },
        }
    }

    /// The same for an output's schema, unless its root is not an object, which no provider takes.
    pub(crate) fn rewrite_output(
        self,
        schema: &Value,
        mut left: StrictLimits,
    ) -> Option<Rewritten> {
        let is_object = schema["type"] == "object" || schema["properties"].is_object();
        is_object.then(|| self.rewrite(schema, &mut left))
    }
}

/// Whether `format` is one of those that schemars gives numbers, which no provider knows.
fn is_numeric_format(format: &Value) -> bool {
    let is_numeric =
        |name: &str| ["int", "uint", "float", "double"].iter().any(|n| name.starts_with(n));
    format.as_str().is_some_and(is_numeric)
}

/// The types that a `type` keyword allows.
fn type_names(kind: &Value) -> &[Value] {
    kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice)
}
