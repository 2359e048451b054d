//! Parsing TOML, with errors that name the line and the remedy.

use serde::de::DeserializeOwned;

/// A mistake in a TOML text.
#[derive(Debug)]
pub struct TomlError {
    /// The number of its line.
    pub line: usize,
    /// What is wrong. Unlike the parser's own text it does not quote the line, which may contain a secret.
    pub message: String,
}

/// Reads `text` as a `T`.
///
/// # Errors
///
/// Fails if it is not TOML, or does not fit `T`.
pub fn parse_toml<T: DeserializeOwned>(text: &str) -> Result<T, TomlError> {
    toml::from_str(text).map_err(|error| {
        let at = error.span().unwrap_or_default().start;
        let is_unknown = error.message().starts_with("unknown field");
        let message = match is_unknown.then(|| top_level_key::<T>(text, at)).flatten() {
            Some(key) => format!(
                "unknown key `{key}` in this table: it is a top-level key, so move it above the \
                 first table"
            ),
            None => invisible_character(text, at).unwrap_or_else(|| reword(error.message())),
        };
        TomlError { line: line_at(text, at), message }
    })
}

/// The number of the line of `text` that has the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1
}

/// The key that is set at `offset`, if a `T` takes it with that value at its top level.
fn top_level_key<T: DeserializeOwned>(text: &str, offset: usize) -> Option<String> {
    /// How many lines of a value are read.
    const MAX_LINES: usize = 200;
    let rest = text.get(offset..)?;
    let ends = rest.match_indices('\n').map(|(at, _)| at + 1).chain([rest.len()]);
    let (pair, table) = ends
        .take(MAX_LINES)
        .find_map(|end| Some((&rest[..end], toml::from_str::<toml::Table>(&rest[..end]).ok()?)))?;
    let fault = toml::from_str::<T>(pair).err();
    let fits = fault.is_none_or(|it| it.message().starts_with("missing field"));
    table.keys().next().filter(|_| fits).cloned()
}

/// Puts serde's complaints in the words of a TOML file, with a remedy.
fn reword(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let name = quoted.next().unwrap_or_default();
    let what = match message.split(" `").next() {
        Some("missing field") => return format!("the key `{name}` is missing: add `{name} = …`"),
        Some("unknown field") => "key",
        Some("unknown variant") => "value",
        _ => {
            let plain = message
                .replace("a sequence", "a list: write it as `[\"a\", \"b\"]`")
                .replace("f64", "a number");
            let plain = plain.replace("a nonzero u32", "a whole number from 1");
            let plain = plain.replace("a nonzero usize", "a whole number from 1");
            return plain.replace("a nonzero u64", "a whole number from 1");
        }
    };
    let known: Vec<_> = quoted.collect();
    let guess = crate::suggest::closest(name, known.iter().copied());
    let guess = guess.map(|near| format!("did you mean `{near}`? ")).unwrap_or_default();
    format!("unknown {what} `{name}`: {guess}Use one of `{}`", known.join("`, `"))
        .replace(": Use", ": use")
}

/// Names an invisible character that is outside the strings and the comment of the line at `offset`, and
/// gives the remedy.
fn invisible_character(text: &str, offset: usize) -> Option<String> {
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
