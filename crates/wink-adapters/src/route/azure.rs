//! Microsoft Foundry and Azure OpenAI. A model's name is that of its deployment.

use url::Url;

use super::{Credential, Result, Route, Secret, Server, missing, plain_name};
use crate::protocol::Protocol;
use crate::{HttpModelBuilder, catalogue, identity};

const DOMAINS: [&str; 3] = ["azure.com", "azure.us", "azure.cn"];

pub(super) fn route(builder: &HttpModelBuilder, model: &str) -> Result<Route> {
    if Protocol::of(model) == Protocol::Messages {
        claude(builder, model)
    } else {
        other(builder, model)
    }
}

fn claude(builder: &HttpModelBuilder, model: &str) -> Result<Route> {
    const VARIABLES: [&str; 2] = ["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_BASE_URL"];
    const UNSET: &str =
        "set ANTHROPIC_FOUNDRY_RESOURCE, and ANTHROPIC_FOUNDRY_API_KEY unless you use Entra ID";
    let default = || {
        let resource = plain_name(builder, &["ANTHROPIC_FOUNDRY_RESOURCE"])?;
        Ok(format!(
            "https://{}.services.ai.azure.com",
            resource.ok_or_else(|| missing(builder, UNSET))?
        ))
    };
    let server = Server::find(builder, &VARIABLES[1..], Url::parse, default)?;
    let send = |_: &str, key| Secret::Key(key, &["x-api-key", "api-key"]);
    let credential = Credential::find(builder, &VARIABLES[..1], send)?
        .or_identity(builder, || identity::azure(builder, "https://ai.azure.com/.default"))?;
    let server = server.below_root("/anthropic", &DOMAINS);
    let entry = catalogue::served_by("foundry", model);
    Route { entry, ..Route::new(Protocol::Messages, server, model, credential) }
        .hosted_at(&DOMAINS, builder, VARIABLES)
}

fn other(builder: &HttpModelBuilder, model: &str) -> Result<Route> {
    const VARIABLES: [&str; 2] = ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"];
    const TOKEN: &str = "AZURE_OPENAI_AD_TOKEN";
    const SCOPE: &str = "https://cognitiveservices.azure.com/.default";
    const UNSET: &str =
        "set AZURE_OPENAI_ENDPOINT, and AZURE_OPENAI_API_KEY unless you use Entra ID";
    let server =
        Server::find(builder, &VARIABLES[1..], Url::parse, || Err(missing(builder, UNSET)))?;
    let mut credential = Credential::find(builder, &[TOKEN, VARIABLES[0]], |source, key| {
        if source == TOKEN { Secret::Bearer(key) } else { Secret::Key(key, &["api-key"]) }
    })?;
    if credential.secret.is_none() {
        VARIABLES[0].clone_into(&mut credential.source);
    }
    let credential = credential.or_identity(builder, || identity::azure(builder, SCOPE))?;

    // A deployment may have any name, so it is taken for OpenAI's unless it is known as another's.
    let openais = catalogue::served_by("azure", model);
    let others = catalogue::served_by("foundry", model);
    let is_openais =
        openais.is_some() || others.is_none() || Protocol::of(model) == Protocol::Responses;
    let protocol = if is_openais { Protocol::Responses } else { Protocol::Chat };
    let server = server.below_root("/openai/v1", &DOMAINS);
    Route { entry: openais.or(others), ..Route::new(protocol, server, model, credential) }
        .hosted_at(&DOMAINS, builder, VARIABLES)
}
