//! Ollama.

use std::net::{Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use super::{Credential, Route, Server};
use crate::protocol::Protocol;
use crate::{ConfigError, HttpModelBuilder};

pub(super) const PORT: u16 = 11434;

pub(super) fn route(builder: &HttpModelBuilder, model: &str) -> Result<Route, ConfigError> {
    let server = Server::find(builder, &["OLLAMA_HOST"], ollama_url, || Ok(String::new()))?;
    let route = Route::new(Protocol::Chat, server, model, Credential::bearer(builder, &[])?);
    Ok(Route { is_ollama: true, ..route })
}

/// Reads an address as Ollama reads `OLLAMA_HOST`, and adds `/v1`. Every part is optional, and
/// the port is 11434 unless a scheme implies another.
fn ollama_url(text: &str) -> Result<Url, url::ParseError> {
    let text = text.trim_matches(['"', '\'', ' ']);
    let (scheme, rest) = text.split_once("://").map_or((None, text), |(s, rest)| (Some(s), rest));
    let (authority, path) = rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()));
    let (user, address) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let address = match address.parse::<Ipv6Addr>() {
        Ok(ip) => format!("[{ip}]"),
        Err(_) if address.is_empty() || address.starts_with(':') => format!("127.0.0.1{address}"),
        Err(_) => address.to_owned(),
    };
    let has_port = address.contains(':') && !address.ends_with(']');
    let port = if has_port || scheme.is_some() { String::new() } else { format!(":{PORT}") };
    let mut url =
        Url::parse(&format!("{}://{user}{address}{port}{path}", scheme.unwrap_or("http")))?;

    // The same variable tells the server where to listen, and "everywhere" is not a destination.
    match url.host() {
        Some(Host::Ipv4(Ipv4Addr::UNSPECIFIED)) => url.set_host(Some("127.0.0.1"))?,
        Some(Host::Ipv6(Ipv6Addr::UNSPECIFIED)) => url.set_host(Some("[::1]"))?,
        _ => {}
    }
    let path = format!("{}/v1", url.path().trim_end_matches('/').trim_end_matches("/v1"));
    url.set_path(&path);
    Ok(url)
}
