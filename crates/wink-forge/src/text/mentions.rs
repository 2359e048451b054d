//! Finding a mention that a comment's author meant.

use pulldown_cmark::{Event, Parser, Tag, TagEnd, TextMergeStream};

/// Whether `body` mentions `name`, outside quotes, code and HTML. Case does not matter, and `name`
/// may begin with `@`.
///
/// ```
/// use wink_forge::text::mentions;
///
/// assert!(mentions("@Wink, please fix this", "wink"));
/// assert!(!mentions("> @wink, please fix this", "wink"));
/// assert!(!mentions("Ask @wink-admins, or write `@wink`", "wink"));
/// ```
pub fn mentions(body: &str, name: &str) -> bool {
    let name = name.strip_prefix('@').unwrap_or(name);
    if name.is_empty() {
        return false;
    }
    let mention = format!("@{name}").to_lowercase();
    let body = without_fenced_quotes(body);
    let mut depth = 0_usize;
    TextMergeStream::new(Parser::new(&body)).any(|event| {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => depth += 1,
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => {
                depth = depth.saturating_sub(1);
            }
            Event::Text(text) if depth == 0 => return has_word(&text.to_lowercase(), &mention),
            _ => {}
        }
        false
    })
}

/// GitLab quotes all that is between two lines of `>>>`.
fn without_fenced_quotes(body: &str) -> String {
    let mut is_quoted = false;
    let kept = body.lines().map(|line| {
        is_quoted ^= line.trim_end() == ">>>";
        if is_quoted { "" } else { line }
    });
    kept.collect::<Vec<_>>().join("\n")
}

fn has_word(text: &str, word: &str) -> bool {
    let continues = |c: char| c.is_ascii_alphanumeric() || "_-/".contains(c);
    text.match_indices(word).any(|(start, _)| {
        let after = &text[start + word.len()..];
        // A full stop may end the sentence, or be part of a longer name.
        !text[..start].ends_with(continues)
            && !after.strip_prefix('.').unwrap_or(after).starts_with(continues)
    })
}
