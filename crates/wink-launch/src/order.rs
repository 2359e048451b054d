//! A request as a person writes it: a line of a batch, or the body of an HTTP request.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Duration;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use wink_core::{Limits, Timestamp};

/// What to run. A [`RequestBuilder`](crate::RequestBuilder) checks it, and fills in what it leaves out.
///
/// ```
/// let order: wink_launch::Order = serde_json::from_str(r#"{"id": 7, "limits": {"max_steps": 20.0}}"#)?;
/// assert_eq!(order.id.as_deref(), Some("7"));
/// assert_eq!(order.limits.max_steps, Some(20));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[serde(expecting = "an object, such as {\"id\": \"a\", \"params\": {}}")]
#[non_exhaustive]
pub struct Order {
    /// The run's id. By default it gets a random one.
    #[serde(deserialize_with = "id")]
    pub id: Option<String>,
    /// The prompt's params.
    pub params: Option<Map<String, Value>>,
    /// Limits that replace the agent's.
    #[serde(deserialize_with = "limits")]
    pub limits: Limits,
    /// Its files.
    pub workspace: Option<OrderWorkspace>,
    /// The variant of the agent to run.
    #[serde(deserialize_with = "experiment")]
    pub experiment: OrderExperiment,
    /// The run's labels.
    pub labels: Option<Map<String, Value>>,
    /// Its first message, in place of the prompt's.
    pub message: Option<String>,
}

/// Where the files of an [`Order`] are.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "`workspace` must be a folder, or an object with `git` and `commit`")]
pub enum OrderWorkspace {
    /// A folder.
    Folder(PathBuf),
    /// A commit.
    Git {
        /// The repository.
        git: String,
        /// A full hash, a branch or a tag.
        commit: String,
    },
}

/// The parts of an [`Experiment`](wink_core::Experiment). With none of them there is no experiment.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct OrderExperiment {
    /// What to call it. The default is its tag, or its model.
    pub name: Option<String>,
    /// Which overrides to use.
    pub tag: Option<String>,
    /// Which model to use.
    pub model: Option<String>,
    /// Its flags. One that names a param sets that.
    pub flags: Option<Map<String, Value>>,
}

fn id<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "`id` must be text or a whole number")]
    enum Id {
        Text(String),
        Number(#[serde(deserialize_with = "whole")] u64),
    }
    Ok(Option::deserialize(input)?.map(|id| match id {
        Id::Text(id) => id.trim().to_owned(),
        Id::Number(id) => id.to_string(),
    }))
}

fn experiment<'de, D: Deserializer<'de>>(input: D) -> Result<OrderExperiment, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    #[serde(
        expecting = "`experiment` must be a name, or an object with `name`, `tag`, `model`, `flags`"
    )]
    enum Written {
        Name(String),
        Parts(OrderExperiment),
    }
    Ok(match Option::deserialize(input)? {
        Some(Written::Name(name)) => OrderExperiment { name: Some(name), ..Default::default() },
        Some(Written::Parts(parts)) => parts,
        None => OrderExperiment::default(),
    })
}

/// Limits under the names of their flags.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an object of limits")]
struct WrittenLimits {
    #[serde(deserialize_with = "whole")]
    max_steps: Option<NonZeroU32>,
    #[serde(deserialize_with = "whole")]
    max_steps_per_message: Option<NonZeroU32>,
    #[serde(deserialize_with = "whole")]
    max_total_tokens: Option<NonZeroU64>,
    #[serde(deserialize_with = "whole")]
    max_input_tokens: Option<NonZeroU64>,
    #[serde(deserialize_with = "whole")]
    max_output_tokens: Option<NonZeroU64>,
    #[serde(deserialize_with = "dollars")]
    max_cost_usd: Option<f64>,
    #[serde(deserialize_with = "seconds")]
    deadline_seconds: Option<Duration>,
    #[serde(deserialize_with = "moment")]
    deadline_at: Option<Timestamp>,
    #[serde(deserialize_with = "whole")]
    context_tokens: Option<NonZeroU64>,
    #[serde(deserialize_with = "whole")]
    max_repeats: Option<NonZeroU32>,
}

fn limits<'de, D: Deserializer<'de>>(input: D) -> Result<Limits, D::Error> {
    let written = Option::<WrittenLimits>::deserialize(input)?.unwrap_or_default();
    let mut limits = Limits::default();
    limits.max_steps = written.max_steps.map(Into::into);
    limits.max_steps_per_message = written.max_steps_per_message.map(Into::into);
    limits.max_total_tokens = written.max_total_tokens.map(Into::into);
    limits.max_input_tokens = written.max_input_tokens.map(Into::into);
    limits.max_output_tokens = written.max_output_tokens.map(Into::into);
    limits.max_cost_usd = written.max_cost_usd;
    limits.deadline = written.deadline_seconds;
    limits.deadline_at = written.deadline_at;
    limits.context_tokens = written.context_tokens.map(Into::into);
    Ok(written.max_repeats.map(u32::from).into_iter().fold(limits, Limits::with_max_repeats))
}

/// In JSON, `20.0` is the number 20, and a data frame writes it so.
fn whole<'de, D: Deserializer<'de>, T: DeserializeOwned>(input: D) -> Result<T, D::Error> {
    let written = Value::deserialize(input)?;
    let float = written.as_f64().filter(|_| written.is_f64());
    let integer = float.and_then(|float| float.to_string().parse::<u64>().ok());
    T::deserialize(integer.map_or(written, Value::from)).map_err(Error::custom)
}

fn moment<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Timestamp>, D::Error> {
    Option::<String>::deserialize(input)?
        .map(|text| text.parse().map_err(Error::custom))
        .transpose()
}

fn dollars<'de, D: Deserializer<'de>>(input: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(input)? {
        Some(usd) if usd < 0.0 => Err(Error::custom("give a number from 0 up")),
        usd => Ok(usd),
    }
}

fn seconds<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    let read = |seconds| {
        let time = Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
        time.ok_or_else(|| Error::custom("give a positive number of seconds"))
    };
    Option::<f64>::deserialize(input)?.map(read).transpose()
}
