//! Finding `$name`, `${name}` and `$$` in a template, as Python's `string.Template` does.

/// One part of a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// Text to keep. An escaped dollar sign is `Text("$")`.
    Text(&'a str),
    /// The name in `$name`.
    Bare(&'a str),
    /// Whatever stands between the braces of `${…}`, which may be no valid name.
    Braced(&'a str),
    /// A `$` that starts nothing, or whose brace is never closed.
    Stray,
}

impl<'a> Token<'a> {
    /// The param that it stands for, if it is a placeholder with a valid name.
    pub fn name(self) -> Option<&'a str> {
        match self {
            Self::Bare(name) | Self::Braced(name) if is_name(name) => Some(name),
            _ => None,
        }
    }
}

/// The tokens of `template`, each with the offset at which it starts.
pub fn tokens(template: &str) -> impl Iterator<Item = (usize, Token<'_>)> {
    let last_brace = template.rfind('}');
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = template.get(start..).filter(|rest| !rest.is_empty())?;
        let (token, length) = match rest.strip_prefix('$') {
            None => {
                let length = rest.find('$').unwrap_or(rest.len());
                (Token::Text(&rest[..length]), length)
            }
            Some(after) if after.starts_with('$') => (Token::Text("$"), 2),
            Some(after) if after.starts_with('{') && last_brace > Some(start) => {
                let end = after.find('}')?;
                (Token::Braced(&after[1..end]), end + 2)
            }
            Some(after) => match after.split(|c| !is_in_name(c)).next() {
                Some(name) if is_name(name) => (Token::Bare(name), name.len() + 1),
                _ => (Token::Stray, 1),
            },
        };
        start += length;
        Some((start - length, token))
    })
}

/// The start of the mistake at `offset`, to quote in a message.
pub fn excerpt(template: &str, offset: usize) -> String {
    template[offset..].chars().take(12).take_while(|c| !c.is_whitespace()).collect()
}

/// Whether `text` has only ASCII letters, digits and `_`, and does not start with a digit.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_in_name)
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
