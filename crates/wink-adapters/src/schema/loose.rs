//! A schema without what servers reject even when they do not enforce it.

use serde_json::{Map, Value, json};

use super::{is_numeric_format, type_names};

const UNIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];

pub(super) fn rewrite(schema: &Value) -> Value {
    let mut schema = schema.clone();
    tidy(&mut schema);
    let mut root = schema.as_object().cloned().unwrap_or_default();
    // A server that does not follow references would see no fields at all.
    let target = schema["$ref"].as_str().and_then(|to| schema.pointer(to.strip_prefix('#')?));
    if let Some(Value::Object(target)) = target {
        root.shift_remove("$ref");
        for (keyword, value) in target {
            root.entry(keyword).or_insert_with(|| value.clone());
        }
    }
    // The root must be a plain object, so a union's fields are offered side by side.
    let mut properties =
        root.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
    let mut offered = Map::new();
    for branch in UNIONS.iter().filter_map(|union| root.shift_remove(*union)).flat_map(items) {
        for (name, field) in branch["properties"].as_object().into_iter().flatten() {
            if let Value::Array(forms) = offered.entry(name).or_insert_with(|| json!([]))
                && !forms.contains(field)
            {
                forms.push(field.clone());
            }
        }
    }
    for (name, mut forms) in offered {
        let field = if forms.get(1).is_some() { json!({"anyOf": forms}) } else { forms[0].take() };
        // One that the root has holds for every branch already.
        properties.entry(name).or_insert(field);
    }
    root.retain(|keyword, _| !["enum", "const", "not"].contains(&keyword.as_str()));
    root.insert("type".to_owned(), "object".into());
    root.insert("properties".to_owned(), properties.into());
    root.into()
}

fn items(list: Value) -> Vec<Value> {
    if let Value::Array(items) = list { items } else { Vec::new() }
}

fn tidy(schema: &mut Value) {
    if *schema == true {
        *schema = Map::new().into();
    }
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|keyword, value| match keyword.as_str() {
        "$schema" => false,
        "format" => !is_numeric_format(value),
        _ => true,
    });
    if !keywords.contains_key("anyOf")
        && let Some(branches) = keywords.shift_remove("oneOf")
    {
        keywords.insert("anyOf".to_owned(), branches);
    }
    // OpenAI rejects a list without `items`, which is how a tuple is written.
    if keywords.get("type").is_some_and(|kind| type_names(kind).contains(&"array".into())) {
        keywords.entry("items").or_insert_with(|| Map::new().into());
    }
    for (keyword, value) in keywords {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(tidy);
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(tidy);
            }
            ("items", inner) | ("additionalProperties", inner @ Value::Object(_)) => tidy(inner),
            _ => {}
        }
    }
}
