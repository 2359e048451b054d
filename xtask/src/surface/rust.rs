//! The public items and features of each published crate, from rustdoc's JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};
use serde_json::Value;

use super::{IMPLEMENTS, Listings};
use crate::cargo::{EVERYTHING, Workspace};
use crate::process;

/// The crates, beside wink's own, whose types may show. Any other could break wink by breaking.
const STABLE: [&str; 8] =
    ["alloc", "core", "std", "futures_core", "schemars", "serde", "serde_core", "serde_json"];

/// The one exception: its whole purpose is to fit into an application's own `tracing` subscriber.
const TRACING_LAYER: &str = "wink_agents::otlp::Otlp::layer";

/// What the compiler adds, and nobody relies on.
const INCIDENTAL: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

pub(super) fn listings(workspace: &Workspace) -> Result<Listings> {
    let mut cargo = workspace.cargo(&["doc", "--no-deps", "--lib", "--quiet"]);
    process::run(cargo.args(EVERYTHING).env("RUSTDOC", workspace.path("xtask/rustdoc-json.sh")))?;
    let metadata = workspace.metadata()?;
    let mut listings = Listings::new();
    for package in workspace.published()? {
        let json = format!("doc/{}.json", package.name.replace('-', "_"));
        let json = metadata.target_directory.join(json);
        let duties = duties(&std::fs::read_to_string(&json)?.parse()?);
        let api = public_api::Builder::from_rustdoc_json(json);
        let api = api.omit_blanket_impls(true).build();
        let api = api.context("cannot read rustdoc's JSON: use the Rust of `rust-version`")?;

        let features = package.features.iter().flat_map(|(name, enabled)| match name.as_str() {
            "default" => enabled.iter().map(|it| format!("feature {it}, by default")).collect(),
            _ => vec![format!("feature {name}")],
        });
        let items = condense(&api).with_context(|| format!("in {}", package.name))?;
        listings
            .insert(format!("{}.txt", package.name), features.chain(items).chain(duties).collect());
    }
    Ok(listings)
}

/// The items of `api`, with all the traits of a type on one line.
fn condense(api: &public_api::PublicApi) -> Result<Vec<String>> {
    let (mut lines, mut of_traits) = (Vec::new(), BTreeSet::new());
    let (mut places, mut traits) = (HashMap::new(), BTreeMap::<_, BTreeSet<_>>::new());
    let is_impl = |text: &str| text.starts_with("impl") || text.starts_with("unsafe impl");
    let all: Vec<_> = api.items().map(|item| (item, item.to_string())).collect();
    of_traits.extend(
        all.iter().filter(|(_, it)| is_impl(it) && it.contains(" for ")).map(|it| it.0.id()),
    );
    for (item, text) in &all {
        let is_method = (text.starts_with("pub fn") || text.starts_with("pub const "))
            && item.parent_id().is_some_and(|it| of_traits.contains(&it));
        if is_method {
            continue;
        }
        let text = shorten(text)?;
        let Some((generics, rest)) = text.strip_prefix("impl").map(split_generics) else {
            lines.push(text.replacen("pub ", "", 1));
            continue;
        };
        let Some((name, rest)) = rest.trim().split_once(" for ") else {
            // Bounds on a block of methods are theirs too.
            lines.extend(generics.contains(": ").then(|| text.clone()));
            continue;
        };
        if name.starts_with('!') || INCIDENTAL.contains(&name) {
            continue;
        }
        let (subject, bounds) = rest.split_once(" where ").unwrap_or((rest, ""));
        let place = *places.entry(subject.to_owned()).or_insert_with(|| {
            lines.push(subject.to_owned());
            lines.len() - 1
        });
        let bounds = [if generics.contains(": ") { generics } else { "" }, bounds].concat();
        let condition = if bounds.is_empty() { bounds } else { format!(" if {bounds}") };
        traits.entry(place).or_default().insert(format!("{name}{condition}"));
    }
    for (place, names) in traits {
        lines[place].extend([IMPLEMENTS, &Vec::from_iter(names).join("; ")]);
    }
    Ok(lines)
}

/// The `<…>` with which `text` begins, if it does, and the rest.
fn split_generics(text: &str) -> (&str, &str) {
    let mut depth = 0;
    let end = text.char_indices().find(|(at, c)| {
        depth += i32::from(*c == '<') - i32::from(*c == '>' && !text[..*at].ends_with('-'));
        depth == 0 && *c == ' '
    });
    text.split_at(end.map_or(0, |(at, _)| at))
}

/// A line for each trait, with the methods that have no default: one more would be a break.
fn duties(json: &Value) -> BTreeSet<String> {
    let items = json["index"].as_object().into_iter().flatten().map(|(_, item)| item);
    let traits = items.filter(|item| item["crate_id"] == 0).filter_map(|item| {
        let members = item["inner"]["trait"]["items"].as_array()?.iter();
        let members = members.map(|id| &json["index"][id.to_string()]);
        let required = members.filter(|it| {
            let defaults = ["/inner/assoc_const/value", "/inner/assoc_type/type"];
            it["inner"]["function"]["has_body"] == false
                || defaults.iter().any(|at| it.pointer(at).is_some_and(Value::is_null))
        });
        let names: BTreeSet<_> = required.filter_map(|it| it["name"].as_str()).collect();
        Some(format!("trait {} requires {names:?}", item["name"].as_str()?))
    });
    traits.collect()
}

/// `text` without the private modules in other crates' paths, or the name of its own crate.
fn shorten(text: &str) -> Result<String> {
    static PATH: LazyLock<Result<Regex, regex::Error>> =
        LazyLock::new(|| Regex::new(r"\b([a-z][a-z0-9_]*)::((?:[a-z][a-z0-9_]*::)*)([A-Z]?)"));
    let path = PATH.as_ref().map_err(Clone::clone)?;
    // What an item declares keeps its modules, which are public.
    let declared = path.find(text).filter(|_| !text.starts_with("impl")).map(|it| it.start());
    let mut foreign = None;
    let short = path.replace_all(text, |found: &Captures<'_>| {
        if !(found[1].starts_with("wink_") || STABLE.contains(&&found[1])) {
            foreign = Some(found[1].to_owned());
        }
        match found.get(0).map(|whole| whole.start()) {
            _ if text.starts_with("pub use") => found[0].to_owned(),
            start if start == declared => [&found[2], &found[3]].concat(),
            _ => found[3].to_owned(),
        }
    });
    ensure!(
        foreign.is_none() || text.contains(TRACING_LAYER),
        "`{text}` shows the crate {}: keep it private",
        foreign.unwrap_or_default()
    );
    Ok(short.into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_shortened_and_a_foreign_type_is_refused() {
        let text =
            "pub fn wink_a::policies::Rule::new(&wink_b::inner::Id) -> core::option::Option<u8>";
        assert_eq!(shorten(text).unwrap(), "pub fn policies::Rule::new(&Id) -> Option<u8>");
        assert!(shorten("pub fn wink_a::open() -> rusqlite::Connection").is_err());
    }
}
