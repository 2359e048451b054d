//! The sections that may be rewritten, and the variant that has a candidate's texts in them.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use wink_internal::placeholders::{self, Token};
use wink_prompt::overrides::{DEFAULT_TAG, OverrideId, Overrides};
use wink_runtime::Agent;

use super::{Optimization, Section};
use crate::{EvalError, Result, Variant};

/// A proposal may be this long, or twice as long as the original if that is more.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// Another optimizer writes it, and notices when it is out of date.
const DIGEST: &str = "workspace-digest";

/// The sections of `variant` that take overrides, have text, and are enabled for some of the `params`.
/// If any are `named`, only those.
pub(super) fn sections(
    variant: &Variant,
    named: &[String],
    params: &[&Map<String, Value>],
) -> Result<Vec<Section>> {
    let mut sections = Vec::new();
    for agent in agents(variant)? {
        let prompt = agent.name();
        // A stage's params are not known beforehand.
        let bind = |params: &&Map<String, Value>| agent.prompt().bind(*params).ok();
        let bound: Vec<_> =
            params.iter().filter(|_| !variant.agent.is_flow()).filter_map(bind).collect();
        let is_shown = |path: &str| bound.is_empty() || bound.iter().any(|it| it.may_show(path));
        let own = agent.prompt().overridable_sections().into_iter();
        let own = own.filter(|(path, _)| path != DIGEST && is_shown(path));
        sections.extend(own.filter(|(_, text)| !text.trim().is_empty()).map(|(path, text)| {
            Section { prompt: prompt.clone(), path, original: text.to_owned() }
        }));
    }
    if sections.is_empty() {
        let name = variant.agent.name();
        return Err(EvalError::Invalid(if variant.agent.is_flow() && variant.stages.is_empty() {
            format!(
                "the stages of the flow {name} are not known: name them with `Variant::with_stage`"
            )
        } else {
            format!("{name} has no section with text that accepts overrides: add or unlock one")
        }));
    }
    let is_called = |it: &Section, name: &String| {
        *name == it.path || *name == format!("{}:{}", it.prompt, it.path)
    };
    if let Some(name) = named.iter().find(|name| !sections.iter().any(|it| is_called(it, name))) {
        let known: Vec<_> = sections.iter().map(|it| it.path.as_str()).collect();
        let known = known.join(", ");
        return Err(EvalError::Invalid(format!(
            "no section `{name}` can be rewritten: choose among {known}"
        )));
    }
    sections.retain(|it| named.is_empty() || named.iter().any(|name| is_called(it, name)));
    Ok(sections)
}

/// The agents whose prompts a model sees, each once and with its overrides.
fn agents(variant: &Variant) -> Result<Vec<Agent<Value>>> {
    if !variant.agent.is_flow() {
        return Ok(vec![variant.agent.clone()]);
    }
    let mut agents: Vec<Agent<Value>> = Vec::new();
    for stage in &variant.stages {
        let (stage, _) = stage.with_overrides(&overrides_of(variant, stage)?)?;
        match agents.iter().find(|it| it.name() == stage.name()) {
            None => agents.push(stage),
            Some(same) if same.prompt().fingerprint() == stage.prompt().fingerprint() => {}
            Some(_) => {
                let name = stage.name();
                let fault =
                    format!("two different stages are {name}, and would share one override file");
                return Err(EvalError::Invalid(format!("{fault}: give each its own `key`")));
            }
        }
    }
    Ok(agents)
}

fn overrides_of(flow: &Variant, stage: &Agent<Value>) -> Result<Overrides> {
    match flow.agent.stage_overrides().and_then(|all| all.of(stage.prompt())) {
        Some(overrides) => Ok(overrides.clone()),
        None => Ok(Overrides::new(&OverrideId::new(stage.prompt(), DEFAULT_TAG)?, "a candidate")),
    }
}

/// `original` with the texts of the candidate at the place `candidate`.
pub(super) fn variant(
    original: &Variant,
    record: &Optimization,
    candidate: usize,
) -> Result<Variant> {
    let mut variant = original.clone();
    let Some(mut all) = original.agent.stage_overrides().cloned() else {
        variant.agent =
            record.rewording_of(candidate, &original.agent.name()).apply(&original.agent)?;
        return Ok(variant);
    };
    for stage in &original.stages {
        let rewording = record.rewording_of(candidate, &stage.name());
        if !rewording.is_empty() {
            let mut overrides = overrides_of(original, stage)?;
            rewording.write(stage.prompt(), &mut overrides)?;
            all = all.replacing(stage.prompt(), overrides);
        }
    }
    variant.agent = variant.agent.with_stage_overrides(all);
    Ok(variant)
}

pub(super) fn placeholders(template: &str) -> BTreeSet<&str> {
    placeholders::tokens(template).filter_map(|(_, token)| token.name()).collect()
}

/// Why `text` cannot take the place of the template `original`, in words for the reflecting model.
pub(super) fn check(text: &str, original: &str) -> Result<(), String> {
    let limit = MAX_TEXT_BYTES.max(2 * original.len());
    if text.trim().is_empty() {
        return Err("the text was empty".to_owned());
    }
    if text.len() > limit {
        return Err(format!("the text was longer than {limit} bytes"));
    }
    let is_stray = |token: Token<'_>| !matches!(token, Token::Text(_)) && token.name().is_none();
    if let Some((at, _)) = placeholders::tokens(text).find(|(_, token)| is_stray(*token)) {
        let found = placeholders::excerpt(text, at);
        return Err(format!("`{found}` is no placeholder, and a dollar sign must be written `$$`"));
    }
    let [wanted, found] = [original, text].map(placeholders);
    if let Some(name) = wanted.difference(&found).next() {
        return Err(format!("it lacked the placeholder `${{{name}}}`"));
    }
    found.difference(&wanted).next().map_or(Ok(()), |name| {
        Err(format!(
            "it added the placeholder `${{{name}}}`, and a dollar sign must be written `$$`"
        ))
    })
}
