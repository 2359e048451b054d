//! The text of a file, and errors that point into it.

use std::fmt::Display;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::Value;
use wink_internal::placeholders::{Token, tokens};
use wink_internal::text::read_text;
use wink_internal::toml_errors::{line_at, parse_toml};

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
        parse_toml(&self.text).map_err(|fault| FileError {
            line: Some(fault.line),
            ..self.error_somewhere(fault.message)
        })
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
