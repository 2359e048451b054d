//! A model's context window: from the catalogue, or from the local server that runs it.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;
use wink_internal::http::is_local;

use crate::advice::LARGER_WINDOW;
use crate::catalogue::Entry;
use crate::endpoint::Endpoint;
use crate::route::Route;

/// What Ollama gives a model on most machines.
const OLLAMA_DEFAULT: u64 = 4096;
/// A server may be restarted with another window, under a worker that goes on.
const KEPT_FOR: Duration = Duration::from_mins(1);
const QUESTION_TIMEOUT: Duration = Duration::from_secs(5);
const LOADING_TIMEOUT: Duration = Duration::from_mins(5);
const MAX_ANSWER_BYTES: usize = 4 << 20;

pub(crate) struct Window {
    source: Source,
    model: String,
    told: Mutex<Option<(Instant, Option<u64>)>>,
    warned: std::sync::Once,
}

enum Source {
    Listed(Option<u64>),
    Ollama,
    LocalServer,
}

impl Window {
    pub(crate) fn of(route: &Route, model: &str, entry: &Entry) -> Self {
        let base = &route.server.base;
        // Ollama's hosted models have their full windows, and refuse what does not fit.
        let is_hosted = model.ends_with("cloud") || base.host_str() == Some("ollama.com");
        let source = match entry.window {
            None if route.is_ollama && !is_hosted => Source::Ollama,
            None if !route.is_ollama && is_local(base) => Source::LocalServer,
            listed => Source::Listed(listed),
        };
        Self {
            source,
            model: model.to_owned(),
            told: Mutex::default(),
            warned: std::sync::Once::new(),
        }
    }

    /// An Ollama that does not say is taken to have its default, as it would cut a longer prompt in silence.
    pub(crate) async fn tokens(&self, endpoint: &Endpoint) -> Option<u64> {
        let known = self.known(endpoint).await;
        if known.is_some() || !matches!(self.source, Source::Ollama) {
            return known;
        }
        self.warned.call_once(|| {
            tracing::warn!(
                event = "model.window_assumed",
                "{} does not say how large its window is, so {OLLAMA_DEFAULT} tokens are assumed. \
                 {LARGER_WINDOW}, and set `context_tokens` to match.",
                endpoint.base_url()
            );
        });
        Some(OLLAMA_DEFAULT)
    }

    /// The window, if the catalogue or the server gives it.
    pub(crate) async fn known(&self, endpoint: &Endpoint) -> Option<u64> {
        if let Source::Listed(tokens) = self.source {
            return tokens;
        }
        let mut told = self.told.lock().await;
        let earlier = match *told {
            Some((at, tokens)) if at.elapsed() < KEPT_FOR => return tokens,
            earlier => earlier.and_then(|(_, tokens)| tokens),
        };
        let asked = match self.source {
            Source::Ollama => Box::pin(self.ask_ollama(endpoint)).await,
            _ => Box::pin(self.ask_any_server(endpoint)).await,
        };
        told.insert((Instant::now(), asked.filter(|tokens| *tokens > 0).or(earlier))).1
    }

    /// Ollama chooses a window as it loads a model, and lists only those that are loaded.
    async fn ask_ollama(&self, endpoint: &Endpoint) -> Option<u64> {
        let loaded = async || {
            let list = get(endpoint, "/api/ps").await?;
            let is_ours = |it: &&Value| {
                let name = it["name"].as_str().unwrap_or_default();
                [name, name.trim_end_matches(":latest")]
                    .iter()
                    .any(|it| it.eq_ignore_ascii_case(&self.model))
            };
            Some(list["models"].as_array()?.iter().find(is_ours).cloned())
        };
        let model = if let Some(model) = loaded().await? {
            model
        } else {
            // Without a prompt, this only loads it.
            let load = endpoint.beside(Method::POST, "/api/generate");
            answer(load.body(json!({"model": self.model}).to_string()), LOADING_TIMEOUT).await?;
            loaded().await??
        };
        model["context_length"].as_u64()
    }

    async fn ask_any_server(&self, endpoint: &Endpoint) -> Option<u64> {
        let listed = async |path, field: &str| {
            let list = get(endpoint, path).await?;
            list["data"].as_array()?.iter().find(|it| it["id"] == self.model)?[field].as_u64()
        };
        let of_llama_cpp = async {
            get(endpoint, "/props").await?["default_generation_settings"]["n_ctx"].as_u64()
        };
        let of_vllm = listed("/v1/models", "max_model_len");
        let of_lm_studio = listed("/api/v0/models", "loaded_context_length");
        let (vllm, llama_cpp, lm_studio, ollama) = futures_util::future::join4(
            of_vllm,
            of_llama_cpp,
            of_lm_studio,
            self.ask_ollama(endpoint),
        )
        .await;
        vllm.or(llama_cpp).or(lm_studio).or(ollama)
    }
}

async fn get(endpoint: &Endpoint, path: &str) -> Option<Value> {
    answer(endpoint.beside(Method::GET, path), QUESTION_TIMEOUT).await
}

async fn answer(request: RequestBuilder, timeout: Duration) -> Option<Value> {
    let mut response = request.timeout(timeout).send().await.ok()?.error_for_status().ok()?;
    let mut body = Vec::new();
    while body.len() < MAX_ANSWER_BYTES
        && let Some(chunk) = response.chunk().await.ok()?
    {
        body.extend_from_slice(&chunk);
    }
    serde_json::from_slice(&body).ok()
}
