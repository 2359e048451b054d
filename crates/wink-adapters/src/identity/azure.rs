//! Microsoft Entra ID: a service principal, a workload identity, the user's login or a managed identity.
//!
//! The first source that is there is used. If it fails no other is tried, as that would be someone else.

use std::sync::Arc;

use azure_core::credentials::{AccessToken, TokenCredential};
use azure_core::error::ErrorKind;
use azure_core::http::{ClientOptions, RetryOptions, Transport};
use azure_core::time::{Duration, OffsetDateTime};
use azure_identity::{ClientAssertionCredentialOptions, ClientSecretCredential};
use azure_identity::{ClientSecretCredentialOptions, DeveloperToolsCredential, UserAssignedId};
use azure_identity::{ManagedIdentityCredential, ManagedIdentityCredentialOptions};
use azure_identity::{WorkloadIdentityCredential, WorkloadIdentityCredentialOptions};
use reqwest::header::{AUTHORIZATION, HeaderValue};
use tokio::sync::Mutex;
use wink_core::BoxFuture;

use super::{Found, Identity, client};
use crate::fault::RequestError;
use crate::{ConfigError, HttpModelBuilder};

/// What the firmware of every Azure machine has as its asset tag.
const ASSET_TAG: &str = "7783-7084-3265-9085-8269-3286-77";
const RENEW_BEFORE: Duration = Duration::minutes(5);

struct Entra {
    credential: Arc<dyn TokenCredential>,
    scope: &'static str,
    source: &'static str,
    /// The latest token. The user's login keeps none, and would run `az` for each request.
    token: Mutex<Option<AccessToken>>,
}

pub(crate) fn find(builder: &HttpModelBuilder, scope: &'static str) -> Found {
    let env = &builder.env;
    let options = |is_on_machine| {
        let transport = Some(Transport::new(Arc::new(client(builder, is_on_machine)?)));
        // The model's own retries cover these requests too.
        let retry = RetryOptions::none();
        Ok::<_, ConfigError>(ClientOptions { transport, retry, ..ClientOptions::default() })
    };
    let [tenant_id, client_id] = ["AZURE_TENANT_ID", "AZURE_CLIENT_ID"].map(|name| env.get(name));
    let has_login =
        env.has_any(&["AZURE_CONFIG_DIR"]) || env.at_home(".azure/azureProfile.json").is_some();
    let is_hosted = env.has_any(&["IDENTITY_ENDPOINT"]);

    let (source, credential) = if let Some(secret) = env.get("AZURE_CLIENT_SECRET") {
        let options = ClientSecretCredentialOptions { client_options: options(false)? };
        let [tenant, client] = [tenant_id, client_id].map(Option::unwrap_or_default);
        let made = ClientSecretCredential::new(&tenant, client, secret.into(), Some(options));
        ("AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET", erased(made))
    } else if let Some(path) = env.get("AZURE_FEDERATED_TOKEN_FILE") {
        let made = WorkloadIdentityCredential::new(Some(WorkloadIdentityCredentialOptions {
            credential_options: ClientAssertionCredentialOptions {
                client_options: options(false)?,
            },
            client_id,
            tenant_id,
            token_file_path: Some(path.into()),
        }));
        ("AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_FEDERATED_TOKEN_FILE", erased(made))
    } else if has_login && !is_hosted {
        ("your login with `az login`", erased(DeveloperToolsCredential::new(None)))
    } else if is_hosted || env.is_machine("chassis_asset_tag", ASSET_TAG) {
        let made = ManagedIdentityCredential::new(Some(ManagedIdentityCredentialOptions {
            user_assigned_id: client_id.map(UserAssignedId::ClientId),
            client_options: options(true)?,
        }));
        ("this machine's managed identity, and AZURE_CLIENT_ID", erased(made))
    } else {
        return Ok(None);
    };
    let unusable = |error| ConfigError::invalid(source, format!("cannot be used: {error}"));
    let credential = credential.map_err(unusable)?;
    Ok(Some(Box::new(Entra { credential, scope, source, token: Mutex::default() })))
}

fn erased(
    made: azure_core::Result<Arc<impl TokenCredential + 'static>>,
) -> azure_core::Result<Arc<dyn TokenCredential>> {
    Ok(made?)
}

impl Entra {
    async fn bearer(&self) -> azure_core::Result<String> {
        let mut kept = self.token.lock().await;
        let is_fresh = |it: &AccessToken| it.expires_on > OffsetDateTime::now_utc() + RENEW_BEFORE;
        let token = match kept.take().filter(is_fresh) {
            Some(token) => token,
            None => self.credential.get_token(&[self.scope], None).await?,
        };
        Ok(format!("Bearer {}", kept.insert(token).token.secret()))
    }
}

impl Identity for Entra {
    fn source(&self) -> &str {
        self.source
    }

    fn sign<'a>(&'a self, request: &'a mut reqwest::Request) -> BoxFuture<'a, crate::Result<()>> {
        Box::pin(async move {
            let bearer = self.bearer().await.map_err(|error| fault(&error))?;
            let bearer = HeaderValue::try_from(bearer)
                .map_err(|error| RequestError::unsigned(error.to_string(), false))?;
            request.headers_mut().insert(AUTHORIZATION, bearer);
            Ok(())
        })
    }
}

fn fault(error: &azure_core::Error) -> RequestError {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    let is_outage =
        causes.filter_map(|it| it.downcast_ref::<azure_core::Error>()).any(|it| match it.kind() {
            ErrorKind::HttpResponse { status, .. } => {
                matches!(u16::from(*status), 408 | 429 | 500..)
            }
            kind => matches!(kind, ErrorKind::Connection | ErrorKind::Io),
        });
    RequestError::unsigned(error.to_string(), is_outage)
}
