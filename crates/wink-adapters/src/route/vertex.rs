//! Google's Vertex AI: Claude over Messages, GPT over Responses, and the rest over Chat Completions.

use url::Url;

use super::{
    CLOUD_MESSAGES_VERSION, Credential, Naming, Result, Route, Server, missing, plain_name,
};
use crate::catalogue::Entry;
use crate::protocol::Protocol;
use crate::{ConfigError, HttpModelBuilder, catalogue, identity};

const TOKENS: [&str; 2] = ["GOOGLE_OAUTH_ACCESS_TOKEN", "CLOUDSDK_AUTH_ACCESS_TOKEN"];
const CREDENTIALS: &str = if cfg!(feature = "google") {
    "GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_OAUTH_ACCESS_TOKEN, or run `gcloud auth \
     application-default login`"
} else {
    "GOOGLE_OAUTH_ACCESS_TOKEN (GOOGLE_APPLICATION_CREDENTIALS needs the feature `google`)"
};
const NO_PROJECT: &str =
    "set GOOGLE_CLOUD_PROJECT, and GOOGLE_APPLICATION_CREDENTIALS unless `gcloud` has signed in";

pub(super) fn route(builder: &HttpModelBuilder, model: &str) -> Result<Route> {
    let protocol = Protocol::of(model);
    // Each SDK's own variable comes first, and the other's stands in for it.
    let mut projects = ["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"];
    let mut locations = ["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"];
    let mut variable = "GOOGLE_VERTEX_BASE_URL";
    if protocol == Protocol::Messages {
        projects.reverse();
        locations.reverse();
        variable = "ANTHROPIC_VERTEX_BASE_URL";
    }
    let location = plain_name(builder, &locations)?.unwrap_or_else(|| "global".to_owned());
    let host = match location.as_str() {
        "global" => "aiplatform".to_owned(),
        "us" | "eu" => format!("aiplatform.{location}.rep"),
        _ => format!("{location}-aiplatform"),
    };
    let default = || Ok(format!("https://{host}.googleapis.com"));
    let server = Server::find(builder, &[variable], versioned_url, default)?;
    let (source, project) =
        builder.env.first(&projects).ok_or_else(|| missing(builder, NO_PROJECT))?;
    let place = format!("projects/{}/locations/{location}", segment(source, &project)?);

    let credential = Credential::bearer(builder, &TOKENS)?;
    let credential = credential.or_identity(builder, || identity::google(builder))?;
    let mut route = Route::new(protocol, server, model, credential);
    route.entry = catalogue::served_by("vertex", model.trim_start_matches("google/"));
    if location != "global" {
        route.entry = route.entry.map(Entry::in_region);
    }
    match protocol {
        Protocol::Messages => {
            let model = segment("the model's name", model)?;
            route.path = format!("{place}/publishers/anthropic/models/{model}:streamRawPredict");
            (route.naming, route.version) = (Naming::Version(CLOUD_MESSAGES_VERSION), None);
        }
        Protocol::Responses => route.path = format!("{place}/publishers/openai/v1/responses"),
        Protocol::Chat => {
            route.path = format!("{place}/endpoints/openapi/chat/completions");
            if !model.contains('/') {
                route.naming = Naming::Model(format!("google/{model}"));
            }
        }
    }
    route.hosted_at(&["googleapis.com"], builder, [CREDENTIALS, variable])
}

/// `text`, if it can be one segment of a path. A token must not be sent to any other API of Google's.
fn segment<'a>(source: &str, text: &'a str) -> Result<&'a str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:@".contains(c));
    let problem = "must be a name of letters, digits and `-_.:@`";
    (is_plain && !text.starts_with('.'))
        .then_some(text)
        .ok_or_else(|| ConfigError::invalid(source, problem))
}

/// Anthropic's SDK takes the URL with its version, and Google's without.
fn versioned_url(text: &str) -> std::result::Result<Url, url::ParseError> {
    let mut url = Url::parse(text)?;
    if url.path() == "/" {
        url.set_path("/v1");
    }
    Ok(url)
}
