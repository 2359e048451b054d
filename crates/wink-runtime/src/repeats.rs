//! Notices a model that is going in circles.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;
use wink_core::{Content, Part, ToolCall};

/// The calls of a run so far. A call is a repeat if its tool, arguments and result are all the
/// same as an earlier one's, so reading a file again after changing it is not.
#[derive(Debug, Default)]
pub(crate) struct Repeats {
    /// The steps in which each call was first and last seen, by hash.
    seen: HashMap<u64, (u32, u32)>,
}

impl Repeats {
    /// Remembers a call of `step`, and gives the step of the one that it repeats.
    pub(crate) fn notice(&mut self, step: u32, call: &ToolCall, result: &Content) -> Option<u32> {
        let mut hasher = DefaultHasher::new();
        call.name.hash(&mut hasher);
        // Parsing makes spacing and the order of keys irrelevant.
        match call.arguments.parse::<Value>() {
            Ok(arguments) => arguments.hash(&mut hasher),
            Err(_) => call.arguments.hash(&mut hasher),
        }
        for part in result.parts() {
            match part {
                Part::Text(text) => text.hash(&mut hasher),
                Part::Image(image) => image.base64.hash(&mut hasher),
                _ => {}
            }
        }
        let known = self.seen.len();
        let seen = self.seen.entry(hasher.finish()).and_modify(|seen| seen.1 = step);
        let (first, _) = *seen.or_insert((step, step));
        (self.seen.len() == known).then_some(first)
    }

    /// Forgets the calls of the steps up to `step`, which the model has reason to make again.
    pub(crate) fn forget(&mut self, step: u32) {
        self.seen.retain(|_, (_, last)| *last > step);
    }
}
