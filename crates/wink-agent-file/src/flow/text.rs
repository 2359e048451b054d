//! Text with `${param}`, `${stage.output}` and `${stage.transcript}` in it.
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

#[derive(Debug)]
pub(crate) enum Piece {
    Plain(String),
    Param(String),
    /// A stage, and the keys that lead into its output.
    Output(String, Vec<String>),
    Transcript(String),
}

impl Piece {
    pub(crate) fn stage(&self) -> Option<&str> {
        match self {
            Self::Output(stage, _) | Self::Transcript(stage) => Some(stage),
            _ => None,
        }
    }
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
        pieces.push(match name.trim().split('.').collect::<Vec<_>>()[..] {
            [param] => Piece::Param(param.to_owned()),
            [stage, "transcript"] => Piece::Transcript(stage.to_owned()),
            [stage, "output", ref keys @ ..] => {
                Piece::Output(stage.to_owned(), keys.iter().map(|key| (*key).to_owned()).collect())
            }
            _ => {
                let remedy = "use a stage's `.output` or `.transcript`";
                return Err(format!("`${{{name}}}` reads nothing: {remedy}"));
            }
        });
    }
    Ok(pieces)
}
