//! The flags of every command.

use std::fmt::Display;
use std::sync::Arc;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use wink_agents::StoreLocation;

use crate::Program;

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Where runs are kept: a SQLite file, a `redis://` URL or `memory` [default: $WINK_STORE or .wink/runs.db]
    #[arg(long, global = true, value_name = "PATH|URL")]
    #[arg(value_parser = PathBufValueParser::new().map(StoreLocation::new))]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    store: Option<StoreLocation>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// Show no progress
    #[arg(long, short, global = true)]
    pub(crate) quiet: bool,
    /// Log to stderr: a level such as `debug`, or `target=level` pairs
    #[arg(long, global = true, env = "WINK_LOG", hide_env_values = true, value_name = "FILTER")]
    pub(crate) log: Option<String>,
    /// With `json`, logs replace progress and default to the `info` level
    #[arg(long, global = true, env = "WINK_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(value_enum, default_value_t, hide_env_values = true)]
    pub(crate) log_format: LogFormat,
    #[arg(skip)]
    pub(crate) program: Arc<Program>,
}

impl Global {
    pub(crate) fn store(&self) -> StoreLocation {
        self.store.clone().unwrap_or_else(StoreLocation::from_env)
    }

    /// Whether runs outlive this process.
    pub(crate) fn keeps_runs(&self) -> bool {
        self.store() != StoreLocation::new("memory")
    }

    /// Whether progress and notes are wanted.
    pub(crate) fn is_chatty(&self) -> bool {
        !self.quiet && self.log_format == LogFormat::Text
    }

    /// A command to suggest, in backticks: this program with `words`, on the same store.
    pub(crate) fn command(&self, words: impl Display) -> String {
        // A URL is shown without its password, so the variable that has that serves better.
        let is_inherited = |store: &StoreLocation| store.is_redacted() && self.store.is_none();
        let store =
            Some(self.store()).filter(|s| *s != StoreLocation::default() && !is_inherited(s));
        let flag = store.map(|store| format!(" --store {}", quoted(&store.to_string())));
        format!("`{} {words}{}`", self.program.name, flag.unwrap_or_default())
    }
}

/// `word` as a shell takes it.
pub(crate) fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum)]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}
