//! The mildest compaction that makes enough room.
//!
//! The kept part always begins at a reply, so calls and their results go or stay together.

use wink_core::Message;

use crate::journal::HistoryCompacted;
use crate::machine::{Machine, Window};

/// Shares of the window, in percent: where compaction starts, what it aims for, the most that is
/// kept as it is, and the least that is worth a summary.
const TRIGGER: u64 = 80;
const TARGET: u64 = 60;
const RECENT: u64 = 25;
const WORTHWHILE: u64 = 10;
const MIN_RESULT_BYTES: usize = 1000;
/// What any model is taken to hold, in tokens.
const SMALLEST_WINDOW: u64 = 4000;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    /// A request is about to be sent.
    Routine,
    /// The provider refused one as too long.
    Overflow,
    Demand,
}

pub(crate) struct Plan {
    pub(crate) how: HistoryCompacted,
    /// Whether `how` still needs its summary.
    pub(crate) summarises: bool,
    /// The tokens that a request can be trusted to hold.
    pub(crate) room: u64,
}

/// Gives `None` if there is no need, or nothing to gain. `limit` is the model's window.
pub(crate) fn plan(
    machine: &Machine,
    limit: Option<u64>,
    cause: Cause,
    reminders: impl FnOnce() -> Vec<String>,
) -> Option<Plan> {
    if cause == Cause::Routine && limit.is_none() {
        return None;
    }
    let window = machine.window();
    let tokens = machine.window().tokens();
    let room = match cause {
        Cause::Overflow => limit.unwrap_or(tokens).min(tokens),
        _ => limit.unwrap_or(tokens.saturating_mul(2).max(SMALLEST_WINDOW)),
    };
    if cause == Cause::Routine && tokens < share(room, TRIGGER) {
        return None;
    }
    let scale = Scale::of(window);
    let messages = window.history().messages();
    let recent = if cause == Cause::Demand { 0 } else { scale.bytes(share(room, RECENT)) };
    // With no reply left, the first message can still shed a request that a later one has replaced.
    let kept_from =
        recent_from(messages, recent).or((messages.len() > 1).then_some(messages.len()))?;
    let mut how = HistoryCompacted { kept_from, reminders: reminders(), ..Default::default() };
    let after = |how: &HistoryCompacted| {
        let mut trial = window.clone();
        trial.compact(how);
        window.prompt_tokens().saturating_add(scale.tokens(trial.message_bytes()))
    };
    if cause != Cause::Demand && after(&how) <= share(room, TARGET) {
        return Some(Plan { how, summarises: false, room });
    }

    let bytes = |messages: &[Message]| messages.iter().map(Window::size).sum::<u64>();
    let old = scale.tokens(bytes(&messages[1..kept_from]));
    let mut summarises =
        kept_from > 1 && (cause != Cause::Routine || old >= share(room, WORTHWHILE));
    let left = after(&HistoryCompacted { summary: summarises.then(String::new), ..how.clone() });
    if cause != Cause::Demand && left > share(room, TRIGGER) {
        let excess = scale.bytes(left - share(room, TARGET));
        how.max_result_bytes = result_cap(&messages[kept_from..], excess);
    }
    if !summarises && how.max_result_bytes.is_none() {
        // All that is left is to summarise the latest reply too.
        let latest = scale.tokens(bytes(&messages[kept_from..]));
        summarises = !machine.needs_last_reply()
            && match cause {
                Cause::Routine => tokens > room && latest >= share(room, RECENT),
                Cause::Overflow => true,
                Cause::Demand => messages.iter().any(|message| matches!(message, Message::Tool(_))),
            };
        how.kept_from = messages.len();
    }
    (summarises || how.max_result_bytes.is_some()).then_some(Plan { how, summarises, room })
}

fn share(tokens: u64, percent: u64) -> u64 {
    tokens.saturating_mul(percent) / 100
}

/// The earliest reply from which on the messages fit in `bytes`, or else the latest reply.
fn recent_from(messages: &[Message], bytes: u64) -> Option<usize> {
    let mut from = None;
    let mut total = 0;
    for (at, message) in messages.iter().enumerate().skip(1).rev() {
        total += Window::size(message);
        if total > bytes && from.is_some() {
            break;
        }
        from = matches!(message, Message::Assistant(_)).then_some(at).or(from);
    }
    from
}

/// The size to cut the results among `messages` to, so as to save `excess` bytes, if any is longer.
fn result_cap(messages: &[Message], excess: u64) -> Option<usize> {
    let results = messages.iter().filter(|message| matches!(message, Message::Tool(_)));
    let sizes: Vec<_> = results.map(Window::size).collect();
    let each = sizes.iter().sum::<u64>().saturating_sub(excess).checked_div(sizes.len() as u64)?;
    let cap = usize::try_from(each).ok()?.max(MIN_RESULT_BYTES);
    // A result that has been cut is a little over, by the note that says so.
    sizes.iter().any(|size| *size > cap as u64 + 200).then_some(cap)
}

/// Converts between bytes and tokens at the rate of one conversation's messages.
#[derive(Clone, Copy)]
struct Scale {
    tokens: u64,
    bytes: u64,
}

impl Scale {
    fn of(window: &Window) -> Self {
        let tokens = window.tokens().saturating_sub(window.prompt_tokens());
        Self { tokens: tokens.max(1), bytes: window.message_bytes().max(1) }
    }

    fn tokens(self, bytes: u64) -> u64 {
        bytes.saturating_mul(self.tokens) / self.bytes
    }

    fn bytes(self, tokens: u64) -> u64 {
        tokens.saturating_mul(self.bytes) / self.tokens
    }
}
