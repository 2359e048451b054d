//! Rewriting a schema before it is compiled.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use schemars::Schema;
use schemars::transform::transform_subschemas;
use serde_json::{Map, Value, json};

type Keywords = Map<String, Value>;

/// How many `$ref`s are followed to find a branch's tag.
const MAX_HOPS: u8 = 3;
/// The most branches of a union whose faults are explained. Each one nests a schema deeper.
const MAX_BRANCHES: usize = 128;
const ANNOTATIONS: &str =
    "$schema $comment title description examples format deprecated readOnly writeOnly";

/// `schema` in draft 2020-12. Tools in the field mix the spellings of drafts 4 and 7 freely, and
/// seldom say which they use.
pub(super) fn modernised(schema: &Value) -> Value {
    each_subschema(schema, |keywords| {
        if let Some(Value::String(id)) = keywords.shift_remove("$id") {
            let (base, name) = id.split_once('#').unwrap_or((&id, ""));
            let fits = |text: &str, marks: &str| {
                text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
            };
            if name.starts_with(char::is_alphabetic) && fits(name, "-._") {
                keywords.insert("$anchor".to_owned(), name.into());
            } else if !base.is_empty() && name.is_empty() && fits(base, "-._:/%?=&~+@") {
                keywords.insert("$id".to_owned(), base.into());
            }
        }
        if let Some(Value::String(target)) = keywords.get_mut("$ref") {
            *target = modern_ref(target);
        }
        for list in ["required", "type"] {
            if let Some(Value::Array(names)) = keywords.get_mut(list) {
                let mut seen = HashSet::new();
                names.retain(|name| seen.insert(name.clone()));
            }
        }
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
        // These assert nothing, so a slip in one must not cost the tool.
        keywords.retain(|name, value| match name.as_str() {
            "allOf" | "prefixItems" => *value != json!([]),
            name => !ANNOTATIONS.split(' ').any(|it| it == name),
        });
        if let Some(Value::String(pattern)) = keywords.get_mut("pattern") {
            *pattern = strict_pattern(pattern);
        }
        if let Some(Value::Object(patterns)) = keywords.get_mut("patternProperties") {
            let loose = std::mem::take(patterns).into_iter();
            patterns.extend(loose.map(|(pattern, schema)| (strict_pattern(&pattern), schema)));
        }
    })
}

/// `target` as a valid URI that finds a tuple's item under its new keyword.
fn modern_ref(target: &str) -> String {
    const UNFIT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'$').remove(b'~');
    let Some(pointer) = target.strip_prefix("#/") else { return target.to_owned() };
    let pointer =
        percent_decode_str(pointer).decode_utf8_lossy().replace("/additionalItems", "/items");
    let renamed = |it: String, n| it.replace(&format!("items/{n}"), &format!("prefixItems/{n}"));
    format!("#/{}", utf8_percent_encode(&(0..10).fold(pointer, renamed), UNFIT))
}

/// The part of `root` to which the `$ref` `target` points, if it is a JSON pointer.
pub(super) fn resolve<'a>(root: &'a Value, target: &Value) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(target.as_str()?.strip_prefix('#')?).decode_utf8_lossy())
}

/// `schema` with a copy in `$defs` of each branch to which a `$ref` points, as branches will move.
fn with_branches_named(schema: &Value) -> Value {
    let mut targets = Map::new();
    let mut named = each_subschema(schema, |keywords| {
        if let Some(target) = keywords.get_mut("$ref").filter(|it| it.to_string().contains("Of/")) {
            let name = target.to_string().replace(['/', '#', '%', '~', '"'], ".");
            targets
                .insert(name.clone(), std::mem::replace(target, json!(format!("#/$defs/{name}"))));
        }
    });
    for (name, target) in targets {
        named["$defs"][name] = resolve(&named, &target).map_or(true.into(), Value::clone);
    }
    named
}

/// `schema` with each `anyOf` and `oneOf` replaced by its first branch whose type and tags fit.
///
/// The faults of that branch are the ones that a model needs to hear. Those of all branches would
/// also take exponential time and memory in a recursive union.
pub(super) fn with_one_branch_taken(schema: &Value) -> Value {
    let schema = &with_branches_named(schema);
    each_subschema(schema, |keywords| {
        // A later visit must leave the last resort as it is.
        if keywords.get("title") == Some(&LAST_RESORT.into()) {
            return;
        }
        for union in ["anyOf", "oneOf"] {
            let Some(Value::Array(branches)) = keywords.shift_remove(union) else { continue };
            let guards: Vec<_> = branches.iter().map(|it| guard(it, schema, MAX_HOPS)).collect();
            let mut chain = json!({"title": LAST_RESORT, "anyOf": guards});
            for (guard, branch) in guards.into_iter().zip(branches).take(MAX_BRANCHES).rev() {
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
    if let Some(target) = resolve(root, &branch["$ref"]).filter(|_| hops > 0) {
        guard.insert("allOf".to_owned(), json!([self::guard(target, root, hops - 1)]));
    }
    guard.into()
}

pub(super) fn each_subschema(schema: &Value, mut change: impl FnMut(&mut Keywords)) -> Value {
    fn visit(schema: &mut Schema, change: &mut dyn FnMut(&mut Keywords)) {
        let Some(keywords) = schema.as_object_mut() else { return };
        change(keywords);
        // The library passes over the schemas under these.
        let maps = keywords.iter_mut().filter_map(|(name, value)| match name.as_str() {
            "dependentSchemas" | "dependencies" => value.as_object_mut(),
            "components" => value.get_mut("schemas")?.as_object_mut(),
            _ => None,
        });
        let others = maps.flat_map(Map::values_mut);
        others.flat_map(<&mut Schema>::try_from).for_each(|other| visit(other, change));
        transform_subschemas(&mut |inner: &mut Schema| visit(inner, change), schema);
    }
    let mut schema = schema.clone();
    if let Ok(root) = <&mut Schema>::try_from(&mut schema) {
        visit(root, &mut change);
    }
    schema
}

fn rename(keywords: &mut Keywords, old: &str, new: &str) {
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
