//! A binary's own agents and defaults, and its way from arguments to an exit code.

use std::collections::HashMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::builder::Styles;
use clap::{CommandFactory, FromArgMatches};
use serde_json::Value;
use tokio::runtime::Builder;
use wink_agents::Prices;
use wink_agents::file::Suites;
use wink_agents::launch::{Definition, Launcher, Storage};
use wink_agents::runtime::Agent;

use crate::args::{Cli, EXIT_CODES, help};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::{Result, commands, logging, terminal};

/// That of a main thread, which deeply nested definitions rely on.
const STACK_BYTES: usize = 8 << 20;

/// A command line with agents built in.
///
/// ```no_run
/// # fn run(reviewer: wink_agents::runtime::Agent<u8>) -> std::process::ExitCode {
/// wink_cli::Program::new([reviewer.erased()])
///     .version(env!("CARGO_PKG_VERSION"))
///     .default_model("chat:in-house")
///     .prices("chat:in-house", wink_agents::Prices::new(1.25, 10.0))
///     .main()
/// # }
/// ```
#[derive(Debug, Default)]
#[must_use = "a program does nothing until `main` is called"]
pub struct Program {
    pub(crate) agents: Vec<Agent<Value>>,
    suites: Suites,
    default_model: Option<String>,
    prices: HashMap<String, Prices>,
    /// What the process was started as.
    pub(crate) name: String,
    version: Option<String>,
}

impl Program {
    /// A program with `agents`. Each is named by its key, or by `ns/key`.
    pub fn new(agents: impl IntoIterator<Item = Agent<Value>>) -> Self {
        Self { agents: agents.into_iter().collect(), ..Self::default() }
    }

    /// Sets what `--version` prints. By default that is wink's version.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { version: Some(version.into()), ..self }
    }

    /// Sets the model of the program's agents, for when `--model` is not given.
    pub fn default_model(self, model: impl Into<String>) -> Self {
        Self { default_model: Some(model.into()), ..self }
    }

    /// Sets the prices of `model` for the program's agents, in place of the catalogue's.
    pub fn prices(mut self, model: impl Into<String>, prices: Prices) -> Self {
        self.prices.insert(model.into(), prices);
        self
    }

    /// Sets the suites that agent files can name, so that they can use the program's own tools.
    pub fn suites(self, suites: Suites) -> Self {
        Self { suites, ..self }
    }

    /// Runs the command that the process's arguments name, and returns the exit code. It blocks,
    /// and brings its own tokio runtime. Logs go to your `tracing` subscriber if you have set one.
    ///
    /// It calls `Shell::init` and `Evaluator::init`, so what your `main` does first is done again for each
    /// command with a proxy and each call of `evaluate_python`. If that is slow or has effects, call them
    /// yourself before it.
    pub fn main(mut self) -> ExitCode {
        wink_agents::tools::shell::Shell::init();
        #[cfg(feature = "evaluate")]
        wink_agents::tools::Evaluator::init();
        let invoked = std::env::args_os().next().unwrap_or_default();
        let name = Path::new(&invoked).file_name().and_then(|name| name.to_str());
        name.unwrap_or("wink").clone_into(&mut self.name);
        let mut cli = match Self::parse(self.command()) {
            Ok(cli) => cli,
            Err(error) => return conclude(Ok(self.explain(&error))),
        };
        cli.global.program = Arc::new(self);
        conclude(on_own_thread(cli))
    }

    pub(crate) fn launcher(&self, storage: impl Storage) -> Launcher {
        let definitions = self.agents.iter().map(|agent| {
            let definition =
                self.default_model.iter().fold(agent.clone().into(), Definition::with_model);
            self.prices
                .iter()
                .fold(definition, |it, (model, prices)| it.with_prices(model, *prices))
        });
        let launcher = Launcher::new(storage).with_suites(self.suites.clone());
        definitions
            .fold(launcher, Launcher::with_definition)
            .with_span_content(logging::wants_span_content())
    }

    fn parse(command: clap::Command) -> Result<Cli, clap::Error> {
        Cli::from_arg_matches(&command.try_get_matches()?)
    }

    /// Prints the help, the version or a mistake in the arguments.
    fn explain(&self, error: &clap::Error) -> Exit {
        // Only now is the help worth laying out.
        let again = |command| Self::parse(help::with_grouped_commands(command)).err();
        if !error.use_stderr() {
            _ = again(self.command()).as_ref().unwrap_or(error).print();
            return Exit::Success;
        }
        // A mistake quotes the arguments. Without colours, every control character in it is theirs.
        let plain = again(self.command().styles(Styles::plain()));
        terminal::note(plain.as_ref().unwrap_or(error).render().ansi().to_string().trim_end());
        Exit::Usage
    }

    pub(crate) fn command(&self) -> clap::Command {
        let mut command = Cli::command().name(self.name.clone());
        if let Some(version) = &self.version {
            command = command.version(version.clone());
        }
        if !self.agents.is_empty() {
            let names: Vec<_> = self.agents.iter().map(Agent::name).collect();
            command = command.after_help(format!("Agents: {}\n\n{EXIT_CODES}", names.join(", ")));
        }
        command
    }
}

fn conclude(ended: Result<Exit>) -> ExitCode {
    let fail = |failure: Failure| {
        logging::error(&failure.message);
        failure.exit
    };
    let exit = ended.unwrap_or_else(fail);
    let was_stopping = crate::signals::was_caught();
    let exit = match crate::output::STDOUT.finish() {
        Ok(true) => exit,
        Ok(false) => {
            logging::warning("stdout was not read to its end: `show` has each run's result");
            if was_stopping { exit } else { Exit::Stopped }
        }
        Err(cause) => fail(crate::terminal::unwritten(&cause)),
    };
    _ = crate::output::STDERR.finish();
    exit.into()
}

/// The caller's thread may be inside a runtime of its own, where another cannot start.
fn on_own_thread(cli: Cli) -> Result<Exit> {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| execute(cli))?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn execute(cli: Cli) -> Result<Exit> {
    let _export = logging::start(&cli.global)?;
    let mut builder = if cli.command.has_workers() {
        Builder::new_multi_thread()
    } else {
        Builder::new_current_thread()
    };
    let runtime = builder.thread_stack_size(STACK_BYTES).enable_all().build()?;
    let Cli { command, global } = cli;
    let exit = runtime.block_on(commands::dispatch(command, &global));
    let exit = exit.map_err(|failure| Failure::new(failure.exit, global.explain(&failure)));
    // A tool that timed out, or a read of stdin, may still block a thread.
    runtime.shutdown_background();
    exit
}
