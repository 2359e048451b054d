//! Telling whether a definition is still the one that a run began with.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_core::Digest;

use crate::Prompt;

const SOURCE: &str = "file";

/// A short hash of each part of a definition: `sections`, `tools`, `output`, `rules` and, if it
/// was read from one, `file`.
///
/// Code cannot be hashed. So of handlers, policies and checks it sees only how many there are, and
/// the prompt's [revision](crate::PromptBuilder::revision).
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(BTreeMap<String, String>);

impl Fingerprint {
    /// The parts that differ from `earlier`. One that only one of the two knows does not count.
    pub fn changes_since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a str> {
        let changed =
            self.0.iter().filter(|(part, now)| earlier.0.get(*part).is_some_and(|was| was != *now));
        let changed: Vec<_> = changed.map(|(part, _)| part.as_str()).collect();
        // It overlaps the other parts, which say more exactly what has changed.
        let is_alone = changed.len() == 1;
        changed.into_iter().filter(move |part| is_alone || *part != SOURCE)
    }
}

impl<O> Prompt<O> {
    /// Its fingerprint, overrides included.
    pub fn fingerprint(&self) -> Fingerprint {
        // Runs store these hashes, so what goes into each must stay the same in every release.
        let tree = &self.tree;
        let output = &self.output;
        let nodes = tree.nodes.iter().map(|node| {
            let summary = node.summary.as_ref().map(|summary| &summary.source);
            let tools = [node.tools.start, node.tools.end];
            let shown = (node.choices.visibility, node.views.len());
            json!([node.heading, node.body.source, summary, shown, node.defaults, tools])
        });
        let message = tree.message.as_ref().map(|message| &message.source);
        let carried = || tree.tools.iter().filter(|it| !it.is_built_in() && !it.is_added());
        let tools =
            carried().map(|guarded| json!([guarded.tool().brief_spec(), guarded.tool().effect()]));
        let counts =
            carried().map(|guarded| (guarded.tool().spec().name(), guarded.policies().count()));
        let policies: BTreeMap<_, _> = counts.filter(|(_, count)| *count > 0).collect();
        let settings = &tree.settings;
        let counts = [settings.feedback.len(), settings.completion.len()];
        let parts = [
            ("sections", json!([nodes.collect::<Value>(), message, tree.defaults])),
            ("tools", tools.collect()),
            ("output", json!(output.schema())),
            ("rules", json!([settings.revision, policies, counts])),
        ];
        let short =
            |(part, value): (&str, _)| (part.to_owned(), format!("{:.16}", Digest::of_json(value)));
        let source = settings.source_digest.map(|digest| (SOURCE, json!(digest)));
        Fingerprint(parts.into_iter().chain(source).map(short).collect())
    }
}
