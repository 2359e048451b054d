//! Rewriting a schema before it is compiled.

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Map, Value, json};

/// How many `$ref`s are followed to find a branch's tag.
const MAX_HOPS: u8 = 3;

/// `schema` in draft 2020-12. Tools in the field mix the spellings of drafts 4 and 7 freely, and
/// seldom say which they use.
pub(super) fn modernised(schema: &Value) -> Value {
    each_subschema(schema, |keywords| {
        keywords.shift_remove("$schema");
        for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if keywords.get(flag).is_some_and(Value::is_boolean)
                && keywords.shift_remove(flag) == Some(true.into())
            {
                rename(keywords, bound, flag);
            }
        }
        if keywords.get("items").is_some_and(Value::is_array) {
            rename(keywords, "items", "prefixItems");
            rename(keywords, "additionalItems", "items");
        }
        if let Some(Value::String(pattern)) = keywords.get_mut("pattern") {
            *pattern = strict_pattern(pattern);
        }
        if let Some(Value::Object(patterns)) = keywords.get_mut("patternProperties") {
            let loose = std::mem::take(patterns).into_iter();
            patterns.extend(loose.map(|(pattern, schema)| (strict_pattern(&pattern), schema)));
        }
    })
}

/// `schema` with each `anyOf` and `oneOf` replaced by its first branch whose type and tags fit.
///
/// The faults of that branch are the ones that a model needs to hear. Those of all branches would
/// also take exponential time and memory in a recursive union.
pub(super) fn with_one_branch_taken(schema: &Value) -> Value {
    each_subschema(schema, |keywords| {
        // A later visit must leave the last resort as it is.
        if keywords.get("title") == Some(&LAST_RESORT.into()) {
            return;
        }
        for union in ["anyOf", "oneOf"] {
            let Some(Value::Array(branches)) = keywords.shift_remove(union) else { continue };
            let guards: Vec<_> = branches.iter().map(|it| guard(it, schema, MAX_HOPS)).collect();
            let mut chain = json!({"title": LAST_RESORT, "anyOf": guards});
            for (guard, branch) in guards.into_iter().zip(branches).rev() {
                let rest = chain.take();
                chain = json!({"if": guard, "then": branch});
                chain["else"] = rest;
            }
            if let Value::Array(all) = keywords.entry("allOf").or_insert_with(|| json!([])) {
                all.push(chain);
            }
        }
    })
}

const LAST_RESORT: &str = "no branch fits";

/// The part of `branch` that tells it from others without looking deeper than its own fields.
fn guard(branch: &Value, root: &Value, hops: u8) -> Value {
    let only = |schema: &Value, names: &[&str]| -> Map<_, _> {
        names.iter().filter_map(|it| Some(((*it).to_owned(), schema.get(it)?.clone()))).collect()
    };
    let mut guard = only(branch, &["type", "const", "enum"]);
    let fields = branch["properties"].as_object().into_iter().flatten();
    let tags = fields.map(|(name, field)| (name.clone(), only(field, &["const", "enum"])));
    let tags: Value = tags.filter(|(_, tag)| !tag.is_empty()).collect();
    // With no tag, its required fields are all that tells it apart.
    if tags == json!({}) {
        guard.extend(only(branch, &["required"]));
    }
    guard.insert("properties".to_owned(), tags);
    let target = branch["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
    if let Some(target) = target.filter(|_| hops > 0) {
        guard.insert("allOf".to_owned(), json!([self::guard(target, root, hops - 1)]));
    }
    guard.into()
}

fn each_subschema(schema: &Value, mut change: impl FnMut(&mut Map<String, Value>)) -> Value {
    let mut schema = schema.clone();
    if let Ok(root) = <&mut Schema>::try_from(&mut schema) {
        let visit = |schema: &mut Schema| schema.as_object_mut().into_iter().for_each(&mut change);
        RecursiveTransform(visit).transform(root);
    }
    schema
}

fn rename(keywords: &mut Map<String, Value>, old: &str, new: &str) {
    if let Some(value) = keywords.shift_remove(old) {
        keywords.insert(new.to_owned(), value);
    }
}

/// Respells what JavaScript allows only outside its Unicode mode: `[\w-.]`, `\<` and `\0`.
fn strict_pattern(pattern: &str) -> String {
    const CLASSES: [&str; 6] = [r"\d", r"\D", r"\w", r"\W", r"\s", r"\S"];
    let mut strict = String::new();
    let mut is_in_class = false;
    let mut chars = pattern.chars();
    while let Some(next) = chars.next() {
        let is_beside = |class: &&str| strict.ends_with(class) || chars.as_str().starts_with(class);
        is_in_class = next == '[' || is_in_class && next != ']';
        match next {
            '-' if is_in_class && CLASSES.iter().any(is_beside) => strict.push_str(r"\x2d"),
            '\\' => match chars.next() {
                Some(plain @ ('<' | '>')) => strict.push(plain),
                Some('0') => strict.push_str(r"\x00"),
                Some('\\') if is_in_class => strict.push_str(r"\x5c"),
                escaped => strict.extend(['\\'].into_iter().chain(escaped)),
            },
            _ => strict.push(next),
        }
    }
    strict
}
