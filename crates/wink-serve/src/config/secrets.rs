//! The variables that hold secrets.

use std::sync::Arc;

use serde::Deserialize;

/// The name of an environment variable. Other text may be the secret itself, so it is never shown.
#[derive(Clone, Debug, Deserialize, schemars::JsonSchema, derive_more::Display)]
#[serde(try_from = "String")]
pub(crate) struct Variable(String);

impl TryFrom<String> for Variable {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_plain = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        if name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(is_plain) {
            return Ok(Self(name));
        }
        Err("give the name of a variable, in capitals, such as \"FORGE_TOKEN\", and not its value")
    }
}

type Lookup = dyn Fn(&str) -> Option<String> + Send + Sync;

/// Where variables are looked up.
#[derive(Clone)]
pub(crate) struct Secrets(pub(crate) Arc<Lookup>);

impl Default for Secrets {
    fn default() -> Self {
        Self(Arc::new(|name| std::env::var(name).ok()))
    }
}

impl Secrets {
    /// The value of `variable`, without the line break that a file of secrets may add.
    pub(crate) fn get(&self, variable: &Variable) -> Result<String, String> {
        let value = self.0(&variable.0).map(|value| value.trim().to_owned());
        let unset = || format!("the variable {variable} is not set, or is empty: set it");
        value.filter(|value| !value.is_empty()).ok_or_else(unset)
    }
}
