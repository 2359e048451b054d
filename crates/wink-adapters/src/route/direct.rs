//! The APIs that OpenAI, Anthropic and Google run themselves, and the servers that copy them.

use url::Url;

use super::{Credential, Result, Route, Secret, Server};
use crate::catalogue::Entry;
use crate::protocol::Protocol;
use crate::{HttpModelBuilder, catalogue};

/// The version that servers which copy Messages know.
const MESSAGES_VERSION: &str = "2023-06-01";

pub(super) fn openai(builder: &HttpModelBuilder, model: &str, protocol: Protocol) -> Result<Route> {
    const VARIABLES: [&str; 2] = ["OPENAI_API_KEY", "OPENAI_BASE_URL"];
    let default = || Ok("https://api.openai.com/v1".to_owned());
    let server = Server::find(builder, &VARIABLES[1..], Url::parse, default)?;
    let credential = Credential::bearer(builder, &VARIABLES[..1])?;
    let mut route = listed(Route::new(protocol, server, model, credential), model);
    for (header, variable) in
        [("openai-organization", "OPENAI_ORG_ID"), ("openai-project", "OPENAI_PROJECT_ID")]
    {
        route.headers.extend(builder.env.get(variable).map(|id| (header.to_owned(), id)));
    }
    route.headers.extend(custom_headers(builder, "OPENAI_CUSTOM_HEADERS"));
    route.hosted_at(&["api.openai.com"], builder, VARIABLES)
}

pub(super) fn anthropic(builder: &HttpModelBuilder, model: &str) -> Result<Route> {
    const VARIABLES: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"];
    const TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";
    let default = || Ok("https://api.anthropic.com".to_owned());
    let server = Server::find(builder, &VARIABLES[1..], unversioned_url, default)?;
    let credential = Credential::find(builder, &[VARIABLES[0], TOKEN], |source, key| {
        if source == TOKEN { Secret::Bearer(key) } else { Secret::Key(key, &["x-api-key"]) }
    })?;
    let mut route = listed(Route::new(Protocol::Messages, server, model, credential), model);
    route.version = Some(MESSAGES_VERSION);
    route.headers.extend(custom_headers(builder, "ANTHROPIC_CUSTOM_HEADERS"));
    route.hosted_at(&["api.anthropic.com"], builder, VARIABLES)
}

/// Gemini, over the Chat Completions that Google serves beside its own protocol.
pub(super) fn gemini(builder: &HttpModelBuilder, model: &str) -> Result<Route> {
    const VARIABLES: [&str; 2] = ["GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"];
    let default = || Ok("https://generativelanguage.googleapis.com".to_owned());
    let server = Server::find(builder, &VARIABLES[1..], gemini_url, default)?;
    // Google's SDK prefers the general variable, but the other is the one to suggest.
    let mut credential = Credential::bearer(builder, &["GOOGLE_API_KEY", VARIABLES[0]])?;
    if credential.secret.is_none() {
        VARIABLES[0].clone_into(&mut credential.source);
    }
    let mut route = Route::new(Protocol::Chat, server, model, credential);
    route.entry = catalogue::served_by("gemini", model.trim_start_matches("models/"));
    route.hosted_at(&["generativelanguage.googleapis.com"], builder, VARIABLES)
}

/// `route` with the entry of `model` at its host, or else at its maker.
fn listed(route: Route, model: &str) -> Route {
    let host = route.server.base.host_str().unwrap_or_default();
    let entry = match catalogue::provider_at(host) {
        _ if route.is_ollama => None,
        Some(provider) => catalogue::served_by(provider, model),
        None if host.ends_with(".api.openai.com") => catalogue::find(model).map(Entry::in_region),
        None => catalogue::find(model),
    };
    Route { entry, ..route }
}

/// The `Name: value` lines of `variable`.
fn custom_headers(builder: &HttpModelBuilder, variable: &str) -> Vec<(String, String)> {
    let lines = builder.env.get(variable).unwrap_or_default();
    let pairs = lines.lines().filter_map(|line| line.split_once(':'));
    pairs.map(|(name, value)| (name.trim().to_owned(), value.to_owned())).collect()
}

/// The SDK's form has no `/v1`, but people often add it.
fn unversioned_url(text: &str) -> std::result::Result<Url, url::ParseError> {
    let mut url = Url::parse(text)?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    url.set_path(&path);
    Ok(url)
}

/// Google's SDK takes the root of its server, and OpenAI's the whole path.
fn gemini_url(text: &str) -> std::result::Result<Url, url::ParseError> {
    let mut url = Url::parse(text)?;
    let path = url.path().trim_end_matches('/');
    if let Some(root) = path.strip_suffix("/v1beta").or(path.is_empty().then_some("")) {
        url.set_path(&format!("{root}/v1beta/openai"));
    }
    Ok(url)
}
