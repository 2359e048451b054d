//! From a run's settings, and its journal if it has one, to a driver and then an outcome.

use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use wink_core::{Content, Limits, Prices, RunId};
use wink_fs::Workspace;
use wink_journal::{Claim, StoreError};
use wink_prompt::resources::Scope;
use wink_prompt::{Bound, Fingerprint, ParamError};
use wink_session::events::Compacted;

use super::Run;
use crate::compaction::Cause;
use crate::driver::Driver;
use crate::interrupt::Interrupt;
use crate::journal::{
    Entry, Journal, Ledger, Purpose, Recorded, RunEnded, RunStarted, Terms, Writer,
};
use crate::machine::Rules;
use crate::metered::Meter;
use crate::state::State;
use crate::{ErrorKind, Outcome, RunError, StartError, Status, Summary};

impl<O: Send> Run<O> {
    pub(super) async fn execute(&self, id: RunId) -> Result<Outcome<O>, StartError> {
        self.check_allowed_tools()?;
        if self.agent.is_flow() && self.options.message.is_some() {
            let message = "a flow has no conversation, and so takes no message: give it params";
            return Err(StartError::Unready(message.to_owned()));
        }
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
        prompt.seed(&mut seeds).map_err(|fault| StartError::Unready(fault.to_string()))?;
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
            child: options.tie.as_ref().map(|tie| tie.descent.clone()),
        };
        let ledger = Ledger::new(id, &started, self.runner.clock.now());
        let mut driver = self.driver(Writer::create(self.runner.store(), ledger), state, limits)?;
        self.equip(&mut driver, false)?;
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
        if let (Some(parent), None) = (summary.child_of(), &options.tie) {
            // Alone it would be rid of its parent's policies and budget.
            return Err(StartError::Unready(format!("run `{id}` is a child: resume `{parent}`")));
        }
        let is_request = |it: &&Recorded| matches!(&it.entry, Entry::MessageAdded(m) if matches!(m.purpose, Purpose::Request | Purpose::User));
        let is_due = |turn| journal.entries.iter().filter(is_request).count() < turn as usize;
        let message = options.message.clone().filter(|_| options.turn.is_none_or(is_due));
        let parts = self.changes_since(&writer.ledger);
        let changed = || StartError::Changed { run: id.clone(), parts: parts.clone() };
        let stays_cancelled = options.heeds_cancel && summary.cause() == Some(ErrorKind::Cancelled);
        if stays_cancelled || options.is_dismissed || !summary.is_resumable() && message.is_none() {
            // Its folder may be gone, which takes nothing from its result.
            let (state, _) =
                self.restore(journal, self.reopen(&writer).unwrap_or_default()).await?;
            let output = match state.machine.answer() {
                Some(text) => self.agent.read_output(text).ok().map(|(output, _)| output),
                None => summary
                    .output
                    .clone()
                    .and_then(|json| self.agent.prompt().output().read(json).ok()),
            };
            return match (summary.error.clone(), output) {
                (Some(error), _) => Ok(outcome(summary, Err(error), state)),
                (None, Some(output)) => Ok(outcome(summary, Ok(output), state)),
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
        self.equip(&mut driver, true)?;
        tracing::info!(
            agent = summary.agent,
            model = terms.model,
            steps = summary.steps,
            "run resumed"
        );
        let begun = driver.go_on(terms, !parts.is_empty(), [message, first]).await?;
        Ok(self.finish(driver, begun).await)
    }

    async fn finish(&self, mut driver: Driver<'_>, begun: Result<(), RunError>) -> Outcome<O> {
        let mut output = None;
        let mut judge = |text: &str| {
            let (typed, json) = self.agent.read_output(text)?;
            output = Some(typed);
            Ok(json)
        };
        let result = match (begun, &self.agent.conductor) {
            (Ok(()), None) => driver.drive(&mut judge).await,
            (Ok(()), Some(conductor)) => {
                let read = |json: &Value| {
                    let read = self.agent.prompt().output().read(json.clone());
                    output =
                        Some(read.map_err(|why| RunError::new(ErrorKind::Flow, why.to_string()))?);
                    Ok(())
                };
                Box::pin(driver.conduct(conductor.as_ref(), read)).await
            }
            (Err(error), _) => Err(error),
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
        // A child's first files are in its journal, and its parent's have moved on since.
        let open = if self.options.tie.is_some() { Workspace::pristine } else { Workspace::fork };
        let given = self.options.workspace.as_deref().map(open);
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

    /// A flow costs only what its stages do.
    fn prices(&self) -> Prices {
        if self.agent.is_flow() { Prices::new(0.0, 0.0) } else { self.runner.prices }
    }

    fn terms(&self, limits: &Limits, state: &State<'_>) -> Terms {
        Terms {
            model: self.runner.model.name().to_owned(),
            definition: Fingerprint::clone(&self.agent.fingerprint),
            limits: limits.clone(),
            prices: Some(self.prices()).filter(Prices::is_known),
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
        if budget.usd_left().is_some() && !self.prices().is_known() {
            return Err(StartError::Unpriced { model: runner.model.name().to_owned() });
        }
        let (model, telemetry) =
            (Arc::clone(&runner.model), runner.telemetry(&journal.summary().id));
        let (meter, mail) = Meter::new(model, budget, runner.prices, telemetry);
        meter.paid().append(&mut state.consulted);
        state.session.subscribe(&runner.subscribers);
        let mut driver = Driver {
            clock: &runner.clock,
            gateway: &agent.gateway,
            options,
            completion: agent.completion(),
            rules: Rules { limits, ..agent.rules() },
            resources: Scope::default(),
            seat: None,
            meter,
            mail,
            brood: None,
            is_flow: agent.is_flow(),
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
