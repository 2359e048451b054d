//! Comparing and laying out what people write.

/// The words of `text` in lower case, joined by single spaces.
pub(crate) fn plain(text: &str) -> String {
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect::<Vec<_>>().join(" ")
}

/// Whether two names differ only in case and separators.
pub(crate) fn is_same(one: &str, other: &str) -> bool {
    plain(one) == plain(other)
}

/// Whether `text`, which is [`plain`], has the words of `phrase` in a row. Scripts that join
/// particles to words, or use no spaces, match anywhere.
pub(crate) fn mentions(text: &str, phrase: &str) -> bool {
    match plain(phrase) {
        phrase if phrase.is_empty() => false,
        phrase if phrase.is_ascii() => format!(" {text} ").contains(&format!(" {phrase} ")),
        phrase => text.contains(&phrase),
    }
}

/// A Markdown list. No line of an item can pass for a heading, or for another item.
pub(crate) fn bullets(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let bullet = |item: &str| format!("- {}", item.trim().replace('\n', "\n  "));
    items.into_iter().map(|item| bullet(item.as_ref())).collect::<Vec<_>>().join("\n")
}

/// Each list that has items under its heading, as paragraphs.
pub(crate) fn headed<'a>(lists: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let filled = lists.into_iter().filter(|(_, list)| !list.is_empty());
    filled.map(|(heading, list)| format!("{heading}\n{list}")).collect::<Vec<_>>().join("\n\n")
}

/// `text` as a section's template that has no placeholders.
pub(crate) fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

/// About how many tokens so many bytes of prose take.
pub(crate) fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

/// The end of `text`, in about `bytes` at most.
pub(crate) fn tail(text: &str, bytes: usize) -> String {
    let start = text.ceil_char_boundary(text.len().saturating_sub(bytes));
    format!("{}{}", if start > 0 { "…" } else { "" }, &text[start..])
}

/// The start of `text` on one line, without secrets. They go first, so that the cut splits none.
pub(crate) fn excerpt(text: &str, chars: usize) -> String {
    let text = wink_internal::redact::shapes::redact(text);
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
