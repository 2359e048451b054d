//! The flags of every command.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Args, ValueEnum};
use serde::Serialize;
use wink_agents::journal::Store;
use wink_agents::launch::{Launcher, Notice};
use wink_agents::runtime::StoredRun;
use wink_agents::{RunId, StoreLocation};

use crate::failure::{Failure, Suggestion};
use crate::terminal::{self, note};
use crate::{Program, Result, logging};

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Global {
    /// Where runs are kept: a SQLite file, a `postgres://` or `redis://` URL, or `memory`
    /// [default: $WINK_STORE or .wink/runs.db]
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
    /// The format of logs. With `json`, they replace progress and default to the `info` level
    #[arg(long, global = true, env = "WINK_LOG_FORMAT", value_name = "FORMAT")]
    #[arg(value_enum, default_value_t, hide_env_values = true)]
    pub(crate) log_format: LogFormat,
    #[arg(skip)]
    pub(crate) program: Arc<Program>,

    #[arg(skip)]
    launcher: OnceLock<Launcher>,
}

impl Global {
    pub(crate) fn store(&self) -> StoreLocation {
        self.store.clone().unwrap_or_else(StoreLocation::from_env)
    }

    pub(crate) fn launcher(&self) -> &Launcher {
        self.launcher.get_or_init(|| {
            let is_chatty = self.is_chatty();
            self.program.launcher(self.store()).on_notice(move |notice| match notice {
                Notice::StaleOverride(file, stale) => {
                    logging::warning(format!("{file}: {stale}"));
                }
                Notice::InvalidOverrides(error) => {
                    logging::warning(format!("{error}; keeping the last valid overrides"));
                }
                Notice::UsingOverrides(file) if is_chatty => {
                    note(format_args!("note: using the overrides in {file}"));
                }
                Notice::NothingMounted if is_chatty => note(
                    "note: no folder is mounted, so the agent sees no files; give --workspace DIR",
                ),
                _ => {}
            })
        })
    }

    /// The store, which is empty and is not created if it is missing.
    pub(crate) fn existing_store(&self) -> Result<Arc<dyn Store>> {
        Ok(self.launcher().open_existing()?.store)
    }

    pub(crate) async fn load(&self, id: &RunId) -> Result<StoredRun> {
        Ok(StoredRun::load(&self.existing_store()?, id).await?)
    }

    /// The message of `failure`, with the command that it suggests.
    pub(crate) fn explain(&self, Failure { message, suggestion, .. }: &Failure) -> String {
        match suggestion {
            None => message.clone(),
            Some(Suggestion::ListRuns) => format!(
                "{message} in {}: {} lists them, and --store names another store",
                self.store(),
                self.command("runs")
            ),
            Some(Suggestion::Show(id)) => {
                format!("{message}: {} prints it", self.command(format_args!("show {id}")))
            }
            Some(Suggestion::Resume(id)) => format!(
                "{message}, or continue it with {}",
                self.command(format_args!("resume {id}"))
            ),
        }
    }

    /// Whether runs outlive this process.
    pub(crate) fn keeps_runs(&self) -> bool {
        self.store() != StoreLocation::new("memory")
    }

    /// Writes a line to stderr, if notes are wanted.
    pub(crate) fn note(&self, line: impl Display) {
        if self.is_chatty() {
            note(line);
        }
    }

    /// Prints a command's result: as `json` if that is asked for, and otherwise as `lines`.
    pub(crate) fn print(
        &self,
        json: &impl Serialize,
        lines: impl IntoIterator<Item = String>,
    ) -> Result<()> {
        if self.json { terminal::json(json) } else { terminal::report(lines) }
    }

    /// Whether progress and notes are wanted.
    pub(crate) fn is_chatty(&self) -> bool {
        !self.quiet && self.log_format == LogFormat::Text
    }

    /// A command to suggest, in backticks: this program with `words`, on the same store.
    pub(crate) fn command(&self, words: impl Display) -> String {
        format!("`{}`", self.command_line(words))
    }

    /// The same, without the quotes that set it off in a sentence.
    pub(crate) fn command_line(&self, words: impl Display) -> String {
        // A URL is shown without its password, so the variable that has that serves better.
        let is_inherited = |store: &StoreLocation| store.is_redacted() && self.store.is_none();
        let store =
            Some(self.store()).filter(|s| *s != StoreLocation::default() && !is_inherited(s));
        let flag = store.map(|store| format!(" --store {}", quoted(&store.to_string())));
        format!("{} {words}{}", self.program.name, flag.unwrap_or_default())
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
