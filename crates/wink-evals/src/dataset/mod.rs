//! Samples, from JSON Lines, CSV, a folder of Harbor tasks, or code.

mod append;
mod file;
mod fit;
mod harbor;
mod lines;
mod sample;
mod table;
mod task;

use std::collections::HashMap;
use std::fmt::Display;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wink_prompt::schema::{self, Leniency};
use wink_runtime::Agent;

pub use self::append::append;
pub(crate) use self::fit::fit;
#[cfg(feature = "sandbox")]
pub(crate) use self::harbor::HarborTask;
pub use self::sample::Sample;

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
    /// The places that hold answers, beside those that its samples name: its file, and the folders of
    /// samples that it no longer has.
    pub(crate) answers: Vec<PathBuf>,
    unsupported: Vec<String>,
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
        let (name, samples) = (name.into(), Vec::from_iter(samples));
        let dataset =
            Self { name, samples, is_table: false, answers: Vec::new(), unsupported: Vec::new() };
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

    /// What its Harbor tasks ask for and do not get, in a sentence each. Their results may differ from
    /// Harbor's own for that.
    pub fn unsupported(&self) -> &[String] {
        &self.unsupported
    }

    /// Gives the [check](Sample::check) `line` to each sample that has none.
    #[must_use]
    pub fn with_check(mut self, line: &str) -> Self {
        for sample in &mut self.samples {
            sample.check.get_or_insert_with(|| line.to_owned());
        }
        self
    }

    /// Keeps the first `count` samples, and at least one.
    pub fn truncate(&mut self, count: usize) {
        let dropped = self.samples.drain(count.clamp(1, self.samples.len())..);
        self.answers.extend(dropped.flat_map(|sample| [sample.hidden, sample.solution]).flatten());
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
            Ok(sample.with_contents(input, expected))
        });
        let samples = samples.collect::<Result<_, _>>()?;
        Ok(Dataset {
            name: self.name.clone(),
            samples,
            is_table: self.is_table,
            answers: self.answers.clone(),
            unsupported: self.unsupported.clone(),
        })
    }
}

impl Dataset {
    /// Reads a table's columns `workspace`, `hidden`, `check` and `solution` into those fields of its
    /// samples, unless `agent` has a param of that name. An eval does this itself.
    ///
    /// # Errors
    ///
    /// Fails on the first cell that does not suit its field.
    pub fn for_agent<O>(self, agent: &Agent<O>) -> Result<Self, DatasetError> {
        self.with_task_columns(&agent.prompt().param_schema())
    }

    /// The same for the params that `schema` describes.
    pub(crate) fn with_task_columns(mut self, schema: &Value) -> Result<Self, DatasetError> {
        let folder = file::folder_of(&self.name).to_owned();
        for at in (0..self.samples.len()).filter(|_| self.is_table) {
            let moved = task::take_columns(&mut self.samples[at], schema, &folder);
            moved.map_err(|fault| self.fault(&self.samples[at], fault))?;
        }
        Ok(self)
    }

    fn typed<I, E>(self) -> Result<Dataset<I, E>, DatasetError>
    where
        I: DeserializeOwned + JsonSchema,
        E: DeserializeOwned + JsonSchema,
    {
        let inputs = schema::of::<I>();
        let results = schema::of::<E>();
        let has_fields = inputs["properties"].is_object();
        let dataset = if has_fields { self.with_task_columns(&inputs)? } else { self };
        dataset.convert(|sample| {
            let mut expected = sample.expected.clone();
            schema::coerce(&mut expected, &results, Leniency::Shape);
            let input = fit(sample.input.clone(), &inputs, dataset.is_table)?;
            Ok((typed("the input", input)?, typed("`expected`", expected)?))
        })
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

pub(crate) fn typed<T: DeserializeOwned>(what: &str, value: Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("{what} does not fit: {error}"))
}
