//! Overrides of a section's body, summary and visibility.

use std::collections::HashMap;

use serde_json::Map;
use wink_core::Digest;

use super::Index;
use super::format::SectionEntry;
use super::{Overrides, Report, Result, Target};
use crate::Visibility;
use crate::template::Template;
use crate::tree::{Node, Tree};

/// The index of each section, by its keys joined with `/`.
pub(super) fn index(tree: &Tree) -> HashMap<String, usize> {
    let sections = tree.nodes.iter().enumerate().filter(|(_, node)| node.chapter.is_none());
    sections.map(|(at, node)| (node.keys.join("/"), at)).collect()
}

/// The index of the section at `path`, or why it takes no override.
pub(super) fn find(tree: &Tree, index: &Index, path: &str) -> Result<usize, &'static str> {
    let at = *index.get(path).ok_or("the prompt has no such section")?;
    match &tree.nodes[at].choices {
        choices if choices.locked => Err("it is locked"),
        choices if choices.refuses_overrides => Err("it does not accept overrides"),
        _ => Ok(at),
    }
}

fn summary_of(node: &Node) -> &str {
    node.summary.as_ref().map_or("", |summary| &summary.source)
}

pub(super) fn summary_hash(node: &Node) -> Digest {
    Digest::of(summary_of(node))
}

/// An entry that changes nothing.
pub(super) fn current(node: &Node) -> SectionEntry {
    SectionEntry {
        expected_hash: Digest::of(&node.body.source),
        body: Some(node.body.source.clone()),
        expected_summary_hash: node.summary.as_ref().map(|_| summary_hash(node)),
        summary: node.summary.as_ref().map(|summary| summary.source.clone()),
        visibility: None,
        rest: Map::from_iter([("path".to_owned(), node.keys.clone().into())]),
    }
}

/// Parses `text` as the `field` of the section `at`.
pub(super) fn template(
    overrides: &Overrides,
    tree: &Tree,
    at: usize,
    field: &'static str,
    text: &str,
) -> Result<Template> {
    let node = &tree.nodes[at];
    Template::parse(field, text)
        .and_then(|template| tree.check_scope(Some(node), field, &template).map(|()| template))
        .map_err(|error| {
            overrides.error(format!("sections.{}.{field}", node.keys.join("/")), error)
        })
}

pub(super) fn apply(overrides: &Overrides, tree: &mut Tree, report: &mut Report) -> Result<()> {
    let index = index(tree);
    for (path, entry) in &overrides.document.sections {
        let target = Target::Section(path.clone());
        match find(tree, &index, path) {
            Ok(at) => apply_entry(overrides, entry, &target, at, tree, report)?,
            Err(reason) => report.stale(&target, format!("{reason}: delete the entry")),
        }
    }
    if tree.nodes.iter().any(|node| node.summary.is_some()) {
        tree.add_disclosure_tools().map_err(|error| overrides.error("sections", error))?;
    }
    Ok(())
}

fn apply_entry(
    overrides: &Overrides,
    entry: &SectionEntry,
    target: &Target,
    at: usize,
    tree: &mut Tree,
    report: &mut Report,
) -> Result<()> {
    let hash = Digest::of(&tree.nodes[at].body.source);
    if entry.expected_hash != hash {
        report.stale(target, outdated("template", "expected_hash", hash));
        return Ok(());
    }
    report.misspelt(target, entry.rest.keys(), &["body", "summary", "visibility"]);
    if entry.body.is_none() && entry.summary.is_none() && entry.visibility.is_none() {
        report.stale(target, "it sets nothing: give it a `body`, or delete it");
    }
    if let Some(text) = &entry.body {
        report.change(target, "body", &tree.nodes[at].body.source, text);
        tree.nodes[at].body = template(overrides, tree, at, "body", text)?;
    }
    if let Some(text) = &entry.summary {
        let hash = summary_hash(&tree.nodes[at]);
        if entry.expected_summary_hash.is_some_and(|expected| expected != hash) {
            report.stale(target, outdated("summary", "expected_summary_hash", hash));
        } else {
            report.change(target, "summary", summary_of(&tree.nodes[at]), text);
            tree.nodes[at].summary = Some(template(overrides, tree, at, "summary", text)?);
        }
    }
    if let Some(visibility) = entry.visibility {
        set_visibility(visibility, target, at, tree, report);
    }
    Ok(())
}

fn set_visibility(
    wanted: Visibility,
    target: &Target,
    at: usize,
    tree: &mut Tree,
    report: &mut Report,
) {
    let node = &tree.nodes[at];
    let fixed = node.choices.chooser.is_none().then_some(node.choices.visibility);
    if wanted == Visibility::Summary && fixed != Some(wanted) {
        if let Some(locked) = tree.nodes[at..node.end].iter().find(|node| node.choices.locked) {
            let path = locked.keys.join("/");
            let reason = format!("a summary would hide the locked `{path}`: delete `visibility`");
            return report.stale(target, reason);
        }
        if node.summary.is_none() {
            return report
                .stale(target, "it has no summary: add `summary`, or delete `visibility`");
        }
    }
    let name = |visibility| if visibility == Visibility::Full { "full" } else { "summary" };
    report.change(target, "visibility", fixed.map_or("chosen by the state", name), name(wanted));
    let choices = &mut tree.nodes[at].choices;
    (choices.visibility, choices.chooser) = (wanted, None);
}

/// Why an entry whose hash does not match is stale.
pub(super) fn outdated(what: &str, field: &str, hash: Digest) -> String {
    format!(
        "it was written for another {what}: delete it, or review it and set `{field}` to {hash}"
    )
}
