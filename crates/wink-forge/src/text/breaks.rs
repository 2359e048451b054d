//! Where a zero-width space stops text from being taken as an instruction.
//!
//! The rules look only at neighbouring characters, and not at Markdown's structure. So they hold
//! however a forge parses the text, and in titles and commit messages, which are not Markdown.

use super::MARKER_START;

pub(super) const BREAK: char = '\u{200b}';

/// What stands before the number in the URL of an issue or a pull request.
const URL_PARTS: [&str; 7] =
    ["issues", "incident", "work_items", "pull", "pulls", "merge_requests", "epics"];
const CLOSING_STEMS: [&str; 4] = ["clos", "fix", "resolv", "implement"];
/// What follows `[` in GitLab's references, and in the phrases that switch CI off.
const BRACKETED: [&str; 8] =
    ["issue:", "work_item:", "epic:", "skip ", "skip-", "skip_", "ci skip", "no ci"];

/// `text` with plain line endings, and without characters that hide or reorder what a person reads.
pub(super) fn visible(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let shown = text.chars().filter_map(|c| match c {
        '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some('\n'),
        '\n' | '\t' => Some(c),
        BREAK
        | '\u{2060}'..='\u{2069}'
        | '\u{202a}'..='\u{202e}'
        | '\u{feff}'
        | '\u{e0000}'..='\u{e007f}' => None,
        _ => (!c.is_control()).then_some(c),
    });
    shown.collect()
}

/// `line` with a break wherever `is_needed`, which is given the text before and after each place.
pub(super) fn insert(line: &str, is_needed: fn(&str, &str) -> bool) -> String {
    let mut broken = String::with_capacity(line.len());
    for (index, c) in line.char_indices() {
        broken.push(c);
        let (before, after) = line.split_at(index + c.len_utf8());
        if is_needed(before, after) {
            broken.push(BREAK);
        }
    }
    broken
}

/// Whether this place is inside something that forges or bots act on even in a block of code.
pub(super) fn in_command(before: &str, after: &str) -> bool {
    let mut chars = before.chars();
    let last = chars.next_back();
    let earlier = chars.as_str();
    let has_number = after.starts_with(|c: char| c.is_ascii_digit());
    match last {
        Some('@') => {
            after.starts_with(is_word) && !earlier.ends_with(|c: char| c.is_ascii_alphanumeric())
        }
        Some('#' | '!') => has_number,
        Some('/') if earlier.trim_end().is_empty() => {
            after.starts_with(is_word) && !after.trim_start_matches(is_word).starts_with('/')
        }
        Some('/') if has_number => {
            URL_PARTS.iter().any(|part| ends_with(earlier.trim_end_matches('\\'), part))
        }
        Some('-') if has_number => is_issue_key(earlier.trim_end_matches('\\')),
        Some('<') => after.starts_with(&MARKER_START[1..]),
        _ => false,
    }
}

/// Whether this place is inside a command, or inside markup that can hide text or load something.
pub(super) fn in_command_or_markup(before: &str, after: &str) -> bool {
    let next = after.chars().next();
    // At the end of the text, whatever the caller appends comes next.
    let is_joined = next.is_none_or(|c| !c.is_whitespace());
    in_command(before, after)
        || match before.chars().next_back() {
            Some('@') => is_joined,
            Some('<') => next.is_none_or(|c| c.is_ascii_alphabetic() || "/!?".contains(c)),
            // An entity could spell any of the rest.
            Some('&') => {
                let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric());
                next == Some('#') || rest.starts_with(';')
            }
            Some('!' | '\\') => next == Some('['),
            Some(']') => matches!(next, Some('(' | ':')),
            Some('[') => {
                next == Some('[')
                    || starts_with(after, "actions skip")
                    || BRACKETED.iter().any(|start| starts_with(after, start))
            }
            Some('$') => next == Some('$'),
            Some('>') => after.starts_with(">>"),
            Some(':') => starts_with(after, ":include"),
            Some('-') => ends_with(before, "skip-") && starts_with(after, "checks"),
            _ => false,
        }
}

/// Whether `-12` after this text is a reference: `GH-12`, or another tracker's `Fixes SHOP-12`.
fn is_issue_key(before: &str) -> bool {
    let rest = before.trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let key = &before[rest.len()..];
    if key.eq_ignore_ascii_case("gh") || key.eq_ignore_ascii_case("gl") {
        return true;
    }
    if !key.starts_with(|c: char| c.is_ascii_uppercase()) {
        return false;
    }
    // A keyword can be followed by a list, so it need not be the word before.
    let start = rest.floor_char_boundary(rest.len().saturating_sub(200));
    let near = rest[start..].to_ascii_lowercase();
    CLOSING_STEMS.iter().any(|stem| near.contains(stem))
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

fn starts_with(text: &str, start: &str) -> bool {
    text.get(..start.len()).is_some_and(|part| part.eq_ignore_ascii_case(start))
}

fn ends_with(text: &str, end: &str) -> bool {
    let part = text.len().checked_sub(end.len()).and_then(|start| text.get(start..));
    part.is_some_and(|part| part.eq_ignore_ascii_case(end))
}
