//! Which models share a server or a key, by their names.

use wink_adapters::{HttpModel, HttpModelBuilder};

use crate::{AgentFile, Result};

/// What a name says of where its model is served. Each cloud serves Claude apart from its other models.
pub(crate) fn provider(name: &str) -> (&str, bool) {
    match name.split_once(':') {
        Some(("opencode", model)) if model.contains('/') => {
            (name.split('/').next().unwrap_or(name), false)
        }
        Some((cloud @ ("azure" | "bedrock" | "vertex"), model)) => {
            (cloud, model.contains("claude"))
        }
        Some(("acp", _)) | None => (name, false),
        Some((prefix, _)) => (prefix, false),
    }
}

/// Whether a key for the model `owner` is one for `name` too. A vendor's harness takes its vendor's key.
pub(crate) fn takes_key_of(name: &str, owner: &str) -> bool {
    let issuer = |name| match provider(name) {
        ("claude-code" | "opencode:anthropic", _) => ("anthropic", false),
        ("codex" | "opencode:openai", _) => ("openai", false),
        other => other,
    };
    issuer(name) == issuer(owner)
}

/// Whether two providers' models both read `OPENAI_API_KEY`.
pub(crate) fn shares_key(name: &str, other: &str) -> bool {
    matches!((provider(name).0, provider(other).0), ("chat", "openai") | ("openai", "chat"))
}

pub(crate) fn has_key(file: Option<&AgentFile>) -> bool {
    file.is_some_and(|file| file.document.settings.api_key_variable().is_some())
}

/// A builder of the model `name` with the settings of `file`, whose key is for the model `owner`.
pub(crate) fn configured(
    name: &str,
    file: Option<&AgentFile>,
    owner: &str,
) -> Result<HttpModelBuilder> {
    let builder = HttpModel::builder(name);
    let Some(AgentFile { document, source, .. }) = file else { return Ok(builder) };
    if takes_key_of(name, owner) {
        document.settings.apply(builder, source)
    } else {
        document.settings.apply_portable(builder, source)
    }
}
