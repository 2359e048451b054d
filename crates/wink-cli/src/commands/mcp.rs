//! `wink mcp`: an agent's tools for an MCP client. Stdout is the protocol's alone.

use wink_agents::RunId;
use wink_agents::journal::StoreError;
use wink_agents::mcp::{Endpoint, McpServer};
use wink_agents::runtime::{ErrorKind, Pending, ReadError, StoredRun, Summary};

use crate::args::{Global, McpArgs};
use crate::definition::Definition;
use crate::exit::{Exit, Failure};
use crate::setup::{Past, Served, load};
use crate::signals::Signals;
use crate::terminal::note;
use crate::{ending, logging};

const TOKEN: &str = "WINK_MCP_TOKEN";

pub(super) async fn serve(args: &McpArgs, global: &Global) -> Result<Exit, Failure> {
    let definition = Definition::named(&args.agent.agent, &global.program)?;
    if let Definition::File(file, _) = &definition {
        file.check_own_loop()?;
    }
    let id = args.id.clone().map_or_else(RunId::random, Ok)?;
    let past = match StoredRun::load(&global.store().open_existing()?, &id).await {
        Err(ReadError::Store(StoreError::NotFound(_))) => None,
        stored => Some(Past::of(stored?, &global.store().open_existing()?).await?),
    };
    let session = Served::new(&definition, past.as_ref(), args, global)?;
    drop(past);
    let limits = session.limits();
    let (first, mut both) = (Signals::catch()?, Signals::catch()?);
    let endpoint = open(args).await?;
    let store = global.store().open()?;
    match endpoint.url() {
        Some(url) => logging::advice(global.log_format, &format!("run {id} serves MCP at {url}")),
        None if global.is_chatty() => note(format_args!("run {id} serves MCP on stdio")),
        None => {}
    }
    let server = McpServer::new(endpoint, store).stop_on(first.any()).with_remedy(remedy(global)?);
    let summary = tokio::select! {
        ended = server.serve(id.clone(), |runner| session.run(runner)) => {
            ended.map_err(|error| ending::refused(error, global))?
        }
        // A second signal does not wait for the call in hand.
        _ = async { [both.next().await, both.next().await] } => return Ok(Exit::Stopped),
    };
    // The end of its session is what stops a run that cannot complete without an answer.
    if summary.error.as_ref().is_none_or(|error| error.kind != ErrorKind::Interrupted) {
        ending::explain(&summary, global);
        ending::advise(&summary, &limits, global);
    }
    if global.is_chatty()
        && let Ok(run) = load(&id, global).await
    {
        ending::mention_changes(&id, run.changes(), global);
    }
    Ok(Exit::Success)
}

async fn open(args: &McpArgs) -> Result<Endpoint, Failure> {
    let Some(port) = args.port else { return Ok(Endpoint::stdio()) };
    let remedy = "or give --no-token to let every user of this machine call the tools";
    let unset = || format!("--port needs a token: set {TOKEN} to a secret, {remedy}");
    let token = (!args.no_token).then(|| std::env::var(TOKEN).map_err(|_| unset())).transpose()?;
    Endpoint::http(port, token.as_deref()).await.map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidInput => format!("{TOKEN}: {error}").into(),
        _ => format!("cannot listen on port {port}: {error}; give another --port").into(),
    })
}

/// A client chooses where its server starts, so the person must be told where the store is.
fn remedy(global: &Global) -> Result<impl Fn(&Pending, &Summary) -> String + use<>, Failure> {
    let (global, folder) = (global.clone(), std::env::current_dir()?);
    Ok(move |request: &Pending, run: &Summary| {
        if !global.keeps_runs() {
            return "restart this server with another --store, as no command can reach `memory`"
                .to_owned();
        }
        format!("{}, in the folder {}", ending::remedies(request, run, &global), folder.display())
    })
}
