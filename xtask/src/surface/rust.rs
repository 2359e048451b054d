//! The public items and features of each published crate, from rustdoc's JSON.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};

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
        let api = public_api::Builder::from_rustdoc_json(metadata.target_directory.join(json));
        let api = api.omit_blanket_impls(true).build();
        let api = api.context("cannot read rustdoc's JSON: use the Rust of `rust-version`")?;

        let features = package.features.iter().flat_map(|(name, enabled)| match name.as_str() {
            "default" => enabled.iter().map(|it| format!("feature {it}, by default")).collect(),
            _ => vec![format!("feature {name}")],
        });
        let items = condense(&api).with_context(|| format!("in {}", package.name))?;
        listings.insert(format!("{}.txt", package.name), features.chain(items).collect());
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
        let is_method = text.starts_with("pub fn")
            && item.parent_id().is_some_and(|it| of_traits.contains(&it));
        if is_method {
            continue;
        }
        let text = shorten(text)?;
        match text.strip_prefix("impl").map(|rest| rest.split_once(" for ")) {
            // Bounds on a block of methods are theirs too.
            Some(None) if !text.contains(": ") => {}
            Some(Some((head, rest))) => {
                let (subject, bounds) = rest.split_once(" where ").unzip();
                let name = head.trim_start_matches(|c| c != ' ').trim();
                if head.contains(" !") || INCIDENTAL.iter().any(|it| head.ends_with(it)) {
                    continue;
                }
                let name = if head.contains(": ") { head.trim() } else { name };
                let subject = subject.unwrap_or(rest).to_owned();
                let place = *places.entry(subject.clone()).or_insert_with(|| {
                    lines.push(subject);
                    lines.len() - 1
                });
                let bounds = bounds.map(|bounds| format!(" where {bounds}")).unwrap_or_default();
                traits.entry(place).or_default().insert(format!("{name}{bounds}"));
            }
            _ => lines.push(text.replacen("pub ", "", 1)),
        }
    }
    for (place, names) in traits {
        lines[place].extend([IMPLEMENTS, &Vec::from_iter(names).join("; ")]);
    }
    Ok(lines)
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
