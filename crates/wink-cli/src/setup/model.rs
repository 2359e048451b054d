//! Which model a command uses, and on which server.

use std::sync::Arc;

use wink_agents::adapters::{ConfigError, HttpModel};
use wink_agents::harness::Vendor;
use wink_agents::mcp::McpServer;

use super::engine::Stages;
use super::{Engine, Past};
use crate::args::ModelArgs;
use crate::definition::Definition;
use crate::exit::Failure;

/// In a flow file, a stage's own `model` beats `--model`, which beats its agent file's, which beats the flow's.
pub(super) fn choose(
    args: &ModelArgs,
    definition: &Definition,
    past: Option<&Past>,
) -> Result<Engine, Failure> {
    if let Some(past) = past.filter(|_| args.model.is_none()) {
        let model = past.run.summary().model.as_str();
        if model.starts_with("acp:") && definition.model() != Some(model) {
            past.check_trusted(&format!("the command {model:?}"), "--model")?;
        }
    }
    let stages: Vec<_> = definition.stages().collect();
    if stages.is_empty() {
        return choose_one(args, definition, past);
    }
    let is_forced =
        args.model.is_some() || past.is_some_and(|it| it.remembered.is_model_forced == Some(true));
    let earlier = past.map(|it| it.run.summary().model.clone()).filter(|name| !name.is_empty());
    let in_env = || std::env::var("WINK_MODEL").ok().filter(|name| !name.is_empty());
    let usual =
        args.model.clone().or(earlier).or(definition.model().map(str::to_owned)).or_else(in_env);
    let Some(usual) = usual else { return choose_one(args, definition, past) };
    let login = args.login || past.is_some_and(Past::uses_login);
    let engine = |name: &str, definition: &Definition| {
        let base_url = args.base_url.clone().filter(|_| is_same_provider(name, &usual));
        choose_one(&ModelArgs { model: Some(name.to_owned()), base_url, login }, definition, past)
    };
    let each = stages.iter().map(|(stage, definition)| {
        let own = definition.model().filter(|_| !is_forced);
        let chosen = engine(stage.model.as_deref().or(own).unwrap_or(&usual), definition);
        chosen.map_err(|it| Failure {
            message: format!("stage `{}`: {}", stage.name, it.message),
            ..it
        })
    });
    let each = each.collect::<Result<Vec<_>, _>>()?;
    // A flow asks no model itself, so it needs no key that its stages do not.
    let same = each.iter().find(|engine| engine.name() == usual).cloned();
    let usual = same.map_or_else(|| engine(&usual, definition), Ok)?;
    Ok(Engine::Flow(Arc::new(Stages { usual, is_forced, each })))
}

fn choose_one(
    args: &ModelArgs,
    definition: &Definition,
    past: Option<&Past>,
) -> Result<Engine, Failure> {
    let in_env = std::env::var("WINK_MODEL").ok().filter(|name| !name.is_empty());
    let earlier =
        past.map(|past| past.run.summary().model.as_str()).filter(|name| !name.is_empty());
    let chosen = args.model.as_deref().or(earlier);
    if chosen == Some(McpServer::MODEL) {
        let remedy = "continue it with `mcp AGENT --id ID`, or hand it to a model with --model";
        return Err(format!("an MCP client drives this run: {remedy}").into());
    }
    let name = chosen.or(definition.model()).or(in_env.as_deref()).ok_or_else(|| {
        let in_file = if definition.path().is_some() { " add `model` to the file," } else { "" };
        format!(
            "{} names no model: give one such as `--model openai:gpt-5`,{in_file} or set \
             WINK_MODEL",
            definition.name()
        )
    })?;
    if Vendor::recognises(name) {
        return vendor(name, args, definition, past);
    }
    let builder = || definition.model_builder(name);
    let built = match (&args.base_url, past.and_then(|past| remembered_url(past, name))) {
        (Some(url), _) => builder()?.base_url(url).build(),
        (None, None) => builder()?.build(),
        // The environment's form of the same URL may have the login that was never stored.
        (None, Some(url)) => match builder()?.build() {
            Ok(model) if model.base_url() == url => Ok(model),
            _ => {
                check_url(past, url)?;
                builder()?.base_url(url).build()
            }
        },
    };
    built.map(Engine::Model).map_err(|error| match (&error, definition) {
        (ConfigError::UnknownModel { .. }, Definition::File(file, _))
            if chosen.is_none() && file.model().is_some() =>
        {
            file.model_error(unbuilt(error)).into()
        }
        _ => unbuilt(error).into(),
    })
}

pub(super) fn unbuilt(error: ConfigError) -> String {
    match error {
        ConfigError::UnknownModel { .. } => format!(
            "{error}; a harness is `claude-code:MODEL`, `codex:MODEL`, `opencode:MODEL`, \
             `copilot:MODEL` or `acp:COMMAND`"
        ),
        other => other.to_string(),
    }
}

fn vendor(
    name: &str,
    args: &ModelArgs,
    definition: &Definition,
    past: Option<&Past>,
) -> Result<Engine, Failure> {
    let same = past.filter(|past| is_same_provider(&past.run.summary().model, name));
    let uses_login = args.login || same.is_some_and(Past::uses_login);
    let mut builder = definition.vendor_builder(name)?.login(uses_login);
    if let Some(url) = args.base_url.as_deref().or_else(|| remembered_url(same?, name)) {
        check_url(past.filter(|_| args.base_url.is_none()), url)?;
        builder = builder.base_url(url);
    }
    Ok(Engine::Vendor { vendor: builder.build()?, uses_login })
}

/// The URL that a fork of `past` is to remember. A fork calls no model, so this needs no key.
pub(crate) fn fork_url(args: &ModelArgs, past: &Past) -> Result<Option<String>, Failure> {
    let name = args.model.as_deref().unwrap_or(&past.run.summary().model);
    if args.model.is_some() {
        Engine::check_name(name)?;
    }
    if let Some(url) = &args.base_url {
        // Any model can say what is stored of a URL.
        let name = if Vendor::recognises(name) { "chat:any" } else { name };
        let model = HttpModel::builder(name).api_key("unused").base_url(url).build()?;
        return Ok(Some(model.base_url().to_owned()));
    }
    Ok(remembered_url(past, name).map(str::to_owned))
}

fn check_url(past: Option<&Past>, url: &str) -> Result<(), Failure> {
    past.map_or(Ok(()), |past| past.check_trusted(&format!("the server {url:?}"), "--base-url"))
}

/// The run's URL, unless `model` is another provider's, whose key must not be sent there.
fn remembered_url<'a>(past: &'a Past, model: &str) -> Option<&'a str> {
    let is_same = is_same_provider(&past.run.summary().model, model);
    past.remembered.base_url.as_deref().filter(|_| is_same)
}

pub(super) fn is_same_provider(model: &str, other: &str) -> bool {
    fn provider(name: &str) -> Option<&str> {
        match name.split_once(':') {
            Some(("acp", _)) => Some(name),
            Some(("opencode", model)) if model.contains('/') => name.split('/').next(),
            _ => name.split(':').next(),
        }
    }
    provider(model) == provider(other)
}
