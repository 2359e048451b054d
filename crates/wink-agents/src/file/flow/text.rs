//! Text with `${param}`, `${stage.output}` and `${stage.transcript}` in it.

use serde_json::Value;

/// A value, and each text in it by its JSON pointer.
pub(super) struct Template {
    pub(super) value: Value,
    pub(super) texts: Vec<(String, Vec<Piece>)>,
}

impl Template {
    pub(super) fn new<E>(
        value: Value,
        mut parse: impl FnMut(&str) -> Result<Vec<Piece>, E>,
    ) -> Result<Self, E> {
        let (mut texts, mut left) = (Vec::new(), vec![(String::new(), &value)]);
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
pub(super) enum Piece {
    Plain(String),
    Param(String),
    /// A stage, and the keys that lead into its output.
    Output(String, Vec<String>),
    Transcript(String),
}

impl Piece {
    pub(super) fn stage(&self) -> Option<&str> {
        match self {
            Self::Output(stage, _) | Self::Transcript(stage) => Some(stage),
            _ => None,
        }
    }
}

pub(super) fn parse(mut text: &str) -> Result<Vec<Piece>, String> {
    let mut pieces = Vec::new();
    while let Some((plain, rest)) = text.split_once('$') {
        pieces.extend((!plain.is_empty()).then(|| Piece::Plain(plain.to_owned())));
        let Some(rest) = rest.strip_prefix('{') else {
            if rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
                return Err("write `${name}` for a param, or `$$` for a dollar sign".to_owned());
            }
            pieces.push(Piece::Plain("$".to_owned()));
            text = rest.strip_prefix('$').unwrap_or(rest);
            continue;
        };
        let (name, rest) =
            rest.split_once('}').ok_or("a `${` is never closed: write `$$` for a dollar sign")?;
        pieces.push(match name.trim().split('.').collect::<Vec<_>>()[..] {
            [param] => Piece::Param(param.to_owned()),
            [stage, "transcript"] => Piece::Transcript(stage.to_owned()),
            [stage, "output", ref keys @ ..] => {
                Piece::Output(stage.to_owned(), keys.iter().map(|key| (*key).to_owned()).collect())
            }
            _ => {
                return Err(format!(
                    "`${{{name}}}` reads nothing: use a stage's `.output` or `.transcript`"
                ));
            }
        });
        text = rest;
    }
    pieces.extend((!text.is_empty()).then(|| Piece::Plain(text.to_owned())));
    Ok(pieces)
}
