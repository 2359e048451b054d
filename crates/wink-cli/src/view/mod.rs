//! `wink view`: the viewer on loopback, behind a token of its own.

mod host;
mod token;

use std::net::Ipv4Addr;

use serde_json::json;
use tokio::net::TcpListener;
use wink_agents::view::Viewer;

use crate::Result;
use crate::args::{Global, ViewArgs};
use crate::signals::Signals;

const USUAL_PORT: u16 = 7465;

pub(crate) async fn serve(args: &ViewArgs, global: &Global) -> Result<()> {
    global.existing_store()?;
    let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match (bind(args.port.unwrap_or(USUAL_PORT)).await, args.port) {
        (Ok(listener), _) => listener,
        (Err(_), None) => bind(0).await?,
        (Err(cause), Some(port)) => {
            let fault = format!("cannot listen on port {port} ({cause})");
            return Err(format!("{fault}: give another --port").into());
        }
    };
    let stop = Signals::catch()?.any();
    let token = token::random()?;
    let viewer = viewer(global);
    let site = viewer.page().merge(token::require(&token, viewer.api()));
    let url = format!("http://{}/?token={token}", listener.local_addr()?);
    global.print(&json!({"url": url}), [url])?;
    global.note(format_args!("showing {}; Ctrl-C stops", global.store()));
    tokio::select! {
        served = axum::serve(listener, host::require_loopback(site)) => Ok(served?),
        () = stop => Ok(()),
    }
}

/// The viewer of the program's store and agents. It suggests the program's own commands.
pub(crate) fn viewer(global: &Global) -> Viewer {
    let commands = global.clone();
    let viewer = Viewer::new(global.launcher().clone())
        .with_store_name(global.store().to_string())
        .with_command_line(move |words| commands.command_line(words));
    global.program.agents.iter().cloned().fold(viewer, Viewer::with_agent)
}
