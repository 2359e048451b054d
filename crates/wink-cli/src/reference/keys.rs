//! The page of keys, from the JSON Schemas of the three kinds of file.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;

use serde_json::{Map, Value};
use wink_agents::file::AgentFile;
use wink_agents::serve::Config;

const INTRODUCTION: &str = "\
# Keys

This page lists every key of agent files, flow files and `serve.toml`. An unknown key is an error.
A true-or-false key is false by default, unless its description says otherwise.
`wink schema` prints the same as a JSON Schema, with which an editor completes and checks a file:

```sh
wink schema flow > flow.schema.json
```

[Agent files](agent-file.md) explains how a file is laid out.
";

/// A table of a TOML file, or the file's top level.
struct Table<'a> {
    /// Such as `limits.retries`, or nothing for the top level.
    path: String,
    /// As the table begins in a file, such as `[[sections]]`.
    header: String,
    description: &'a str,
    schema: &'a Value,
}

pub(super) fn page() -> String {
    let files = [
        ("Agent files", AgentFile::schema()),
        ("Flow files", AgentFile::flow_schema()),
        ("serve.toml", Config::schema()),
    ];
    let mut page = INTRODUCTION.to_owned();
    // The header under which each set of keys was first listed.
    let mut listed = HashMap::new();
    for (title, schema) in &files {
        writeln!(page, "\n## {title}\n").unwrap();
        let top = Table { path: String::new(), header: String::new(), description: "", schema };
        let mut tables = VecDeque::from([top]);
        while let Some(table) = tables.pop_front() {
            tables.extend(write_table(&mut page, &table, &mut listed));
        }
    }
    page
}

/// Lists the table's keys, and returns the tables within it that need lists of their own.
fn write_table<'a>(
    page: &mut String,
    table: &Table<'a>,
    listed: &mut HashMap<Vec<&'a String>, String>,
) -> Vec<Table<'a>> {
    if !table.path.is_empty() {
        writeln!(page, "\n### `{}`\n\n{}\n", table.header, table.description).unwrap();
    }
    let mut inner_tables = Vec::new();
    for (key, schema) in properties(table.schema).unwrap() {
        let path = format!("{}.{key}", table.path).trim_start_matches('.').to_owned();
        let description =
            schema["description"].as_str().unwrap_or_else(|| panic!("{path} needs a doc comment"));
        let mut rest = choices(schema);
        if let Some(inner) = inner_table(path, description, schema) {
            let keys: Vec<_> = properties(inner.schema).unwrap().keys().collect();
            let Some(first) = listed.get(&keys) else {
                listed.insert(keys, inner.header.clone());
                inner_tables.push(inner);
                continue;
            };
            rest = format!(" It has the keys of `{first}`.");
        }
        let required = table.schema["required"].as_array();
        let is_required = required.is_some_and(|keys| keys.iter().any(|it| it == key));
        let mark = if is_required { " (required)" } else { "" };
        writeln!(page, "- `{key}`{mark}: {}{rest}", description.replace('\n', " ")).unwrap();
    }
    inner_tables
}

fn properties(schema: &Value) -> Option<&Map<String, Value>> {
    schema["properties"].as_object()
}

/// The table that a key has as its value, as each item of its array, or under each name.
fn inner_table<'a>(path: String, description: &'a str, value: &'a Value) -> Option<Table<'a>> {
    let named = format!("{path}.NAME");
    let shapes = [
        (format!("[{path}]"), path.clone(), value),
        (format!("[[{path}]]"), path, &value["items"]),
        (format!("[{named}]"), named, &value["additionalProperties"]),
    ];
    let (header, path, schema) = shapes.into_iter().find(|it| properties(it.2).is_some())?;
    Some(Table { path, header, description, schema })
}

/// A sentence with the words that a key accepts, if it accepts only some.
fn choices(schema: &Value) -> String {
    let words: Vec<_> = words(schema).into_iter().map(|word| format!("`{word}`")).collect();
    if words.is_empty() { String::new() } else { format!(" Values: {}.", words.join(", ")) }
}

fn words(schema: &Value) -> Vec<&str> {
    let listed = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
    let own = listed("enum").chain(schema.get("const")).filter_map(Value::as_str);
    let nested = listed("anyOf").chain(listed("oneOf")).chain(schema.get("items"));
    own.chain(nested.flat_map(words)).collect()
}
