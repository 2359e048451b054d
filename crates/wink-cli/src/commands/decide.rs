//! `wink approve`, `wink deny` and `wink answer`. Each records a decision, and runs nothing.

use wink_agents::launch::Decided;
use wink_agents::runtime::{Decision, Status};

use crate::args::{AnswerArgs, ApproveArgs, CallRef, DenyArgs, Global};
use crate::terminal::preview;
use crate::{Result, ending, logging};

pub(super) async fn approve(args: ApproveArgs, global: &Global) -> Result<()> {
    let decision = match args.arguments {
        Some(arguments) => Decision::AllowWith(arguments),
        None if args.always => Decision::AllowTool,
        None => Decision::Allow,
    };
    record(&args.target, decision, "approved", global).await
}

pub(super) async fn deny(args: DenyArgs, global: &Global) -> Result<()> {
    let deny = if args.always { Decision::DenyTool } else { Decision::Deny };
    record(&args.target, deny(args.reason.unwrap_or_default()), "denied", global).await
}

pub(super) async fn answer(args: AnswerArgs, global: &Global) -> Result<()> {
    record(&args.target, Decision::Answer(args.text.into()), "answered", global).await
}

async fn record(
    CallRef { id, call }: &CallRef,
    decision: Decision,
    done: &str,
    global: &Global,
) -> Result<()> {
    let user = crate::asking::user();
    let Decided { call: decided, run, is_queued, .. } =
        global.launcher().decide_as(id, call.as_deref(), decision, user.as_deref()).await?;
    let mut object = serde_json::to_value(&run)?;
    object["decided"] = serde_json::to_value(&decided)?;
    let line = format!("{done} call {} of {}", decided.id, preview(&decided.tool, 64));
    global.print(&object, [line])?;
    if is_queued {
        ending::advise_queued(&run, global);
    } else if run.status == Status::Completed {
        logging::advice("the run has completed; a server of this store acts on the decision");
    } else {
        ending::advise(&run, global.load(id).await?.limits(), global);
    }
    Ok(())
}
