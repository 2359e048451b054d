//! One job of the `scale` benchmark: `bench-scale JOB SIZE FOLDER`.
//!
//! The jobs of a group share the SQLite store in `FOLDER`, and scale.py gives their order. Each
//! checks that it did its work.

mod composed;
mod script;

use std::fmt::Debug;
use std::path::PathBuf;
use std::time::Duration;

use bench_contract::{self as contract, Error};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::JoinSet;
use wink_agents::flow::Delegation;
use wink_agents::journal::{Query, SqliteStore};
use wink_agents::prelude::*;
use wink_agents::runtime::{self, Run, StoredRun};

use crate::composed::Shape;
use crate::script::Script;

/// The run that later jobs show and resume.
const ID: &str = "kept";
/// The steps of a usual run.
const STEPS: usize = 5;
/// One in so many stored runs is pruned, and one in so many files is edited.
const SHARE: usize = 100;

#[derive(Deserialize, JsonSchema)]
struct Lookup {
    key: String,
}

struct Bench {
    agent: Agent<String>,
    /// The same agent, with helpers.
    delegating: Agent<String>,
    store: SqliteStore,
    tree: PathBuf,
    size: usize,
}

fn lookups(steps: usize) -> Script {
    Script::new("lookup", steps, |step| format!(r#"{{"key":"k{step}"}}"#))
}

fn writes(steps: usize) -> Script {
    Script::new("write_file", steps, |step| {
        let text = contract::lookup(&step.to_string());
        format!(r#"{{"file_path":"part{step}/new.txt","content":"{text}"}}"#)
    })
}

fn ensure<T: PartialEq + Debug + Copy>(got: T, needed: T) -> Result<(), Error> {
    if got == needed { Ok(()) } else { Err(format!("got {got:?}, needs {needed:?}").into()) }
}

async fn finish(run: Run<String>) -> Result<(), Error> {
    ensure(run.await?.into_output()?.as_str(), "done")
}

impl Bench {
    fn runner(&self, script: Script) -> Runner {
        Runner::new(script, self.store.clone())
    }

    fn run(&self, script: Script) -> Run<String> {
        self.runner(script).run(&self.agent, ())
    }

    async fn kept(&self) -> Result<StoredRun, Error> {
        Ok(StoredRun::load(&self.store, &ID.parse()?).await?)
    }

    /// Stores the kept run, stopped before its answer.
    async fn keep(&self, script: Script) -> Result<(), Error> {
        let mut limits = Limits::default();
        limits.max_steps = Some(script.steps.try_into()?);
        ensure(
            self.run(script).id(ID.parse()?).limits(limits).await?.summary().status,
            Status::Stopped,
        )
    }

    async fn resume(&self) -> Result<(), Error> {
        let run = self.runner(lookups(0)).resume(&self.agent, ID.parse()?);
        finish(run.limits(self.agent.limits().clone())).await
    }

    async fn many(&self, runs: usize, at_once: usize, script: Script) -> Result<(), Error> {
        let (runner, mut tasks) = (self.runner(script), JoinSet::new());
        for _ in 0..runs {
            if tasks.len() == at_once {
                tasks.join_next().await.transpose()?.transpose()?;
            }
            tasks.spawn(finish(runner.run(&self.agent, ())));
        }
        tasks.join_all().await.into_iter().collect()
    }

    async fn list(&self, limit: Option<u32>) -> Result<usize, Error> {
        let mut query = Query::default();
        query.limit = limit;
        Ok(runtime::list_runs(&self.store, query).await?.iter().flatten().count())
    }

    async fn prune(&self) -> Result<(), Error> {
        let mut places = 0..;
        let is_unwanted = |_: &_| places.next().is_some_and(|place| place % SHARE == SHARE - 1);
        ensure(runtime::prune(&self.store, is_unwanted).await?.len(), self.size / SHARE)
    }

    fn on_tree(&self, script: Script) -> Result<Run<String>, Error> {
        Ok(self.run(script).workspace(Workspace::open(&self.tree)?))
    }

    /// Makes one call on the tree, whose result must name the file `needle.md`.
    async fn find(&self, tool: &'static str, arguments: fn(usize) -> String) -> Result<(), Error> {
        let outcome = self.on_tree(Script::new(tool, 1, arguments))?.await?;
        let run = StoredRun::load(&self.store, &outcome.summary().id).await?;
        ensure(format!("{:?}", run.transcript().get(2)).contains("needle.md"), true)
    }

    async fn work(&self, job: &str) -> Result<(), Error> {
        let size = self.size;
        match job {
            "long" => self.keep(writes(size)).await,
            "show-long" => ensure(self.kept().await?.changes().files().len(), size),
            "wide" => {
                let delay = Some(Duration::from_millis(100));
                self.many(size, size, Script { delay, ..lookups(STEPS) }).await
            }
            "fill" => {
                self.keep(lookups(STEPS)).await?;
                self.many(size - 1, 64, lookups(STEPS)).await
            }
            "list-newest" => ensure(self.list(Some(20)).await?, 20),
            "list-all" => ensure(self.list(None).await?, size),
            "show" => ensure(self.kept().await?.calls().len(), STEPS),
            "resume" => self.resume().await,
            "new" => finish(self.run(lookups(STEPS))).await,
            "prune" => self.prune().await,
            "start" => finish(self.on_tree(lookups(0))?).await,
            "glob" => self.find("glob", |_| r#"{"pattern":"**/*.md"}"#.to_owned()).await,
            "grep" => self.find("grep", |_| r#"{"pattern":"sought"}"#.to_owned()).await,
            "edit" => finish(self.on_tree(writes(size / SHARE))?.id(ID.parse()?)).await,
            "diff" => ensure(self.kept().await?.changes().patch().len() > size, true),
            "apply" => {
                let run = self.kept().await?;
                let changes = wink_agents::fs::rebase(run.origin(), run.commits());
                ensure(
                    wink_agents::fs::apply(run.origin(), &changes)?.written().len(),
                    size / SHARE,
                )
            }
            "turns" => self.chat().await,
            "chain" => self.run_stages(Shape::Chain).await,
            "ladder" => self.run_stages(Shape::Ladder).await,
            "fan" => self.run_stages(Shape::Fan).await,
            "resume-chain" => self.resume_stages(Shape::Chain).await,
            "replay-chain" => self.replay_stages(Shape::Chain).await,
            "helpers" => self.delegate(1).await,
            "helpers-at-once" => self.delegate(size).await,
            "show-child" => self.show_child().await,
            "export" => self.export().await,
            "approvals" => self.approve().await,
            "defer" => self.defer().await,
            "perform" => self.perform().await,
            "edits" => self.edit_large_file().await,
            _ => Err(format!("there is no job `{job}`").into()),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let [job, size, folder] = &args[..] else { return Err("give JOB SIZE FOLDER".into()) };
    let lookup = tool("lookup", contract::TOOL_DESCRIPTION, async |args: Lookup, _| {
        Ok(contract::lookup(&args.key))
    });
    let task = Section::new("task", "Task", contract::INSTRUCTIONS).tools(files());
    let post = tool("post", "Post a key.", async |args: Lookup, _| Ok(args.key));
    let task = task.tool(lookup.with_effect(Effect::ReadOnly));
    let task = task.tool(post.with_effect(Effect::Deferred));
    let mut limits = Limits::default();
    limits.max_steps = Some(u32::MAX);
    let agent = |task| -> Result<_, Error> {
        let prompt = Prompt::builder("bench", "scale").section(task).build()?;
        Ok(Agent::new(prompt)?.with_limits(limits.clone()))
    };
    // Under a policy, each helper is told what its parent has called so far.
    let guarded = Delegation::new().tools().policy(policies::Approval::when("task", |_| false));
    let delegating = agent(task.clone().tools(guarded))?;
    let agent = agent(task)?;
    let folder = PathBuf::from(folder);
    let (store, tree) = (SqliteStore::open(folder.join("runs.db"))?, folder.join("tree"));
    Bench { agent, delegating, store, tree, size: size.parse()? }.work(job).await
}
