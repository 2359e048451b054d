//! A prompt as a run's helper gets it: with fewer tools, and more to say.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wink_session::Snapshot;

use super::Bound;

/// How a helper's prompt differs from its parent's. Its serde form is part of the journal format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Narrowing {
    /// The only tools that it has, beside those that open sections.
    pub tools: Vec<String>,
    /// What follows its sections.
    pub text: String,
}

impl Bound {
    /// The prompt as a helper with `narrowing` gets it.
    #[must_use]
    pub fn narrowed(self, narrowing: Option<Arc<Narrowing>>) -> Self {
        Self { narrowing, ..self }
    }

    /// The locked sections that read otherwise in `state` than in a new run, as they do in `state`.
    pub fn locked_by_state(&self, state: &Snapshot) -> Vec<String> {
        let nodes = &self.tree.nodes;
        if !nodes.iter().any(|node| node.choices.locked) {
            return Vec::new();
        }
        let texts = |state: &Snapshot| -> Vec<String> {
            let shown = self.shown(state);
            let text = |at: usize| {
                let mut text = String::new();
                self.write(at, shown[at], state, &mut text);
                text
            };
            (0..nodes.len()).filter(|at| nodes[*at].choices.locked).map(text).collect()
        };
        let pairs = texts(state).into_iter().zip(texts(&Snapshot::default()));
        pairs.filter(|(now, new)| now != new && !now.is_empty()).map(|(now, _)| now).collect()
    }
}
