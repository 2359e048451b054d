//! From the name of a model or a harness to something that can run an agent.

use wink_adapters::{ConfigError, HttpModel, HttpModelBuilder};
use wink_core::{Model, Profile};
#[cfg(feature = "harness")]
use wink_harness::{Vendor, VendorBuilder};
use wink_journal::Store;
use wink_runtime::Runner;

use crate::{AgentFile, FileError, Result};

const HARNESSES: &str = if cfg!(feature = "harness") {
    "a harness is `claude-code:MODEL`, `codex:MODEL`, `opencode:MODEL`, \
`copilot:MODEL` or `acp:COMMAND`"
} else {
    "a harness needs the feature `harness`, which this build lacks"
};

/// A model in wink's own loop, or a vendor's harness. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Engine(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Model(HttpModel),
    #[cfg(feature = "harness")]
    Harness {
        vendor: Vendor,
        uses_login: bool,
    },
}

/// Why an [`Engine`] cannot be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EngineError {
    /// A setting of the agent file cannot be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// The name is that of no model and no harness.
    #[error("{0}; {HARNESSES}")]
    UnknownName(#[source] ConfigError),
    /// The model's server or key is wrong or missing.
    #[error(transparent)]
    Model(#[from] ConfigError),
    /// The harness's program or key is missing.
    #[cfg(feature = "harness")]
    #[error(transparent)]
    Harness(#[from] wink_harness::VendorError),
}

impl EngineError {
    /// Whether a harness has no key, and could use the user's login instead.
    pub fn could_use_login(&self) -> bool {
        match self {
            #[cfg(feature = "harness")]
            Self::Harness(error) => {
                matches!(error.kind, wink_harness::VendorErrorKind::NoCredentials(_))
            }
            _ => false,
        }
    }
}

impl Engine {
    /// Sets up the model or harness `name` with the settings of `file`. `base_url` replaces its
    /// usual server. With `login`, a harness uses the user's existing login in place of a key.
    ///
    /// # Errors
    ///
    /// Fails if the name is unknown, or a key, a program or a setting is missing or unusable.
    #[cfg_attr(not(feature = "harness"), expect(unused_variables, reason = "models have no login"))]
    pub fn new(
        name: &str,
        base_url: Option<&str>,
        login: bool,
        file: Option<&AgentFile>,
    ) -> Result<Self, EngineError> {
        #[cfg(feature = "harness")]
        if Self::is_harness(name) {
            let builder =
                file.map_or_else(|| Ok(Vendor::builder(name)), |it| it.vendor_builder(name))?;
            let vendor =
                base_url.into_iter().fold(builder.login(login), VendorBuilder::base_url).build()?;
            return Ok(Self(Kind::Harness { vendor, uses_login: login }));
        }
        let mut builder = HttpModel::builder(name);
        if let Some(file) = file {
            builder = file.document.settings.apply(builder, &file.source)?;
        }
        let built = base_url.into_iter().fold(builder, HttpModelBuilder::base_url).build();
        let in_file = file.and_then(|file| Some((&file.source, file.document.model.as_ref()?)));
        match (built, in_file) {
            (Err(error @ ConfigError::UnknownModel { .. }), Some((source, model)))
                if model.get_ref() == name =>
            {
                Err(source.error(model.span(), unknown(error)).into())
            }
            (built, _) => Ok(Self(Kind::Model(built.map_err(unknown)?))),
        }
    }

    /// Whether `name` is that of a harness, such as `codex:gpt-5`.
    #[cfg_attr(not(feature = "harness"), expect(unused_variables, reason = "there is none"))]
    pub fn is_harness(name: &str) -> bool {
        #[cfg(feature = "harness")]
        return Vendor::recognises(name);
        #[cfg(not(feature = "harness"))]
        false
    }

    /// Checks `name` and `base_url` without a key or a program, for a run that starts elsewhere.
    /// Gives the URL without its login and query, as a run stores it.
    ///
    /// # Errors
    ///
    /// Fails if the name is unknown, or the URL is unusable.
    pub fn check(name: &str, base_url: Option<&str>) -> Result<Option<String>, EngineError> {
        let builder = HttpModel::builder(if Self::is_harness(name) { "chat:any" } else { name });
        let builder = base_url
            .or(Self::is_harness(name).then_some("http://localhost"))
            .into_iter()
            .fold(builder, HttpModelBuilder::base_url);
        let model = builder.api_key("unused").build().map_err(unknown)?;
        Ok(base_url.map(|_| model.base_url().to_owned()))
    }

    /// The name that runs record.
    pub fn name(&self) -> &str {
        match &self.0 {
            Kind::Model(model) => model.name(),
            #[cfg(feature = "harness")]
            Kind::Harness { vendor, .. } => wink_runtime::Harness::name(vendor),
        }
    }

    /// Its server, without a login or a query.
    pub fn base_url(&self) -> Option<&str> {
        match &self.0 {
            Kind::Model(model) => Some(model.base_url()),
            #[cfg(feature = "harness")]
            Kind::Harness { vendor, .. } => vendor.base_url(),
        }
    }

    /// Whether it is a harness that has the user's login.
    pub fn uses_login(&self) -> bool {
        match self.0 {
            Kind::Model(_) => false,
            #[cfg(feature = "harness")]
            Kind::Harness { uses_login, .. } => uses_login,
        }
    }

    /// A runner on it that journals to `store`.
    pub fn runner(&self, store: impl Store) -> Runner {
        match self.0.clone() {
            Kind::Model(model) => Runner::new(model, store),
            #[cfg(feature = "harness")]
            Kind::Harness { vendor, .. } => Runner::on_harness(vendor, store),
        }
    }
}

/// `error`, which also lists the harnesses if it is about an unknown name.
fn unknown(error: ConfigError) -> EngineError {
    match error {
        ConfigError::UnknownModel { .. } => EngineError::UnknownName(error),
        other => other.into(),
    }
}

impl AgentFile {
    /// Starts to configure the model `name` with the file's `[settings]`.
    ///
    /// # Errors
    ///
    /// Fails if they name a variable that is not set or a file that cannot be read, or the file
    /// [needs a harness](Self::check_own_loop).
    pub fn model_builder(&self, name: &str) -> Result<HttpModelBuilder> {
        self.check_own_loop()?;
        self.document.settings.apply(HttpModel::builder(name), &self.source)
    }

    /// The profile of its runs on the model that it names.
    pub fn profile(&self) -> Profile {
        let of_model =
            || Some(HttpModel::builder(self.model()?).api_key("unused").build().ok()?.profile());
        self.document.settings.profile.or_else(of_model).unwrap_or_default()
    }

    /// Checks that it may run in wink's own loop.
    ///
    /// # Errors
    ///
    /// Fails if the file has a safeguard that only a vendor's harness can give.
    pub fn check_own_loop(&self) -> Result<()> {
        let message = "`[harness] domains` holds only on a vendor's harness, and would be ignored on \
    this model: remove it, or choose `claude-code:MODEL`";
        let domains = &self.document.harness.domains;
        if domains.is_empty() { Ok(()) } else { Err(self.source.error_somewhere(message)) }
    }

    /// Starts to configure the vendor's harness `name` with the file's `[harness]`, `[sandbox]` and
    /// skills.
    ///
    /// # Errors
    ///
    /// Fails if a skill can no longer be read.
    #[cfg(feature = "harness")]
    pub fn vendor_builder(&self, name: &str) -> Result<VendorBuilder> {
        let crate::document::Document { harness, sandbox, settings, .. } = &self.document;
        let mut vendor = Vendor::builder(name);
        vendor = settings.api_key_variable().into_iter().fold(vendor, VendorBuilder::api_key_env);
        vendor = harness.pass_env.iter().fold(vendor, |vendor, name| vendor.pass_env(name));
        vendor = harness.env.iter().fold(vendor, |vendor, (name, value)| vendor.env(name, value));
        vendor =
            harness.idle_seconds.iter().fold(vendor, |vendor, idle| vendor.idle_timeout(idle.0));
        vendor =
            self.document.skills(&self.source)?.into_iter().fold(vendor, VendorBuilder::skills);
        vendor = sandbox.shown_paths(&self.source).fold(vendor, VendorBuilder::readable);
        let vendor = vendor.network(sandbox.network).unconfined(sandbox.is_unconfined());
        Ok(vendor.domains(&harness.domains))
    }
}
