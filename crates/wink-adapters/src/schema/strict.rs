//! A schema in the subset that a provider can enforce. What has no such form gives `None`: maps,
//! tuples, values of any type, recursion, conditions, and schemas past the provider's limits.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{Dialect, StrictLimits, is_numeric_format, type_names};

type Keywords = Map<String, Value>;

const MAX_DEPTH: usize = 10;
const MAX_NODES: usize = 5000;
const MAX_ENUM_VALUES: usize = 1000;
/// How many `$ref`s in a row are followed, which ends a cycle of them.
const MAX_HOPS: usize = 16;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const FORMATS: [&str; 9] =
    ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
/// The bounds that OpenAI enforces and Anthropic rejects.
const BOUNDS: [&str; 7] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
];
/// What else is worth telling the model in words.
const HINTS: [&str; 6] = ["default", "format", "maxLength", "minLength", "pattern", "uniqueItems"];
const INEXPRESSIBLE: [&str; 8] = [
    "allOf",
    "contains",
    "dependentSchemas",
    "if",
    "not",
    "patternProperties",
    "prefixItems",
    "$dynamicRef",
];

pub(super) fn rewrite(schema: &Value, dialect: Dialect, left: &mut StrictLimits) -> Option<Value> {
    let mut walk = Walk { root: schema, dialect, left: *left, nodes: 0, enum_values: 0 };
    walk.left.schemas = walk.left.schemas.checked_sub(1)?;
    let rewritten = walk.node(schema, 1, false).filter(|root| root["type"] == "object")?;
    *left = walk.left;
    Some(rewritten)
}

struct Walk<'a> {
    root: &'a Value,
    dialect: Dialect,
    left: StrictLimits,
    nodes: usize,
    enum_values: usize,
}

impl Walk<'_> {
    /// Recursion ends at the depth limit, since every reference is inlined.
    fn node(&mut self, schema: &Value, depth: usize, in_union: bool) -> Option<Value> {
        self.nodes += 1;
        let from =
            self.inlined(schema).filter(|_| depth <= MAX_DEPTH && self.nodes <= MAX_NODES)?;
        if INEXPRESSIBLE.iter().any(|keyword| from.contains_key(*keyword)) {
            return None;
        }
        let mut to = Keywords::new();
        if let Some(branches) = from.get("anyOf").or_else(|| from.get("oneOf")) {
            if from.contains_key("properties") {
                return None;
            }
            let branches = branches.as_array().filter(|branches| !branches.is_empty())?;
            let is_nullable = branches.len() == 2 && branches.iter().any(|b| b["type"] == "null");
            let branches =
                branches.iter().map(|b| self.node(b, depth + 1, in_union || !is_nullable));
            to.insert("anyOf".to_owned(), branches.collect::<Option<_>>()?);
        } else {
            self.typed(&from, &mut to, depth, in_union)?;
        }
        // Anthropic checks an enum's values against a single type.
        if self.dialect == Dialect::Anthropic
            && to.get("type").is_some_and(Value::is_array)
            && to.contains_key("enum")
        {
            to = split_nullable_enum(to)?;
        }
        if to.contains_key("anyOf") || to.get("type").is_some_and(Value::is_array) {
            self.left.unions = self.left.unions.checked_sub(1)?;
        }
        self.constraints(&from, &mut to);
        Some(to.into())
    }

    /// The keywords of `schema`, with those of what it refers to. Its own win.
    fn inlined(&self, schema: &Value) -> Option<Keywords> {
        let mut keywords = schema.as_object()?.clone();
        for _ in 0..MAX_HOPS {
            let lone =
                keywords.get("allOf").and_then(Value::as_array).is_some_and(|all| all.len() == 1);
            let target = match keywords.shift_remove("$ref") {
                Some(target) => self.root.pointer(target.as_str()?.strip_prefix('#')?)?.clone(),
                None if lone => keywords.shift_remove("allOf")?[0].take(),
                None => return Some(keywords),
            };
            let own = std::mem::replace(&mut keywords, target.as_object()?.clone());
            // Fields on both sides would have to be merged, which strict mode is not worth.
            if own.contains_key("properties") && keywords.contains_key("properties") {
                return None;
            }
            keywords.extend(own);
        }
        None
    }

    fn typed(
        &mut self,
        from: &Keywords,
        to: &mut Keywords,
        depth: usize,
        in_union: bool,
    ) -> Option<()> {
        let values =
            from.get("const").map(|only| json!([only])).or_else(|| from.get("enum").cloned());
        let listed = values.as_ref().and_then(Value::as_array);
        let is_text = listed.is_some_and(|v| v.iter().all(Value::is_string));
        let implied = if from.contains_key("properties") {
            Some("object")
        } else {
            is_text.then_some("string")
        };
        let kind = from.get("type").cloned().or(implied.map(Value::from))?;
        let names = type_names(&kind);
        let is_known = |name: &Value| TYPES.iter().any(|known| name == known);
        (!names.is_empty() && names.iter().all(is_known)).then_some(())?;
        let has = |wanted: &str| names.iter().any(|name| name == wanted);
        to.insert("type".to_owned(), kind.clone());
        if let Some(values) = values {
            let list = values.as_array().filter(|list| !list.is_empty())?;
            self.enum_values += list.len();
            let are_plain = list.iter().all(|v| !v.is_array() && !v.is_object());
            (are_plain && self.enum_values <= MAX_ENUM_VALUES).then_some(())?;
            to.insert("enum".to_owned(), values);
        }
        if has("array") {
            to.insert("items".to_owned(), self.node(from.get("items")?, depth + 1, in_union)?);
        }
        if has("object") {
            self.fields(from, to, depth, in_union)?;
        }
        Some(())
    }

    fn fields(
        &mut self,
        from: &Keywords,
        to: &mut Keywords,
        depth: usize,
        in_union: bool,
    ) -> Option<()> {
        let declared = from.get("properties").and_then(Value::as_object);
        // Closing a map would silently allow only `{}`.
        match from.get("additionalProperties") {
            Some(Value::Bool(false)) => {}
            None if declared.is_some_and(|fields| depth == 1 || !fields.is_empty()) => {}
            _ => return None,
        }
        let needed = from.get("required").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let mut needed: HashSet<_> = needed.iter().map(Value::as_str).collect();
        let mut properties = Keywords::new();
        let mut required = Vec::new();
        for (name, field) in declared.into_iter().flatten() {
            let mut field = self.node(field, depth + 1, in_union)?;
            let is_needed = needed.remove(&Some(name.as_str()));
            if is_needed || self.dialect == Dialect::OpenAi {
                required.push(Value::from(name.as_str()));
            } else {
                self.left.optional = self.left.optional.checked_sub(1)?;
            }
            // OpenAI requires every field, so null stands for one that is left out. The caller
            // drops such nulls, but within a union it cannot tell which they are, so none is added there.
            if !is_needed && self.dialect == Dialect::OpenAi {
                let or_null = nullable(field.clone());
                field = (!in_union || or_null == field).then_some(or_null)?;
            }
            properties.insert(name.clone(), field);
        }
        // A closed object could never have a field that is required but not declared.
        needed.is_empty().then_some(())?;
        to.insert("properties".to_owned(), properties.into());
        to.insert("required".to_owned(), required.into());
        to.insert("additionalProperties".to_owned(), false.into());
        Some(())
    }

    /// Keeps the constraints that the provider enforces, and puts the rest in the description.
    fn constraints(&self, from: &Keywords, to: &mut Keywords) {
        let mut hints = Vec::new();
        for (keyword, value) in from {
            let keyword = keyword.as_str();
            let is_enforced = match keyword {
                "format" => FORMATS.iter().any(|known| value == known),
                "minItems" if value.as_u64().is_some_and(|least| least <= 1) => true,
                _ => {
                    self.dialect == Dialect::OpenAi
                        && BOUNDS.contains(&keyword)
                        && value.is_number()
                }
            };
            if is_enforced {
                to.insert(keyword.to_owned(), value.clone());
            } else if (BOUNDS.contains(&keyword) || HINTS.contains(&keyword))
                && !(keyword == "format" && is_numeric_format(value) || value.is_null())
            {
                hints.push(format!("{keyword}: {value}"));
            }
        }
        let hints = (!hints.is_empty()).then(|| format!("({})", hints.join(", ")));
        let own = from.get("description").and_then(Value::as_str);
        let words: Vec<_> = own.into_iter().chain(hints.as_deref()).collect();
        if !words.is_empty() {
            to.insert("description".to_owned(), words.join(" ").into());
        }
    }
}

fn split_nullable_enum(mut keywords: Keywords) -> Option<Keywords> {
    let mut without = |keyword, null: Value| {
        let mut listed = keywords.shift_remove(keyword)?.as_array()?.clone();
        listed.retain(|item| *item != null);
        Some(listed)
    };
    let kinds = without("type", "null".into())?;
    let values = without("enum", Value::Null)?;
    let [kind] = &kinds[..] else { return None };
    keywords.insert("anyOf".to_owned(), json!([{"type": kind, "enum": values}, {"type": "null"}]));
    Some(keywords)
}

fn nullable(mut field: Value) -> Value {
    let add = |list: &mut Value, item: Value| match list {
        Value::Array(items) if items.contains(&item) => {}
        Value::Array(items) => items.push(item),
        single if *single == item => {}
        single => *single = json!([single.take(), item]),
    };
    if let Some(branches) = field.get_mut("anyOf") {
        add(branches, json!({"type": "null"}));
        return field;
    }
    add(&mut field["type"], "null".into());
    if let Some(values) = field.get_mut("enum") {
        add(values, Value::Null);
    }
    field
}
