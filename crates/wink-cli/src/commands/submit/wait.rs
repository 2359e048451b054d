//! `wink submit --wait`. Ending this process leaves the requests queued.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};
use wink_agents::RunId;
use wink_agents::journal::StoreError;
use wink_agents::mailbox::MailboxError;
use wink_agents::mailbox::worker::{Client, ClientError, Response};
use wink_agents::runtime::{ReadError, Status};

use super::AT_ONCE;
use crate::args::Global;
use crate::exit::Exit;
use crate::failure::Failure;
use crate::queues::retry_hint;
use crate::terminal::{self, note};
use crate::{Result, ending, logging, response};

/// How often the store may fail, a second apart, as it does while a server restarts.
const MAX_FAILURES: u32 = 60;

pub(super) async fn one(id: &RunId, client: &Client, global: &Global) -> Result<Exit> {
    global.note(format_args!("waiting for a worker's result of {id}"));
    let Some(response) = wait_through_outages(id, client).await? else {
        return Err(Failure::new(Exit::Failed, gone(id)));
    };
    let verification = response::verification(&response, client.store()).await?;
    match response.run.as_ref().filter(|_| response.dead_letter.is_none()) {
        None => {
            logging::error(response::line(&response, verification.as_ref()));
            logging::advice(retry_hint(id.as_str(), global));
        }
        Some(run) if run.status == Status::Waiting => ending::advise_queued(run, global),
        Some(run) => {
            let stored = global.load(id).await?;
            if global.is_chatty() {
                note(response::line(&response, verification.as_ref()));
                ending::mention_stored(&stored, global);
            }
            ending::explain(run);
            ending::advise(run, stored.limits(), global);
        }
    }
    match &response.run {
        _ if global.json => terminal::json(&response::json(&response, verification.as_ref()))?,
        Some(run) => ending::result(run, global)?,
        None => {}
    }
    Ok(response::exit(&response))
}

/// Prints a line for each of `ids`, in their order, and gives the worst exit code.
pub(super) async fn all(ids: &[RunId], client: &Client, global: &Global) -> Result<Exit> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} · {elapsed}")?;
    let bar =
        if global.is_chatty() { ProgressBar::new(ids.len() as u64) } else { ProgressBar::hidden() };
    bar.set_style(style);
    bar.enable_steady_tick(Duration::from_millis(250));

    let waits =
        ids.iter().enumerate().map(async |(at, id)| (at, wait_through_outages(id, client).await));
    let mut waits = stream::iter(waits).buffer_unordered(AT_ONCE);
    let mut early = HashMap::new();
    let mut exits = Vec::new();
    while let Some((at, response)) = waits.next().await {
        bar.inc(1);
        early.insert(at, response?);
        while let Some(response) = early.remove(&exits.len()) {
            let object = match &response {
                Some(it) => {
                    response::json(it, response::verification(it, client.store()).await?.as_ref())
                }
                None => lost(&ids[exits.len()]),
            };
            bar.suspend(|| print(&object, global))?;
            exits.push(response.as_ref().map_or(Exit::Failed, response::exit));
        }
    }
    bar.finish_and_clear();
    if global.is_chatty() {
        let completed = exits.iter().filter(|exit| **exit == Exit::Success).count();
        note(format_args!("{completed} of {} completed", ids.len()));
    }
    let worst =
        [Exit::Failed, Exit::Stopped, Exit::Waiting].into_iter().find(|e| exits.contains(e));
    Ok(worst.unwrap_or(Exit::Success))
}

/// The response, or `None` for a request that someone has removed.
async fn wait_through_outages(id: &RunId, client: &Client) -> Result<Option<Response>> {
    let mut failures = 0;
    loop {
        let waited = async {
            if let Some(response) = client.wait_today(id).await? {
                return Ok(response);
            }
            logging::warning(format_args!(
                "{id} is parked at its agent's `max_cost_usd_per_day`, so this waits past midnight UTC"
            ));
            client.wait(id).await
        };
        match waited.await {
            Err(ClientError::Read(ReadError::Store(StoreError::NotFound(_)))) => return Ok(None),
            Err(
                ClientError::Mailbox(MailboxError::Backend(_))
                | ClientError::Read(ReadError::Store(StoreError::Backend(_))),
            ) if failures < MAX_FAILURES => failures += 1,
            result => return Ok(Some(result?)),
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

fn gone(id: &RunId) -> String {
    format!("request {id} was removed before it had a result: submit it again")
}

fn lost(id: &RunId) -> Value {
    let mut object = wink_agents::launch::json::unstarted(id, "failed");
    object["error"] = json!({"kind": "removed", "message": gone(id)});
    object
}

/// As text, the output or the error is JSON, which keeps it on its line.
fn print(object: &Value, global: &Global) -> Result<()> {
    if global.json {
        return terminal::json(object);
    }
    let text = |field: &str| object[field].as_str();
    let id = text("id").unwrap_or_default();
    let status = text("status").unwrap_or_default();
    let (status, result) = match (&object["dead_letter"], &object["error"]) {
        (Value::Null, Value::Null) => (status, &object["output"]),
        (Value::Null, error) => (status, &error["message"]),
        (why, _) => ("dead", why),
    };
    terminal::result(format!("{id}\t{status}\t{result}\n"))
}
