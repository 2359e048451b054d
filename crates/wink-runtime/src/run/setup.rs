//! What a run needs beside its journal, before its first step.

use std::sync::Arc;

use futures_channel::mpsc::UnboundedSender;
use futures_channel::oneshot;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::task::JoinSet;
use wink_core::{Budget, Limits, ToolCall};
use wink_fs::Workspace;
use wink_prompt::{Bound, GuardedTool, Tool};
use wink_session::Subscribers;

use super::{IfStored, Role, Run};
use crate::agent::Mode;
use crate::children::{ChildRegistry, DriverCommand, Parent, ParentState};
use crate::driver::{Activity, ChildTasks, Driver, Engine};
use crate::harness::ActiveHarness;
use crate::input::DeniedTools;
use crate::spend::Accounts;
use crate::{SessionConfig, StartError, Status, Summary, Waiter};

impl<O: 'static> Run<O> {
    /// Gives `driver` what its calls need: tools that are ready, any harness or parent, and resources.
    pub(super) fn set_up(
        &self,
        driver: &mut Driver<'_>,
        is_resumed: bool,
    ) -> Result<(), StartError> {
        let tools = || self.agent.prompt().tools().iter().map(GuardedTool::tool);
        if !is_resumed && !matches!(self.options.role, Role::Helper { .. }) {
            let files = driver.state.workspace.revealed();
            let mut policies = self.agent.prompt().policies().iter().chain(&self.options.policies);
            policies
                .try_for_each(|policy| policy.check_files(&files))
                .map_err(StartError::Policy)?;
        }
        for policy in &self.options.policies {
            let mut specs = tools().map(Tool::spec).filter(|spec| policy.applies_to(spec.name()));
            specs.try_for_each(|spec| policy.check_spec(spec)).map_err(StartError::Policy)?;
        }
        let mut resources = self.options.resources.clone();
        if !driver.completion.is_empty() {
            resources = resources.instance(Waiter(driver.meter.commands.clone()));
        }
        if self.agent.function().is_some() || self.agent.gateway.delegates() {
            let children = self.child_tasks(driver, is_resumed);
            resources = resources.instance(children.parent.clone());
            driver.children = Some(Box::new(children));
        }
        if let Some(harness) =
            self.runner.harness.as_ref().filter(|_| self.agent.function().is_none())
        {
            let is_guarded = |name: &&str| {
                let call = ToolCall::new("", *name, "");
                let mut policies = driver.gateway.policies(&call, &self.options.policies);
                policies.any(|policy| policy.applies_to(name) && !policy.applies_to(""))
            };
            let guarded: Vec<_> =
                tools().map(|tool| tool.spec().name()).filter(is_guarded).collect();
            let session = harness.open(SessionConfig {
                guarded: &guarded,
                run: Some(&driver.journal.summary().id),
                tools: &tools()
                    .map(|tool| (driver.state.prompt.spec_of(tool).clone(), tool.effect()))
                    .collect::<Vec<_>>(),
                limits: driver.rules.limits,
                workspace: &driver.state.workspace,
            });
            let session = session.map_err(StartError::Harness)?;
            resources = resources.and(&session.resources());
            driver.engine = Engine::Harness(ActiveHarness::new(session));
        }
        driver.resources = resources.open()?;
        tools().try_for_each(|tool| {
            tool.ready(&driver.resources)
                .map_err(|source| StartError::Tool { name: tool.spec().name().to_owned(), source })
        })
    }

    fn child_tasks(&self, driver: &mut Driver<'_>, is_resumed: bool) -> ChildTasks {
        let (alive, ended) = oneshot::channel();
        let summary = driver.journal.summary();
        let state = &mut driver.state;
        let first_files = state.first_files.fork();
        let commands = driver.meter.commands.clone();
        let mut parent =
            self.parent_state(summary, state.prompt.clone(), first_files, commands, ended);
        let notes = std::mem::take(&mut state.notes);
        let caches = std::mem::take(&mut state.caches);
        parent.registry = Mutex::new(ChildRegistry { notes, caches, ..ChildRegistry::default() });
        parent.budget = driver.meter.budget.clone();
        parent.accounts = self.accounts(driver.journal.summary(), driver.rules.limits);
        parent.tree = driver.tree();
        parent.is_resumed = is_resumed;
        parent.denied_tools = driver.denied_tools.clone();
        let Limits { context_tokens, max_repeats, max_steps_per_message, .. } =
            *driver.rules.limits;
        // A flow has no messages but those of its stages. A helper has a limit of its own.
        parent.inherited.max_steps_per_message = self.agent.function().and(max_steps_per_message);
        parent.inherited.context_tokens = context_tokens;
        // A served run does not watch its client for loops, but its helpers are still watched.
        if max_repeats < u32::MAX {
            parent.inherited.max_repeats = max_repeats;
        }
        ChildTasks {
            parent: Parent(Arc::new(parent)),
            tasks: JoinSet::new(),
            activity: Activity::default(),
            alive: Some(alive),
        }
    }

    /// What the run of `summary` shares with its children, before it has a budget or any notes.
    pub(crate) fn parent_state(
        &self,
        summary: &Summary,
        prompt: Bound,
        first_files: Workspace,
        commands: UnboundedSender<DriverCommand>,
        ended: oneshot::Receiver<()>,
    ) -> ParentState {
        let options = &self.options;
        let above = options.parent().map(|parent| &*parent.0);
        let mut runner = self.runner.clone();
        let own_subscribers = std::mem::replace(&mut runner.subscribers, Subscribers::new());
        let (flow_policies, stage_overrides) = match &self.agent.mode {
            Mode::Flow(_, overrides) => (self.agent.prompt().policies(), Arc::clone(overrides)),
            // A helper or an attempt has its parent's prompt, and so those policies already.
            _ => (&[][..], Arc::default()),
        };
        // A worker takes up a stopped run without being asked.
        let is_retried = summary.status == Status::Failed
            || summary.status == Status::Stopped
                && options.if_stored != IfStored::ResumeUnlessCancelled;
        let is_helper = matches!(options.role, Role::Helper { .. });
        ParentState {
            id: summary.id.clone(),
            started_at: summary.started_at,
            runner,
            helper: self.agent.helper(),
            attempt: self.agent.makes_attempts().then(|| self.agent.erased().without_attempts()),
            prompt,
            first_files,
            policies: [&options.policies, flow_policies].concat(),
            stage_overrides,
            resources: options.resources.clone(),
            budget: Budget::default(),
            accounts: Accounts::default(),
            denied_tools: DeniedTools::default(),
            inherited: Limits::default(),
            is_resumed: true,
            is_retried: above.map_or(is_retried, |it| it.is_retried),
            tree: String::new(),
            pause_children: Arc::clone(&options.pause_children),
            accepts_changes: options.accepts_changes,
            depth: above.map_or(0, |it| it.depth + 1),
            helper_depth: above.filter(|_| is_helper).map_or(0, |it| it.helper_depth + 1),
            subscribers: above.map_or(own_subscribers, |it| it.subscribers.clone()),
            commands,
            ended: ended.shared(),
            registry: Mutex::default(),
            layers: above.map(|it| it.layers.clone()).unwrap_or_default(),
            replay: None,
        }
    }
}
