//! The server's file: its repositories, jobs and notices. It names secrets by variable, and holds none.

mod secrets;
mod tables;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use wink_internal::schema::of_toml_file;
use wink_internal::text::{read_text, without_bom};
use wink_internal::toml_errors::parse_toml;

pub(crate) use self::secrets::{Secrets, Variable};
pub(crate) use self::tables::{
    Deliver, JobTable, Name, NoticeEvent, NoticeKind, NoticeTable, RepositoryTable,
};
use crate::{Result, ServeError};

/// The longest that a queue delays a message.
pub(crate) const MAX_DELAY: Duration = Duration::from_hours(366 * 24);

/// What a [`Server`](crate::Server) does by itself. With the default, it only answers its API.
///
/// ```
/// let text = r#"
///     [jobs.nightly]
///     agent = "agent.toml"
///     cron = "0 3 * * *"
///     time_zone = "Europe/Paris"
/// "#;
/// let config = wink_serve::Config::parse(text, "ops/serve.toml")?;
/// assert_eq!(config.agents(), [std::path::Path::new("ops/agent.toml")]);
/// # Ok::<(), wink_serve::ServeError>(())
/// ```
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The URL at which people reach the server. Notices and pull requests link to it.
    pub(crate) public_url: Option<String>,
    /// How long a request waits for a person before it is denied, up to `366d`. Default: `30d`.
    #[schemars(with = "String")]
    #[serde(deserialize_with = "lifetime")]
    pub(crate) expire_after: Duration,
    /// The rate limit of each API token, and of each repository's webhooks. Default: 1000.
    pub(crate) requests_per_second: NonZeroU32,
    /// The repositories that jobs work on.
    pub(crate) repositories: BTreeMap<Name, RepositoryTable>,
    /// Each job names an agent, what triggers it, and what becomes of its result.
    pub(crate) jobs: BTreeMap<Name, JobTable>,
    /// Where to tell people about runs.
    pub(crate) notices: BTreeMap<Name, NoticeTable>,
    #[serde(skip)]
    path: PathBuf,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            public_url: None,
            expire_after: Duration::from_hours(30 * 24),
            requests_per_second: const { NonZeroU32::new(1000).unwrap() },
            repositories: BTreeMap::new(),
            jobs: BTreeMap::new(),
            notices: BTreeMap::new(),
            path: PathBuf::new(),
        }
    }
}

impl Config {
    /// A commented file to start from.
    pub const STARTER: &str = include_str!("starter.toml");

    /// The JSON Schema of the file, for an editor.
    pub fn schema() -> serde_json::Value {
        of_toml_file::<Self>("The serve.toml of wink.")
    }

    /// Reads the file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if it cannot be read, or has a mistake.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let text = File::open(path).and_then(read_text).map_err(|cause| ServeError::Config {
            place: path.display().to_string(),
            problem: format!(
                "cannot read it: {cause}; check the path, and that it is a text file saved as UTF-8"
            ),
        })?;
        Self::parse(&text, path)
    }

    /// Reads `text` as the file at `path`, in whose folder its own paths start.
    ///
    /// # Errors
    ///
    /// Names the line of a mistake. What needs the agents or the variables is checked when a server is
    /// [built](crate::ServerBuilder::build).
    pub fn parse(text: &str, path: impl AsRef<Path>) -> Result<Self> {
        let (text, path) = (without_bom(text), path.as_ref().to_owned());
        let config: Self = parse_toml(text).map_err(|fault| ServeError::Config {
            place: format!("{}:{}", path.display(), fault.line),
            problem: fault.message,
        })?;
        Ok(Self { path, ..config })
    }

    /// The agents of its jobs, each once, as [`Launcher::definition`](wink_launch::Launcher::definition)
    /// takes them.
    pub fn agents(&self) -> Vec<PathBuf> {
        let mut agents: Vec<_> = self.jobs.values().map(|job| self.agent_of(job)).collect();
        agents.sort();
        agents.dedup();
        agents
    }

    /// A path starts at the file's folder. A name with no ending is that of an agent written in Rust.
    pub(crate) fn agent_of(&self, job: &JobTable) -> PathBuf {
        let path = self.folder().join(&job.agent);
        if path.extension().is_some() || path.exists() { path } else { job.agent.clone() }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// A mistake in the table or the value at `key`.
    pub(crate) fn error(&self, key: impl Display, problem: impl Display) -> ServeError {
        let place = format!("{}: {key}", self.path.display());
        ServeError::Config { place, problem: problem.to_string() }
    }
}

fn lifetime<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let span = String::deserialize(input)?.parse::<Span>();
    let time = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let time = time.and_then(Duration::try_from).ok();
    time.filter(|time| !time.is_zero() && *time <= MAX_DELAY).ok_or_else(|| {
        Error::custom(
            "give a time of up to 366 days, with the unit w, d, h, m or s, such as \"3d\"",
        )
    })
}
