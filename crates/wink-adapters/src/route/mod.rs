//! Where a model's requests go, and with which credential. Each provider's module reads the variables
//! that its official SDK does.

mod azure;
mod bedrock;
mod direct;
mod ollama;
mod vertex;

use url::Url;

use crate::catalogue::Entry;
use crate::identity::Identity;
use crate::protocol::Protocol;
use crate::provider::Provider;
use crate::{ConfigError, HttpModelBuilder};

type Result<T> = std::result::Result<T, ConfigError>;
type ParseUrl = fn(&str) -> std::result::Result<Url, url::ParseError>;

/// The version of Messages that Anthropic's SDK asks the clouds for.
const CLOUD_MESSAGES_VERSION: &str = "2026-10-21";

pub(crate) struct Route {
    pub(crate) protocol: Protocol,
    pub(crate) server: Server,
    /// What follows the base URL.
    pub(crate) path: String,
    pub(crate) naming: Naming,
    pub(crate) credential: Credential,
    /// Headers that every request has.
    pub(crate) headers: Vec<(String, String)>,
    /// The version of Messages, for its header.
    pub(crate) version: Option<&'static str>,
    pub(crate) entry: Option<Entry>,
    /// Whether the server is the provider's own.
    pub(crate) is_vendors: bool,
    pub(crate) is_ollama: bool,
}

/// A base URL, with the name of the place where a person would change it.
pub(crate) struct Server {
    pub(crate) base: Url,
    pub(crate) source: String,
}

/// How a request's body begins.
#[derive(Clone, PartialEq)]
pub(crate) enum Naming {
    /// With the server's name for the model.
    Model(String),
    /// With the version of Messages, as the URL names the model.
    Version(&'static str),
}

/// A secret, with the name of the place where a person would change it.
pub(crate) struct Credential {
    pub(crate) secret: Option<Secret>,
    pub(crate) source: String,
}

pub(crate) enum Secret {
    Bearer(String),
    /// A key, and the headers that carry it.
    Key(String, &'static [&'static str]),
    Renewed(Box<dyn Identity>),
}

impl Route {
    pub(crate) fn of(builder: &HttpModelBuilder) -> Result<Self> {
        let (provider, model) = Provider::split(&builder.model)?;
        match provider {
            Provider::OpenAi => direct::openai(builder, model, Protocol::Responses),
            Provider::Chat => direct::openai(builder, model, Protocol::Chat),
            Provider::Anthropic => direct::anthropic(builder, model),
            Provider::Gemini => direct::gemini(builder, model),
            Provider::Ollama => ollama::route(builder, model),
            Provider::Bedrock => bedrock::route(builder, model),
            Provider::Vertex => vertex::route(builder, model),
            Provider::Azure => azure::route(builder, model),
        }
    }

    fn new(protocol: Protocol, server: Server, model: &str, credential: Credential) -> Self {
        Self {
            protocol,
            path: protocol.path().to_owned(),
            naming: Naming::Model(model.to_owned()),
            credential,
            headers: Vec::new(),
            version: (protocol == Protocol::Messages).then_some(CLOUD_MESSAGES_VERSION),
            entry: None,
            is_vendors: false,
            is_ollama: server.base.port() == Some(ollama::PORT),
            server,
        }
    }

    /// Notes whether the server is in one of the provider's `domains`, where it needs a credential.
    fn hosted_at(
        mut self,
        domains: &[&str],
        builder: &HttpModelBuilder,
        [key_variable, url_variable]: [&'static str; 2],
    ) -> Result<Self> {
        self.is_vendors = self.server.is_in(domains);
        let has_headers = !builder.headers.is_empty() || self.headers.iter().any(is_credential);
        if self.is_vendors && self.credential.secret.is_none() && !has_headers {
            let url = crate::secrets::public_url(&self.server.base);
            return Err(ConfigError::MissingKey { url, key_variable, url_variable });
        }
        Ok(self)
    }
}

fn is_credential((name, _): &(String, String)) -> bool {
    ["authorization", "x-api-key"].iter().any(|it| name.eq_ignore_ascii_case(it))
}

impl Server {
    /// The builder's URL, or else that in the first of `variables` that is set, or else the `default`.
    fn find(
        builder: &HttpModelBuilder,
        variables: &[&str],
        parse: ParseUrl,
        default: impl FnOnce() -> Result<String>,
    ) -> Result<Self> {
        let usual = variables.first().copied().unwrap_or_default();
        let (text, source) = match (&builder.base_url, builder.env.first(variables)) {
            (Some(url), _) => {
                (url.clone(), format!("the given base URL (which overrides {usual})"))
            }
            (None, Some((name, url))) => (url, name.to_owned()),
            (None, None) => (default()?, usual.to_owned()),
        };
        // The error leaves the text out, as it may hold a secret.
        let reason = match parse(&text) {
            Ok(base) if matches!(base.scheme(), "http" | "https") => {
                return Ok(Self { base, source });
            }
            Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
                "it must start with http:// or https://".to_owned()
            }
            Err(error) => error.to_string(),
        };
        let problem =
            format!("is not a usable URL ({reason}): write it like https://host:8080/path");
        Err(ConfigError::invalid(source, problem))
    }

    fn is_in(&self, domains: &[&str]) -> bool {
        let host = self.base.host_str().unwrap_or_default();
        let above = |domain: &&str| host.strip_suffix(domain);
        domains.iter().filter_map(above).any(|rest| rest.is_empty() || rest.ends_with('.'))
    }

    /// Makes it the base of the API at `suffix`. A cloud serves several below one root, and a URL that
    /// names one of them stands for all. Any other is a gateway's, and is taken as it is.
    fn below_root(mut self, suffix: &str, domains: &[&str]) -> Self {
        let path = self.base.path().trim_end_matches('/');
        let unversioned = path.trim_end_matches("/v1");
        let named = ["/anthropic", "/openai"].iter().find_map(|it| unversioned.strip_suffix(it));
        let is_messages = suffix == "/anthropic";
        let is_root = self.is_in(domains) || path.is_empty() && !is_messages;
        let path = match named.or(is_root.then_some(unversioned)) {
            Some(root) => format!("{root}{suffix}"),
            None => if is_messages { unversioned } else { path }.to_owned(),
        };
        self.base.set_path(&path);
        self
    }
}

impl Credential {
    /// The builder's key, or else that in the first of `variables` that is set. `send` is given the
    /// variable's name, if it is one of those, and the key.
    fn find(
        builder: &HttpModelBuilder,
        variables: &[&str],
        send: impl FnOnce(&str, String) -> Secret,
    ) -> Result<Self> {
        let (source, key) = match (&builder.api_key, &builder.key_variable) {
            (Some(key), _) => ("the key given to `api_key`", key.trim().to_owned()),
            (None, Some(name)) => {
                let unset = || ConfigError::invalid(name, "is not set: put the key in it");
                (name.as_str(), builder.env.get(name).ok_or_else(unset)?)
            }
            (None, None) => builder.env.first(variables).unwrap_or_else(|| {
                let login = "a user name and password in the server's URL";
                (variables.first().copied().unwrap_or(login), String::new())
            }),
        };
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            let problem = "holds a space, a line break or a non-ASCII character: copy it again";
            return Err(ConfigError::invalid(source, problem));
        }
        Ok(Self { secret: (!key.is_empty()).then(|| send(source, key)), source: source.to_owned() })
    }

    fn bearer(builder: &HttpModelBuilder, variables: &[&str]) -> Result<Self> {
        Self::find(builder, variables, |_, key| Secret::Bearer(key))
    }

    /// This, or else what the cloud's own sign-in gives. An empty `api_key` asks for none.
    fn or_identity(
        self,
        builder: &HttpModelBuilder,
        find: impl FnOnce() -> Result<Option<Box<dyn Identity>>>,
    ) -> Result<Self> {
        if self.secret.is_some() || builder.api_key.is_some() {
            return Ok(self);
        }
        Ok(find()?.map_or(self, |identity| Self {
            source: identity.source().to_owned(),
            secret: Some(Secret::Renewed(identity)),
        }))
    }
}

/// The value of the first of `variables` that is set. It becomes part of a URL, so it must be a plain name.
fn plain_name(builder: &HttpModelBuilder, variables: &[&str]) -> Result<Option<String>> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    match builder.env.first(variables) {
        Some((name, value)) if !value.chars().all(is_plain) => {
            Err(ConfigError::invalid(name, "must be a name of letters, digits and hyphens"))
        }
        found => Ok(found.map(|(_, value)| value)),
    }
}

fn missing(builder: &HttpModelBuilder, remedy: &'static str) -> ConfigError {
    ConfigError::MissingAddress { model: builder.model.clone(), remedy }
}
