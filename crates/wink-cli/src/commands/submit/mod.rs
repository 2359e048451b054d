//! `wink submit`. Every request is checked before the first is sent.

mod batch;
mod wait;

use std::cell::Cell;
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use wink_agents::RunId;
use wink_agents::launch::{Definition, LaunchError, Launcher, Queued};
use wink_agents::launch::{Order, OrderWorkspace, RequestBuilder};
use wink_agents::mailbox::MailboxError;
use wink_agents::mailbox::worker::{Client, Request};
use wink_agents::runtime::{StoredRun, Summary};

use crate::args::{Global, SubmitArgs};
use crate::exit::Exit;
use crate::failure::Failure;
use crate::queues::{self, describe};
use crate::terminal::{counted, note};
use crate::{Result, logging};

/// How many requests are looked up, sent or waited for at once.
const AT_ONCE: usize = 128;

/// What the store already knows of a request's id.
enum StoredRequest {
    New,
    /// Its run can get further, so it is sent.
    Stopped(Box<StoredRun>),
    Queued(Box<Queued>),
    Over(Box<Summary>),
}

pub(super) async fn submit(args: &SubmitArgs, global: &Global) -> Result<Exit> {
    let definition = global.launcher().definition(&args.agent)?;
    if args.batch.as_deref() == Some(Path::new("-")) && args.params.stdin_readers() > 0 {
        return Err("--batch and --param-file cannot both read stdin: give one a path".into());
    }
    if !args.approved.names().is_empty() {
        return Err(
            "a request cannot approve its own calls: give --approve to `worker` or `serve`".into(),
        );
    }
    let mut builder = RequestBuilder::new(&definition, usual_order(args, &definition)?)?;
    let requests = match &args.batch {
        Some(path) => batch::read(path, &mut builder)?,
        None => vec![builder.request(Order::default(), Path::new("")).map_err(|error| {
            // The remedy for a param is a flag.
            match error.cause.downcast() {
                Ok(source) => {
                    LaunchError::Params { definition: definition.name(), source: *source }.into()
                }
                Err(other) => Failure::new(Exit::Usage, other),
            }
        })?],
    };
    queues::open(global)?;
    let agent = definition.agent().name();
    let mut client = global.launcher().client(&agent)?;
    if let Some(capacity) = args.capacity {
        client = client.with_capacity(capacity.get());
    }
    let lookups = stream::iter(&requests).map(|request| known(request, &agent, global.launcher()));
    let states: Vec<_> = lookups.buffered(AT_ONCE).try_collect().await?;
    let sent = send_all(&requests, &states, &client, !args.wait, global).await?;
    if global.is_chatty() && sent > 0 {
        note(format_args!("queued {} for {agent}", counted(sent, "request")));
    }
    let ids: Vec<_> = requests.into_iter().map(|request| request.id).collect();
    match (&ids[..], &args.batch) {
        _ if !args.wait => Ok(Exit::Success),
        ([id], None) => wait::one(id, &client, global).await,
        _ => wait::all(&ids, &client, global).await,
    }
}

/// What the flags say, which a line of a batch may replace.
fn usual_order(args: &SubmitArgs, definition: &Definition) -> Result<Order> {
    let texts = |pairs: &[(String, String)]| {
        Some(pairs.iter().map(|(name, text)| (name.clone(), text.as_str().into())).collect())
    };
    let mut order = Order::default();
    order.id = args.id.as_ref().map(ToString::to_string);
    order.params = Some(args.params.read(definition)?);
    order.limits = args.limits.limits();
    order.labels = texts(&args.labels);
    let commit = args.git.clone().zip(args.commit.clone());
    let commit = commit.map(|(git, commit)| OrderWorkspace::Git { git, commit });
    order.workspace = args.workspace.clone().map(OrderWorkspace::Folder).or(commit);
    order.experiment.name.clone_from(&args.experiment.name);
    order.experiment.tag.clone_from(&args.experiment.tag);
    order.experiment.model.clone_from(&args.experiment.model);
    order.experiment.flags = texts(&args.experiment.flags);
    Ok(order)
}

async fn known(request: &Request, agent: &str, launcher: &Launcher) -> Result<StoredRequest> {
    let id = &request.id;
    let unsent = |error| format!("{error}; nothing was sent");
    // In this order, since a worker ends the run before it removes the message.
    if let Some(queued) = launcher.queued(id, Some(agent)).await? {
        request.check_same_as_queued(&queued.message.body).map_err(unsent)?;
        return Ok(StoredRequest::Queued(Box::new(queued)));
    }
    match launcher.summary(id).await? {
        None => Ok(StoredRequest::New),
        Some(run) if run.agent != agent => {
            let other = run.agent;
            Err(format!("`{id}` is a run of {other}: give another id; nothing was sent").into())
        }
        Some(run) => {
            let stored = StoredRun::load(&launcher.open()?.store, id).await?;
            request.check_same(&stored).map_err(unsent)?;
            Ok(if run.is_finished() {
                StoredRequest::Over(Box::new(run))
            } else {
                StoredRequest::Stopped(Box::new(stored))
            })
        }
    }
}

/// Gives how many were added. After a failure it begins no further send, and finishes the others.
async fn send_all(
    requests: &[Request],
    states: &[StoredRequest],
    client: &Client,
    lists: bool,
    global: &Global,
) -> Result<usize> {
    let has_failed = Cell::new(false);
    let mut failure = None;
    let orders = requests.iter().zip(states).take_while(|_| !has_failed.get());
    let sends = stream::iter(orders).map(async |(request, known)| {
        let sent = match known {
            StoredRequest::New => client.submit(request).await,
            StoredRequest::Stopped(run) => client.submit(&request.clone().continuing(run)).await,
            _ => return (&request.id, known, Ok(false)),
        };
        (&request.id, known, sent.map(|sent| sent.is_new))
    });
    let mut sends = sends.buffered(AT_ONCE);
    let mut added = 0;
    while let Some((id, known, sent)) = sends.next().await {
        match sent {
            Ok(is_new) => {
                added += usize::from(is_new);
                announce(id, known, is_new, lists, global)?;
            }
            Err(error) => {
                if matches!(error, MailboxError::Backend(_)) {
                    logging::warning(format!(
                        "`{id}` may have been queued: to try it again, give that id"
                    ));
                }
                has_failed.set(true);
                failure.get_or_insert(error);
            }
        }
    }
    let Some(error) = failure else { return Ok(added) };
    let message = match requests.len() {
        1 => error.to_string(),
        all => format!("{error} ({added} of {all} were added; an id is never run twice)"),
    };
    Err(Failure { message, ..error.into() })
}

fn announce(
    id: &RunId,
    known: &StoredRequest,
    is_new: bool,
    lists: bool,
    global: &Global,
) -> Result<()> {
    let (status, remark) = match known {
        StoredRequest::New if is_new => ("queued".to_owned(), None),
        StoredRequest::Stopped(_) if is_new => (
            "queued".to_owned(),
            Some("has a run already, which will go on with the params that it has".to_owned()),
        ),
        StoredRequest::New | StoredRequest::Stopped(_) => {
            ("queued".to_owned(), Some("is already queued".to_owned()))
        }
        StoredRequest::Queued(queued) => {
            let status = if queued.is_dead() { "dead" } else { "queued" };
            (status.to_owned(), Some(format!("is already {}", describe(queued, global))))
        }
        StoredRequest::Over(run) => {
            let show = global.command(format_args!("show {id}"));
            (run.status.to_string(), Some(format!("has already run ({}): see {show}", run.status)))
        }
    };
    if let Some(remark) = remark {
        logging::advice(format!("note: request {id} {remark}"));
    }
    let object = json!({"id": id, "status": status, "new": is_new});
    if lists { global.print(&object, [id.to_string()]) } else { Ok(()) }
}
