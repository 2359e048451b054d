//! AWS credentials, and the `SigV4` signature of each request.

use futures_util::FutureExt;
use reqsign_aws_v4::constants::X_AMZ_CONTENT_SHA_256;
use reqsign_aws_v4::{Credential, DefaultCredentialProvider, RequestSigner, SharedConfig};
use reqsign_core::hash::hex_sha256;
use reqsign_crypto_rustcrypto::RustCryptoProvider;
use reqwest::header::HeaderValue;
use wink_core::BoxFuture;

use super::signing::Signer;
use super::{Found, Identity, client, signing};
use crate::fault::RequestError;
use crate::{ConfigError, HttpModelBuilder};

const SERVICE: &str = "bedrock-mantle";
const CONFIGURED: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_PROFILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_CONFIG_FILE",
];
const CONTAINER: [&str; 2] =
    ["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"];
const METADATA: &str = "AWS_EC2_METADATA_SERVICE_ENDPOINT";

struct Aws {
    signer: Signer<Credential>,
    source: String,
}

/// The region of the user's profile.
pub(crate) fn region(builder: &HttpModelBuilder) -> Option<String> {
    let context = signing::offline(&builder.env);
    SharedConfig::new().resolve_region(&context).now_or_never()?.ok()?
}

pub(crate) fn find(
    builder: &HttpModelBuilder,
    region: impl FnOnce() -> Result<String, ConfigError>,
) -> Found {
    let env = &builder.env;
    let has_metadata = env.has_any(&[METADATA])
        || env.is_machine("sys_vendor", "Amazon EC2")
        || env.is_machine("product_version", "4.11.amazon");
    let configured = env.first(&CONFIGURED).map(|(name, _)| name);
    let source = match configured.or(env.at_home(".aws").map(|_| "the profile in ~/.aws")) {
        Some("AWS_ACCESS_KEY_ID") => "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
        Some(source) => source,
        None if env.has_any(&CONTAINER) || has_metadata => "this machine's IAM role",
        None => return Ok(None),
    };
    let chain = DefaultCredentialProvider::builder();
    let chain = if has_metadata { chain } else { chain.no_imds() }.build();
    let is_on_machine = configured.is_none() && env.at_home(".aws").is_none();
    let requests = RequestSigner::new(SERVICE, &region()?);
    let signer = Signer::new(env, client(builder, is_on_machine)?, chain, requests);
    let source = format!("{source}, or set AWS_BEARER_TOKEN_BEDROCK");
    Ok(Some(Box::new(Aws { signer, source })))
}

impl Identity for Aws {
    fn source(&self) -> &str {
        &self.source
    }

    fn sign<'a>(&'a self, request: &'a mut reqwest::Request) -> BoxFuture<'a, crate::Result<()>> {
        Box::pin(async move {
            let body = request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default();
            let hash = hex_sha256(&RustCryptoProvider, body).map_err(|it| signing::fault(&it))?;
            let hash = HeaderValue::try_from(hash)
                .map_err(|error| RequestError::unsigned(error.to_string(), false))?;
            request.headers_mut().insert(X_AMZ_CONTENT_SHA_256, hash);
            self.signer.sign(request).await
        })
    }
}
