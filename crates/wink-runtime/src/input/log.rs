//! Every decision that a run has had, with who made it.

use std::collections::HashMap;

use serde::Serialize;
use wink_core::Timestamp;

use super::{Decision, Pending};
use crate::journal::{Entry, InputGiven};

/// A decision as the journal has it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RecordedDecision {
    /// What was asked.
    pub request: Pending,
    /// What was said.
    pub decision: Decision,
    /// Who said it, if that is known.
    pub by: Option<String>,
    /// When.
    pub at: Timestamp,
}

#[derive(Debug, Default)]
pub(crate) struct DecisionLog {
    asked: HashMap<String, Pending>,
    pub(crate) decided: Vec<RecordedDecision>,
}

impl DecisionLog {
    pub(crate) fn apply(&mut self, entry: &Entry, at: Timestamp) {
        match entry {
            Entry::InputRequested(requested) => {
                self.asked.insert(requested.request.id.clone(), requested.request.clone());
            }
            Entry::InputGiven(InputGiven { id, decision, by }) => {
                let (decision, by) = (decision.clone(), by.clone());
                let request = self.asked.remove(id);
                self.decided.extend(request.map(|request| RecordedDecision {
                    request,
                    decision,
                    by,
                    at,
                }));
            }
            _ => {}
        }
    }
}
