//! What is known of hosted models: their prices, windows, output caps and retirement, and the
//! settings that they refuse.
//!
//! The data is a copy of part of LiteLLM's model map, under the licence in `NOTICE`.
//!
//! ```
//! let entry = wink_adapters::catalogue::find("claude-sonnet-5-5").ok_or("unknown")?;
//! assert!(entry.prices.is_known() && entry.window >= Some(200_000));
//! # Ok::<(), &str>(())
//! ```

use std::time::SystemTime;

use jiff::Timestamp;
use serde::Deserialize;
use wink_core::Prices;

/// A line for each model, so that a lookup parses nothing else.
const MODELS: &str = include_str!("models.tsv");

/// The providers whose models nobody else runs, so that a gateway in between changes nothing.
const MAKERS: [&str; 4] = ["openai", "anthropic", "gemini", "xai"];

/// The providers that are reached by `chat:` and a base URL, by their hosts.
const HOSTS: [(&str, &str); 9] = [
    ("api.cerebras.ai", "cerebras"),
    ("api.deepseek.com", "deepseek"),
    ("api.groq.com", "groq"),
    ("api.mistral.ai", "mistral"),
    ("api.moonshot.ai", "moonshot"),
    ("api.together.ai", "together"),
    ("api.together.xyz", "together"),
    ("api.x.ai", "xai"),
    ("api.z.ai", "zai"),
];

/// One model, as one provider serves it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Entry {
    /// The most tokens that a request may have.
    pub window: Option<u64>,
    /// The most tokens that a reply may have.
    pub max_output: Option<u64>,
    /// Its list prices.
    pub prices: Prices,
    /// The day on which its provider shuts it down, as `YYYY-MM-DD`, if that is announced.
    pub retires: Option<String>,
    /// The model that its provider names in its place.
    pub successor: Option<String>,
    pub(crate) regional_prices: Option<Prices>,
    pub(crate) refuses: Vec<Refused>,
    pub(crate) refused_efforts: Vec<String>,
    /// Whether Bedrock serves it under `/openai/v1`, and not `/v1`.
    pub(crate) has_openai_path: bool,
}

/// A setting that a model answers with an error.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Refused {
    AdaptiveThinking,
    Effort,
    ForcedTool,
    StrictSchemas,
    Temperature,
    /// The model reasons unless it is told not to, and takes none while it does.
    TemperatureByDefault,
    TemperatureWithEffort,
}

impl Entry {
    /// This model where requests stay within one region, which may cost more.
    pub(crate) fn in_region(self) -> Self {
        Self { prices: self.regional_prices.unwrap_or(self.prices), ..self }
    }

    /// Whether its provider has shut it down by the time `now`.
    pub fn is_retired(&self, now: SystemTime) -> bool {
        let end = self.retires.as_ref().and_then(|day| format!("{day}T00:00Z").parse().ok());
        end.zip(Timestamp::try_from(now).ok()).is_some_and(|(end, now): (Timestamp, _)| end <= now)
    }
}

/// The entry of the model `name` at its own maker, such as `gpt-6.2-sol`. A gateway's prefix, as in
/// `anthropic/claude-sonnet-5.5`, is passed over. Models with open weights are not found, since
/// their prices and windows depend on who runs them.
pub fn find(name: &str) -> Option<Entry> {
    let name = name.rsplit('/').next()?;
    let name = if name.contains("claude") { name.replace('.', "-") } else { name.to_owned() };
    MAKERS.iter().find_map(|maker| served_by(maker, &name))
}

/// The entry of the model `name` at `provider`.
pub(crate) fn served_by(provider: &str, name: &str) -> Option<Entry> {
    let key = format!("\n{provider}/{}\t", name.to_lowercase());
    let start = memchr::memmem::find(MODELS.as_bytes(), key.as_bytes())? + key.len();
    serde_json::from_str(MODELS[start..].lines().next()?).ok()
}

/// The provider whose server is `host`.
pub(crate) fn provider_at(host: &str) -> Option<&'static str> {
    HOSTS.iter().find(|(known, _)| *known == host).map(|(_, provider)| *provider)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::suggested;

    #[test]
    fn every_line_can_be_found_and_read() {
        let keys = MODELS.lines().skip(1).map(|line| line.split_once('\t').unwrap().0);
        let entries = keys.map(|key| key.split_once('/').unwrap());
        let entries: Vec<_> = entries.map(|(by, name)| served_by(by, name).expect(name)).collect();
        assert!(entries.iter().filter(|entry| entry.prices.is_known()).count() > 500);
        let mut dated = entries.iter().filter(|entry| entry.retires.is_some());
        let far_ahead = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(1 << 33);
        assert!(dated.all(|it| it.is_retired(far_ahead) && !it.is_retired(SystemTime::UNIX_EPOCH)));
    }

    #[test]
    fn suggested_models_are_priced_and_have_no_end() {
        for model in [suggested::OPENAI, suggested::ANTHROPIC, suggested::GEMINI] {
            let entry = find(model.split_once(':').unwrap().1).unwrap();
            assert!(entry.prices.is_known() && entry.retires.is_none(), "{model}: {entry:?}");
        }
    }
}
