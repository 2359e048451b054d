//! From a run's settings to a driver and then an outcome.
//!
//! A future is as large as its largest state. The driver and the brief phases are boxed, so that a
//! run which waits for its model holds little else.

use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use wink_core::{Limits, Prices, RunId};
use wink_fs::{ChangeSet, Workspace};
use wink_journal::StoreError;
use wink_prompt::resources::Scope;
use wink_prompt::{Bound, Fingerprint};

use super::{IfStored, Role, Run};
use crate::driver::{Driver, Engine};
use crate::interrupt::Interrupt;
use crate::journal::{Ledger, RunConfig, RunStarted, Writer};
use crate::machine::{Rules, StepLimit};
use crate::meter::Meter;
use crate::spend::{Accounts, CostLimits, DailyLimits};
use crate::state::State;
use crate::{ErrorKind, Outcome, Result, RunError, RunKind, StartError, Status, Summary};

impl<O: Send + 'static> Run<O> {
    pub(super) async fn execute(&self, id: RunId) -> Result<Outcome<O>, StartError> {
        self.check_tool_names(self.options.allowed_tools.as_deref().unwrap_or_default())?;
        let has_message = self.options.message.is_some() && self.options.turn != Some(1);
        if self.agent.is_flow() && (has_message || !self.options.attachments.is_empty()) {
            return Err(StartError::MessageToFlow);
        }
        let Some(bound) = &self.options.bound else {
            return Box::pin(self.resume(id)).await;
        };
        if self.options.if_stored != IfStored::Fail {
            match Box::pin(self.resume(id.clone())).await {
                Err(StartError::Store(StoreError::NotFound(_))) => {}
                resumed => return resumed,
            }
        }
        let (driver, begun) = Box::pin(async {
            let (mut driver, started, files) = self.prepare(id, bound.clone()?)?;
            let begun = driver.begin(started, files).await?;
            Ok::<_, StartError>((driver, begun))
        })
        .await?;
        Ok(self.finish(driver, begun).await)
    }

    /// The driver of a new run, its first record, and the files that are staged already.
    fn prepare(
        &self,
        id: RunId,
        bound: Bound,
    ) -> Result<(Box<Driver<'_>>, RunStarted, ChangeSet), StartError> {
        let prompt = self.agent.prompt();
        let options = &self.options;
        // Only a child with a layer shares the stored versions of its files with other runs.
        let fork =
            if options.layer.is_some() { Workspace::fork } else { Workspace::fork_without_history };
        let workspace = options.workspace.as_deref().map_or_else(Workspace::new, fork);
        let params = bound.params().clone();
        // A helper's prompt is its parent's, and has the profile that that began with.
        let is_helper = matches!(options.role, Role::Helper { .. });
        let profile = if is_helper { bound.profile() } else { self.runner.model.profile() };
        let mut state = self.state(bound.with_profile(profile), workspace);
        state.change_tools(&options.tool_changes);
        let inherited = options.initial_events.as_deref();
        state.session.replay(inherited.unwrap_or_default())?;
        let mut seeds = state.session.begin();
        if inherited.is_none() {
            prompt.seed(&mut seeds, &state.workspace).map_err(StartError::Seed)?;
            options.seeds.iter().try_for_each(|seed| seed(&mut seeds))?;
        }
        let limits = options.limits.as_ref().unwrap_or(self.agent.limits());
        let files = if let Some((layer, own)) = options.layer.as_deref() {
            layer.note_in(&mut state.notes);
            own.clone()
        } else {
            state.workspace.staged()
        };
        let started = RunStarted {
            ns: prompt.ns().to_owned(),
            key: prompt.key().to_owned(),
            params,
            config: self.config(limits, &state),
            events: inherited.into_iter().flatten().chain(seeds.events()).cloned().collect(),
            changes: files.manifest(),
            message: None,
            child: options.origin(),
            charged_to: options.payer.as_ref().map(|(name, _)| name.clone()),
            profile: Some(profile),
        };
        let ledger = Ledger::new(id, &started, self.runner.clock.now());
        let mut driver = self.driver(Writer::create(self.runner.store(), ledger), state, limits)?;
        self.set_up(&mut driver, false)?;
        driver.state.session.commit(seeds)?;
        let Summary { agent, model, .. } = driver.journal.summary();
        tracing::info!(event = "run.started", agent, model, "run started");
        Ok((driver, started, files))
    }

    pub(super) async fn finish(
        &self,
        mut driver: Box<Driver<'_>>,
        begun: Result<()>,
    ) -> Outcome<O> {
        let mut output = None;
        let mut read_output = |text: &str| {
            let (typed, json) = self.agent.read_output(text)?;
            output = Some(typed);
            Ok(json)
        };
        let result = match (begun, self.agent.function()) {
            (Ok(()), None) => driver.drive(&mut read_output).await,
            (Ok(()), Some(function)) => {
                let read = |json: &Value| {
                    let read = self.agent.prompt().output().read(json.clone());
                    output =
                        Some(read.map_err(|why| RunError::new(ErrorKind::Flow, why.to_string()))?);
                    Ok(())
                };
                Box::pin(driver.run_flow(function, read)).await
            }
            (Err(error), _) => Err(error),
        };
        Box::pin(driver.end(result)).await;
        let summary = driver.journal.summary().clone();
        let why_not =
            || summary.error.clone().unwrap_or_else(|| RunError::waiting(&summary.pending));
        let result = output.filter(|_| summary.status == Status::Completed).ok_or_else(why_not);
        let outcome = outcome(summary, result, &driver.state);
        if let Some(slot) = &self.options.idle {
            self.keep_idle(slot, *driver);
        }
        outcome
    }
}

impl<O> Run<O> {
    pub(crate) fn check_tool_names(&self, names: &[String]) -> Result<(), StartError> {
        let tools =
            || self.agent.prompt().tools().iter().map(|guarded| guarded.tool().spec().name());
        let unknown = names.iter().find(|name| tools().all(|tool| tool != *name));
        let Some(name) = unknown.cloned() else { return Ok(()) };
        Err(StartError::UnknownTool { name, tools: tools().map(str::to_owned).collect() })
    }

    pub(super) fn state(&self, bound: Bound, workspace: Workspace) -> State<'_> {
        if let Some(path) = self.runner.store.local_path() {
            workspace.hide(path);
        }
        self.options.hidden.iter().for_each(|path| workspace.hide_within(path));
        self.options.shown_at.iter().for_each(|path| workspace.show_at(path));
        State::new(self.agent.prompt(), bound, &self.options.policies, workspace)
    }

    fn kind(&self) -> RunKind {
        match &self.runner.harness {
            _ if self.agent.is_flow() => RunKind::Flow,
            _ if self.agent.makes_attempts() => RunKind::Attempts,
            Some(harness) => harness.kind(),
            None => RunKind::Model,
        }
    }

    /// A run with no conversation asks its model only if a check does, and so needs no prices.
    fn prices(&self) -> Prices {
        let prices = self.runner.prices;
        if self.kind().has_conversation() || prices.is_known() {
            prices
        } else {
            Prices::new(0.0, 0.0)
        }
    }

    /// Whose spending that of `run` is, if it has these `limits`.
    pub(super) fn accounts(&self, run: &Summary, limits: &Limits) -> Accounts {
        let above = match (self.options.parent(), &run.charged_to) {
            (Some(parent), _) => parent.0.accounts.clone(),
            (None, Some(payer)) => {
                let given = self.options.payer.as_ref().filter(|(name, _)| name == payer);
                Accounts::default().below(payer.clone(), given.map(|(_, limits)| limits).as_slice())
            }
            (None, None) => Accounts::default(),
        };
        above.below(run.agent.clone(), &[self.agent.limits(), limits])
    }

    fn check_models(&self, needs_prices: bool) -> Result<(), StartError> {
        let runner = &self.runner;
        let fallbacks = runner.fallbacks.iter().filter(|_| self.kind().has_conversation());
        if runner.harness.is_some() && fallbacks.clone().next().is_some() {
            return Err(StartError::FallbackOnHarness);
        }
        let fallbacks = fallbacks.map(|fallback| (&fallback.model, fallback.prices));
        let mut all = [(&runner.model, self.prices())].into_iter().chain(fallbacks);
        match all.find(|(_, prices)| needs_prices && !prices.is_known()) {
            Some((model, _)) => Err(StartError::Unpriced { model: model.name().to_owned() }),
            None => Ok(()),
        }
    }

    pub(super) fn config(&self, limits: &Limits, state: &State<'_>) -> RunConfig {
        let options = &self.options;
        RunConfig {
            kind: Some(self.kind()),
            allowlist: options.allowlist.clone(),
            model: self.runner.model.name().to_owned(),
            definition: Fingerprint::clone(&self.agent.fingerprint),
            limits: limits.clone(),
            prices: Some(self.prices()).filter(Prices::is_known),
            fallback_prices: (self.runner.fallbacks.iter())
                .map(|fallback| (fallback.model.name().to_owned(), fallback.prices))
                .collect(),
            workspace: state.workspace.origin(),
            labels: options.labels.clone(),
            allowed_tools: options.allowed_tools.clone().filter(|_| options.message.is_none()),
            tool_changes: state.prompt.tool_changes().clone(),
        }
    }

    pub(super) fn driver<'a>(
        &'a self,
        mut journal: Writer<'a>,
        mut state: State<'a>,
        limits: &'a Limits,
    ) -> Result<Box<Driver<'a>>, StartError> {
        let Self { runner, agent, options, wall_clock } = self;
        let budget = journal.ledger.budget(limits, options.shared_budget.as_ref());
        let mut accounts = self.accounts(journal.summary(), limits);
        // Its client pays for a served run's tokens.
        accounts.limits.retain(|_| self.kind() != RunKind::Served);
        let daily = DailyLimits::new(
            Arc::clone(&runner.store),
            journal.summary().id.clone(),
            accounts.limits,
        );
        daily.check_store()?;
        journal.agents = accounts.agents;
        let costs = CostLimits::new(
            (budget.clone(), options.shared_budget.is_some()),
            daily,
            Arc::clone(&runner.clock),
            journal.summary(),
        );
        self.check_models(costs.is_limited())?;
        let step_limit = match options.role {
            Role::Helper { last_step, .. } => StepLimit::LastTurnAfter(last_step),
            _ if budget.is_limited() || self.kind() == RunKind::Served => StepLimit::Budget,
            _ => StepLimit::Default,
        };
        let telemetry = runner.telemetry(&journal.summary().id);
        let (meter, commands) = Meter::new(runner.models(), budget, costs, telemetry);
        meter.paid().append(&mut state.consulted);
        state.session.subscribe(&runner.subscribers);
        let compacts = self.kind() == RunKind::Model;
        let denied_tools = options.parent().map(|it| it.0.denied_tools.clone()).unwrap_or_default();
        denied_tools.learn(&journal.ledger.inputs);
        let signal = options.signal.clone().map(FutureExt::boxed);
        let mut driver = Box::new(Driver {
            clock: &runner.clock,
            gateway: &agent.gateway,
            options,
            completion: agent.completion(),
            rules: Rules { limits, step_limit, compacts, ..agent.rules(state.prompt.profile()) },
            resources: Scope::default(),
            engine: if agent.function().is_some() { Engine::Flow } else { Engine::Model },
            meter,
            commands,
            children: None,
            denied_tools,
            interrupt: Interrupt::new(signal, Arc::clone(wall_clock)),
            journal,
            state,
        });
        driver.start_timer();
        Ok(driver)
    }
}

pub(super) fn outcome<O>(summary: Summary, result: Result<O>, state: &State<'_>) -> Outcome<O> {
    let workspace = state.workspace.duplicate();
    Outcome { summary, result, state: state.session.snapshot(), workspace }
}
