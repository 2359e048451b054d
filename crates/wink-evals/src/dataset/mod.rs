//! Samples, from JSON Lines, CSV or code.

mod fit;
mod lines;
mod table;

use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wink_internal::text::without_bom;
use wink_prompt::schema::{self, Leniency};

pub(crate) use self::fit::fit;

const MAX_BYTES: u64 = 256 << 20;
const MAX_SAMPLES: usize = 1_000_000;

/// Samples with distinct ids, whose inputs are an `I` and whose expected results an `E`.
///
/// ```
/// use wink_evals::Dataset;
///
/// let dataset: Dataset = Dataset::parse("capitals.csv", "id,country,expected\npe,Peru,Lima")?;
/// assert_eq!(dataset.samples()[0].expected, "Lima");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Dataset<I = Value, E = Value> {
    name: String,
    samples: Vec<Sample<I, E>>,
    /// Whether the inputs were cells, which cannot be left out but only left empty.
    pub(crate) is_table: bool,
}

/// One case to try an agent on.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample<I = Value, E = Value> {
    /// Its name. In a file that gives none it is the sample's number, from 1.
    pub id: String,
    /// The params. A lone value serves an agent that needs one param.
    pub input: I,
    /// What the scorer holds the output against. In a file that gives none it is null.
    pub expected: E,
    /// The line on which it begins, if it came from a file.
    pub line: Option<usize>,
}

impl<I, E> Sample<I, E> {
    /// A sample.
    pub fn new(id: impl Into<String>, input: I, expected: E) -> Self {
        Self { id: id.into(), input, expected, line: None }
    }
}

/// What is wrong with a dataset, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}{}: {message}", .line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct DatasetError {
    name: String,
    line: Option<usize>,
    message: String,
}

impl DatasetError {
    fn new(name: &str, line: Option<usize>, message: impl Display) -> Self {
        Self { name: name.to_owned(), line, message: message.to_string() }
    }

    /// The line at fault, from 1.
    pub fn line(&self) -> Option<usize> {
        self.line
    }
}

/// A line, and what is wrong with it.
type LineError = (usize, String);

/// Counts the `lines` on which samples start before any is kept, so that too many cost no memory.
fn check_count(mut lines: impl Iterator<Item = usize>) -> Result<(), LineError> {
    let fault = || format!("it has over {MAX_SAMPLES} samples: split it");
    lines.nth(MAX_SAMPLES).map_or(Ok(()), |line| Err((line, fault())))
}

impl<I, E> Dataset<I, E> {
    /// A dataset that reports call `name`.
    ///
    /// # Errors
    ///
    /// Fails if there is no sample, or two have one id.
    pub fn new(
        name: impl Into<String>,
        samples: impl IntoIterator<Item = Sample<I, E>>,
    ) -> Result<Self, DatasetError> {
        let dataset = Self { name: name.into(), samples: Vec::from_iter(samples), is_table: false };
        if dataset.samples.is_empty() {
            return Err(DatasetError::new(&dataset.name, None, "it has no samples: add one"));
        }
        let mut seen = HashMap::new();
        for sample in &dataset.samples {
            if let Some(line) = seen.insert(&sample.id, sample.line) {
                let place = line.map_or("another sample".into(), |line| format!("line {line}"));
                return Err(dataset.fault(sample, format!("{place} has this id too: change one")));
            }
        }
        Ok(dataset)
    }

    /// Its path, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The samples, in order.
    pub fn samples(&self) -> &[Sample<I, E>] {
        &self.samples
    }

    /// Keeps the first `count` samples, and at least one.
    pub fn truncate(&mut self, count: usize) {
        self.samples.truncate(count.max(1));
    }

    pub(crate) fn fault(&self, sample: &Sample<I, E>, message: impl Display) -> DatasetError {
        DatasetError::new(&self.name, sample.line, format!("sample {:?}: {message}", sample.id))
    }

    fn convert<J, F>(
        &self,
        convert: impl Fn(&Sample<I, E>) -> Result<(J, F), String>,
    ) -> Result<Dataset<J, F>, DatasetError> {
        let samples = self.samples.iter().map(|sample| {
            let (input, expected) = convert(sample).map_err(|fault| self.fault(sample, fault))?;
            Ok(Sample { id: sample.id.clone(), input, expected, line: sample.line })
        });
        let samples = samples.collect::<Result<_, _>>()?;
        Ok(Dataset { name: self.name.clone(), samples, is_table: self.is_table })
    }
}

impl<I: Serialize, E: Serialize> Dataset<I, E> {
    pub(crate) fn erased(&self) -> Result<Dataset, DatasetError> {
        self.convert(|sample| {
            let input = serde_json::to_value(&sample.input);
            let both = input.and_then(|input| Ok((input, serde_json::to_value(&sample.expected)?)));
            both.map_err(|error| error.to_string())
        })
    }
}

impl<I: DeserializeOwned + JsonSchema, E: DeserializeOwned + JsonSchema> Dataset<I, E> {
    /// Reads the UTF-8 file at `path`, of at most 256 MiB. See [`parse`](Self::parse).
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or on the first bad line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, DatasetError> {
        let name = path.as_ref().display().to_string();
        let text = File::open(path).and_then(|file| {
            let fits = file.metadata()?.len() <= MAX_BYTES;
            fits.then(|| io::read_to_string(file.take(MAX_BYTES + 1))).transpose()
        });
        let problem = match text {
            Ok(Some(text)) if text.len() as u64 <= MAX_BYTES => return Self::parse(&name, &text),
            Ok(_) => format!("it is over {} MiB: split it", MAX_BYTES >> 20),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                "it is not UTF-8 text: save it as \"CSV UTF-8\" or as JSON Lines".to_owned()
            }
            Err(error) => format!("cannot read it: {error}"),
        };
        Err(DatasetError::new(&name, None, problem))
    }

    /// Reads JSON Lines of `id`, `input` and `expected`; or CSV, in which every column but `id`
    /// and `expected` is a field of the input. A cell is text unless its type says otherwise.
    ///
    /// # Errors
    ///
    /// Fails on the first bad line.
    pub fn parse(name: &str, text: &str) -> Result<Self, DatasetError> {
        let text = without_bom(text).replace("\r\n", "\n").replace('\r', "\n");
        let ending = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        let is_table = !matches!(ending.as_str(), "json" | "jsonl" | "ndjson")
            && !text.trim_start().starts_with('{');
        let samples = if is_table { table::read(&text) } else { lines::read(&text) };
        let mut samples =
            samples.map_err(|(line, fault)| DatasetError::new(name, Some(line), fault))?;
        for (number, sample) in (1_usize..).zip(&mut samples).filter(|(_, s)| s.id.is_empty()) {
            sample.id = number.to_string();
        }
        let inputs = schema::of::<I>();
        let results = schema::of::<E>();
        Dataset { is_table, ..Dataset::new(name, samples)? }.convert(|sample| {
            let mut expected = sample.expected.clone();
            schema::coerce(&mut expected, &results, Leniency::Shape);
            let input = fit(sample.input.clone(), &inputs, is_table)?;
            Ok((typed("the input", input)?, typed("`expected`", expected)?))
        })
    }
}

pub(crate) fn typed<T: DeserializeOwned>(what: &str, value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("{what} does not fit: {error}"))
}
