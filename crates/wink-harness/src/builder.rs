//! Finding a vendor's program, server, key and environment.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use wink_internal::process::find_program;
use wink_internal::redact::Redactor;
use wink_tools::Skills;

use crate::programs::{self, Commands, Program, Settings};
use crate::{Vendor, VendorError, VendorErrorKind};

/// What any program needs to find other programs and to reach its server.
const INHERITED: [&str; 14] = [
    "PATH",
    "LANG",
    "LC_ALL",
    "TZ",
    "USER",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];

/// The value of a variable with one of these in its name is cleared from what the program says.
const SECRET_WORDS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL"];

/// Builds a [`Vendor`].
#[derive(derive_more::Debug)]
#[must_use]
#[debug("VendorBuilder({:?})", self.name)]
pub struct VendorBuilder {
    name: String,
    executable: Option<PathBuf>,
    base_url: Option<String>,
    key: Option<String>,
    key_variable: Option<String>,
    uses_login: bool,
    env: BTreeMap<String, OsString>,
    commands: Commands,
    skills: Option<Skills>,
    idle_timeout: Duration,
}

impl Vendor {
    /// Starts on `claude-code:MODEL`, `codex:MODEL`, `opencode:MODEL`, `copilot:MODEL` or
    /// `acp:COMMAND`. The command is split into words as a shell would, with nothing expanded.
    pub fn builder(name: &str) -> VendorBuilder {
        VendorBuilder::new(name)
    }
}

impl VendorBuilder {
    pub(crate) fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            executable: None,
            base_url: None,
            key: None,
            key_variable: None,
            uses_login: false,
            env: BTreeMap::new(),
            commands: Commands::default(),
            skills: None,
            idle_timeout: Duration::from_mins(10),
        }
    }

    /// Runs the program at `path`, and not the one on `PATH`.
    pub fn program(self, path: impl Into<PathBuf>) -> Self {
        Self { executable: Some(path.into()), ..self }
    }

    /// Sets the model's server, in the form that its provider's own SDK takes. By default this
    /// comes from the provider's usual variable.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(url.into()), ..self }
    }

    /// Sets the key. By default it comes from the provider's usual variable.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Takes the key from the variable `name`, and from no other.
    pub fn api_key_env(self, name: impl Into<String>) -> Self {
        Self { key_variable: Some(name.into()), ..self }
    }

    /// With `true`, uses the login that the user has with the program in place of a key. Nothing
    /// else of theirs is used, unless the program is one that wink does not know: that gets their
    /// whole home folder.
    pub fn login(self, uses_login: bool) -> Self {
        Self { uses_login, ..self }
    }

    /// Gives the program a variable.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Gives the program one of this process's variables, if it is set.
    pub fn pass_env(mut self, name: &str) -> Self {
        self.env.extend(inherit(name));
        self
    }

    /// With `true`, the vendor's [own commands](crate::vendor_tools) may use the network.
    pub fn network(mut self, has_network: bool) -> Self {
        self.commands.has_network = has_network;
        self
    }

    /// Lets the vendor's own commands read `path`, although it lies in your home folder.
    pub fn readable(mut self, path: impl Into<PathBuf>) -> Self {
        self.commands.readable.push(path.into());
        self
    }

    /// Lets the vendor's own commands reach these hosts, such as `*.example.com`, and no others.
    pub fn domains(mut self, domains: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.commands.domains = domains.into_iter().map(Into::into).collect();
        self
    }

    /// With `true`, the vendor's own commands run with no sandbox, and can do all that this user can.
    pub fn unconfined(mut self, is_unconfined: bool) -> Self {
        self.commands.is_unconfined = is_unconfined;
        self
    }

    /// Installs `skills` as the vendor's own, for runs that have its own tools.
    pub fn skills(self, skills: Skills) -> Self {
        Self { skills: Some(skills), ..self }
    }

    /// Sets how long the program may be silent before it is taken to hang. The default is ten minutes.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// Finds the program, and reads the environment. Nothing is started yet.
    ///
    /// # Errors
    ///
    /// Fails if the name or the URL is malformed, the program is not installed, or there is neither
    /// a key, a login nor a server that may need none.
    pub fn build(self) -> Result<Vendor, VendorError> {
        let vendor = self.name.clone();
        let settings = self.resolve().map_err(|kind| VendorError { vendor, kind })?;
        Ok(Vendor(Arc::new(settings)))
    }

    fn resolve(self) -> Result<Settings, VendorErrorKind> {
        let (program, model, mut args) = programs::choose(&self.name)?;
        let named = if args.is_empty() { program.command.into() } else { args.remove(0).into() };
        let named = self.executable.unwrap_or(named);
        let found = find_program(&named).ok().filter(|path| path.is_file());
        let executable = found
            .ok_or(VendorErrorKind::NotInstalled { program: named, remedy: program.install })?;

        let provider = (program.provider)(&model);
        let in_env = first_set(provider.urls).filter(|_| !(self.uses_login && provider.needs_url));
        let base_url = self.base_url.or(in_env).map(|url| checked(&url, program)).transpose()?;
        let key = match (self.key, self.key_variable) {
            (Some(key), _) => Some(key),
            _ if self.uses_login => None,
            (None, Some(name)) => {
                Some(first_set(&[&name]).ok_or(VendorErrorKind::EmptyKeyVariable(name))?)
            }
            (None, None) if provider.is_only_with_url && base_url.is_none() => None,
            (None, None) => first_set(provider.keys),
        };
        let mut env: BTreeMap<_, _> = INHERITED.into_iter().filter_map(inherit).collect();
        let mut login_file = None;
        if self.uses_login {
            login_file = program.login.file().filter(|path| path.is_file());
            let tokens: Vec<_> =
                program.login.variables.iter().filter_map(|v| inherit(v)).collect();
            if login_file.is_none() && tokens.is_empty() {
                return Err(VendorErrorKind::NoLogin(program.login.remedy));
            }
            env.extend(tokens);
        } else if base_url.is_none()
            && (provider.needs_url || key.is_none())
            && !provider.is_only_with_url
            && let Some(variable) = provider.required_variable()
        {
            return Err(VendorErrorKind::NoCredentials(variable));
        }
        env.extend(self.env);

        let mut secrets = Redactor::default();
        let is_secret = |name: &str| SECRET_WORDS.iter().any(|w| name.to_uppercase().contains(w));
        let values = env.iter().filter(|(name, _)| is_secret(name)).map(|(_, v)| v.to_str());
        let values = values.chain([key.as_deref()]).flatten();
        values.filter(|value| !value.starts_with('/')).for_each(|secret| secrets.add(secret));
        let Self { name, uses_login, commands, skills, idle_timeout, .. } = self;
        Ok(Settings {
            name,
            program,
            executable,
            args,
            model,
            base_url,
            key,
            uses_login,
            login_file,
            env,
            secrets,
            commands,
            skills,
            idle_timeout,
        })
    }
}

fn inherit(name: &str) -> Option<(String, OsString)> {
    Some((name.to_owned(), env::var_os(name).filter(|value| !value.is_empty())?))
}

fn first_set(names: &[&str]) -> Option<String> {
    let values = names.iter().filter_map(|name| env::var(name).ok());
    values.map(|value| value.trim().to_owned()).find(|value| !value.is_empty())
}

/// The URL is stored with a run, so it may hold no secret, and no message repeats it.
fn checked(text: &str, program: &Program) -> Result<String, VendorErrorKind> {
    if program.command.is_empty() {
        return Err(VendorErrorKind::UrlNotSupported);
    }
    let url = url::Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or(VendorErrorKind::MalformedUrl)?;
    if !url.username().is_empty() || url.password().is_some() || url.query().is_some() {
        return Err(VendorErrorKind::SecretInUrl);
    }
    Ok(url.as_str().trim_end_matches('/').to_owned())
}
