//! Short forms and diffs of text. The page itself spells out the characters that would not show.

/// The start of `text`, as one line of about `width` characters at most.
pub(super) fn preview(text: &str, width: usize) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    let start: String = chars.by_ref().take(width).collect();
    start + if chars.next().is_some() { "…" } else { "" }
}

/// The hunks between two texts whose last lines have no line ending.
pub(super) fn hunks(before: &str, after: &str) -> String {
    let lines = |text: &str| if text.is_empty() { String::new() } else { format!("{text}\n") };
    wink_fs::diff_hunks(&lines(before), &lines(after))
}
