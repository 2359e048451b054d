//! The clouds' own credentials, which expire. Each cloud's crate caches its token, and renews it.
//!
//! Finding one reads only variables and files. A build without a cloud's feature finds none.

#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "azure")]
mod azure;
#[cfg(feature = "google")]
mod google;
#[cfg(any(feature = "aws", feature = "google"))]
mod signing;

use wink_core::BoxFuture;

#[cfg(feature = "aws")]
pub(crate) use self::aws::{find as aws, region as aws_region};
#[cfg(feature = "azure")]
pub(crate) use self::azure::find as azure;
#[cfg(feature = "google")]
pub(crate) use self::google::find as google;
use crate::{ConfigError, HttpModelBuilder};

pub(crate) trait Identity: Send + Sync {
    /// Where it comes from, for a person to check.
    fn source(&self) -> &str;

    /// Adds the headers that prove who sends `request`.
    fn sign<'a>(&'a self, request: &'a mut reqwest::Request) -> BoxFuture<'a, crate::Result<()>>;
}

type Found = Result<Option<Box<dyn Identity>>, ConfigError>;

/// A client for a cloud's sign-in. No proxy can reach a service that `is_on_machine`.
#[cfg(any(feature = "aws", feature = "azure", feature = "google"))]
fn client(builder: &HttpModelBuilder, is_on_machine: bool) -> Result<reqwest::Client, ConfigError> {
    let mut transport = builder.transport.clone();
    transport.proxy = is_on_machine.then(String::new).or(transport.proxy);
    transport.client_for_any_server().map_err(ConfigError::of_client)
}

#[cfg(not(feature = "aws"))]
#[expect(clippy::unnecessary_wraps, reason = "it stands in for one that can fail")]
pub(crate) fn aws(_: &HttpModelBuilder, _: impl FnOnce() -> Result<String, ConfigError>) -> Found {
    Ok(None)
}

#[cfg(not(feature = "aws"))]
pub(crate) fn aws_region(_: &HttpModelBuilder) -> Option<String> {
    None
}

#[cfg(not(feature = "azure"))]
#[expect(clippy::unnecessary_wraps, reason = "it stands in for one that can fail")]
pub(crate) fn azure(_: &HttpModelBuilder, _: &'static str) -> Found {
    Ok(None)
}

#[cfg(not(feature = "google"))]
#[expect(clippy::unnecessary_wraps, reason = "it stands in for one that can fail")]
pub(crate) fn google(_: &HttpModelBuilder) -> Found {
    Ok(None)
}
