//! Amazon Bedrock, whose Mantle endpoint serves all three protocols.

use url::Url;

use super::{Credential, Result, Route, Server, missing, plain_name};
use crate::protocol::Protocol;
use crate::{HttpModelBuilder, catalogue, identity};

const DOMAINS: [&str; 1] = ["api.aws"];
const KEY: &str = "AWS_BEARER_TOKEN_BEDROCK";
const CREDENTIALS: &str = if cfg!(feature = "aws") {
    "AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
} else {
    "AWS_BEARER_TOKEN_BEDROCK (other AWS credentials need the feature `aws`)"
};
const NO_REGION: &str =
    "set AWS_REGION, and AWS_BEARER_TOKEN_BEDROCK unless AWS has other credentials here";

pub(super) fn route(builder: &HttpModelBuilder, model: &str) -> Result<Route> {
    let entry = catalogue::served_by("bedrock", model);
    let has_openai_path = entry.as_ref().is_some_and(|entry| entry.has_openai_path);
    let protocol = Protocol::of(model.trim_start_matches("openai."));
    let (suffix, variable) = match protocol {
        Protocol::Messages => ("/anthropic", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"),
        Protocol::Chat if !has_openai_path => ("/v1", "AWS_BEDROCK_BASE_URL"),
        _ => ("/openai/v1", "AWS_BEDROCK_BASE_URL"),
    };
    let region = || {
        let named = plain_name(builder, &["AWS_REGION", "AWS_DEFAULT_REGION"])?;
        named.or_else(|| identity::aws_region(builder)).ok_or_else(|| missing(builder, NO_REGION))
    };
    let default = || Ok(format!("https://bedrock-mantle.{}.api.aws", region()?));
    let server =
        Server::find(builder, &[variable], Url::parse, default)?.below_root(suffix, &DOMAINS);

    // A request is signed for the region that it goes to.
    let host = server.base.host_str().and_then(|host| host.strip_prefix("bedrock-mantle."));
    let of_host = host.and_then(|rest| rest.split('.').next()).map(str::to_owned);
    let signer = || identity::aws(builder, || of_host.map_or_else(region, Ok));
    let keys: &[_] =
        if protocol == Protocol::Messages { &[KEY, "ANTHROPIC_AWS_API_KEY"] } else { &[KEY] };
    let credential = Credential::bearer(builder, keys)?.or_identity(builder, signer)?;
    let route = Route { entry, ..Route::new(protocol, server, model, credential) };
    route.hosted_at(&DOMAINS, builder, [CREDENTIALS, variable])
}
