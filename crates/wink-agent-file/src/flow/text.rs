//! Text with references in it, such as `${param}` and `${stage.output}`.

use serde_json::Value;
use wink_internal::placeholders::{Token, tokens};

/// A value, and each text in it by its JSON pointer.
pub(crate) struct Template {
    pub(crate) value: Value,
    pub(crate) texts: Vec<(String, Vec<Piece>)>,
}

impl Template {
    pub(crate) fn new<E>(
        value: Value,
        mut parse: impl FnMut(&str) -> Result<Vec<Piece>, E>,
    ) -> Result<Self, E> {
        let mut texts = Vec::new();
        let mut left = vec![(String::new(), &value)];
        while let Some((at, part)) = left.pop() {
            let below = |key: &str| format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
            match part {
                Value::String(text) => texts.push((at, parse(text)?)),
                Value::Array(list) => {
                    left.extend(list.iter().enumerate().map(|(n, it)| (format!("{at}/{n}"), it)));
                }
                Value::Object(table) => left.extend(table.iter().map(|(key, it)| (below(key), it))),
                _ => {}
            }
        }
        Ok(Self { value, texts })
    }
}

pub(crate) enum Piece {
    Plain(String),
    Reference(Reference),
}

pub(crate) enum Reference {
    Param(String),
    Stage(String, Part),
}

/// What is read of a stage.
pub(crate) enum Part {
    /// With the keys that lead into it.
    Output(Vec<String>),
    /// Its output in the round before this one, with the keys that lead into that.
    Previous(Vec<String>),
    Round,
    Transcript,
    Messages,
}

pub(crate) fn parse(text: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    for (offset, token) in tokens(text) {
        let name = match token {
            Token::Braced(name) => name,
            Token::Text(plain) => {
                pieces.push(Piece::Plain(plain.to_owned()));
                continue;
            }
            Token::Bare(_) => {
                return Err("write `${name}` for a param, or `$$` for a dollar sign".to_owned());
            }
            Token::Stray if text[offset..].starts_with("${") => {
                return Err("a `${` is never closed: write `$$` for a dollar sign".to_owned());
            }
            Token::Stray => {
                pieces.push(Piece::Plain("$".to_owned()));
                continue;
            }
        };
        pieces.push(Piece::Reference(reference(name)?));
    }
    Ok(pieces)
}

fn reference(name: &str) -> Result<Reference, String> {
    let Some((stage, rest)) = name.trim().split_once('.') else {
        return Ok(Reference::Param(name.trim().to_owned()));
    };
    let owned = |keys: &[&str]| keys.iter().map(|key| (*key).to_owned()).collect();
    let part = match rest.split('.').collect::<Vec<_>>()[..] {
        ["output", ref keys @ ..] => Part::Output(owned(keys)),
        ["previous", ref keys @ ..] => Part::Previous(owned(keys)),
        ["round"] => Part::Round,
        ["transcript"] => Part::Transcript,
        ["messages"] => Part::Messages,
        _ => {
            return Err(format!(
                "`${{{name}}}` reads nothing: use a stage's `.output`, `.transcript` or \
                 `.messages`, or in a loop its `.previous` or `.round`"
            ));
        }
    };
    Ok(Reference::Stage(stage.to_owned(), part))
}
