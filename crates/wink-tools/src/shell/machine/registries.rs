//! How the user's machine reaches package registries: its mirrors, certificates and proxy.
//!
//! Only the settings that are listed here are taken, and every URL loses its login.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, io};

use regex::Regex;
use toml::{Table, Value};
use wink_internal::redact::shapes::has_key;
use wink_internal::text::read_text;

use super::{folder, home, text_in};
use crate::Domains;
use crate::shell::layout::{Layout, is_free};

const MIRRORS: &str = "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST PIP_FIND_LINKS UV_INDEX \
    UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL UV_NATIVE_TLS UV_PYTHON_INSTALL_MIRROR \
    NPM_CONFIG_REGISTRY YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY GOPROXY GOSUMDB \
    GONOSUMDB GONOPROXY GOPRIVATE";
const CERTIFICATES: &str = "SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT \
    NODE_EXTRA_CA_CERTS NPM_CONFIG_CAFILE CARGO_HTTP_CAINFO GIT_SSL_CAINFO";
const PROXIES: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY";

/// The keys that are kept of Cargo's and uv's settings, at any depth.
const KEPT_KEYS: &str = "replace-with registry index url name default explicit index-url \
    extra-index-url native-tls cainfo protocol";

const CARGO_CONFIG: &str = ".cargo/config.toml";

#[derive(Debug, Default)]
pub(in crate::shell) struct Registries {
    env: BTreeMap<String, String>,
    /// Settings for a new home folder, by their paths in it.
    files: BTreeMap<&'static str, String>,
    /// The certificates and the folders of packages that those name.
    paths: Vec<PathBuf>,
    /// The servers that they name.
    pub(in crate::shell) mirrors: Domains,
}

impl Registries {
    pub(in crate::shell) fn find() -> Self {
        let mut found = Self::default();
        let config = folder("XDG_CONFIG_HOME", ".config");
        let pip =
            ["/etc/pip.conf".into(), home().join(".pip/pip.conf"), config.join("pip/pip.conf")];
        for file in pip.into_iter().chain(env::var_os("PIP_CONFIG_FILE").map(PathBuf::from)) {
            for (key, value) in settings(&file) {
                found
                    .add_variable(&format!("PIP_{}", key.replace('-', "_").to_uppercase()), &value);
            }
        }
        let variables = env::vars_os()
            .filter_map(|(name, it)| name.into_string().ok().zip(it.into_string().ok()));
        for (name, value) in settings(&config.join("go/env")).into_iter().chain(variables) {
            found.add_variable(&name, &value);
        }

        let npm = settings(&folder("NPM_CONFIG_USERCONFIG", ".npmrc")).into_iter();
        let npm = npm.filter(|(key, _)| {
            key == "registry"
                || key == "cafile"
                || key.starts_with('@') && key.ends_with(":registry")
        });
        let lines = npm.filter_map(|(key, value)| {
            Some(format!("{key}={}\n", found.take(&value, key == "cafile")?))
        });
        let npmrc = lines.collect();
        found.files.insert(".npmrc", npmrc);
        let cargo = folder("CARGO_HOME", ".cargo");
        found.add_table(CARGO_CONFIG, &[cargo.join("config.toml"), cargo.join("config")]);
        found.add_table(
            ".config/uv/uv.toml",
            &[config.join("uv/uv.toml"), "/etc/uv/uv.toml".into()],
        );
        found.files.retain(|_, text| !text.is_empty());
        found
    }

    fn add_variable(&mut self, name: &str, value: &str) {
        let upper = name.to_uppercase();
        let is_in = |list: &str| list.split_whitespace().any(|it| it == upper);
        let is_registry = upper.starts_with("CARGO_REGISTRIES_") && upper.ends_with("_INDEX");
        let kept = if is_in(PROXIES) {
            Some(without_logins(value).into_owned()).filter(|it| !it.contains('@'))
        } else if is_in(MIRRORS) || is_in(CERTIFICATES) || is_registry {
            self.take(value, is_in(CERTIFICATES) || upper == "PIP_FIND_LINKS")
        } else {
            None
        };
        self.env.extend(kept.map(|value| (name.to_owned(), value)));
    }

    /// Keeps, as `name`, the first of `sources` that can be read.
    fn add_table(&mut self, name: &'static str, sources: &[PathBuf]) {
        let table = sources
            .iter()
            .find_map(|it| File::open(it).and_then(read_text).ok()?.parse::<Table>().ok());
        let mut table = table.unwrap_or_default();
        table.retain(|key, _| !["env", "alias", "patch"].contains(&key));
        if let Some(Value::Table(table)) = self.filter("", Value::Table(table)) {
            self.files.insert(name, table.to_string());
        }
    }

    fn filter(&mut self, key: &str, value: Value) -> Option<Value> {
        match value {
            Value::Table(table) => {
                let kept = table
                    .into_iter()
                    .filter_map(|(key, it)| self.filter(&key, it).map(|it| (key, it)));
                Some(kept.collect::<Table>()).filter(|it| !it.is_empty()).map(Value::Table)
            }
            Value::Array(items) => {
                let kept: Vec<_> =
                    items.into_iter().filter_map(|it| self.filter(key, it)).collect();
                (!kept.is_empty()).then_some(Value::Array(kept))
            }
            _ if KEPT_KEYS.split_whitespace().all(|kept| kept != key) => None,
            Value::String(text) => self.take(&text, key == "cainfo").map(Value::String),
            other => Some(other),
        }
    }

    /// A setting's value as a sandbox may have it. Its servers and, if it `names_path`, its path are noted.
    fn take(&mut self, value: &str, names_path: bool) -> Option<String> {
        let value = without_logins(value);
        let path = Path::new(&*value);
        if has_key(&value) {
            return None;
        }
        if names_path && path.is_absolute() {
            let has_private_key = text_in(path).contains("PRIVATE KEY");
            let is_shown =
                path.exists() && is_free(path) && !home().starts_with(path) && !has_private_key;
            self.paths.push(is_shown.then(|| path.to_owned())?);
        }
        let words = value.split([' ', ',', '|', '\n']);
        for url in words
            .filter_map(|word| word[word.find("http://").or(word.find("https://"))?..].parse().ok())
        {
            self.mirrors.trust(&url);
        }
        Some(value.into_owned())
    }

    /// Writes the settings into a home folder that no command has had yet.
    pub(in crate::shell) fn write(&self, home: &Path) -> io::Result<()> {
        self.files.iter().try_for_each(|(name, text)| {
            let file = home.join(name);
            fs::create_dir_all(file.parent().unwrap_or(home)).and_then(|()| fs::write(file, text))
        })
    }

    /// Cargo names the folders of its cache after the mirror, so it needs these even offline.
    pub(in crate::shell) fn cargo_config(&self) -> Option<&str> {
        self.files.get(CARGO_CONFIG).map(String::as_str)
    }

    /// Gives the settings to a command. Without the host's network, the host's proxy is of no use to it.
    pub(in crate::shell) fn lay_out(&self, layout: &mut Layout, has_network: bool) {
        for (name, value) in &self.env {
            if has_network || PROXIES.split(' ').all(|proxy| !proxy.eq_ignore_ascii_case(name)) {
                layout.set(name, value);
            }
        }
        for path in &self.paths {
            // The system's own certificates are shown already, and may be links.
            let is_system =
                ["/usr", "/etc/ssl/certs", "/etc/pki"].iter().any(|it| path.starts_with(it));
            layout.paths.extend((!is_system).then(|| path.clone()));
        }
    }
}

/// `text` without the login and the query of each URL.
pub(super) fn without_logins(text: &str) -> Cow<'_, str> {
    static LOGIN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(https?|socks\w*)://(?:[^/\s]*@)?([^?\s,|]*)(?:\?[^\s,|]*)?").ok()
    });
    LOGIN.as_ref().map_or(Cow::Borrowed(""), |login| login.replace_all(text, "$1://$2"))
}

/// The `key = value` lines of a file such as `pip.conf` or `.npmrc`. An indented line continues a value.
fn settings(file: &Path) -> Vec<(String, String)> {
    let mut found = Vec::<(String, String)>::new();
    for line in text_in(file).lines() {
        let pair = [line.split_once('='), line.split_once(": ")]
            .into_iter()
            .flatten()
            .min_by_key(|(key, _)| key.len());
        match (pair, found.last_mut()) {
            _ if line.trim_start().starts_with(['#', ';', '[']) || line.trim().is_empty() => {}
            (Some((key, value)), _) if !key.contains("://") => {
                found.push((key.trim().to_owned(), value.trim().trim_matches('"').to_owned()));
            }
            (_, Some((_, value))) if line.starts_with([' ', '\t']) => {
                value.extend([if value.is_empty() { "" } else { " " }, line.trim()]);
            }
            _ => {}
        }
    }
    found
}
