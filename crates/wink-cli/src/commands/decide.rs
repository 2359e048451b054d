//! `wink approve`, `wink deny` and `wink answer`. Each records a decision, and runs nothing.

use wink_agents::runtime::{DecideError, Decision, decide};

use crate::args::{AnswerArgs, ApproveArgs, CallRef, DenyArgs, Global};
use crate::ending;
use crate::exit::Failure;
use crate::queues::Queues;
use crate::setup::{load, unreadable};
use crate::terminal::{self, glimpse};

pub(super) async fn approve(args: ApproveArgs, global: &Global) -> Result<(), Failure> {
    let decision = match args.arguments {
        Some(arguments) => Decision::AllowWith(arguments),
        None if args.always => Decision::AllowTool,
        None => Decision::Allow,
    };
    record(&args.target, decision, "approved", global).await
}

pub(super) async fn deny(args: DenyArgs, global: &Global) -> Result<(), Failure> {
    record(&args.target, Decision::Deny(args.reason.unwrap_or_default()), "denied", global).await
}

pub(super) async fn answer(args: AnswerArgs, global: &Global) -> Result<(), Failure> {
    record(&args.target, Decision::Answer(args.text.into()), "answered", global).await
}

async fn record(
    CallRef { id, call }: &CallRef,
    decision: Decision,
    done: &str,
    global: &Global,
) -> Result<(), Failure> {
    let queues = Queues::existing(global)?;
    let decided =
        decide(&queues.store, id, call.as_deref(), decision).await.map_err(
            |error| match error {
                DecideError::Read(error) => unreadable(error, global),
                DecideError::WhichCall { .. } => {
                    format!("{error}; give it as `--call CALL`").into()
                }
                other => other.into(),
            },
        )?;
    let run = load(id, global).await?;
    let is_queued = queues.requeue(run.summary()).await?;
    if global.json {
        let mut object = serde_json::to_value(run.summary())?;
        object["decided"] = serde_json::to_value(decided)?;
        terminal::json(&object)?;
    } else {
        terminal::report([format!(
            "{done} call {} of {}",
            decided.id,
            glimpse(&decided.tool, 64)
        )])?;
    }
    if is_queued {
        ending::advise_queued(run.summary(), global);
    } else {
        ending::advise(run.summary(), run.limits(), global);
    }
    Ok(())
}
