//! The jobs that are made of many parts: turns, stages, helpers, approvals and deferred calls.

use bench_contract::Error;
use wink_agents::flow::{Flow, FlowError, Handle, Stage, flow};
use wink_agents::prelude::*;
use wink_agents::runtime::{self, Decision, Pending, Perform, Replay};

use crate::script::Script;
use crate::{Bench, ID, ensure, finish, lookups};

/// How the stages of a flow follow each other.
#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Chain,
    /// Pairs, each of which comes after both stages of the pair before.
    Ladder,
    /// All at once, and then one after them all.
    Fan,
}

async fn stages(flow: Flow, agent: Agent, shape: Shape, size: usize) -> Result<usize, FlowError> {
    let widths = match shape {
        Shape::Chain => vec![1; size],
        Shape::Ladder => vec![2; size / 2],
        Shape::Fan => vec![size - 1, 1],
    };
    let mut last: Vec<Handle<String>> = Vec::new();
    for (row, width) in widths.into_iter().enumerate() {
        let stage = |column| {
            let name = format!("s{row}-{column}");
            let stage = flow.stage(&name, &agent, ()).message(Script::writing(&name));
            last.iter().fold(stage, Stage::after)
        };
        last = flow.all(8, (0..width).map(stage)).await?;
    }
    last.iter().try_for_each(|stage| flow.keep(stage))?;
    // A resumption then goes through all the stages again.
    flow.approve("end", size).await?;
    Ok(size)
}

impl Bench {
    pub(crate) async fn chat(&self) -> Result<(), Error> {
        let mut chat = self.run(lookups(0)).id(ID.parse()?).into_conversation();
        let mut files = 0;
        for turn in 0..self.size {
            let outcome = chat.send(Script::writing(&turn.to_string())).outcome().await?;
            ensure(outcome.output()?.as_str(), "done")?;
            files = outcome.workspace().staged_count();
        }
        ensure(files, self.size)
    }

    fn flow(&self, shape: Shape) -> Result<Agent<usize>, Error> {
        let (agent, size) = (self.agent.clone(), self.size);
        let run = move |flow, (): ()| stages(flow, agent.clone(), shape, size);
        Ok(flow("bench", "flow", run)?.with_limits(self.agent.limits().clone()))
    }

    /// Runs all the stages, up to the approval that follows them.
    pub(crate) async fn run_stages(&self, shape: Shape) -> Result<(), Error> {
        let run = self.runner(lookups(0)).run(&self.flow(shape)?, ()).id(ID.parse()?);
        let outcome = run.await?;
        ensure(outcome.summary().status, Status::Waiting)?;
        ensure(outcome.summary().child_steps as usize, 2 * self.size)
    }

    pub(crate) async fn resume_stages(&self, shape: Shape) -> Result<(), Error> {
        let run = self.runner(lookups(0)).resume(&self.flow(shape)?, ID.parse()?);
        ensure(run.ask(allow).await?.workspace().staged_count(), self.size)
    }

    pub(crate) async fn replay_stages(&self, shape: Shape) -> Result<(), Error> {
        let replayed = Replay::new(&self.flow(shape)?, ID.parse()?).check(&self.store).await?;
        ensure(replayed.divergence.as_ref(), None)
    }

    /// Has helpers write a file each, with `calls` of them in one reply.
    pub(crate) async fn delegate(&self, calls: usize) -> Result<(), Error> {
        let task = |call: usize| format!(r#"{{"task":"{}"}}"#, Script::writing(&call.to_string()));
        let script = Script { calls, ..Script::new("task", self.size / calls, task) };
        let run = self.runner(script).run(&self.delegating, ()).id(ID.parse()?);
        ensure(run.await?.workspace().staged_count(), self.size)
    }

    /// Loads the child that began with the most files.
    pub(crate) async fn show_child(&self) -> Result<(), Error> {
        let children = runtime::list_children(&self.store, &ID.parse()?).await?;
        let newest = children.first().ok_or("there is no child")?;
        let child = runtime::StoredRun::load(&self.store, &newest.id).await?;
        ensure(child.changes().files().len(), self.size)
    }

    pub(crate) async fn export(&self) -> Result<(), Error> {
        Ok(wink_agents::journal::export(&self.store, &ID.parse()?, std::io::sink()).await?)
    }

    pub(crate) async fn approve(&self) -> Result<(), Error> {
        let run = self.run(lookups(self.size)).policy(policies::Approval::always(["lookup"]));
        finish(run.id(ID.parse()?).ask(allow)).await?;
        ensure(self.kept().await?.decision_log().len(), self.size)
    }

    pub(crate) async fn defer(&self) -> Result<(), Error> {
        let script = Script { tool: "post", ..lookups(self.size) };
        finish(self.run(script).id(ID.parse()?)).await
    }

    pub(crate) async fn perform(&self) -> Result<(), Error> {
        let performed = Perform::new(ID.parse()?).agent(&self.agent).run(&self.store).await?;
        ensure(performed.done.len(), self.size)
    }

    /// Changes one word at a time of a file of 1 MB.
    pub(crate) async fn edit_large_file(&self) -> Result<(), Error> {
        let edit = |line| {
            let change = format!(r#""old_string":"line {line:06}","new_string":"LINE {line:06}""#);
            format!(r#"{{"file_path":"large.txt",{change}}}"#)
        };
        let first = Some(("read_file", r#"{"file_path":"large.txt","limit":1}"#));
        let script = Script { first, ..Script::new("edit_file", self.size, edit) };
        let outcome = self.on_tree(script)?.id(ID.parse()?).await?;
        ensure(outcome.workspace().read_text("large.txt")?.matches("LINE").count(), self.size)
    }
}

async fn allow(_: Pending) -> Option<Decision> {
    Some(Decision::Allow)
}
