//! One module for each group of commands.

mod apply;
mod branch;
mod cast;
pub(crate) mod changes;
mod chat;
mod dataset;
mod decide;
mod deferred;
mod digest;
mod doctor;
mod editors;
mod eval;
mod fork;
mod init;
mod learn;
mod list;
mod manual;
mod mcp;
mod optimize;
mod overrides;
mod prove;
mod queue;
mod render;
mod replay;
mod reports;
mod run;
#[cfg(feature = "serve")]
mod serve;
mod setup;
mod show;
mod spend;
mod storage;
mod submit;
mod verify;
mod worker;

use crate::Result;
use crate::args::{Command, Global};
use crate::exit::Exit;

pub(crate) async fn dispatch(command: Command, global: &Global) -> Result<Exit> {
    match command {
        Command::Run(args) => return run::run(args, global).await,
        Command::Resume(args) => return run::resume(args, global).await,
        Command::Chat(args) => return Box::pin(chat::chat(args, global)).await,
        Command::Replay(args) => return replay::replay(&args.stored, global).await,
        Command::Overrides(command) => return overrides::dispatch(&command, global),
        Command::Submit(args) => return submit::submit(&args, global).await,
        Command::Worker(args) => return worker::worker(&args, global).await,
        #[cfg(feature = "serve")]
        Command::Serve(args) => return Box::pin(serve::serve(&args, global)).await,
        #[cfg(feature = "serve")]
        Command::Trigger(args) => return Box::pin(serve::trigger(&args, global)).await,
        #[cfg(feature = "serve")]
        Command::Token(command) => serve::token(&command, global).await,
        Command::Eval(args) => return eval::eval(&args, global).await,
        Command::Optimize(args) => return Box::pin(optimize::optimize(&args, global)).await,
        Command::Dataset(command) => return Box::pin(dataset::dispatch(&command, global)).await,
        Command::Digest(args) => return digest::digest(&args, global).await,
        Command::Mcp(args) => return Box::pin(mcp::serve(&args, global)).await,
        Command::Cast(args) => return Box::pin(cast::cast(*args, global)).await,
        Command::Verify(args) => return verify::verify(&args, global).await,
        Command::Prove(args) => return prove::prove(&args, global).await,
        Command::Apply(args) => return Box::pin(apply::apply(&args, global)).await,
        Command::Doctor(args) => return doctor::doctor(&args, global).await,
        Command::Docs(args) => return manual::docs(&args, global),
        Command::Schema { kind } => editors::schema(kind),
        Command::Completions { shell } => editors::completions(shell, global),
        Command::Evidence(args) => verify::evidence(&args, global).await,
        Command::Memory(command) => return learn::memory(&command, global).await,
        Command::Playbooks(args) => learn::playbooks(args.command.as_ref(), global).await,
        Command::Queue(args) => queue::queue(&args, global).await,
        Command::Compact(args) => run::compact(args, global).await,
        Command::Approve(args) => decide::approve(args, global).await,
        Command::Deny(args) => decide::deny(args, global).await,
        Command::Answer(args) => decide::answer(args, global).await,
        Command::Fork(args) => fork::fork(args, global).await,
        Command::View(args) => crate::view::serve(&args, global).await,
        Command::Init(args) => init::init(&args, global),
        Command::Render(args) => render::render(&args, global),
        Command::Runs(args) => list::runs(args, global).await,
        Command::Spend(only) => spend::spend(&only, global).await,
        Command::Show(args) => show::show(&args, global).await,
        Command::Diff(run) => changes::diff(&run.id, global).await,
        Command::Cancel(run) => storage::cancel(&run.id, global).await,
        Command::Delete(run) => storage::delete(&run.id, global).await,
        Command::Prune(args) => storage::prune(&args, global).await,
        Command::Export(args) => storage::export(&args, global).await,
        Command::Import(args) => storage::import(args, global).await,
    }?;
    Ok(Exit::Success)
}
