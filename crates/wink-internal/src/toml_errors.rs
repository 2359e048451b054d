//! What a TOML parser's errors leave unsaid.

/// The number of the line of `text` that has the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// Names an invisible character that is outside the strings and the comment of the line at `offset`, and
/// gives the remedy. It quotes nothing of the line, which may contain a secret.
pub fn invisible_character(text: &str, offset: usize) -> Option<String> {
    let start = text.get(..offset)?.rfind('\n').map_or(0, |end| end + 1);
    let (before, rest) = text.split_at(start);
    // The line begins inside a multi-line string.
    if ["\"", "'"].iter().any(|quote| before.matches(&quote.repeat(3)).count() % 2 == 1) {
        return None;
    }
    let mut quote = None;
    let mut characters = rest.lines().next()?.chars().zip(1_usize..);
    while let Some((character, column)) = characters.next() {
        match (quote, character) {
            (Some('"'), '\\') => _ = characters.next(),
            (Some(open), _) => quote = (open != character).then_some(open),
            (None, '"' | '\'') => quote = Some(character),
            (None, '#') => break,
            (None, _) => {
                if let Some(name) = name_of(character) {
                    let code = u32::from(character);
                    return Some(format!(
                        "column {column} has {name} (U+{code:04X}): delete it, or type a plain space"
                    ));
                }
            }
        }
    }
    None
}

fn name_of(character: char) -> Option<&'static str> {
    match character {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Some("a no-break space"),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}' => {
            Some("an invisible character")
        }
        _ => (character.is_whitespace() && !character.is_ascii()).then_some("a special space"),
    }
}
