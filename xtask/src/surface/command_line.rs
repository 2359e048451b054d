//! The commands, flags and file keys of `wink`, as the binary itself states them.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::Listings;
use crate::cargo::{EVERYTHING, Workspace};
use crate::process;

pub(super) fn listings(workspace: &Workspace) -> Result<Listings> {
    // The tests' own build of it, so that nothing is compiled twice.
    let built =
        workspace.artifacts(&[&["test", "--no-run", "--quiet"], &EVERYTHING[..]].concat())?;
    let wink = built.into_iter().find(|it| !it.profile.test && it.executable.ends_with("wink"));
    let wink = wink.context("the tests built no `wink`")?.executable;

    let (mut commands, mut keys) = (Vec::new(), Vec::new());
    describe(&wink, &[], &mut commands)?;
    for file in ["agent", "flow"] {
        let schema: Value = process::read(Command::new(&wink).args(["schema", file]))?.parse()?;
        flatten(file, &schema, &mut keys);
        for (name, definition) in schema["definitions"].as_object().into_iter().flatten() {
            flatten(&format!("{file} {name}"), definition, &mut keys);
        }
    }
    Ok([("command-line.txt".to_owned(), commands), ("file-keys.txt".to_owned(), keys)].into())
}

/// Adds what the help of the command `words` lists, and of its subcommands.
fn describe(wink: &Path, words: &[&str], lines: &mut Vec<String>) -> Result<()> {
    let help = process::read(Command::new(wink).args(words).arg("-h").env_clear())?;
    let (name, mut heading) = ([&["wink"], words].concat().join(" "), "");
    lines.push(name.clone());
    for line in help.lines() {
        let Some(entry) = line.strip_prefix("  ") else {
            heading = line;
            continue;
        };
        let term = entry.trim_start().split("  ").next().unwrap_or_default();
        if heading == "Commands:" && term != "help" {
            describe(wink, &[words, &[term]].concat(), lines)?;
        } else if term.starts_with(['-', '<', '['])
            && (heading != "Global options:" || words.is_empty())
        {
            let is_help = term.ends_with("--help");
            lines.extend((!is_help).then(|| format!("{name} {term}")));
            let values =
                entry.split_once("[possible values: ").and_then(|it| it.1.split(']').next());
            lines.extend(
                values
                    .into_iter()
                    .flat_map(|it| it.split(", "))
                    .map(|it| format!("{name} {term} = {it}")),
            );
        }
    }
    Ok(())
}

/// Adds each key below `schema`, and each word that one takes.
fn flatten(path: &str, schema: &Value, lines: &mut Vec<String>) {
    lines.extend(
        schema["enum"].as_array().into_iter().flatten().map(|word| format!("{path} = {word}")),
    );
    for (key, inner) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{key}");
        lines.push(path.clone());
        flatten(&path, inner, lines);
    }
    let choices = schema["anyOf"].as_array().into_iter().flatten().map(|it| ("", it));
    for (step, inner) in
        choices.chain([("[]", &schema["items"]), (".NAME", &schema["additionalProperties"])])
    {
        if inner.is_object() {
            flatten(&format!("{path}{step}"), inner, lines);
        }
    }
}
