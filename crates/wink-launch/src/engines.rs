//! Which model or harness a run gets, and on which server.

use crate::attempts::AttemptChoice;
use wink_agent_file::Engine;
use wink_runtime::RunKind;

use crate::{Definition, LaunchError, Result, RunSettings, SavedRun, Untrusted};

/// The engine of a run, and those of its attempts or of a flow file's stages.
#[derive(Clone, Debug)]
pub(crate) struct Engines {
    pub(crate) main: Engine,
    pub(crate) choice: AttemptChoice,
    /// One for each of the choice's models.
    pub(crate) attempts: Vec<Engine>,
    /// In the order of the definition's stages.
    pub(crate) stages: Vec<Self>,
    /// Whether the settings chose `main` for all stages, over their own files.
    pub(crate) is_forced: bool,
}

impl Engines {
    /// In a flow file, a stage's own `model` beats the settings, which beat its agent file, which
    /// beats the flow's. The models of attempts beat all others.
    pub(crate) fn choose(
        definition: &Definition,
        settings: &RunSettings,
        saved: Option<&SavedRun>,
    ) -> Result<Self> {
        let choice = AttemptChoice::new(definition, settings, saved)?;
        let main = main_name(definition, &choice, settings, saved)?;
        let first = saved.and_then(|saved| saved.run.first_model());
        let usual = definition.model().or(first).unwrap_or(&main);
        let open = |usual: &str, name: &str, definition: &Definition| {
            let base_url =
                settings.base_url.as_deref().filter(|_| Engine::is_same_provider(name, &main));
            open(usual, name, base_url, settings.login, definition, saved)
        };
        let is_forced = settings.model.is_some()
            || saved.is_some_and(|it| it.settings.is_model_forced == Some(true));
        let with_attempts =
            |usual: &str, name: &str, definition: &Definition, choice: AttemptChoice| {
                let attempts = choice.models.iter().map(|name| open(usual, name, definition));
                let attempts = attempts.collect::<Result<Vec<_>>>()?;
                // The run keeps this one's server, so it is of the provider that the settings named.
                let of_provider =
                    attempts.iter().find(|it| Engine::is_same_provider(it.name(), name));
                let main = of_provider.or(attempts.first()).cloned();
                let main = main.map_or_else(|| open(usual, name, definition), Ok)?;
                Ok(Self { main, choice, attempts, stages: Vec::new(), is_forced: false })
            };
        let stages = definition.stages().map(|(stage, definition)| {
            let own = definition.model().filter(|_| !is_forced);
            let named = stage.model.as_deref();
            let engines =
                AttemptChoice::new(&definition, &RunSettings::new(), None).and_then(|choice| {
                    with_attempts(
                        named.unwrap_or(usual),
                        named.or(own).unwrap_or(&main),
                        &definition,
                        choice,
                    )
                });
            let name = stage.name.clone();
            engines.map_err(|error| LaunchError::Stage { name, source: Box::new(error) })
        });
        let stages = stages.collect::<Result<Vec<_>, _>>()?;
        if stages.is_empty() {
            let engines = with_attempts(usual, &main, definition, choice)?;
            if settings.base_url.is_some() && !Engine::is_same_provider(engines.main.name(), &main)
            {
                return Err(LaunchError::UnservedAttempts(main));
            }
            return Ok(engines);
        }
        // A flow asks no model itself, so it needs no key that its stages do not.
        let shared = stages.iter().find(|it| it.main.name() == main).map(|it| it.main.clone());
        let main = shared.map_or_else(|| open(usual, &main, definition), Ok)?;
        Ok(Self { main, choice, attempts: Vec::new(), stages, is_forced })
    }

    pub(crate) fn without_fallbacks(self) -> Result<Self> {
        let alone = |engine: Engine| engine.with_fallbacks(&[], None, None);
        let attempts = self.attempts.into_iter().map(alone).collect::<Result<_, _>>()?;
        let stages = self.stages.into_iter().map(Self::without_fallbacks).collect::<Result<_>>()?;
        Ok(Self { main: alone(self.main)?, attempts, stages, ..self })
    }

    /// Those that are asked: its attempts' if they have their own, and else the main one.
    pub(crate) fn asked(&self) -> &[Engine] {
        if self.attempts.is_empty() { std::slice::from_ref(&self.main) } else { &self.attempts }
    }

    pub(crate) fn uses_login(&self) -> bool {
        self.asked().iter().any(Engine::uses_login) || self.stages.iter().any(Self::uses_login)
    }
}

fn main_name(
    definition: &Definition,
    choice: &AttemptChoice,
    settings: &RunSettings,
    saved: Option<&SavedRun>,
) -> Result<String> {
    if let Some(name) = &settings.model {
        return Ok(name.clone());
    }
    if let Some((saved, name)) = saved.zip(saved.and_then(SavedRun::model)) {
        let summary = saved.run.summary();
        if summary.kind == RunKind::Served && name == "mcp" {
            return Err(LaunchError::Served(summary.id.clone()));
        }
        let is_defined =
            definition.model() == Some(name) || choice.models.iter().any(|it| it == name);
        if is_command(name) && !is_defined {
            saved.check_trusted(Untrusted::Command(name.to_owned()))?;
        }
        return Ok(name.to_owned());
    }
    let in_environment = || std::env::var("WINK_MODEL").ok().filter(|name| !name.is_empty());
    let defined = choice.models.first().map(String::as_str).or(definition.model());
    let name = defined.map(str::to_owned).or_else(in_environment);
    name.ok_or_else(|| LaunchError::NoModel(definition.name()))
}

fn open(
    usual: &str,
    name: &str,
    base_url: Option<&str>,
    login: bool,
    definition: &Definition,
    saved: Option<&SavedRun>,
) -> Result<Engine> {
    let kept_login = |saved: &SavedRun| {
        let summary = saved.run.summary();
        saved.uses_login()
            && (!summary.kind.has_conversation() || Engine::is_same_provider(&summary.model, name))
    };
    let login = login || saved.is_some_and(kept_login);
    let at = |url| Engine::in_place_of(usual, name, url, login, definition.file());
    let saved_url = saved.and_then(|saved| Some((saved, saved_url(saved, name)?)));
    let (engine, url) = match saved_url.filter(|_| base_url.is_none()) {
        None => (at(base_url)?, base_url),
        // The environment's form of the same URL may have the login that was never stored.
        Some((saved, url)) => match at(None) {
            Ok(engine) if engine.base_url() == Some(url) => (engine, None),
            _ => {
                saved.check_trusted(Untrusted::Server(url.to_owned()))?;
                (at(Some(url))?, Some(url))
            }
        },
    };
    // A flow asks no model itself.
    let fallbacks =
        if definition.stages().next().is_some() { &[] } else { definition.fallback_models() };
    Ok(engine.with_fallbacks(fallbacks, url, definition.file())?)
}

/// The run's URL, unless `model` is another provider's, whose key must not be sent there.
pub(crate) fn saved_url<'a>(saved: &'a SavedRun, model: &str) -> Option<&'a str> {
    let url = saved.settings.base_url.as_deref();
    url.filter(|_| Engine::is_same_provider(&saved.run.summary().model, model))
}

/// Whether the model `name` is a command line to run.
pub(crate) fn is_command(name: &str) -> bool {
    name.starts_with("acp:")
}
