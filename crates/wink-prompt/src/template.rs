//! Section bodies: dedented and parsed once, filled in at each render.
//!
//! The rules are those of Python's `textwrap.dedent`, `str.strip` and `string.Template`, so that
//! a prompt renders as it does in the Python original.

use wink_internal::placeholders::{self, Token};

use crate::BuildError;

/// A body with its placeholders found.
#[derive(Clone, Debug)]
pub(crate) struct Template {
    /// As the author wrote it.
    pub(crate) source: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Placeholder(String),
}

impl Template {
    /// Parses `source`, the value of `field`.
    pub(crate) fn parse(field: &'static str, source: &str) -> Result<Self, BuildError> {
        let dedented = dedent(source);
        let text = trim(&dedented);
        let mut pieces = Vec::new();
        for (offset, token) in placeholders::tokens(text) {
            pieces.push(match (token, token.name()) {
                (Token::Text(text), _) => Piece::Text(text.to_owned()),
                (_, Some(name)) => Piece::Placeholder(name.to_owned()),
                (_, None) => {
                    let fragment = placeholders::excerpt(text, offset);
                    let remedy = "write `${name}` for a param, or `$$` for a dollar sign";
                    let message = format!("`{fragment}` is not a placeholder: {remedy}");
                    return Err(BuildError::new(field, &fragment, message));
                }
            });
        }
        Ok(Self { source: source.to_owned(), pieces })
    }

    pub(crate) fn placeholders(&self) -> impl Iterator<Item = &str> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Placeholder(name) => Some(name.as_str()),
            Piece::Text(_) => None,
        })
    }

    /// Appends the body to `out`, calling `value` to append each placeholder's value.
    pub(crate) fn fill(&self, out: &mut String, mut value: impl FnMut(&str, &mut String)) {
        let start = out.len();
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => out.push_str(text),
                Piece::Placeholder(name) => value(name, out),
            }
        }
        out.truncate(start + out[start..].trim_end_matches(is_space).len());
        let padding = out.len() - start - out[start..].trim_start_matches(is_space).len();
        out.drain(start..start + padding);
    }
}

/// Python also counts the four ASCII separators as white space.
fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

/// Empties the lines that hold only spaces and tabs, and removes the indent that the rest share.
fn dedent(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let is_blank = |line: &str| indent(line) == line.len();
    let indents = text.split('\n').filter(|line| !is_blank(line)).map(|line| &line[..indent(line)]);
    let shared = indents.reduce(|shared, next| {
        &shared[..shared.bytes().zip(next.bytes()).take_while(|(a, b)| a == b).count()]
    });
    let margin = shared.map_or(0, str::len);
    let lines = text.split('\n').map(|line| if is_blank(line) { "" } else { &line[margin..] });
    lines.collect::<Vec<_>>().join("\n")
}
