//! A run's children, and the commands that they and its tools send to the driver.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;
use futures_util::StreamExt;
use futures_util::future::{Either, select};
use tokio::task::JoinSet;
use wink_core::Effect;
use wink_fs::Workspace;
use wink_journal::StoreError;

use super::{Activity, Driver};
use crate::catalogue::list_children;
use crate::children::{ChildStart, DriverCommand, Parent};
use crate::journal::{ChildSpent, Entry, FlowNoted, Layer, StoredLayer};
use crate::{Result, RunError, cancel};

/// How long a run's journal may stay silent while its children work. A kill loses so much working time.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

/// Dropping it is a crash for the children too.
pub(crate) struct ChildTasks {
    pub(crate) parent: Parent,
    pub(crate) tasks: JoinSet<()>,
    pub(crate) activity: Activity,
    /// Dropping it tells them to stop.
    pub(crate) alive: Option<oneshot::Sender<()>>,
}

/// The output of a [`select`], without the future that lost.
fn winner<A, B, X, Y>(selected: Either<(A, X), (B, Y)>) -> Either<A, B> {
    match selected {
        Either::Left((output, _)) => Either::Left(output),
        Either::Right((output, _)) => Either::Right(output),
    }
}

impl Driver<'_> {
    /// Awaits `work`, and serves the commands that arrive meanwhile.
    pub(super) async fn await_serving_commands<T>(
        &mut self,
        work: impl Future<Output = T>,
    ) -> Result<T> {
        let mut work = pin!(work);
        let done = loop {
            let wait = self.begin_wait_with_children();
            let next = select(work.as_mut(), self.commands.next());
            let mut next = self.interrupt.guard(next).await.map(winner);
            if let Some(wait) = wait {
                next = Box::pin(self.end_wait(wait, next)).await;
            }
            match next? {
                Either::Left(done) => break done,
                Either::Right(Some(command)) => Box::pin(self.serve(command)).await?,
                Either::Right(None) => break self.interrupt.guard(work).await?,
            }
        };
        while let Ok(command) = self.commands.try_recv() {
            Box::pin(self.serve(command)).await?;
        }
        Ok(done)
    }

    async fn serve(&mut self, command: DriverCommand) -> Result<()> {
        match command {
            DriverCommand::Consulted(reply, allowance) => {
                self.record_paid(Entry::ModelConsulted(reply), allowance).await?;
            }
            // An outside effect is better reported than left in doubt. The next request stops the run.
            DriverCommand::Stop(_)
                if self.state.machine.intent().is_some_and(|it| it.effect == Effect::External) => {}
            DriverCommand::Stop(error) => return Err(error),
            DriverCommand::Progressed(spent) => self.count_progress(spent).await?,
            DriverCommand::Spent(spent) => self.count(spent).await?,
            DriverCommand::Ask(request, reply) => _ = reply.send(self.relay(*request).await?),
            DriverCommand::Wait(person) => self.wait_for(person).await?,
            DriverCommand::Child(change) => {
                if let Some(children) = &mut self.children {
                    children.activity.apply(change);
                }
            }
            DriverCommand::Note(note, reply) => {
                self.note(note).await?;
                _ = reply.send(());
            }
            DriverCommand::Start(ChildStart { files, run }) => {
                let layer = match files {
                    Some(files) => self.store_layer(&files).await?,
                    None => None,
                };
                if let Some(children) = self.children.as_deref_mut() {
                    while children.tasks.try_join_next().is_some() {}
                    let (running, child) = (children.activity.start(&children.parent), run(layer));
                    children.tasks.spawn(async {
                        child.await;
                        drop(running);
                    });
                }
            }
        }
        Ok(())
    }

    /// The layer that holds the staged `files`. If it is new, this journals what it adds to an earlier one.
    async fn store_layer(&mut self, files: &Workspace) -> Result<Option<StoredLayer>> {
        let (Some(parent), Some(revision)) = (self.parent(), files.revisions().next()) else {
            return Ok(None);
        };
        let base = files.revisions().find_map(|revision| {
            let digest = parent.read_note(&Layer::note(revision))?.as_str()?.parse().ok()?;
            Some(StoredLayer { digest, revision })
        });
        if base.is_some_and(|base| base.revision == revision) {
            return Ok(base);
        }
        let (digest, blobs) = Layer::encode(files, base)
            .map_err(|cause| StoreError::Backend(format!("cannot encode a layer: {cause}")))?;
        let layer = StoredLayer { digest, revision };
        self.journal.write_layer(layer.noted(), blobs, self.clock.now()).await?;
        layer.note_in(&mut parent.registry().notes);
        Ok(Some(layer))
    }

    async fn count(&mut self, spent: ChildSpent) -> Result<()> {
        if self.journal.ledger.children.get(&spent.run) == Some(&spent) {
            return Ok(());
        }
        // The child's own journal has it too, so it need not cost a write of its own.
        if self.has_written_lately() {
            self.journal.defer(Entry::ChildSpent(spent));
            return Ok(());
        }
        Ok(self.record(Entry::ChildSpent(spent)).await?)
    }

    /// Journals a child's work so far, so that a kill neither resets this run's deadline nor hides
    /// the end of an outage.
    async fn count_progress(&mut self, spent: ChildSpent) -> Result<()> {
        let ledger = &self.journal.ledger;
        if !self.has_written_lately() || ledger.is_in_outage() && ledger.adds_steps(&spent) {
            self.record(Entry::ChildSpent(spent)).await?;
        }
        Ok(())
    }

    fn has_written_lately(&self) -> bool {
        self.clock.now().since(self.journal.summary().updated_at) < LONGEST_SILENCE
    }

    /// Tells the parent, if there is one, that this run is at work.
    pub(super) fn report_progress(&self) {
        let Some(parent) = self.options.parent() else { return };
        // Whether its answer is forced is known only at its end.
        let spent = ChildSpent { cut_short: None, ..ChildSpent::of(self.journal.summary()) };
        _ = parent.0.commands.unbounded_send(DriverCommand::Progressed(spent));
    }

    /// Finds the children of earlier attempts, and charges what they spent before a crash.
    pub(super) async fn recall_children(&mut self) -> Result<()> {
        let Some(parent) = self.parent() else { return Ok(()) };
        let found = list_children(self.journal.store(), parent.id()).await?;
        for child in &found {
            let spent = ChildSpent::of(child);
            let more = spent.since(self.journal.ledger.children.get(&child.id));
            self.meter.budget.spend_steps(more.steps);
            self.meter.budget.spend(more.usage + more.estimated_usage);
            self.meter.budget.spend_usd(more.cost_usd);
            self.count(spent).await?;
        }
        let mut registry = parent.registry();
        registry.earlier =
            found.iter().map(|child| (child.id.clone(), child.is_finished())).collect();
        let named = self.journal.ledger.children.keys();
        registry.lost = named.filter(|id| !registry.earlier.contains_key(*id)).cloned().collect();
        Ok(())
    }

    /// Cancels those of them that are unfinished, and that nothing has come back for.
    pub(super) async fn cancel_leftovers(&mut self, parent: &Parent) -> Result<()> {
        let left: Vec<_> = {
            let registry = parent.registry();
            let unfinished = registry.earlier.iter().filter(|(_, is_finished)| !**is_finished);
            let ids = unfinished.map(|(id, _)| id);
            ids.filter(|id| !registry.started.contains(*id)).cloned().collect()
        };
        for id in left {
            cancel(self.journal.store(), &id).await?;
        }
        Ok(())
    }

    /// Ends the helpers whose calls a message is about to replace. Each call reports what its helper
    /// had done, so that no effect is hidden from the model, or from the policies.
    pub(super) async fn dismiss_helpers(&mut self) -> Result<()> {
        let Some(parent) = self.parent() else { return Ok(()) };
        self.cancel_leftovers(&parent).await?;
        parent.registry().is_dismissing = true;
        let settled = self.settle_delegations().await;
        parent.registry().is_dismissing = false;
        settled
    }

    pub(super) fn parent(&self) -> Option<Parent> {
        self.children.as_ref().map(|children| children.parent.clone())
    }

    pub(super) async fn note(&mut self, noted: Box<FlowNoted>) -> Result<()> {
        let name = noted.name.clone();
        let value = noted.value.clone();
        self.record(Entry::FlowNoted(noted)).await?;
        if let Some(children) = &self.children {
            children.parent.registry().notes.insert(name, value);
        }
        Ok(())
    }

    pub(super) async fn outlive_children(&mut self) -> Result<()> {
        loop {
            let wait = self.begin_wait_with_children();
            let Some(children) = self.children.as_deref_mut() else { break };
            // Commands come first, as one may start another child.
            let mut next = self
                .interrupt
                .guard(select(self.commands.next(), pin!(children.tasks.join_next())))
                .await
                .map(winner);
            if let Some(wait) = wait {
                next = self.end_wait(wait, next).await;
            }
            match next? {
                Either::Left(Some(command)) => self.serve(command).await?,
                Either::Right(Some(_)) => {}
                _ => break,
            }
        }
        Ok(())
    }

    pub(super) fn take_halt(&self) -> Option<RunError> {
        self.children.as_ref()?.parent.registry().halt.take()
    }

    /// Stops the children, and journals what they and the tools have spent.
    pub(super) async fn stop_children(&mut self) -> Result<()> {
        let mut result = Ok(());
        if let Some(ChildTasks { tasks, alive, .. }) = self.children.as_deref_mut() {
            *alive = None;
            while tasks.join_next().await.is_some() {}
        }
        self.commands.close();
        while let Some(command) = self.commands.next().await {
            if matches!(command, DriverCommand::Consulted(..) | DriverCommand::Spent(..)) {
                result = result.and(Box::pin(self.serve(command)).await);
            }
        }
        // The run's last event reports its usage.
        if self.journal.has_deferred() {
            result = result.and(self.record(Vec::new()).await.map_err(Into::into));
        }
        result
    }

    /// Says which tools a call that delegates may pass on: all that the model has or may open.
    pub(super) fn offer_tools(&self) {
        let (Some(children), state) = (&self.children, &self.state) else { return };
        let withheld = state.disclosure.withheld();
        let names =
            state.machine.tools().iter().chain(&withheld).map(|spec| spec.name().to_owned());
        let is_allowed =
            |name: &String| state.machine.allowed().is_none_or(|only| only.contains(name));
        let is_carried = |name: &String| !self.gateway.is_built_in(name);
        children.parent.registry().tools =
            names.filter(is_allowed).filter(is_carried).collect::<Arc<_>>();
    }
}
