//! The public model type, which joins a protocol to an endpoint.

use std::sync::Arc;

use wink_core::{Model, ModelStream, Request};

use crate::endpoint::Endpoint;
use crate::watchdog::Timeouts;
use crate::{ConfigError, HttpModelBuilder, chat, exchange};

/// The model that a string such as `chat:gpt-5` or `ollama:qwen3:8b` names, with its server and
/// key from the environment. [`HttpModel::builder`] has more settings.
///
/// # Errors
/// If the prefix is unknown, a variable is unusable, or OpenAI's own server has no key.
pub fn model(model: &str) -> Result<HttpModel, ConfigError> {
    HttpModel::builder(model).build()
}

/// A [`Model`] behind an HTTP API. Clones share one pool of connections.
#[derive(Clone, Debug)]
pub struct HttpModel(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    name: String,
    settings: chat::Settings,
    endpoint: Endpoint,
    timeouts: Timeouts,
}

impl HttpModel {
    /// Starts to configure the model that a string such as `chat:gpt-5` names.
    pub fn builder(model: impl Into<String>) -> HttpModelBuilder {
        HttpModelBuilder::new(model.into())
    }

    /// The base URL in use, without credentials or query, so that it can be stored and shown.
    /// [`HttpModelBuilder::base_url`] takes it back.
    pub fn base_url(&self) -> &str {
        self.0.endpoint.base_url()
    }

    pub(crate) fn new(
        name: String,
        settings: chat::Settings,
        endpoint: Endpoint,
        timeouts: Timeouts,
    ) -> Self {
        Self(Arc::new(Inner { name, settings, endpoint, timeouts }))
    }
}

impl Model for HttpModel {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let Inner { settings, endpoint, timeouts, .. } = &*self.0;
        let decoder = chat::ChatDecoder::new(settings, request);
        exchange::stream(endpoint, *timeouts, chat::encode(settings, request), decoder)
    }
}
