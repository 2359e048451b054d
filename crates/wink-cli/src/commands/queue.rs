//! `wink queue`, and its `retry`, `drop` and `purge`.

use std::iter::once;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use wink_agents::mailbox::{Counts, Envelope, Mailbox, State};

use crate::Result;
use crate::args::{Global, QueueArgs, QueueCommand};
use crate::terminal::{self, columns, counted, date, note, preview};

type Queue = Mailbox<Value>;

pub(super) async fn queue(args: &QueueArgs, global: &Global) -> Result<()> {
    let agent = match &args.command {
        Some(QueueCommand::Purge { agent: Some(agent), .. }) => Some(agent),
        _ => args.agent.as_ref(),
    };
    let broker = global.launcher().open_existing()?.broker;
    let names = match agent {
        Some(agent) => vec![queue_name(agent, global)?],
        None => broker.queues().await?,
    };
    let queues = names.iter().map(|name| Queue::new(Arc::clone(&broker), name));
    let queues = queues.collect::<Result<Vec<_>, _>>()?;
    match &args.command {
        None => list(&queues, args.limit, global).await,
        Some(QueueCommand::Retry { ids, all }) => {
            let found =
                if *all { dead(&queues).await? } else { find(ids, &queues, global).await? };
            retry(found, global).await
        }
        Some(QueueCommand::Drop { ids }) => {
            let found = find(ids, &queues, global).await?;
            for (_, Envelope { id, .. }) in found.iter().filter(|(_, m)| m.state == State::InFlight)
            {
                let cancel = global.command(format_args!("cancel {id}"));
                crate::logging::warning(format!(
                    "a worker has {id} until it next renews its lease: {cancel} stops it now"
                ));
            }
            let dropped = remove(found).await?;
            done("dropped", &dropped, global)
        }
        Some(QueueCommand::Purge { dead, .. }) => purge(&queues, *dead, global).await,
    }
}

/// A machine that only looks after queues may have no agent file, so `ns/key` does too.
pub(super) fn queue_name(agent: &Path, global: &Global) -> Result<String> {
    let text = agent.to_string_lossy();
    let is_file = agent.is_file() || agent.extension().is_some_and(|ending| ending == "toml");
    if text.contains('/') && !is_file {
        return Ok(text.into_owned());
    }
    Ok(if is_file {
        wink_agents::file::AgentFile::read(agent)?.name()
    } else {
        global.launcher().definition(agent)?.name()
    })
}

async fn list(queues: &[Queue], limit: u32, global: &Global) -> Result<()> {
    let mut found = Vec::new();
    for queue in queues {
        found.push((queue.name(), queue.counts().await?, queue.dead_letters(limit).await?));
    }
    if global.json {
        let objects = found.iter().map(|(name, counts, letters)| {
            let mut object = json!(counts);
            object["name"] = json!(name);
            object["dead_letters"] =
                letters.iter().map(wink_agents::launch::json::message).collect();
            object
        });
        return terminal::json(&json!({"queues": objects.collect::<Value>()}));
    }
    if found.is_empty() {
        note(format_args!("nothing is queued in {}", global.store()));
        return Ok(());
    }
    let header = ["QUEUE", "PENDING", "IN FLIGHT", "DELAYED", "PARKED", "DEAD"];
    let rows =
        found.iter().map(|(name, Counts { pending, in_flight, delayed, parked, dead, .. }, _)| {
            let [ready, leased, later, aside, buried] =
                [pending, in_flight, delayed, parked, dead].map(u64::to_string);
            [(*name).to_owned(), ready, leased, later, aside, buried]
        });
    terminal::table(header, rows)?;
    for (name, counts, letters) in found.iter().filter(|(_, _, letters)| !letters.is_empty()) {
        let rows = letters.iter().map(|Envelope { id, died_at, error, .. }| {
            let why = preview(error.as_deref().unwrap_or_default(), 400);
            [id.clone(), died_at.map(date).unwrap_or_default(), why]
        });
        let title = format!("\nDead letters of {name} ({} of {}):", letters.len(), counts.dead);
        terminal::report(once(title).chain(columns(&rows.collect::<Vec<_>>())))?;
    }
    if global.is_chatty() && found.iter().any(|(_, counts, _)| counts.dead > 0) {
        note(format_args!("queue dead letters again with {}", global.command("queue retry ID")));
    }
    Ok(())
}

/// Each of `ids` with its queue. It fails before anything is changed if one is missing or unclear.
async fn find<'a>(
    ids: &[String],
    queues: &'a [Queue],
    global: &Global,
) -> Result<Vec<(&'a Queue, Envelope)>> {
    let mut found = Vec::new();
    for id in ids {
        let before = found.len();
        for queue in queues {
            found.extend(queue.find(id).await?.map(|message| (queue, message)));
        }
        let fault = match found.len() - before {
            1 => continue,
            0 => format!("no queue has `{id}`: {} lists the dead letters", global.command("queue")),
            _ => format!("several queues have `{id}`: name the agent after `queue`"),
        };
        return Err(fault.into());
    }
    Ok(found)
}

async fn dead(queues: &[Queue]) -> Result<Vec<(&Queue, Envelope)>> {
    let mut found = Vec::new();
    for queue in queues {
        found.extend(queue.dead_letters(u32::MAX).await?.into_iter().map(|dead| (queue, dead)));
    }
    Ok(found)
}

async fn retry(found: Vec<(&Queue, Envelope)>, global: &Global) -> Result<()> {
    let is_held =
        |message: &Envelope| matches!(message.state, State::Dead | State::Delayed | State::Parked);
    if let Some((_, live)) = found.iter().find(|(_, message)| !is_held(message)) {
        return Err(format!("`{}` is queued, and not a dead letter: leave it out", live.id).into());
    }
    let mut retried = Vec::new();
    for (queue, message) in found {
        let is_due = queue.redrive(&message.id).await? || queue.wake(&message.id).await?;
        retried.extend(is_due.then_some(message.id));
    }
    done("retried", &retried, global)
}

async fn remove(found: Vec<(&Queue, Envelope)>) -> Result<Vec<String>> {
    let mut removed = Vec::new();
    for (queue, message) in found {
        removed.extend(queue.remove(&message.id).await?.then_some(message.id));
    }
    Ok(removed)
}

async fn purge(queues: &[Queue], only_dead: bool, global: &Global) -> Result<()> {
    let purged = match queues {
        [] => 0,
        [_] if only_dead => remove(dead(queues).await?).await?.len() as u64,
        [queue] => queue.purge().await?,
        _ => {
            let names: Vec<_> = queues.iter().map(Queue::name).collect();
            return Err(format!("name the queue to purge: {}", names.join(", ")).into());
        }
    };
    global.print(&json!({"purged": purged}), [format!("purged {}", counted(purged, "request"))])
}

fn done(verb: &str, ids: &[String], global: &Global) -> Result<()> {
    if global.json {
        return terminal::json(&json!({verb: ids}));
    }
    global.note(format_args!("{verb} {}", counted(ids.len(), "request")));
    terminal::report(ids.iter().cloned())
}
