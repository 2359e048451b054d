//! Where a repository and its API are. No message quotes a URL, which may hold a password.

use url::Url;

use crate::{ForgeError, ForgeKind};

#[derive(Clone, Debug)]
pub(crate) struct Address {
    /// The repository's page, without `.git` or a final slash.
    pub(crate) web: Url,
    /// The root of the API.
    pub(crate) api: Url,
    /// The repository's full name, such as `acme/shop`.
    pub(crate) name: String,
}

impl Address {
    pub(crate) fn new(kind: ForgeKind, url: &str) -> Result<Self, ForgeError> {
        let what = "the repository's URL";
        let mut web = parse(what, url)?;
        let path = web.path().trim_matches('/');
        let path = path.strip_suffix(".git").unwrap_or(path).to_owned();
        let parts: Vec<&str> = path.split('/').collect();
        let is_name = |part: &&str| {
            !matches!(*part, "" | "-")
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.~+".contains(c))
        };
        let is_too_deep = kind == ForgeKind::GitHub && parts.len() > 2;
        if parts.len() < 2 || is_too_deep || !parts.iter().all(is_name) {
            let problem = "is not a repository's front page: write it like https://host/owner/name";
            return Err(ForgeError::invalid(what, problem));
        }
        web.set_path(&path);

        // GitLab's groups nest, whereas Gitea may be served under a path.
        let (prefix, name) =
            parts.split_at(if kind == ForgeKind::Gitea { parts.len() - 2 } else { 0 });
        let host = web.host_str().unwrap_or_default();
        let origin = web.origin().ascii_serialization();
        let api = match kind {
            ForgeKind::GitHub if matches!(host, "github.com" | "www.github.com") => {
                "https://api.github.com".to_owned()
            }
            ForgeKind::GitHub if host.ends_with(".ghe.com") => format!("https://api.{host}"),
            ForgeKind::GitHub => format!("{origin}/api/v3"),
            ForgeKind::GitLab => format!("{origin}/api/v4"),
            ForgeKind::Gitea => [&[origin.as_str()], prefix, &["api/v1"]].concat().join("/"),
        };
        Ok(Self { api: parse(what, &api)?, name: name.join("/"), web })
    }

    pub(crate) fn with_api(mut self, kind: ForgeKind, url: &str) -> Result<Self, ForgeError> {
        self.api = parse("the API's URL", url)?;
        if kind == ForgeKind::GitLab {
            // Only the API's URL tells the path that GitLab is served under from a group.
            let prefix = self.api.path().trim_end_matches('/').strip_suffix("api/v4");
            let name = prefix.and_then(|prefix| self.web.path().strip_prefix(prefix));
            if let Some(name) = name.filter(|name| name.contains('/')) {
                self.name = name.to_owned();
            }
        }
        Ok(self)
    }
}

fn parse(what: &str, text: &str) -> Result<Url, ForgeError> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let problem = match url {
        None => "is not a web address: begin it with https://",
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            "holds a login: remove that, and give the token separately"
        }
        Some(url) if url.query().is_some() || url.fragment().is_some() => {
            "has a part after ? or #: remove it"
        }
        Some(url) => return Ok(url),
    };
    Err(ForgeError::invalid(what, problem))
}
