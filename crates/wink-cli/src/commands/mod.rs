//! One module for each group of commands.

mod changes;
mod init;
mod inspect;
mod overrides;
mod params;
mod render;
mod run;

use crate::args::{Cli, Command};
use crate::exit::{Exit, Failure};

pub(crate) async fn dispatch(Cli { command, global }: Cli) -> Result<Exit, Failure> {
    match command {
        Command::Run(args) => return run::run(args, &global).await,
        Command::Overrides(command) => return overrides::dispatch(&command, &global),
        Command::Init => init::init(&global),
        Command::Render(args) => render::render(&args, &global),
        Command::Runs { limit } => inspect::runs(limit, &global).await,
        Command::Show(run) => inspect::show(&run.id, &global).await,
        Command::Diff(run) => changes::diff(&run.id, &global).await,
        Command::Apply(run) => changes::apply(&run.id, &global).await,
    }?;
    Ok(Exit::Success)
}
