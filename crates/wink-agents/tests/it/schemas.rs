//! The JSON Schemas for editors say what the parser does.

use std::collections::BTreeSet;

use serde_json::Value;
use wink_agents::file::AgentFile;

/// Holds each table below `schema` against the parser. `wrap` makes a file of an inline value.
fn compare(schema: &Value, root: &Value, wrap: &dyn Fn(&str) -> String, depth: usize) -> usize {
    let schema = schema["$ref"].as_str().map_or(schema, |to| root.pointer(&to[1..]).unwrap());
    let listed = |value: &str| -> BTreeSet<String> {
        let error = AgentFile::parse(&wrap(value), "a.toml").unwrap_err().to_string();
        let (_, known) = error.split_once("se one of ").unwrap_or_else(|| panic!("{error}"));
        known.split('`').skip(1).step_by(2).map(str::to_owned).collect()
    };
    let mut compared = 0;
    if let Some(words) = schema["enum"].as_array() {
        let words = words.iter().map(|word| word.as_str().unwrap().to_owned());
        assert_eq!(listed("\"qqq\""), words.collect(), "{}", wrap("…"));
        compared += 1;
    }
    // Sections nest without end.
    if let Some(keys) = schema["properties"].as_object().filter(|_| depth < 5) {
        assert_eq!(listed("{ qqq = 1 }"), keys.keys().cloned().collect(), "{}", wrap("…"));
        compared += 1;
        for (key, inner) in keys {
            compared += compare(inner, root, &|it| wrap(&format!("{{ {key} = {it} }}")), depth + 1);
        }
    }
    for (inner, before, after) in [("items", "[", "]"), ("additionalProperties", "{ a = ", " }")] {
        if schema[inner].is_object() {
            compared +=
                compare(&schema[inner], root, &|it| wrap(&[before, it, after].concat()), depth);
        }
    }
    compared
}

#[test]
fn the_schemas_have_every_key_and_word_that_the_parser_takes_and_no_other() {
    for (text, tail, at_least) in
        [(AgentFile::SCHEMA, "", 40), (AgentFile::FLOW_SCHEMA, "\nstages = []", 5)]
    {
        let schema: Value = text.parse().unwrap();
        let file = |table: &str| {
            let keys = &table[2..table.len() - 2];
            if keys.starts_with("stages") { keys.to_owned() } else { format!("{keys}{tail}") }
        };
        assert!(compare(&schema, &schema, &file, 0) >= at_least);
    }
}
