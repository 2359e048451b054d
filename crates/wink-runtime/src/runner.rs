//! What runs share: a model, a store and a clock.

use std::sync::Arc;

use wink_core::{Clock, Model, Prices, RunId};
use wink_journal::Store;
use wink_session::Subscribers;

use crate::failover::{Models, PricedModel};
use crate::harness::HarnessAsModel;
use crate::telemetry::Telemetry;
use crate::{Agent, Harness, Run, SystemClock};

/// Runs agents on one model, and journals them to one store. Cloning is cheap.
///
/// ```
/// # async fn example(model: impl wink_core::Model, agent: wink_runtime::Agent) -> Result<(), Box<dyn std::error::Error>> {
/// let runner = wink_runtime::Runner::new(model, wink_journal::MemoryStore::new());
/// let first = runner.run(&agent, ()).await?;
/// runner.resume(&agent, first.summary().id.clone()).message("Shorter, please.").await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Runner({:?})", self.model.name())]
pub struct Runner {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) harness: Option<Arc<dyn Harness>>,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) prices: Prices,
    pub(crate) fallbacks: Vec<PricedModel>,
    pub(crate) subscribers: Subscribers,
    pub(crate) has_span_content: bool,
}

impl Runner {
    /// A runner on the system's clock.
    pub fn new(model: impl Model, store: impl Store) -> Self {
        Self {
            prices: model.prices(),
            model: Arc::new(model),
            harness: None,
            store: Arc::new(store),
            clock: Arc::new(SystemClock),
            fallbacks: Vec::new(),
            subscribers: Subscribers::new(),
            has_span_content: false,
        }
    }

    /// A runner whose loop is `harness`. Tools, policies, checks and the journal are as on a model,
    /// but nothing is compacted: the harness keeps the conversation.
    pub fn on_harness(harness: impl Harness, store: impl Store) -> Self {
        let harness: Arc<dyn Harness> = Arc::new(harness);
        Self { harness: Some(Arc::clone(&harness)), ..Self::new(HarnessAsModel(harness), store) }
    }

    /// The same with no [fallback](Self::with_fallback).
    #[must_use]
    pub fn without_fallbacks(self) -> Self {
        Self { fallbacks: Vec::new(), ..self }
    }

    /// Whether the prices of its model and fallbacks are known, as a limit on cost needs.
    pub fn is_priced(&self) -> bool {
        self.prices.is_known() && self.fallbacks.iter().all(|fallback| fallback.prices.is_known())
    }

    /// Takes the time for stamps, timeouts and deadlines from `clock`.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        Self { clock: Arc::new(clock), ..self }
    }

    /// Sets the model's prices, from which each run's cost is worked out. For any that `prices` leaves
    /// out, [the model's own](Model::prices) holds.
    #[must_use]
    pub fn with_prices(self, prices: Prices) -> Self {
        Self { prices: prices.or(self.model.prices()), ..self }
    }

    /// As [`with_prices`](Self::with_prices), for the model or the fallback called `name`.
    #[must_use]
    pub fn with_prices_of(mut self, name: &str, prices: Prices) -> Self {
        for fallback in self.fallbacks.iter_mut().filter(|it| it.model.name() == name) {
            fallback.prices = prices.or(fallback.model.prices());
        }
        if self.model.name() == name { self.with_prices(prices) } else { self }
    }

    /// Adds a model that takes over when those before it have an outage or no quota left. It never
    /// takes a request that one of them refused. A run on a harness cannot have any.
    ///
    /// ```
    /// # fn example(first: impl wink_core::Model, second: impl wink_core::Model) {
    /// let runner = wink_runtime::Runner::new(first, wink_journal::MemoryStore::new()).with_fallback(second);
    /// # }
    /// ```
    #[must_use]
    pub fn with_fallback(mut self, model: impl Model) -> Self {
        self.fallbacks.push(PricedModel::new(model));
        self
    }

    pub(crate) fn models(&self) -> Models {
        let first = PricedModel { model: Arc::clone(&self.model), prices: self.prices };
        Models::new(first, self.fallbacks.clone())
    }

    /// Whether [spans](crate::SPAN_TARGET) hold instructions, messages, arguments, results and the
    /// text of errors. By default they do not.
    #[must_use]
    pub fn with_span_content(self, has_span_content: bool) -> Self {
        Self { has_span_content, ..self }
    }

    pub(crate) fn telemetry(&self, run: &RunId) -> Telemetry {
        Telemetry { run: run.clone(), has_content: self.has_span_content }
    }

    /// Calls `callback` with the events of type `E` of every run. See [`Run::on`].
    #[must_use]
    pub fn on<E: wink_session::Event>(self, callback: impl Fn(&E) + Send + Sync + 'static) -> Self {
        Self { subscribers: self.subscribers.on(callback), ..self }
    }

    /// The model's name.
    pub fn model_name(&self) -> &str {
        self.model.name()
    }

    /// The store.
    pub fn store(&self) -> &dyn Store {
        self.store.as_ref()
    }

    /// Prepares a run of `agent` with `params`: a struct, a map or `()`. Awaiting it starts it.
    pub fn run<O, M>(&self, agent: &Agent<O>, params: impl wink_prompt::ParamValues<M>) -> Run<O> {
        Run::new(self.clone(), agent.clone(), Some(agent.prompt().bind(params)))
    }

    /// Prepares to go on with the stored run `id`, with the state, files, budget and history that
    /// it had. Awaiting it resumes it.
    ///
    /// The run keeps its params, and its limits and mounts unless it is given others. What is code
    /// must be given again: policies, resources, subscribers and a shared budget. A run that
    /// [cannot get further](crate::Summary::is_resumable) only gives its outcome again, unless it
    /// is given a [message](Run::message).
    pub fn resume<O>(&self, agent: &Agent<O>, id: RunId) -> Run<O> {
        Run::new(self.clone(), agent.clone(), None).id(id)
    }
}
