//! `wink mcp`: an agent's tools for an MCP client. Stdout is the protocol's alone.

use wink_agents::mcp::{Endpoint, McpServer};
use wink_agents::runtime::{ErrorKind, Pending, Summary};
use wink_agents::{Limits, RunId};

use crate::args::{Global, McpArgs};
use crate::exit::Exit;
use crate::signals::Signals;
use crate::terminal::note;
use crate::{Result, ending, logging};

const TOKEN: &str = "WINK_MCP_TOKEN";

pub(super) async fn serve(args: &McpArgs, global: &Global) -> Result<Exit> {
    let definition = global.launcher().definition(&args.agent.agent)?;
    let id = args.id.clone().map_or_else(RunId::random, Ok)?;
    let saved = global.launcher().find(&id).await?;
    let params = args.agent.params.read(&definition)?;
    if global.is_chatty() && saved.is_some() && !params.is_empty() {
        note("note: a run keeps the params that it began with");
    }
    let mut settings = args.agent.tag.settings();
    settings.workspace.clone_from(&args.workspace);
    settings.allowed_tools = args.tools.names();
    settings.limits.max_steps = args.max_steps.map(Into::into);
    settings.accept_changes = args.accept_changes;
    let session = global.launcher().serve(&definition, params, &settings, saved.as_ref())?;
    drop(saved);
    let limits = session.max_steps().into_iter().fold(Limits::default(), Limits::with_max_steps);
    let (first, mut both) = (Signals::catch()?, Signals::catch()?);
    let endpoint = open(args).await?;
    let store = global.launcher().open()?.store;
    match endpoint.url() {
        Some(url) => logging::advice(format!("run {id} serves MCP at {url}")),
        None if global.is_chatty() => note(format_args!("run {id} serves MCP on stdio")),
        None => {}
    }
    let server = McpServer::new(endpoint, store).stop_on(first.any()).with_remedy(remedy(global)?);
    let summary = tokio::select! {
        ended = server.serve(id.clone(), |runner| session.run(runner)) => {
            ended?
        }
        // A second signal does not wait for the call in hand.
        _ = async { [both.next().await, both.next().await] } => return Ok(Exit::Stopped),
    };
    // The end of its session is what stops a run that cannot complete without an answer.
    if summary.error.as_ref().is_none_or(|error| error.kind != ErrorKind::Interrupted) {
        ending::explain(&summary);
        ending::advise(&summary, &limits, global);
    }
    if global.is_chatty()
        && let Ok(run) = global.load(&id).await
    {
        ending::mention_stored(&run, global);
    }
    Ok(Exit::Success)
}

async fn open(args: &McpArgs) -> Result<Endpoint> {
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
fn remedy(global: &Global) -> Result<impl Fn(&Pending, &Summary) -> String + use<>> {
    let global = global.clone();
    let folder = std::env::current_dir()?;
    Ok(move |request: &Pending, run: &Summary| {
        if !global.keeps_runs() {
            return "restart this server with another --store, as no command can reach `memory`"
                .to_owned();
        }
        format!("{}, in the folder {}", ending::remedies(request, run, &global), folder.display())
    })
}
