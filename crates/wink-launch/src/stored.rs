//! Forking, replaying and deciding on stored runs. None of these asks a model.

use serde_json::Value;
use wink_agent_file::Engine;
use wink_core::RunId;
use wink_mailbox::Mailbox;
use wink_mailbox::worker::{Request, Response};
use wink_runtime::find_run;
use wink_runtime::{
    Decision, Fork, Pending, Replay, Replayed, RunKind, Status, Summary, decide_as,
};

use crate::engines::saved_url;
use crate::{Definition, LaunchError, Launcher, Result, RunSettings};

/// The label that names a queue which is to hear how a run ends, even if it was resumed by hand.
pub const REPLY_LABEL: &str = "wink.reply_to";

/// A decision that has been recorded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Decided {
    /// The call that it settles.
    pub call: Pending,
    /// The run as it now stands.
    pub run: Summary,
    /// Whether a worker goes on with the run. If not, resume it.
    pub is_queued: bool,
}

impl Launcher {
    /// Creates `fork`, which goes on with the model, server and login of `settings`, or else with
    /// those of its parent.
    ///
    /// # Errors
    ///
    /// As for [`Fork::create`], and if the model is unknown or the fork would stay on a harness.
    /// Other settings are refused: give them when you resume the fork.
    pub async fn fork(&self, fork: Fork, settings: &RunSettings) -> Result<Summary> {
        settings.refuse(
            &[
                "tag",
                "overrides",
                "workspace",
                "allowed_tools",
                "approved_tools",
                "limits",
                "attempts",
            ],
            "a fork",
        )?;
        let saved = self.load(fork.parent()).await?;
        let Summary { id, kind, model, child, .. } = saved.run.summary();
        let name = settings.model.as_deref().unwrap_or(model);
        if *kind == RunKind::Harness && child.is_none() && Engine::is_harness(name) {
            return Err(LaunchError::ForkOnHarness { run: id.clone(), model: model.clone() });
        }
        let mut url = saved_url(&saved, name).map(str::to_owned);
        if settings.model.is_some() || settings.base_url.is_some() {
            url = Engine::check(name, settings.base_url.as_deref())?.or(url);
        }
        let mut fork = match &settings.model {
            None if *kind == RunKind::Served => fork,
            _ if Engine::is_harness(name) => fork.harness(name),
            _ => fork.model(name),
        };
        fork = fork.label("base_url", url);
        if settings.login {
            fork = fork.label("login", true);
        }
        Ok(fork.create(&self.open_existing()?.store).await?)
    }

    /// [Replays](Replay) the run `id` and its children against `definition`, or else against the
    /// definition of its root as that is today. The tag is the run's unless `settings` name one.
    ///
    /// # Errors
    ///
    /// Fails if the run or its definition cannot be read, or the run is on a harness.
    pub async fn replay(
        &self,
        id: &RunId,
        definition: Option<&Definition>,
        settings: &RunSettings,
    ) -> Result<Replayed> {
        let Summary { kind, model, .. } = find_run(&self.open_existing()?.store, id).await?;
        if kind == RunKind::Harness {
            return Err(LaunchError::ReplayOnHarness { run: id.clone(), model });
        }
        let root = self.load_root(id).await?;
        let definition = definition.cloned().map_or_else(|| self.definition_of(&root), Ok)?;
        let applied = self.apply_overrides(&definition, &root.with_own_tag(settings))?;
        let replay = Replay::new(&applied.agent, root.run.summary().id.clone()).only(id.clone());
        Ok(replay.check(&self.open_existing()?.store).await?)
    }

    /// [Records a decision](wink_runtime::decide), and hands the run back to the workers if it is theirs.
    ///
    /// # Errors
    ///
    /// Fails if no such call waits, or the decision does not fit it.
    pub async fn decide(
        &self,
        id: &RunId,
        call: Option<&str>,
        decision: Decision,
    ) -> Result<Decided> {
        self.decide_as(id, call, decision, None).await
    }

    /// As [`decide`](Self::decide), and journals that it was decided `by` that person or program.
    ///
    /// # Errors
    ///
    /// As there.
    pub async fn decide_as(
        &self,
        id: &RunId,
        call: Option<&str>,
        decision: Decision,
        by: Option<&str>,
    ) -> Result<Decided> {
        let store = self.open_existing()?.store;
        let call = decide_as(&store, id, call, decision, by).await?;
        let run = find_run(&store, id).await?;
        Ok(Decided {
            call,
            is_queued: run.status != Status::Completed && self.requeue(&run).await?,
            run,
        })
    }

    /// Tells the workers at once that `run` has moved on without them, and says whether its request
    /// is now queued. A dead letter whose run has completed is queued too, for its reply. So is a run with a
    /// [`REPLY_LABEL`] that has completed or waits, after its request has ended.
    ///
    /// # Errors
    ///
    /// Fails if the queue does.
    pub async fn requeue(&self, run: &Summary) -> Result<bool> {
        let broker = self.open_existing()?.broker;
        let id = run.id.as_str();
        let is_completed = run.status == Status::Completed;
        if broker.wake(&run.agent, id).await?
            || is_completed && broker.redrive(&run.agent, id).await?
        {
            return Ok(true);
        }
        if !is_completed && run.status != Status::Waiting {
            return Ok(false);
        }
        let saved = Box::pin(self.load(&run.id)).await?;
        let queue = saved.run.labels().get(REPLY_LABEL).and_then(Value::as_str);
        let Some(queue) = queue.filter(|_| !saved.is_imported && run.parent.is_none()) else {
            return Ok(false);
        };
        let mut request = Request::new(run.id.clone()).continuing(&saved.run);
        request.params.clone_from(saved.run.params());
        request.limits = Some(saved.run.limits().clone().per_run());
        let replies = Mailbox::<Response>::new(broker, queue)?;
        Ok(self.client(&run.agent)?.submit(&request).reply_to(&replies).await?.is_new)
    }
}
