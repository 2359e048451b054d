//! A schema as it is checked: a graph of nodes, each a list of rules.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};

use serde_json::{Number, Value};

use super::pattern::Pattern;

/// A node's place in its [`Schema`].
pub(super) type Id = usize;

/// The rules of each node. The first node is the root.
pub(super) type Schema = Vec<Vec<Rule>>;

pub(super) const TYPES: [&str; 7] =
    ["object", "array", "string", "number", "integer", "boolean", "null"];

#[derive(Debug)]
pub(super) enum Rule {
    /// It asks about the value alone.
    Assert(Assertion),
    /// It applies other nodes to the value.
    Combine(Combination),
    Fields(Fields),
    Items {
        first: Vec<Id>,
        rest: Option<Id>,
    },
    Contains {
        node: Id,
        least: u64,
        most: u64,
    },
    Names(Id),
    /// These two come last in a node: they cover what its other rules have not.
    OtherFields(Id),
    OtherItems(Id),
}

#[derive(Debug)]
pub(super) enum Assertion {
    Never,
    Types(Vec<&'static str>),
    /// The allowed values in [`canonical`] form, and as a fault shows them.
    Choices(HashSet<String>, String),
    /// A number must not compare to the limit in any of these ways.
    Bound(Number, &'static [Ordering], &'static str),
    MultipleOf(Number),
    /// The number of these units in a value must not compare to the limit in this way.
    Size(&'static str, u64, Ordering),
    Pattern(Pattern, String),
    Unique,
    /// These fields are needed, always or beside the one named.
    Required(Option<String>, Vec<String>),
}

#[derive(Debug)]
pub(super) enum Combination {
    All(Vec<Id>),
    Any(Vec<Id>),
    One(Vec<Id>),
    Not(Id),
    If(Id, Option<Id>, Option<Id>),
    /// The node applies to an object that has the field.
    With(String, Id),
}

#[derive(Debug, Default)]
pub(super) struct Fields {
    pub(super) named: BTreeMap<String, Id>,
    pub(super) patterned: Vec<(Pattern, Id)>,
    pub(super) rest: Option<Id>,
}

/// The same text for values that JSON Schema holds equal: `1` and `1.0`, or fields in another order.
pub(super) fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) => {
            whole(number).map_or_else(|| number.to_string(), |n| n.to_string())
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical).collect::<Vec<_>>().join(","))
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, it)| format!("{name:?}:{}", canonical(it)));
            let mut fields: Vec<_> = fields.collect();
            fields.sort_unstable();
            format!("{{{}}}", fields.join(","))
        }
        _ => value.to_string(),
    }
}

/// The number exactly, if it has no fraction and is not vast.
#[expect(clippy::cast_possible_truncation, reason = "it is whole, and in range")]
pub(super) fn whole(number: &Number) -> Option<i128> {
    let float = || number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 1e38);
    number.as_i128().or_else(|| float().map(|it| it as i128))
}
