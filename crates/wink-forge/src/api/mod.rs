//! Requests to one repository's API.
//!
//! Every URL is built on the API's root. None is taken from an answer, so the token goes nowhere
//! else. Only reads are repeated.

mod limits;
mod paging;
mod request;

use reqwest::Client;
use reqwest::header::HeaderValue;
use wink_internal::http::Transport;

pub(crate) use self::request::Request;
use crate::address::Address;
use crate::{ForgeError, ForgeKind};

/// It has no `Debug`, since it holds the token.
pub(crate) struct Api {
    pub(crate) kind: ForgeKind,
    pub(crate) address: Address,
    pub(crate) token: String,
    authorization: HeaderValue,
    client: Client,
}

impl Api {
    pub(crate) fn new(kind: ForgeKind, address: Address, token: &str) -> Result<Self, ForgeError> {
        let token = token.trim().to_owned();
        let is_usable = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
        let scheme = if kind == ForgeKind::Gitea { "token" } else { "Bearer" };
        let header = HeaderValue::from_str(&format!("{scheme} {token}")).ok();
        let Some(mut authorization) = header.filter(|_| is_usable) else {
            let problem = "is empty, or has a character that no token has: copy it again";
            return Err(ForgeError::invalid("the forge's token", problem));
        };
        authorization.set_sensitive(true);
        let client = Transport::default().client(&address.api).map_err(|error| {
            ForgeError::invalid("the forge's client", format!("cannot be made: {error}"))
        })?;
        Ok(Self { kind, address, token, authorization, client })
    }

    /// A request for `path` under the API's root.
    pub(crate) fn root(&self, path: &str) -> Request<'_> {
        Request::new(self).path(path)
    }

    /// A request for `path` under the repository, or for the repository if that is empty.
    pub(crate) fn repository(&self, path: &str) -> Request<'_> {
        let name = &self.address.name;
        match self.kind {
            ForgeKind::GitLab => self.root("projects").segment(name).path(path),
            ForgeKind::GitHub | ForgeKind::Gitea => self.root("repos").path(name).path(path),
        }
    }
}
