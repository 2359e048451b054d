//! The prefixes of model strings.

use crate::ConfigError;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Provider {
    OpenAi,
    Anthropic,
    Chat,
    Ollama,
    Gemini,
    Bedrock,
    Vertex,
    Azure,
}

const PREFIXES: [(&str, Provider); 8] = [
    ("openai", Provider::OpenAi),
    ("anthropic", Provider::Anthropic),
    ("chat", Provider::Chat),
    ("ollama", Provider::Ollama),
    ("gemini", Provider::Gemini),
    ("bedrock", Provider::Bedrock),
    ("vertex", Provider::Vertex),
    ("azure", Provider::Azure),
];

impl Provider {
    /// Splits a model string at its first colon, since a model's own name may hold more.
    pub(crate) fn split(model: &str) -> Result<(Self, &str), ConfigError> {
        let (prefix, name) = model.split_once(':').unwrap_or_default();
        let found = PREFIXES.iter().find(|(known, _)| *known == prefix && !name.is_empty());
        Ok((found.ok_or_else(|| ConfigError::UnknownModel { model: model.to_owned() })?.1, name))
    }

    /// Every form of model string, for a message.
    pub(crate) fn forms() -> String {
        PREFIXES.map(|(prefix, _)| format!("{prefix}:MODEL")).join(", ")
    }
}
