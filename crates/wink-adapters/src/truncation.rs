//! Notices a server that cut an overlong prompt and answered what was left, as Ollama does.
//!
//! Such a server says nothing, but counts only the tokens that it kept. So its count is held against
//! one that no tokenizer or chat template could go below. That cannot show the loss of one short message,
//! which may be the task. So where the window is known, a prompt that may not fit is not sent.

use wink_core::{History, Message, ModelErrorKind, Part, ReplyPart, Request};

use crate::Result;
use crate::estimate::{likely_in, likely_tokens};
use crate::fault::{Cause, RequestError};

/// A count below this is no server's window, so it is taken for a count that is not kept at all.
const MIN_TOKENS: u64 = 128;
/// What a template's own markers may differ by from one request to the next.
const MARGIN_TOKENS: u64 = 32;
/// No token of letters and digits is longer, but for rare ones that the margin covers.
const MAX_TOKEN_BYTES: usize = 16;
const MIN_WINDOW: u64 = 2048;

/// How closely a server's counts are watched.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Watch {
    /// The server is known to cut prompts, and to count all that it keeps.
    EveryReply,
    /// A low count may only leave out cached tokens. It is believed if it is the size of a window.
    FullWindows,
}

/// The last count for a history, which is kept in it.
struct Counted {
    model: String,
    messages: usize,
    tools: usize,
    tokens: u64,
}

/// The [least](least_tokens) and the [few](few_tokens) tokens of a history's first `messages`. They
/// are kept in it, so that no message is read twice.
#[derive(Clone, Copy)]
struct TokenBounds {
    messages: usize,
    least: u64,
    few: u64,
}

impl TokenBounds {
    fn of(history: &History) -> Self {
        let prompt = history.instructions();
        let start = || Self { messages: 0, least: least_tokens(prompt), few: few_tokens(prompt) };
        let mut bounds = history.take_encoded::<Self>().map_or_else(start, |kept| *kept);
        for message in history.messages().iter().skip(bounds.messages) {
            bounds.messages += 1;
            bounds.least += least_in(message, least_tokens);
            bounds.few += least_in(message, few_tokens);
        }
        history.keep_encoded(Box::new(bounds));
        bounds
    }
}

impl Watch {
    /// Checks the input `tokens` that `model` reported for `request`, which offered `tools`.
    pub(crate) fn check(
        self,
        model: &str,
        request: Request<'_>,
        tools: usize,
        tokens: u64,
    ) -> Result<()> {
        if tokens < MIN_TOKENS || self == Self::FullWindows && !fills_a_window(tokens) {
            return Ok(());
        }
        let history = request.history;
        let messages = history.messages();
        let last = history.take_encoded::<Counted>();
        let grown = last
            .as_ref()
            .filter(|last| self == Self::EveryReply && last.model == model && last.tools == tools)
            .and_then(|last| last.grown_to(history));
        let whole = TokenBounds::of(history);
        let mut floor = grown.unwrap_or(whole.least);
        if fills_a_window(tokens) {
            floor = floor.max(whole.few);
        }
        if tokens.saturating_add(MARGIN_TOKENS) < floor {
            if let Some(last) = last {
                history.keep_encoded(last);
            }
            let detail = format!("it read {tokens} tokens of at least {floor}");
            let kind = ModelErrorKind::ContextOverflow;
            return Err(RequestError::new(kind, Cause::CutPrompt, detail));
        }
        let model = model.to_owned();
        let messages = messages.len();
        history.keep_encoded(Box::new(Counted { model, messages, tools, tokens }));
        Ok(())
    }
}

/// Checks that `request`, which offers `tools`, is likely to fit in the `window` of `model`.
pub(crate) fn check_fit(
    model: &str,
    request: Request<'_>,
    tools: usize,
    window: u64,
) -> Result<()> {
    let history = request.history;
    let last = history.take_encoded::<Counted>();
    let (counted, tokens) =
        if let Some(last) = last.as_ref().filter(|it| it.model == model && it.tools == tools) {
            (last.messages, last.tokens)
        } else {
            let specs = serde_json::to_string(&request.tools[..tools]).unwrap_or_default();
            (0, likely_tokens(history.instructions()) + likely_tokens(&specs))
        };
    if let Some(last) = last {
        history.keep_encoded(last);
    }
    let tokens = tokens + history.messages().iter().skip(counted).map(likely_in).sum::<u64>();
    if tokens <= window - window / 16 {
        return Ok(());
    }
    let detail = format!("it has about {tokens} tokens, and the window {window}");
    Err(RequestError::new(ModelErrorKind::ContextOverflow, Cause::WouldCut, detail))
}

impl Counted {
    /// The least that the count has become. Only a run of calls and results is sure to add to it:
    /// around a user's message, templates move the tools and drop earlier reasoning.
    fn grown_to(&self, history: &History) -> Option<u64> {
        let (counted, added) = history.messages().split_at_checked(self.messages)?;
        let only_grows = matches!(counted.last(), Some(Message::Tool(_)))
            && !added.iter().any(|message| matches!(message, Message::User(_)));
        only_grows.then(|| {
            self.tokens.saturating_add(added.iter().map(|it| least_in(it, least_tokens)).sum())
        })
    }
}

/// Windows are multiples of 1,024, and a server that cuts keeps all or half of one, within a few tokens.
fn fills_a_window(tokens: u64) -> bool {
    let nearby = tokens.saturating_add(8);
    nearby >= MIN_WINDOW && nearby % 1024 <= 16
}

/// A reply's text is left out, since a template may drop the reasoning in it.
fn least_in(message: &Message, count: fn(&str) -> u64) -> u64 {
    let in_part = |part: &Part| if let Part::Text(text) = part { count(text) } else { 0 };
    let in_call = |part: &ReplyPart| match part {
        // The escapes of JSON, such as `\n`, may be gone when a template writes the arguments.
        ReplyPart::Call(call) => count(&call.arguments) / 2,
        _ => 0,
    };
    match message {
        Message::User(content) => content.parts().iter().map(in_part).sum(),
        Message::Tool(result) => result.content.parts().iter().map(in_part).sum(),
        Message::Assistant(parts) => parts.iter().map(in_call).sum(),
        _ => 0,
    }
}

/// Tokenizers split text into words first, so each word takes a token or more.
fn least_tokens(text: &str) -> u64 {
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'' && c != '_');
    let words = words.filter(|word| word.contains(char::is_alphanumeric));
    words.map(|word| (word.len() / MAX_TOKEN_BYTES).max(1) as u64).sum()
}

/// Fewer tokens than real text takes: one for five marks, or for two characters of Chinese, Japanese
/// or Korean. It is no true floor, so it serves only a count that is already suspect.
fn few_tokens(text: &str) -> u64 {
    let mut last = ' ';
    let marks =
        text.chars().filter(|&c| std::mem::replace(&mut last, c) != c && !c.is_whitespace());
    marks.map(|c| if c >= '\u{2e80}' { 5 } else { 2 }).sum::<u64>() / 10
}
