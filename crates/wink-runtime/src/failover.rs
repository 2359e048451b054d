//! Which of a run's models is asked.
//!
//! A run stays on one model while that answers, which keeps its cache warm. Each start and each
//! resumption begins with the first.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use wink_core::{Model, ModelError, ModelErrorKind, Prices, Retry};

#[derive(Clone)]
pub(crate) struct PricedModel {
    pub(crate) model: Arc<dyn Model>,
    pub(crate) prices: Prices,
}

impl PricedModel {
    pub(crate) fn new(model: impl Model) -> Self {
        Self { prices: model.prices(), model: Arc::new(model) }
    }
}

/// A run's model, and then its fallbacks.
pub(crate) struct Models {
    first: PricedModel,
    fallbacks: Vec<PricedModel>,
    current: AtomicUsize,
}

/// One request's way through the [`Models`]. It asks each at most once.
pub(crate) struct Failover<'a> {
    models: &'a Models,
    at: usize,
    /// The errors of those that could not serve it.
    outages: Vec<ModelError>,
}

impl Models {
    pub(crate) fn new(first: PricedModel, fallbacks: Vec<PricedModel>) -> Self {
        Self { first, fallbacks, current: AtomicUsize::new(0) }
    }

    fn get(&self, at: usize) -> &PricedModel {
        at.checked_sub(1).and_then(|at| self.fallbacks.get(at)).unwrap_or(&self.first)
    }

    pub(crate) fn current(&self) -> &dyn Model {
        self.get(self.current.load(Ordering::Relaxed)).model.as_ref()
    }

    pub(crate) fn failover(&self) -> Failover<'_> {
        Failover { models: self, at: self.current.load(Ordering::Relaxed), outages: Vec::new() }
    }
}

impl<'a> Failover<'a> {
    /// The model to ask now.
    pub(crate) fn serving(&self) -> &'a PricedModel {
        self.models.get(self.at)
    }

    /// Its name, if the journal could not tell that otherwise.
    pub(crate) fn name_to_record(&self) -> Option<String> {
        (!self.models.fallbacks.is_empty()).then(|| self.serving().model.name().to_owned())
    }

    /// Moves on to the next model if `error` is an outage or an exhausted quota, and one is left.
    /// Otherwise gives the error that ends the request.
    pub(crate) fn after(&mut self, error: ModelError) -> Result<Retry, ModelError> {
        let count = self.models.fallbacks.len() + 1;
        if count == 1
            || !matches!(error.kind(), ModelErrorKind::Unavailable | ModelErrorKind::Quota)
        {
            return Err(error);
        }
        let named =
            ModelError::new(error.kind(), format!("{}: {error}", self.serving().model.name()));
        let named = error.retry_after().into_iter().fold(named, ModelError::with_retry_after);
        self.outages.push(named.clone());
        if self.outages.len() == count {
            return Err(self.all_outages());
        }
        self.at = (self.at + 1) % count;
        self.models.current.store(self.at, Ordering::Relaxed);
        let error = named.with_remedy(&format!("Going on with {}.", self.serving().model.name()));
        tracing::info!(event = "model.unavailable", "{error}");
        Ok(Retry::new(
            u32::try_from(self.outages.len() + 1).unwrap_or(u32::MAX),
            Duration::ZERO,
            error,
        ))
    }

    /// It may be tried again as soon as any model may be back.
    fn all_outages(&self) -> ModelError {
        let is_quota = self.outages.iter().all(|error| error.kind() == ModelErrorKind::Quota);
        let kind = if is_quota { ModelErrorKind::Quota } else { ModelErrorKind::Unavailable };
        let each: Vec<_> = self.outages.iter().map(ToString::to_string).collect();
        let error =
            ModelError::new(kind, format!("no model can serve the run. {}", each.join(" ")));
        let soonest = self.outages.iter().map(ModelError::retry_after).min().flatten();
        soonest.into_iter().fold(error, ModelError::with_retry_after)
    }
}
