//! The prefixes of model strings, and what each implies: variables, defaults and URL forms.

use std::net::{Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use crate::ConfigError;
use crate::protocol::Protocol;
use wink_core::Profile;

pub(crate) const OLLAMA_PORT: u16 = 11434;

#[derive(Debug)]
pub(crate) struct Provider {
    prefix: &'static str,
    pub(crate) protocol: Protocol,
    /// The vendor's own server, which always needs a key.
    pub(crate) vendor_host: Option<&'static str>,
    /// Whether the server cuts an overlong prompt instead of refusing it.
    pub(crate) cuts_prompts: bool,
    pub(crate) url_variable: &'static str,
    pub(crate) key_variable: Option<&'static str>,
    pub(crate) default_url: &'static str,
    /// How to get a server running, as the start of a sentence.
    pub(crate) start_server: &'static str,
    /// The command that installs a model, given its name.
    pub(crate) pull_command: Option<&'static str>,
    /// The temperature to send when the caller sets none.
    pub(crate) temperature: Option<f64>,
    /// The profile of its models, unless the caller sets one.
    pub(crate) profile: Profile,
    parse_url: fn(&str) -> Result<Url, url::ParseError>,
}

const OPENAI: Provider = Provider {
    prefix: "openai",
    protocol: Protocol::Responses,
    vendor_host: Some("api.openai.com"),
    cuts_prompts: false,
    url_variable: "OPENAI_BASE_URL",
    key_variable: Some("OPENAI_API_KEY"),
    default_url: "https://api.openai.com/v1",
    start_server: "Check that the server is running",
    pull_command: None,
    temperature: None,
    profile: Profile::Standard,
    parse_url: Url::parse,
};

static PROVIDERS: [Provider; 4] = [
    OPENAI,
    Provider {
        prefix: "anthropic",
        protocol: Protocol::Messages,
        vendor_host: Some("api.anthropic.com"),
        url_variable: "ANTHROPIC_BASE_URL",
        key_variable: Some("ANTHROPIC_API_KEY"),
        default_url: "https://api.anthropic.com",
        parse_url: anthropic_url,
        ..OPENAI
    },
    Provider { prefix: "chat", protocol: Protocol::Chat, ..OPENAI },
    Provider {
        prefix: "ollama",
        protocol: Protocol::Chat,
        vendor_host: None,
        cuts_prompts: true,
        url_variable: "OLLAMA_HOST",
        key_variable: None,
        default_url: "http://127.0.0.1:11434",
        start_server: "Start Ollama with `ollama serve`",
        pull_command: Some("ollama pull"),
        // Sent none, this endpoint samples whatever the Modelfile says, and a small model then
        // garbles its calls.
        temperature: Some(0.0),
        profile: Profile::Small,
        parse_url: ollama_url,
    },
];

impl Provider {
    /// Splits a model string at its first colon, since a model's own name may hold more.
    pub(crate) fn split(model: &str) -> Result<(&'static Self, &str), ConfigError> {
        let (prefix, name) = model.split_once(':').unwrap_or_default();
        let provider = PROVIDERS.iter().find(|known| known.prefix == prefix && !name.is_empty());
        Ok((provider.ok_or_else(|| ConfigError::UnknownModel { model: model.to_owned() })?, name))
    }

    /// Every form of model string, for a message.
    pub(crate) fn forms() -> String {
        PROVIDERS.each_ref().map(|provider| format!("{}:MODEL", provider.prefix)).join(", ")
    }

    /// Parses `text`, which came from `source`. The error leaves it out, as it may hold a secret.
    pub(crate) fn base_url(&self, text: &str, source: &str) -> Result<Url, ConfigError> {
        let reason = match (self.parse_url)(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                "it must start with http:// or https://".to_owned()
            }
            Err(error) => error.to_string(),
        };
        let problem = format!("is not a usable URL ({reason}): write it like {}", self.default_url);
        Err(ConfigError::invalid(source, problem))
    }
}

/// The SDK's form has no `/v1`, but people often add it.
fn anthropic_url(text: &str) -> Result<Url, url::ParseError> {
    let mut url = Url::parse(text)?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/v1").to_owned();
    url.set_path(&path);
    Ok(url)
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
    let port = if has_port || scheme.is_some() { String::new() } else { format!(":{OLLAMA_PORT}") };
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
