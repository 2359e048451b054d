//! Reading a dataset's file, in whichever format it has.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use wink_internal::text::{with_line_feeds, without_bom};

use super::{Dataset, DatasetError, harbor, lines, table};

const MAX_BYTES: u64 = 256 << 20;

impl<I: DeserializeOwned + JsonSchema, E: DeserializeOwned + JsonSchema> Dataset<I, E> {
    /// Reads the UTF-8 file at `path`, of at most 256 MiB: see [`parse`](Self::parse). A folder is read as
    /// one task in Harbor's layout, or as a folder of those.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or on the first bad line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, DatasetError> {
        let path = path.as_ref();
        if path.is_dir() {
            return harbor::read(path)?.typed();
        }
        let dataset = Self::parse(&path.display().to_string(), &read_file(path)?)?;
        Ok(Self { answers: vec![path.to_owned()], ..dataset })
    }

    /// Reads JSON Lines of `id`, `input` and `expected`; or CSV, in which every column but `id`
    /// and `expected` is a field of the input. A cell is text unless its type says otherwise.
    /// A sample's paths start at the folder of `name`.
    ///
    /// # Errors
    ///
    /// Fails on the first bad line.
    pub fn parse(name: &str, text: &str) -> Result<Self, DatasetError> {
        let text = normalized(text);
        let is_table = is_table(name, &text);
        let samples =
            if is_table { table::read(&text) } else { lines::read(&text, folder_of(name)) };
        let mut samples =
            samples.map_err(|(line, fault)| DatasetError::new(name, Some(line), fault))?;
        for (number, sample) in (1_usize..).zip(&mut samples).filter(|(_, s)| s.id.is_empty()) {
            sample.id = number.to_string();
        }
        Dataset { is_table, ..Dataset::new(name, samples)? }.typed()
    }
}

/// Where the paths in the dataset `name` start.
pub(super) fn folder_of(name: &str) -> &Path {
    Path::new(name).parent().unwrap_or(Path::new(""))
}

/// Whether the dataset `name`, which holds `text`, is CSV.
pub(super) fn is_table(name: &str, text: &str) -> bool {
    let ending = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    !matches!(ending.as_str(), "json" | "jsonl" | "ndjson") && !text.trim_start().starts_with('{')
}

pub(super) fn normalized(text: &str) -> String {
    with_line_feeds(without_bom(text))
}

pub(super) fn read_file(path: &Path) -> Result<String, DatasetError> {
    let text = File::open(path).and_then(|file| {
        let fits = file.metadata()?.len() <= MAX_BYTES;
        fits.then(|| io::read_to_string(file.take(MAX_BYTES + 1))).transpose()
    });
    let problem = match text {
        Ok(Some(text)) if text.len() as u64 <= MAX_BYTES => return Ok(text),
        Ok(_) => format!("it is over {} MiB: split it", MAX_BYTES >> 20),
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            "it is not UTF-8 text: save it as \"CSV UTF-8\" or as JSON Lines".to_owned()
        }
        Err(error) => format!("cannot read it: {error}"),
    };
    Err(DatasetError::new(&path.display().to_string(), None, problem))
}
