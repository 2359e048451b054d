//! Overrides of what a model is told about a tool. They never change what the tool takes or does.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use crate::ToolFuture;
use serde_json::{Map, Value, json};
use wink_core::{BoxError, Digest, Effect, ToolSpec};

use super::Index;
use super::format::{Action, ExampleEntry, ToolEntry};
use super::sections::outdated;
use super::{Overrides, Report, Target};
use crate::tool::write_examples;
use crate::tree::Tree;
use crate::{Context, GuardedTool, Tool, ToolExample};

/// The index of each tool, by its name.
pub(super) fn index(tree: &Tree) -> HashMap<String, usize> {
    let names = tree.tools.iter().map(|guarded| guarded.tool.spec().name().to_owned());
    names.zip(0..).collect()
}

/// The index of the tool `name`, or why it takes no override.
pub(super) fn find(tree: &Tree, index: &Index, name: &str) -> Result<usize, &'static str> {
    let at = *index.get(name).ok_or("the prompt has no such tool")?;
    let refusal = "it is in a locked section, or does not accept overrides";
    tree.tools[at].accepts_overrides().then_some(at).ok_or(refusal)
}

fn contract_hash(spec: &ToolSpec) -> Digest {
    Digest::of_json(json!({"description": spec.description(), "parameters": spec.parameters()}))
}

fn example_json(example: &ToolExample) -> Value {
    json!({"description": example.description, "input": example.input, "output": example.output})
}

/// An entry that changes nothing.
pub(super) fn current(tool: &dyn Tool) -> ToolEntry {
    let params = tool.brief_spec().parameters()["properties"].as_object().into_iter().flatten();
    let described = params.filter_map(|(name, schema)| {
        Some((name.clone(), schema["description"].as_str()?.to_owned()))
    });
    let examples = tool.examples().into_iter().zip(0..).map(|(example, index)| ExampleEntry {
        action: Action::Modify,
        index: Some(index),
        expected_hash: Some(Digest::of_json(example_json(&example))),
        description: Some(example.description),
        input: Some(example.input),
        output: Some(example.output),
        rest: Map::new(),
    });
    ToolEntry {
        expected_contract_hash: contract_hash(tool.brief_spec()),
        description: Some(tool.brief_spec().description().to_owned()),
        param_descriptions: described.collect(),
        example_overrides: examples.collect(),
        rest: Map::new(),
    }
}

pub(super) fn apply(overrides: &Overrides, tree: &mut Tree, report: &mut Report) {
    let index = index(tree);
    for (name, entry) in &overrides.document.tools {
        let target = Target::Tool(name.clone());
        let found = find(tree, &index, name).map(|at| &mut tree.tools[at].tool);
        match found.map(|tool| (contract_hash(tool.brief_spec()), tool)) {
            Ok((hash, tool)) if hash == entry.expected_contract_hash => {
                let brief = tool.brief_spec();
                let spec = reworded_spec(tool.spec(), brief, entry, &target, report);
                let brief = reworded_spec(brief, brief, entry, &target, &mut Report::default());
                let examples = reworded_examples(&tool.examples(), entry, &target, report);
                *tool = Arc::new(Reworded { inner: Arc::clone(tool), spec, brief, examples });
            }
            Ok((hash, _)) => {
                let what = "description or schema, or by the Python original";
                report.stale(&target, outdated(what, "expected_contract_hash", hash));
            }
            Err(reason) => report.stale(&target, format!("{reason}: delete the entry")),
        }
    }
    for node in &mut tree.nodes {
        node.examples.clear();
        let tools = tree.tools[node.tools.clone()].iter().map(GuardedTool::tool);
        write_examples(tools, &mut node.examples);
    }
}

/// An entry starts from the words of the `brief` spec, and those that it keeps are no rewording.
fn reworded_spec(
    spec: &ToolSpec,
    brief: &ToolSpec,
    entry: &ToolEntry,
    target: &Target,
    report: &mut Report,
) -> ToolSpec {
    let known = ["description", "param_descriptions", "example_overrides"];
    report.misspelt(target, entry.rest.keys(), &known);
    let description = entry
        .description
        .as_deref()
        .filter(|it| *it != brief.description())
        .unwrap_or(spec.description());
    report.change(target, "description", spec.description(), description);
    let mut parameters = spec.parameters().clone();
    let is_new = |(name, text): &(&String, &String)| {
        brief.parameters()["properties"][name]["description"] != **text
    };
    for (name, text) in entry.param_descriptions.iter().filter(is_new) {
        let schema = parameters.get_mut("properties").and_then(|params| params.get_mut(name));
        let Some(schema) = schema.filter(|schema| schema.is_object() || **schema == true) else {
            report.stale(target, format!("it has no param `{name}`: delete that description"));
            continue;
        };
        let before = schema["description"].as_str().unwrap_or_default();
        report.change(target, &format!("param {name}"), before, text);
        if !schema.is_object() {
            *schema = json!({});
        }
        schema["description"] = text.as_str().into();
    }
    ToolSpec::new(spec.name(), description, parameters)
}

fn reworded_examples(
    own: &[ToolExample],
    entry: &ToolEntry,
    target: &Target,
    report: &mut Report,
) -> Vec<ToolExample> {
    // A removal leaves a gap, so that every index is one of the author's.
    let mut slots: Vec<_> = own.iter().cloned().map(Some).collect();
    for (n, edit) in entry.example_overrides.iter().enumerate() {
        report.misspelt(target, edit.rest.keys(), &["description", "input", "output"]);
        if let Err(reason) = edit_example(own, edit, &mut slots) {
            report.stale(target, format!("example_overrides[{n}]: {reason}"));
        }
    }
    let examples: Vec<_> = slots.into_iter().flatten().collect();
    let text =
        |all: &[ToolExample]| format!("{:#}", all.iter().map(example_json).collect::<Value>());
    report.change(target, "examples", &text(own), &text(&examples));
    examples
}

fn edit_example(
    own: &[ToolExample],
    edit: &ExampleEntry,
    slots: &mut Vec<Option<ToolExample>>,
) -> Result<(), String> {
    let ExampleEntry { description, input, output, .. } = edit.clone();
    if edit.action == Action::Append {
        let (Some(description), Some(input), Some(output)) = (description, input, output) else {
            return Err("to append, give `description`, `input` and `output`".to_owned());
        };
        slots.push(Some(ToolExample { description, input, output }));
        return Ok(());
    }
    let at = edit.index.and_then(|index| usize::try_from(index).ok()).filter(|at| *at < own.len());
    let at = at.ok_or("the tool has no example at this `index`, which counts from 0")?;
    let hash = Digest::of_json(example_json(&own[at]));
    if edit.expected_hash != Some(hash) {
        return Err(outdated("example", "expected_hash", hash));
    }
    let kept = slots[at].take().filter(|_| edit.action == Action::Modify);
    slots[at] = kept.map(|example| ToolExample {
        description: description.unwrap_or(example.description),
        input: input.unwrap_or(example.input),
        output: output.unwrap_or(example.output),
    });
    Ok(())
}

struct Reworded {
    inner: Arc<dyn Tool>,
    spec: ToolSpec,
    brief: ToolSpec,
    examples: Vec<ToolExample>,
}

// A method added to `Tool` must be passed on too, or rewording would change behaviour.
#[warn(clippy::missing_trait_methods)]
impl Tool for Reworded {
    fn has_trusted_schema(&self) -> bool {
        self.inner.has_trusted_schema()
    }

    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn brief_spec(&self) -> &ToolSpec {
        &self.brief
    }

    fn call(&self, arguments: Value, context: Context) -> ToolFuture<'_> {
        self.inner.call(arguments, context)
    }

    fn effect(&self) -> Effect {
        self.inner.effect()
    }

    fn timeout(&self) -> Option<Duration> {
        self.inner.timeout()
    }

    fn ready(&self, resources: &crate::resources::Scope) -> Result<(), BoxError> {
        self.inner.ready(resources)
    }

    fn examples(&self) -> Vec<ToolExample> {
        self.examples.clone()
    }
}
