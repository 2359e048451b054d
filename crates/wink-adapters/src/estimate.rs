//! A guess at the tokens of a text, for a tokenizer that is not at hand. It errs on the high side.

use wink_core::{Content, Message, Part, ReplyPart};

/// What a chat template puts around a message or a call.
const FRAME_TOKENS: u64 = 12;
const MEDIA_TOKENS: u64 = 1000;

pub(crate) fn likely_in(message: &Message) -> u64 {
    let in_part =
        |part: &Part| if let Part::Text(text) = part { likely_tokens(text) } else { MEDIA_TOKENS };
    let in_content = |content: &Content| content.parts().iter().map(in_part).sum();
    let in_reply = |part: &ReplyPart| match part {
        ReplyPart::Text(text) => likely_tokens(text),
        ReplyPart::Call(call) => FRAME_TOKENS + likely_tokens(&call.arguments),
        ReplyPart::Opaque(opaque) => likely_tokens(&opaque.data.to_string()),
        _ => 0,
    };
    FRAME_TOKENS
        + match message {
            Message::User(content) => in_content(content),
            Message::Tool(result) => in_content(&result.content),
            Message::Assistant(parts) => parts.iter().map(in_reply).sum(),
            _ => 0,
        }
}

/// Tokenizers split text where its kind of character changes. Most then give each digit a token.
pub(crate) fn likely_tokens(text: &str) -> u64 {
    let continues = |a: &u8, b: &u8| match a {
        b' ' => b.is_ascii() && !b.is_ascii_digit() && !b.is_ascii_control(),
        _ if a.is_ascii_alphabetic() => b.is_ascii_lowercase(),
        _ if a.is_ascii_punctuation() => b.is_ascii_punctuation(),
        _ => !a.is_ascii() && !b.is_ascii(),
    };
    let tokens = |run: &[u8]| match run.trim_ascii() {
        [] => 1,
        word @ [.., last] => {
            let bytes_each = if last.is_ascii_alphabetic() { 7 } else { 2 };
            word.len().div_ceil(bytes_each) + usize::from(run.len() > word.len() + 1)
        }
    };
    text.as_bytes().chunk_by(continues).map(tokens).sum::<usize>() as u64
}
