//! What a run needs beside its journal, before its first step.

use std::sync::{Arc, Mutex};

use futures_channel::oneshot;
use futures_util::FutureExt;
use tokio::task::JoinSet;
use wink_core::{Limits, ToolCall};
use wink_prompt::GuardedTool;
use wink_session::Subscribers;

use super::Run;
use crate::driver::{Brood, Driver};
use crate::family::{Family, Known, Parent};
use crate::harness::{Brief, Seat};
use crate::{StartError, Status};

impl<O> Run<O> {
    /// Gives `driver` what its calls need: tools that are ready, any harness or family, and resources.
    pub(super) fn equip(
        &self,
        driver: &mut Driver<'_>,
        is_resumed: bool,
    ) -> Result<(), StartError> {
        let tools = || self.agent.prompt().tools().iter().map(GuardedTool::tool);
        if !is_resumed && self.options.narrowing.is_none() {
            let files = driver.state.workspace.revealed();
            let mut policies = self.agent.prompt().policies().iter().chain(&self.options.policies);
            policies
                .try_for_each(|policy| policy.check_files(&files))
                .map_err(StartError::Unready)?;
        }
        let mut resources = self.options.resources.clone();
        if self.agent.is_flow() || self.agent.gateway.delegates() {
            let brood = self.brood(driver, is_resumed);
            resources = resources.instance(brood.family.clone());
            driver.brood = Some(Box::new(brood));
        }
        if let Some(harness) = self.runner.harness.as_ref().filter(|_| !self.agent.is_flow()) {
            let is_guarded = |name: &&str| {
                let call = ToolCall::new("", *name, "");
                let mut policies = driver.gateway.policies(&call, &self.options.policies);
                policies.any(|policy| policy.applies_to(name) && !policy.applies_to(""))
            };
            let guarded: Vec<_> =
                tools().map(|tool| tool.spec().name()).filter(is_guarded).collect();
            let session = harness.open(Brief {
                guarded: &guarded,
                run: Some(&driver.journal.summary().id),
                tools: &tools()
                    .map(|tool| (tool.spec().clone(), tool.effect()))
                    .collect::<Vec<_>>(),
                limits: driver.rules.limits,
                workspace: &driver.state.workspace,
            });
            let session = session.map_err(StartError::Unready)?;
            resources = resources.and(&session.resources());
            driver.seat = Some(Seat::new(session));
        }
        driver.resources = resources.open()?;
        tools().try_for_each(|tool| tool.ready(&driver.resources)).map_err(StartError::Unready)
    }

    fn brood(&self, driver: &mut Driver<'_>, is_resumed: bool) -> Brood {
        let (options, state, summary) =
            (&self.options, &mut driver.state, driver.journal.summary());
        let above = options.tie.as_ref().map(|tie| &*tie.parent.0);
        let (mut runner, mut known) = (self.runner.clone(), Known::default());
        let own = std::mem::replace(&mut runner.subscribers, Subscribers::new());
        known.notes = std::mem::take(&mut state.notes);
        // A helper has its parent's prompt, and so those policies already.
        let of_flow = if self.agent.is_flow() { self.agent.prompt().policies() } else { &[] };
        // A worker, which heeds a cancellation, takes up a stopped run without being asked.
        let is_retried = summary.status == Status::Failed
            || summary.status == Status::Stopped && !options.heeds_cancel;
        let Limits { context_tokens, max_repeats, .. } = *driver.rules.limits;
        let mut inherited = Limits::default();
        inherited.context_tokens = context_tokens;
        // A served run does not watch its client for loops, but its helpers are still watched.
        if max_repeats < u32::MAX {
            inherited.max_repeats = max_repeats;
        }
        let (alive, ended) = oneshot::channel();
        let parent = Parent {
            id: summary.id.clone(),
            started_at: summary.started_at,
            runner,
            helper: self.agent.helper(),
            prompt: state.prompt.clone(),
            first_files: state.first_files.take().unwrap_or_else(|| state.workspace.fork()),
            policies: [&options.policies, of_flow].concat(),
            resources: options.resources.clone(),
            budget: driver.meter.budget.clone(),
            inherited,
            is_resumed,
            is_retried: above.map_or(is_retried, |it| it.is_retried),
            tree: driver.tree(),
            winding_down: Arc::clone(&options.winding_down),
            accepts_changes: options.accepts_changes,
            depth: above.map_or(0, |it| it.depth + 1),
            helper_depth: above
                .filter(|_| options.narrowing.is_some())
                .map_or(0, |it| it.helper_depth + 1),
            subscribers: above.map_or(own, |it| it.subscribers.clone()),
            mail: driver.meter.mail.clone(),
            ended: ended.shared(),
            known: Mutex::new(known),
        };
        Brood { family: Family(Arc::new(parent)), tasks: JoinSet::new(), alive: Some(alive) }
    }
}
