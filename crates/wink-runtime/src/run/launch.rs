//! From a run's settings, and its journal if it has one, to a driver and then an outcome.

use std::sync::Arc;

use futures_util::FutureExt;
use wink_core::{Content, Limits, Prices, RunId, ToolCall};
use wink_fs::Workspace;
use wink_journal::{Claim, StoreError};
use wink_prompt::resources::Scope;
use wink_prompt::{Bound, Fingerprint, GuardedTool, ParamError};
use wink_session::events::Compacted;

use super::Run;
use crate::compaction::Cause;
use crate::driver::Driver;
use crate::harness::{Brief, Seat};
use crate::interrupt::Interrupt;
use crate::journal::{Entry, Journal, Ledger, RunEnded, RunStarted, Terms, Writer};
use crate::machine::Rules;
use crate::metered::Meter;
use crate::state::State;
use crate::{ErrorKind, Outcome, RunError, StartError, Status, Summary};

impl<O: Send> Run<O> {
    pub(super) async fn execute(&self, id: RunId) -> Result<Outcome<O>, StartError> {
        self.check_allowed_tools()?;
        let Some(bound) = self.options.bound.clone() else {
            return Box::pin(self.resume(id)).await;
        };
        if self.options.may_resume {
            match Box::pin(self.resume(id.clone())).await {
                Err(StartError::Store(StoreError::NotFound(_))) => {}
                resumed => return resumed,
            }
        }
        self.start(id, bound?).await
    }

    async fn start(&self, id: RunId, bound: Bound) -> Result<Outcome<O>, StartError> {
        let (prompt, options) = (self.agent.prompt(), &self.options);
        let workspace = options.workspace.as_deref().map_or_else(Workspace::new, Workspace::fork);
        let params = bound.params().clone();
        let state = self.state(bound, workspace);
        let mut seeds = state.session.begin();
        options.seeds.iter().try_for_each(|seed| seed(&mut seeds))?;
        let (limits, files) =
            (options.limits.as_ref().unwrap_or(self.agent.limits()), state.workspace.staged());
        let started = RunStarted {
            ns: prompt.ns().to_owned(),
            key: prompt.key().to_owned(),
            params,
            terms: self.terms(limits, &state),
            events: seeds.events().cloned().collect(),
            changes: files.manifest(),
            message: None,
        };
        let ledger = Ledger::new(id, &started, self.runner.clock.now());
        let mut driver = self.driver(Writer::create(self.runner.store(), ledger), state, limits)?;
        self.equip(&mut driver)?;
        driver.state.session.commit(seeds)?;
        let Summary { agent, model, .. } = driver.journal.summary();
        tracing::info!(agent, model, "run started");
        let begun = driver.begin(started, &files).await?;
        Ok(self.finish(driver, begun).await)
    }

    async fn resume(&self, id: RunId) -> Result<Outcome<O>, StartError> {
        let mut claim = Claim::new(id.clone());
        claim.take_over = self.options.takes_over;
        let (writer, journal) = Writer::claim(self.runner.store(), claim).await?;
        let (summary, options) = (writer.summary().clone(), &self.options);
        let parts = self.changes_since(&writer.ledger);
        let changed = || StartError::Changed { run: id.clone(), parts: parts.clone() };
        let stays_cancelled = options.heeds_cancel && summary.cause() == Some(ErrorKind::Cancelled);
        if stays_cancelled || !summary.is_resumable() && options.message.is_none() {
            // Its folder may be gone, which takes nothing from its result.
            let (state, _) =
                self.restore(journal, self.reopen(&writer).unwrap_or_default()).await?;
            let output = state.machine.answer().and_then(|text| self.agent.read_output(text).ok());
            return match (summary.error.clone(), output) {
                (Some(error), _) => Ok(outcome(summary, Err(error), state)),
                (None, Some((output, _))) => Ok(outcome(summary, Ok(output), state)),
                (None, None) => Err(changed()),
            };
        }
        if !parts.is_empty() && !options.accepts_changes {
            return Err(changed());
        }
        let (state, first) = self.restore(journal, self.reopen(&writer)?).await?;
        let limits = options.limits.as_ref().unwrap_or(&writer.ledger.terms.limits).clone();
        let terms = self.terms(&limits, &state);
        let mut driver = self.driver(writer, state, &limits)?;
        self.equip(&mut driver)?;
        tracing::info!(
            agent = summary.agent,
            model = terms.model,
            steps = summary.steps,
            "run resumed"
        );
        let begun = driver.go_on(terms, !parts.is_empty(), first).await?;
        Ok(self.finish(driver, begun).await)
    }

    async fn finish(&self, mut driver: Driver<'_>, begun: Result<(), RunError>) -> Outcome<O> {
        let mut output = None;
        let mut judge = |text: &str| {
            let (typed, json) = self.agent.read_output(text)?;
            output = Some(typed);
            Ok(json)
        };
        let result = match begun {
            Ok(()) => driver.drive(&mut judge).await,
            Err(error) => Err(error),
        };
        driver.end(result).await;
        let summary = driver.journal.ledger.summary;
        let why_not =
            || summary.error.clone().unwrap_or_else(|| RunError::waiting(&summary.pending));
        let result = output.filter(|_| summary.status == Status::Completed).ok_or_else(why_not);
        outcome(summary, result, driver.state)
    }
}

impl<O> Run<O> {
    pub(super) async fn compact_stored(&self, id: RunId) -> Result<Option<Compacted>, StartError> {
        let (mut writer, journal) = Writer::claim(self.runner.store(), Claim::new(id)).await?;
        let (state, _) = self.restore(journal, Workspace::new()).await?;
        let Summary { status, working_ms, .. } = *writer.summary();
        if status == Status::Running {
            let ended = Entry::RunEnded(RunEnded::new(Err(RunError::killed()), working_ms));
            writer.write(&[ended], Vec::new(), self.runner.clock.now()).await?;
        }
        // The run may have stopped at a limit, which a request to compact it outranks.
        let mut limits = Limits::default();
        limits.context_tokens =
            self.options.limits.as_ref().unwrap_or(&writer.ledger.terms.limits).context_tokens;
        let mut driver = self.driver(writer, state, &limits)?;
        driver.interrupt.superseded = Some(driver.journal.superseded());
        let compacted = driver.compact(Cause::Demand).await;
        let closed = driver.journal.close(&[], self.runner.clock.now()).await;
        compacted.map_err(StartError::Failed).and_then(|compacted| Ok(closed.map(|()| compacted)?))
    }

    /// Gives `driver` what its calls need: tools that are ready, a harness if any, and resources.
    fn equip(&self, driver: &mut Driver<'_>) -> Result<(), StartError> {
        let tools = || self.agent.prompt().tools().iter().map(GuardedTool::tool);
        let mut resources = self.options.resources.clone();
        if let Some(harness) = &self.runner.harness {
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

    fn check_allowed_tools(&self) -> Result<(), StartError> {
        let tools =
            || self.agent.prompt().tools().iter().map(|guarded| guarded.tool().spec().name());
        let unknown = self
            .options
            .allowed_tools
            .iter()
            .flatten()
            .find(|name| tools().all(|tool| tool != *name));
        unknown.map_or(Ok(()), |name| {
            Err(StartError::UnknownTool {
                name: name.clone(),
                tools: tools().map(str::to_owned).collect(),
            })
        })
    }

    fn changes_since(&self, ledger: &Ledger) -> Vec<String> {
        let is_renamed = ledger.summary.agent != self.agent.name();
        let parts = self.agent.fingerprint.changes_since(&ledger.terms.definition);
        is_renamed.then_some("name").into_iter().chain(parts).map(str::to_owned).collect()
    }

    fn reopen(&self, writer: &Writer<'_>) -> Result<Workspace, StartError> {
        let given = self.options.workspace.as_deref().map(Workspace::fork);
        Ok(given.map_or_else(|| Workspace::reopen(&writer.ledger.terms.workspace), Ok)?)
    }

    fn state(&self, bound: Bound, workspace: Workspace) -> State<'_> {
        if let Some(path) = self.runner.store.local_path() {
            workspace.hide(path);
        }
        State::new(self.agent.prompt(), bound, &self.options.policies, workspace)
    }

    /// The state that `journal` ends in, and the first message that its start set aside.
    async fn restore(
        &self,
        journal: Journal,
        workspace: Workspace,
    ) -> Result<(State<'_>, Option<Content>), StartError> {
        let mut journal = journal.with_files(self.runner.store()).await?;
        // A changed definition may need a param that the run never had, and that it is now given.
        while let Err(ParamError::Missing { name, .. }) = journal.bind(self.agent.prompt())
            && let Some(Ok(given)) = &self.options.bound
            && let Some(value) = given.params().get(&name)
        {
            journal.params.insert(name, value.clone());
        }
        let (mut state, mut first) =
            (self.state(journal.bind(self.agent.prompt())?, workspace), None);
        for recorded in journal.entries {
            if let Entry::RunStarted(started) = &recorded.entry {
                first.clone_from(&started.message);
            }
            state.restore(recorded, &journal.ledger.summary.id)?;
        }
        Ok((state, first))
    }

    fn terms(&self, limits: &Limits, state: &State<'_>) -> Terms {
        Terms {
            model: self.runner.model.name().to_owned(),
            definition: Fingerprint::clone(&self.agent.fingerprint),
            limits: limits.clone(),
            prices: Some(self.runner.prices).filter(Prices::is_known),
            workspace: state.workspace.origin(),
            labels: self.options.labels.clone(),
            allowed_tools: self
                .options
                .allowed_tools
                .clone()
                .filter(|_| self.options.message.is_none()),
        }
    }

    fn driver<'a>(
        &'a self,
        journal: Writer<'a>,
        mut state: State<'a>,
        limits: &'a Limits,
    ) -> Result<Driver<'a>, StartError> {
        let Self { runner, agent, options } = self;
        let budget = journal.ledger.budget(limits, options.shared_budget.as_ref());
        if budget.usd_left().is_some() && !runner.prices.is_known() {
            return Err(StartError::Unpriced { model: runner.model.name().to_owned() });
        }
        let (model, telemetry) =
            (Arc::clone(&runner.model), runner.telemetry(&journal.summary().id));
        let (meter, consulted) = Meter::new(model, budget, runner.prices, telemetry);
        meter.paid().append(&mut state.consulted);
        state.session.subscribe(&runner.subscribers);
        let mut driver = Driver {
            clock: &runner.clock,
            gateway: &agent.gateway,
            options,
            completion: agent.prompt().completion(),
            rules: Rules { limits, ..agent.rules() },
            resources: Scope::default(),
            seat: None,
            meter,
            consulted,
            interrupt: Interrupt::new(options.signal.clone().map(FutureExt::boxed)),
            journal,
            state,
        };
        driver.start_timer();
        Ok(driver)
    }
}

fn outcome<O>(summary: Summary, result: Result<O, RunError>, state: State<'_>) -> Outcome<O> {
    Outcome { summary, result, state: state.session.snapshot(), workspace: state.workspace }
}
