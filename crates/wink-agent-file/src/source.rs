//! The text of a file, and errors that point into it.

use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;
use wink_internal::placeholders::{Token, tokens};
use wink_internal::text::read_text;
use wink_internal::toml_errors::{invisible_character, line_at};

use crate::values::Spanned;
use crate::{FileError, Result};

#[derive(Debug)]
pub(crate) struct Source {
    path: PathBuf,
    pub(crate) text: String,
}

impl Source {
    pub(crate) fn new(path: &Path, text: String) -> Self {
        Self { path: path.to_owned(), text }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn read(path: &Path) -> Result<Self> {
        match File::open(path).and_then(read_text) {
            Ok(text) => Ok(Self::new(path, text)),
            Err(cause) => {
                let remedy = "check the path, and that it is a text file saved as UTF-8";
                Err(FileError::whole(path, format!("cannot read it: {cause}; {remedy}")))
            }
        }
    }

    /// Reads the file that this one names at `span`.
    pub(crate) fn read_named(&self, path: &Path, span: Range<usize>) -> Result<Self> {
        Self::read(&self.resolve(path)).map_err(|cause| self.error(span, cause))
    }

    /// A path that is written in this file.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        let folder = self.path.parent().filter(|folder| !folder.as_os_str().is_empty());
        folder.map_or_else(|| path.to_owned(), |folder| folder.join(path))
    }

    pub(crate) fn error(&self, span: Range<usize>, message: impl Display) -> FileError {
        let line = line_at(&self.text, span.start);
        FileError { line: Some(line), ..FileError::whole(&self.path, message) }
    }

    pub(crate) fn error_somewhere(&self, message: impl Display) -> FileError {
        FileError::whole(&self.path, message)
    }

    /// An error at the placeholder in `span` that `fragment` is, or is the name of.
    pub(crate) fn placeholder_error(
        &self,
        span: Range<usize>,
        fragment: &str,
        message: impl Display,
    ) -> FileError {
        let text = self.text.get(span.clone()).unwrap_or_default();
        let found = tokens(text).find_map(|(offset, token)| {
            let is_it = match token.name() {
                Some(name) => name == fragment,
                None => !matches!(token, Token::Text(_)) && text[offset..].starts_with(fragment),
            };
            is_it.then_some(offset)
        });
        self.error(span.start + found.unwrap_or(0)..span.end, message)
    }

    pub(crate) fn is_flow(&self) -> Result<bool> {
        Ok(self.parse_toml::<toml::Table>()?.contains_key("stages"))
    }

    pub(crate) fn parse_toml<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or_default();
            let is_unknown = error.message().starts_with("unknown field");
            let message = match is_unknown.then(|| self.top_level_key::<T>(span.start)).flatten() {
                Some(key) => format!(
                    "unknown key `{key}` in this table: it is a top-level key, so move it above the \
                     first table"
                ),
                None => invisible_character(&self.text, span.start)
                    .unwrap_or_else(|| reword(error.message())),
            };
            self.error(span, message)
        })
    }

    /// The key that is set at `offset`, if a `T` takes it with that value at its top level.
    fn top_level_key<T: DeserializeOwned>(&self, offset: usize) -> Option<String> {
        /// How many lines of a value are read.
        const MAX_LINES: usize = 200;
        let rest = self.text.get(offset..)?;
        let ends = rest.match_indices('\n').map(|(at, _)| at + 1).chain([rest.len()]);
        let (pair, table) = ends.take(MAX_LINES).find_map(|end| {
            Some((&rest[..end], toml::from_str::<toml::Table>(&rest[..end]).ok()?))
        })?;
        let fault = toml::from_str::<T>(pair).err();
        let fits = fault.is_none_or(|it| it.message().starts_with("missing field"));
        table.keys().next().filter(|_| fits).cloned()
    }

    /// A JSON Schema that this file holds as a table, or names by its path.
    pub(crate) fn schema(&self, value: &Spanned<Value>) -> Result<Value> {
        let Value::String(path) = value.get_ref() else { return Ok(value.get_ref().clone()) };
        let file = self.read_named(path.as_ref(), value.span())?;
        serde_json::from_str(&file.text).map_err(|cause| FileError {
            line: Some(cause.line()),
            ..file.error_somewhere(format!("this is not valid JSON: {cause}"))
        })
    }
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
    let guess = wink_internal::suggest::closest(name, known.iter().copied());
    let guess = guess.map(|near| format!("did you mean `{near}`? ")).unwrap_or_default();
    format!("unknown {what} `{name}`: {guess}Use one of `{}`", known.join("`, `"))
        .replace(": Use", ": use")
}
