//! The tools that a person has denied for the rest of a tree of runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Inputs;

/// Each tool with the reason. The root's journal is the record, and its children share this copy, so
/// that a denial reaches the calls that would ask nobody.
#[derive(Clone, Debug, Default)]
pub(crate) struct DeniedTools(Arc<Mutex<BTreeMap<String, String>>>);

impl DeniedTools {
    pub(crate) fn learn(&self, inputs: &Inputs) {
        self.0.lock().extend(inputs.denied_tools().clone());
    }

    pub(crate) fn reason(&self, tool: &str) -> Option<String> {
        self.0.lock().get(tool).cloned()
    }
}
