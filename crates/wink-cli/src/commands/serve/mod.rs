//! `wink serve`, and the commands around it.

mod token;
mod trigger;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde_json::json;
use tokio::net::TcpListener;
use wink_agents::serve::{Config, Server, ServerBuilder, Tokens};

pub(super) use self::token::token;
pub(super) use self::trigger::trigger;
use super::worker;
use crate::args::{Global, SERVE_FILE, ServeArgs, WorkerFlags};
use crate::exit::Exit;
use crate::signals::Signals;
use crate::{Result, logging, queues, response, view};

pub(super) async fn serve(args: &ServeArgs, global: &Global) -> Result<Exit> {
    let signals = Signals::catch()?;
    let config = config(args, global)?;
    let backend = queues::open_to_serve(global).await?;
    let server = server(&args.agents, config, &args.worker, global)?;
    if Tokens::new(backend.store).list().await?.is_empty() {
        let create = global.command("token create NAME --role operator");
        logging::advice(format!("note: nobody can sign in yet: make a token with {create}"));
    }
    let address = SocketAddr::from((args.host, args.port));
    let taken = |cause| format!("cannot listen on {address} ({cause}): give another --port");
    let listener = TcpListener::bind(address).await.map_err(taken)?.into_std()?;
    let url = format!("http://{}", listener.local_addr()?);
    global.print(&json!({"url": url}), [url])?;
    worker::until_signal(signals, global, async |stop| Ok(server.serve(listener, stop).await?))
        .await
}

/// A file that nobody has named may have come with a repository, and can run commands. So it is read only
/// if there is nothing else to serve.
fn config(args: &ServeArgs, global: &Global) -> Result<Config> {
    let has_usual = Path::new(SERVE_FILE).exists();
    match &args.config {
        Some(path) => Ok(Config::read(path)?),
        None if !args.agents.is_empty() => {
            if has_usual {
                global.note(format_args!("note: add `--config {SERVE_FILE}` to do its jobs too"));
            }
            Ok(Config::default())
        }
        None if has_usual => Ok(Config::read(SERVE_FILE)?),
        None => {
            let init = format!("`{} init --serve`", global.program.name);
            Err(format!(
                "there is nothing to serve: name an AGENT, or write {SERVE_FILE} with {init}"
            )
            .into())
        }
    }
}

/// A server of `agents` and of the jobs' own, all with `flags`.
fn server(
    agents: &[PathBuf],
    config: Config,
    flags: &WorkerFlags,
    global: &Global,
) -> Result<Server> {
    let mut names = agents.to_vec();
    let real = |name: &PathBuf| name.canonicalize().unwrap_or_else(|_| name.clone());
    for name in config.agents() {
        if !names.iter().any(|it| real(it) == real(&name)) {
            names.push(name);
        }
    }
    let (agents, notes) = worker::agents(&names, flags, global)?;
    let (tuning, reporting) = (flags.clone(), global.clone());
    let builder = Server::builder(global.launcher().clone(), config)
        .service(worker::service(flags)?)
        .viewer(view::viewer(global))
        .checkouts(&flags.checkouts)
        .lease(flags.lease)
        .workers(move |made, _| {
            let global = reporting.clone();
            worker::tuned(made, &tuning)
                .on_response(move |it| global.note(response::line(it, None)))
        });
    let builder = agents.into_iter().fold(builder, ServerBuilder::agent);
    let server = if flags.drain { builder.until_drained() } else { builder }.build()?;
    for note in notes {
        global.note(note);
    }
    Ok(server)
}
