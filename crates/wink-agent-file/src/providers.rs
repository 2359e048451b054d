//! Which models share a server or a key, by their names.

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
