//! How a request's fault is put to a person: what happened, and what to change.

use wink_core::{ModelError, ModelErrorKind};

use crate::HttpModelBuilder;
use crate::fault::{Cause, RequestError};
use crate::protocol::Protocol;
use crate::route::Route;
use crate::secrets::public_url;

pub(crate) const LARGER_WINDOW: &str = "Give the model a larger window: in Ollama, set \
                                        OLLAMA_CONTEXT_LENGTH to 64000, or raise the model's num_ctx";

/// The words by which a server names a setting, and the author's name for it.
const SETTINGS: [(&str, &str); 7] = [
    ("temperature", "temperature"),
    ("effort", "reasoning_effort"),
    ("thinking", "reasoning_effort"),
    ("tool_choice", "tool_choice"),
    ("max_tokens", "max_output_tokens"),
    ("max_output_tokens", "max_output_tokens"),
    ("max_completion_tokens", "max_output_tokens"),
];

#[expect(clippy::struct_excessive_bools, reason = "each is an independent trait of the server")]
pub(crate) struct Advice {
    /// The base URL, without its secrets.
    pub(crate) url: String,
    url_source: String,
    key_source: String,
    model: String,
    protocol: Protocol,
    /// Those of [`SETTINGS`] that the author has set.
    settings: Vec<&'static str>,
    has_key: bool,
    has_login: bool,
    has_proxy: bool,
    is_ollama: bool,
}

impl Advice {
    pub(crate) fn new(route: &Route, model: &str, builder: &HttpModelBuilder) -> Self {
        let base = &route.server.base;
        let settings = [
            builder.temperature.map(|_| "temperature"),
            builder.reasoning_effort.as_ref().map(|_| "reasoning_effort"),
            (builder.tool_use != crate::ToolUse::Auto).then_some("tool_choice"),
            builder.max_output_tokens.map(|_| "max_output_tokens"),
        ];
        Self {
            url: public_url(base),
            url_source: route.server.source.clone(),
            key_source: route.credential.source.clone(),
            model: model.to_owned(),
            protocol: route.protocol,
            settings: settings.into_iter().flatten().collect(),
            has_key: route.credential.secret.is_some(),
            has_login: !base.username().is_empty() || base.password().is_some(),
            has_proxy: builder.transport.proxy.as_ref().is_some_and(|url| !url.is_empty()),
            is_ollama: route.is_ollama,
        }
    }

    /// The error for `fault`, of which the server `said` this much that may be shown.
    pub(crate) fn error(&self, fault: &RequestError, said: &str) -> ModelError {
        let url = &self.url;
        let said = if said.is_empty() { "no reason given" } else { said.trim_end_matches('.') };
        let what = match fault.cause {
            Cause::Unsendable => format!("cannot send this conversation to {url}"),
            Cause::Unreachable => format!("cannot reach {url}"),
            Cause::Status(status) => format!("{url} answered {status}"),
            Cause::Reported => format!("{url} reported an error"),
            Cause::Broken | Cause::Silent => format!("the reply from {url} broke off"),
            Cause::CutPrompt => format!("{url} cut the prompt to fit its window"),
            Cause::WouldCut => format!("{url} would cut the prompt to fit its window"),
            Cause::Malformed | Cause::Foreign => format!("cannot use the answer from {url}"),
            Cause::Blocked => format!("{url} blocked the request under its policy"),
            Cause::BadCall => format!("{url} could not read what the model wrote"),
            Cause::UnwantedCall => format!("{url} gave no answer"),
            Cause::Unsigned => format!("cannot get a credential for {url}"),
        };
        let mut message = format!("{what}: {said}.");
        if let Some(wait) = fault.retry_after {
            message = format!("{message} It asks for a wait of {wait:.1?}.");
        }
        let error = ModelError::new(fault.kind, message);
        let error = fault.retry_after.into_iter().fold(error, ModelError::with_retry_after);
        self.remedy(fault).into_iter().fold(error, |error, it| error.with_remedy(&format!("{it}.")))
    }

    fn remedy(&self, fault: &RequestError) -> Option<String> {
        let Self { url_source, key_source, model, .. } = self;
        let auth = fault.kind == ModelErrorKind::Auth;
        let said = fault.detail.to_lowercase();
        Some(match fault.cause {
            _ if auth && self.has_login => format!("Check the login in {url_source}"),
            _ if auth && self.has_key => format!("Check {key_source}"),
            _ if auth => format!("Set {key_source}"),
            Cause::Unreachable if said.contains("certificate") => {
                format!("Check {url_source}, or add the server's issuer to the trusted roots")
            }
            Cause::Unreachable if self.has_proxy => format!("Check the proxy, and {url_source}"),
            Cause::Unreachable if self.is_ollama => {
                format!("Start Ollama with `ollama serve`, or put its address in {url_source}")
            }
            Cause::Unreachable => {
                format!("Check that the server is running, or put its address in {url_source}")
            }
            Cause::CutPrompt | Cause::WouldCut => LARGER_WINDOW.to_owned(),
            _ if fault.kind == ModelErrorKind::ContextOverflow && self.is_ollama => {
                LARGER_WINDOW.to_owned()
            }
            Cause::Status(407) => "Check the login in the proxy's URL".to_owned(),
            Cause::Status(404) if self.is_ollama && fault.detail.contains(model) => {
                format!("Check the model's name, or run `ollama pull {model}`")
            }
            _ if self.protocol == Protocol::Chat && said.contains("v1/responses") => {
                format!("Use `openai:{model}`, which speaks the Responses API")
            }
            Cause::Status(404) => format!("Check the model's name and {url_source}"),
            Cause::Status(300..400 | 405) | Cause::Foreign => format!("Check {url_source}"),
            _ if fault.kind == ModelErrorKind::BadRequest => {
                let is_blamed = |(word, name): &&(&str, &str)| {
                    said.contains(word) && self.settings.contains(name)
                };
                format!("Change or remove the setting `{}`", SETTINGS.iter().find(is_blamed)?.1)
            }
            _ => return None,
        })
    }
}
