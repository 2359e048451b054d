//! Putting the calls of one reply back in the model's order. Most programs make them all at once.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;
use wink_core::ToolCall;

use crate::protocol::{Action, AnnouncedCall, Answer};

/// How long a call waits for an earlier one, or for its own announcement, while nothing is heard.
pub(super) const ORDER_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(super) struct Order {
    /// The calls that the model has written, and that have not been passed on.
    announced: VecDeque<AnnouncedCall>,
    /// The ids of those that have, as a program may announce a call again.
    passed: Vec<String>,
    held: VecDeque<(ToolCall, Answer)>,
    /// Whether a call may come before its announcement.
    pub(super) announces_late: bool,
}

impl Order {
    pub(super) fn announce(&mut self, call: AnnouncedCall) {
        match self.announced.iter_mut().find(|known| known.id == call.id) {
            Some(known) => *known = call,
            None if self.passed.contains(&call.id) => {}
            None => self.announced.push_back(call),
        }
    }

    /// Notes that the call `id` is over, whether or not it ever came.
    pub(super) fn close(&mut self, id: &str) {
        self.announced.retain(|known| known.id != id);
        self.passed.retain(|passed| passed != id);
    }

    pub(super) fn hold(&mut self, call: ToolCall, answer: Answer) {
        self.held.push_back((call, answer));
    }

    pub(super) fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    /// The call whose turn it is. Once the wait `has_timed_out`, that is the best of those that came.
    pub(super) fn release(&mut self, has_timed_out: bool) -> Option<Action> {
        let place = |(call, _): &(ToolCall, Answer)| {
            let arguments = call.arguments.parse::<Value>().unwrap_or_default();
            self.announced.iter().position(|it| it.name == call.name && it.arguments == arguments)
        };
        let places = self.held.iter().map(place).enumerate();
        let unknown = if self.announces_late { usize::MAX } else { 0 };
        let (at, place) = places.min_by_key(|(_, place)| place.unwrap_or(unknown))?;
        if place.unwrap_or(unknown) > 0 && !has_timed_out {
            return None;
        }
        self.passed.extend(place.and_then(|place| self.announced.remove(place)).map(|it| it.id));
        self.held.remove(at).map(|(call, answer)| Action::Call(call, answer))
    }
}
