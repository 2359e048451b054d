//! A run's children, and the mail that they and its tools send.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;

use futures_channel::oneshot;
use futures_util::future::{Either, select};
use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tokio::task::JoinSet;
use wink_fs::ChangeSet;

use super::Driver;
use crate::family::{Conductor, Family, Mail};
use crate::gateway::panic_message;
use crate::journal::{ChildSpent, Entry, FlowNoted};
use crate::{ErrorKind, RunError};

/// Dropping it is a crash for the children too.
pub(crate) struct Brood {
    pub(crate) family: Family,
    pub(crate) tasks: JoinSet<()>,
    /// Dropping it tells them to stop.
    pub(crate) alive: Option<oneshot::Sender<()>>,
}

impl Driver<'_> {
    /// Awaits `work`, and sees to the mail that comes meanwhile.
    pub(super) async fn attend<T>(&mut self, work: impl Future<Output = T>) -> Result<T, RunError> {
        let mut work = pin!(work);
        let done = loop {
            match self.interrupt.guard(select(work.as_mut(), self.mail.next())).await? {
                Either::Left((done, _)) => break done,
                Either::Right((Some(mail), _)) => Box::pin(self.deliver(mail)).await?,
                Either::Right((None, _)) => break self.interrupt.guard(work).await?,
            }
        };
        while let Ok(mail) = self.mail.try_recv() {
            Box::pin(self.deliver(mail)).await?;
        }
        Ok(done)
    }

    async fn deliver(&mut self, mail: Mail) -> Result<(), RunError> {
        match mail {
            Mail::Consulted(reply) => self.record(Entry::ModelConsulted(reply)).await?,
            Mail::Spent(spent, is_old) => self.count(spent, is_old).await?,
            Mail::Ask(request, reply) => _ = reply.send(self.relay(*request).await?),
            Mail::Note(note, reply) => _ = reply.send(self.note(note.0, &note.1).await?),
            Mail::Start(child) => {
                if let Some(Brood { tasks, .. }) = self.brood.as_deref_mut() {
                    while tasks.try_join_next().is_some() {}
                    tasks.spawn(child);
                }
            }
        }
        Ok(())
    }

    async fn count(&mut self, spent: ChildSpent, is_old: bool) -> Result<(), RunError> {
        let earlier = self.journal.ledger.children.get(&spent.run);
        if earlier == Some(&spent) {
            return Ok(());
        }
        if is_old {
            let more = spent.since(earlier);
            self.meter.budget.spend(more.usage);
            self.meter.budget.spend_usd(more.cost_usd);
        }
        self.record(Entry::ChildSpent(spent)).await
    }

    async fn note(&mut self, noted: FlowNoted, files: &ChangeSet) -> Result<Vec<String>, RunError> {
        let conflicts = self.state.workspace.conflicts(files);
        if conflicts.is_empty() {
            let (name, value) = (noted.name.clone(), noted.value.clone());
            let entry = [Entry::FlowNoted(Box::new(noted))];
            self.journal.write(&entry, files.blobs().collect(), self.clock.now()).await?;
            self.state.workspace.merge(files);
            self.brood
                .iter()
                .for_each(|it| _ = it.family.known().notes.insert(name.clone(), value.clone()));
        }
        Ok(conflicts.into_iter().map(str::to_owned).collect())
    }

    /// Runs a flow. Its children finish even if it has given up, so that their work is not lost.
    pub(crate) async fn conduct(&mut self, conductor: &dyn Conductor) -> Result<Value, RunError> {
        let family = self.brood.as_ref().map(|brood| brood.family.clone());
        let family =
            family.ok_or_else(|| RunError::new(ErrorKind::Flow, "the flow is not set up"))?;
        let resources = self.resources.clone();
        let conducted = AssertUnwindSafe(async { conductor.conduct(family, resources).await });
        let result = self.attend(conducted.catch_unwind()).await?.unwrap_or_else(|panic| {
            let message = format!("the flow panicked: {}", panic_message(&*panic));
            Err(RunError::new(ErrorKind::Flow, message))
        });
        self.outlive_children().await?;
        match (result, self.take_halt()) {
            // A failure is not put off by another stage's question.
            (Err(error), Some(halt)) if halt.kind == ErrorKind::Waiting => Err(error),
            (_, Some(halt)) => Err(halt),
            (result, None) => result,
        }
    }

    pub(super) async fn outlive_children(&mut self) -> Result<(), RunError> {
        while let Some(brood) = self.brood.as_deref_mut() {
            // The mail comes first, as it may start another.
            let mail = match self
                .interrupt
                .guard(select(self.mail.next(), pin!(brood.tasks.join_next())))
                .await?
            {
                Either::Left((Some(mail), _)) => mail,
                Either::Right((Some(_), _)) => continue,
                _ => break,
            };
            self.deliver(mail).await?;
        }
        Ok(())
    }

    pub(super) fn take_halt(&self) -> Option<RunError> {
        self.brood.as_ref()?.family.known().halt.take()
    }

    /// Stops the children, and journals what they and the tools have spent.
    pub(super) async fn wind_up(&mut self) -> Result<(), RunError> {
        let mut result = Ok(());
        if let Some(Brood { tasks, alive, .. }) = self.brood.as_deref_mut() {
            *alive = None;
            while tasks.join_next().await.is_some() {}
        }
        self.mail.close();
        while let Some(mail) = self.mail.next().await {
            if matches!(mail, Mail::Consulted(_) | Mail::Spent(..)) {
                result = result.and(Box::pin(self.deliver(mail)).await);
            }
        }
        result
    }

    /// Says which tools a call that delegates may pass on: all that the model has or may open.
    pub(super) fn offer_tools(&self) {
        let (Some(brood), state) = (&self.brood, &self.state) else { return };
        let withheld = state.disclosure.withheld();
        let names =
            state.machine.tools().iter().chain(&withheld).map(|spec| spec.name().to_owned());
        let is_allowed =
            |name: &String| state.machine.allowed().is_none_or(|only| only.contains(name));
        let is_carried = |name: &String| !self.gateway.is_built_in(name);
        brood.family.known().tools =
            names.filter(is_allowed).filter(is_carried).collect::<Arc<_>>();
    }
}
