//! Notices a model that is going in circles.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;
use wink_core::{Content, Part, ToolCall};

/// What differs between two runs of one command and means nothing: durations, times of day, ids,
/// addresses, process ids, seeds and temporary files. Other numbers may be progress.
const NOISE: &str = r"(?x-u)
    [0-9]+(\.[0-9]+)?\x20?([mnu]?s|\xC2\xB5s|secs?|(milli)?seconds?|m[0-9.]+s)\b
  | [0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.,][0-9]+)?|\.[0-9]+) | \b1[6-9][0-9]{8}([0-9]{3}){0,3}(\.[0-9]+)?\b
  | [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} | \b0x[0-9a-f]{6,}\b | \btask-[0-9a-f]{12}\b
  | \b[0-9]{0,9}[a-f][0-9a-f]{7,30}\b | \b(req|request|trace|msg)[_-][0-9A-Za-z]{8,}
  | (?i:\b(pid|seed|duration|elapsed)[_a-z]*[\x20:=\x22]+[0-9.]+) | '\x20\([0-9]+\)\x20panicked
  | \bline\x20[0-9]+:\x20+[0-9]+\x20 | (127\.0\.0\.1|localhost):[0-9]{5}
  | /pytest-[0-9]+ | /(tmp|T)/[\w.-]+ | /\.?tmp[._-]?\w{6,}";

/// A result that compaction took away may be fetched again so often, and be no repeat.
const MAX_REFETCHES: u32 = 1;

#[derive(Debug, Default)]
pub(crate) struct Repeats {
    /// The hash of every call so far. Most calls are made once, and so their results are never read:
    /// the first result waits here with its step, until the call comes again or the result is forgotten.
    calls: HashMap<u64, Option<(u32, Content)>>,
    /// By the hash of a call and its result.
    seen: HashMap<u64, Seen>,
    /// The results of the steps up to this one have left the conversation.
    forgotten: Option<u32>,
}

#[derive(Debug)]
struct Seen {
    first: u32,
    last: u32,
    refetches: u32,
    /// The hash of the first result, with its noise.
    exact: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Repeat {
    /// The step of the call that it repeats.
    pub(crate) step: u32,
    pub(crate) is_exact: bool,
}

impl Repeats {
    /// Notes a call of `step`.
    pub(crate) fn notice(
        &mut self,
        step: u32,
        call: &ToolCall,
        result: &Content,
    ) -> Option<Repeat> {
        let call = hash_call(call);
        let first = match self.calls.entry(call) {
            Entry::Vacant(new) => {
                new.insert(Some((step, result.clone())));
                return None;
            }
            Entry::Occupied(mut known) => known.get_mut().take(),
        };
        if let Some((step, result)) = first {
            self.compare(step, call, &result);
        }
        self.compare(step, call, result)
    }

    /// Notes the result of the call with this hash, and looks for an earlier one like it.
    fn compare(&mut self, step: u32, call: u64, result: &Content) -> Option<Repeat> {
        let exact = BuildHasherDefault::<DefaultHasher>::default().hash_one(result.text());
        let known = self.seen.len();
        let key = hash_result(call, result);
        let seen =
            self.seen.entry(key).or_insert(Seen { first: step, last: step, refetches: 0, exact });
        let last = std::mem::replace(&mut seen.last, step);
        if self.forgotten.is_some_and(|gone| last <= gone) && seen.refetches < MAX_REFETCHES {
            (seen.first, seen.refetches) = (step, seen.refetches + 1);
            return None;
        }
        let repeat = Repeat { step: seen.first, is_exact: seen.exact == exact };
        (self.seen.len() == known).then_some(repeat)
    }

    /// Notes that the model no longer has the results up to `step`.
    pub(crate) fn forget(&mut self, step: u32) {
        // This frees their memory.
        let waiting =
            self.calls.iter_mut().filter_map(|(call, first)| Some((*call, first.take()?)));
        for (call, (step, result)) in waiting.collect::<Vec<_>>() {
            self.compare(step, call, &result);
        }
        self.forgotten = self.forgotten.max(Some(step));
    }
}

fn hash_call(call: &ToolCall) -> u64 {
    let mut hasher = DefaultHasher::new();
    call.name.hash(&mut hasher);
    match call.arguments.parse::<Value>() {
        Ok(arguments) => arguments.hash(&mut hasher),
        Err(_) => call.arguments.hash(&mut hasher),
    }
    hasher.finish()
}

fn hash_result(call: u64, result: &Content) -> u64 {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(NOISE).ok());
    let mut hasher = DefaultHasher::new();
    call.hash(&mut hasher);
    for part in result.parts() {
        match part {
            Part::Text(text) => {
                let pieces = PATTERN.iter().flat_map(|noise| noise.split(text.as_bytes()));
                pieces.for_each(|piece| piece.hash(&mut hasher));
            }
            Part::Image(image) => image.base64.hash(&mut hasher),
            Part::Document(document) => document.base64.hash(&mut hasher),
            _ => {}
        }
    }
    hasher.finish()
}
