//! From the name of a model or a harness to something that can run an agent.

use wink_adapters::{ConfigError, HttpModel, HttpModelBuilder, catalogue};
use wink_core::{Model, Prices};
#[cfg(feature = "harness")]
use wink_harness::{Vendor, VendorBuilder};
use wink_journal::Store;
use wink_runtime::Runner;

use crate::engine_error::unknown;
use crate::providers::{configured, has_key, provider, shares_key, takes_key_of};
use crate::{AgentFile, EngineError, Result};

/// A model in wink's own loop, or a vendor's harness. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct Engine {
    kind: Kind,
    /// The model that the file's key is for.
    key_owner: String,
}

#[derive(Clone, Debug)]
enum Kind {
    /// A model, and its fallbacks.
    Model(HttpModel, Vec<HttpModel>),
    #[cfg(feature = "harness")]
    Harness { vendor: Vendor, uses_login: bool },
}

impl Engine {
    /// Sets up the model or harness `name` with the settings of `file`. `base_url` replaces its
    /// usual server. With `login`, a harness uses the user's existing login in place of a key.
    /// If `file` names a model of another provider, its key, headers and body fields are not used.
    ///
    /// # Errors
    ///
    /// Fails if the name is unknown, or a key, a program or a setting is missing or unusable.
    pub fn new(
        name: &str,
        base_url: Option<&str>,
        login: bool,
        file: Option<&AgentFile>,
    ) -> Result<Self, EngineError> {
        Self::in_place_of(name, name, base_url, login, file)
    }

    /// As [`new`](Self::new), for work that was on the model `usual`. The key in a `file` that names no model
    /// is taken to be for that one.
    ///
    /// # Errors
    ///
    /// As for `new`.
    #[cfg_attr(not(feature = "harness"), expect(unused_variables, reason = "models have no login"))]
    pub fn in_place_of(
        usual: &str,
        name: &str,
        base_url: Option<&str>,
        login: bool,
        file: Option<&AgentFile>,
    ) -> Result<Self, EngineError> {
        let mut key_owner = file.and_then(AgentFile::model).unwrap_or(usual).to_owned();
        // A gateway takes one key for both of OpenAI's protocols.
        if base_url.is_some() && shares_key(name, &key_owner) {
            name.clone_into(&mut key_owner);
        }
        let takes_key = takes_key_of(name, &key_owner);
        if base_url.is_some() && has_key(file) && !takes_key && !name.starts_with("ollama:") {
            return Err(EngineError::UnclearKey { name: name.to_owned(), owner: key_owner });
        }
        #[cfg(feature = "harness")]
        if Self::is_harness(name) {
            let builder =
                file.map_or_else(|| Ok(Vendor::builder(name)), |it| it.vendor(name, takes_key))?;
            let vendor =
                base_url.into_iter().fold(builder.login(login), VendorBuilder::base_url).build()?;
            return Ok(Self { kind: Kind::Harness { vendor, uses_login: login }, key_owner });
        }
        let builder = configured(name, file, &key_owner)?;
        let built = base_url.into_iter().fold(builder, HttpModelBuilder::base_url).build();
        let in_file = file.and_then(|file| Some((&file.source, file.document.model.as_ref()?)));
        match (built, in_file) {
            (Err(error @ ConfigError::UnknownModel { .. }), Some((source, model)))
                if model.get_ref() == name =>
            {
                Err(source.error(model.span(), unknown(error)).into())
            }
            (built, _) => {
                Ok(Self { kind: Kind::Model(built.map_err(unknown)?, Vec::new()), key_owner })
            }
        }
    }

    /// Has the models `names` take over from it, in place of any others. One of its provider shares its
    /// `base_url`. Each gets the settings of `file` that it takes, as for [`new`](Self::new).
    ///
    /// # Errors
    ///
    /// Fails if one cannot be set up, or it or one of them is a harness.
    pub fn with_fallbacks(
        mut self,
        names: &[String],
        base_url: Option<&str>,
        file: Option<&AgentFile>,
    ) -> Result<Self, EngineError> {
        let own = self.name().to_owned();
        let names: Vec<_> = names.iter().filter(|name| **name != own).collect();
        let mut all = names.iter().copied().chain(names.first().map(|_| &own));
        if let Some(harness) = all.find(|name| Self::is_harness(name)) {
            return Err(EngineError::FallbackHarness(harness.clone()));
        }
        let has_own_key = has_key(file) && takes_key_of(&own, &self.key_owner);
        let open = |name: &String| {
            if base_url.is_some() && !has_own_key && shares_key(name, &own) {
                return Err(EngineError::SharedKey(name.clone()));
            }
            let builder = configured(name, file, &self.key_owner)?.omit_refused_settings();
            let base_url = base_url.filter(|_| Self::is_same_provider(name, &own));
            let builder = base_url.into_iter().fold(builder, HttpModelBuilder::base_url);
            builder.build().map_err(|source| EngineError::Fallback { name: name.clone(), source })
        };
        match &mut self.kind {
            Kind::Model(_, fallbacks) => {
                *fallbacks = names.into_iter().map(open).collect::<Result<_, _>>()?;
            }
            #[cfg(feature = "harness")]
            Kind::Harness { .. } => {}
        }
        Ok(self)
    }

    /// Its model and then its fallbacks. A harness has none.
    pub fn models(&self) -> Vec<&HttpModel> {
        match &self.kind {
            Kind::Model(model, fallbacks) => [model].into_iter().chain(fallbacks).collect(),
            #[cfg(feature = "harness")]
            Kind::Harness { .. } => Vec::new(),
        }
    }

    /// Its name and those of its fallbacks, each with the prices that the catalogue has.
    pub fn prices(&self) -> Vec<(&str, Prices)> {
        match &self.models()[..] {
            // A harness may report many requests as one, so a count shows no tier.
            [] => vec![(self.name(), makers_prices(self.name()).flat())],
            models => models.iter().map(|model| (model.name(), model.prices())).collect(),
        }
    }

    /// Whether the models `name` and `other` are served in one place, so that one's URL or login is the other's.
    pub fn is_same_provider(name: &str, other: &str) -> bool {
        provider(name) == provider(other)
    }

    /// Whether `name` is that of a harness, such as `codex:MODEL`.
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
        match builder.api_key("unused").build() {
            // The machine that runs it has its own region and project.
            Err(ConfigError::MissingAddress { .. }) if base_url.is_none() => Ok(None),
            built => {
                let model = built.map_err(unknown)?;
                Ok(base_url.map(|_| model.base_url().to_owned()))
            }
        }
    }

    /// The name that runs record.
    pub fn name(&self) -> &str {
        match &self.kind {
            Kind::Model(model, _) => model.name(),
            #[cfg(feature = "harness")]
            Kind::Harness { vendor, .. } => wink_runtime::Harness::name(vendor),
        }
    }

    /// Its server, without a login or a query.
    pub fn base_url(&self) -> Option<&str> {
        match &self.kind {
            Kind::Model(model, _) => Some(model.base_url()),
            #[cfg(feature = "harness")]
            Kind::Harness { vendor, .. } => vendor.base_url(),
        }
    }

    /// Whether it is a harness that has the user's login.
    pub fn uses_login(&self) -> bool {
        match self.kind {
            Kind::Model(..) => false,
            #[cfg(feature = "harness")]
            Kind::Harness { uses_login, .. } => uses_login,
        }
    }

    /// A runner on it that journals to `store`.
    pub fn runner(&self, store: impl Store) -> Runner {
        match self.kind.clone() {
            Kind::Model(model, fallbacks) => {
                fallbacks.into_iter().fold(Runner::new(model, store), Runner::with_fallback)
            }
            #[cfg(feature = "harness")]
            Kind::Harness { vendor, .. } => {
                Runner::on_harness(vendor, store).with_prices(makers_prices(self.name()).flat())
            }
        }
    }
}

/// The list prices of the model that `name` ends in, at its maker.
pub(crate) fn makers_prices(name: &str) -> Prices {
    let model = name.split_once(':').filter(|(prefix, _)| !["acp", "ollama"].contains(prefix));
    model.and_then(|(_, model)| catalogue::find(model)).unwrap_or_default().prices
}
