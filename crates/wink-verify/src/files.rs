//! The text and JSON files of a `.wink` folder.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use wink_core::{Clock, Timestamp};
use wink_internal::text::{lock_folder, read_text, replace_file, with_line_feeds};
use wink_runtime::SystemClock;

use crate::{Result, VerifyError, words};

/// The text of `path`, unless there is no such file.
pub(crate) fn read_optional(path: &Path) -> Result<Option<String>> {
    match File::open(path).and_then(read_text) {
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(VerifyError::new(
            path.display(),
            format!("cannot read it: {cause}; check that it is a text file saved as UTF-8"),
        )),
    }
}

pub(crate) fn read(path: &Path) -> Result<String> {
    let missing = || VerifyError::new(path.display(), "there is no such file: check the path");
    read_optional(path)?.ok_or_else(missing)
}

/// `page` with line feeds, if it opens with a `mark` whose line a lone CR ends. Any other page is read
/// correctly as it is, and keeps its CRs because they are part of a definition's hash.
pub(crate) fn with_readable_head(page: &str, mark: &str) -> String {
    let first = page.trim_start().lines().next().unwrap_or_default().trim_end();
    let is_misread = first.starts_with(mark) && first.contains('\r');
    if is_misread { with_line_feeds(page) } else { page.to_owned() }
}

/// The JSON in `path`, unless there is no such file.
///
/// # Errors
///
/// Names the key at fault.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    read_optional(path)?.map(|text| parse_json(path.display(), &text)).transpose()
}

pub(crate) fn parse_json<T: DeserializeOwned>(origin: impl Display, text: &str) -> Result<T> {
    let mut json = serde_json::Deserializer::from_str(text);
    let mut track = serde_path_to_error::Track::new();
    let read = T::deserialize(serde_path_to_error::Deserializer::new(&mut json, &mut track));
    read.and_then(|value| json.end().map(|()| value)).map_err(|cause| {
        let message = match track.path() {
            _ if !cause.is_data() => format!("this is not valid JSON: {cause}"),
            key if key.iter().len() > 0 => format!("`{key}`: {cause}"),
            _ => cause.to_string(),
        };
        VerifyError::new(origin, message)
    })
}

/// Tink's formats allow any key, but one that was meant as one of the `safeguards`, each listed
/// under its place, must not pass in silence.
pub(crate) fn check_spelling<'a>(
    origin: impl Display,
    unknown: impl IntoIterator<Item = &'a String>,
    safeguards: &[(&str, &[&str])],
) -> Result<()> {
    let stem = |key: &str| words::plain(key).replace(' ', "").trim_end_matches('s').to_owned();
    // A manual check may well say which command a person should run.
    for key in unknown.into_iter().filter(|key| *key != "command") {
        for (place, known) in safeguards {
            if let Some(meant) = known.iter().find(|known| stem(known) == stem(key)) {
                let message =
                    format!("`{key}` would have no effect there: write `{meant}`, {place}");
                return Err(VerifyError::new(origin, message));
            }
        }
    }
    Ok(())
}

/// Refuses a file of a later format than the first.
pub(crate) fn check_version(origin: impl Display, version: u64) -> Result<()> {
    if version > 1 {
        let message = format!("it has format version {version}, which needs a newer wink");
        return Err(VerifyError::new(origin, message));
    }
    Ok(())
}

/// Replaces `path` whole, making its folder.
///
/// # Errors
///
/// Fails if the system refuses.
pub fn write_file(path: &Path, text: &str) -> Result<()> {
    std::path::absolute(path)
        .and_then(|path| lock_folder(&path).and_then(|_lock| replace_file(&path, text)))
        .map_err(VerifyError::io("write", path))
}

/// The Markdown files in `folder` by name, without a README or an editor's hidden ones.
pub(crate) fn pages(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let listed = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries = match listed {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
        listed => listed.map_err(VerifyError::io("list", folder))?,
    };
    let named = entries.into_iter().map(|entry| entry.path()).filter_map(|path| {
        let name = path.file_stem()?.to_str()?.to_owned();
        let is_page = path.extension()?.eq_ignore_ascii_case("md") && !name.starts_with('.');
        (is_page && !name.eq_ignore_ascii_case("readme")).then_some((name, path))
    });
    let mut pages: Vec<_> = named.collect();
    pages.sort();
    Ok(pages)
}

/// In ISO 8601, to the second.
pub(crate) fn date(at: Timestamp) -> String {
    let seconds = (at.as_millis() / 1000).cast_signed();
    jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX).to_string()
}

pub(crate) fn now() -> String {
    date(SystemClock.now())
}
