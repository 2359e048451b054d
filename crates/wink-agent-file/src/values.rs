//! The kinds of value that several tables share.

use std::borrow::Cow;
use std::ops::Range;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::Value;
use wink_core::{Effect, InvalidTimestamp, Timestamp};

/// A value with its place in the file. Two compare by their values alone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(transparent)]
pub(crate) struct Spanned<T>(toml::Spanned<T>);

impl<T> Spanned<T> {
    pub(crate) fn get_ref(&self) -> &T {
        self.0.get_ref()
    }

    pub(crate) fn span(&self) -> Range<usize> {
        self.0.span()
    }
}

impl std::borrow::Borrow<str> for Name {
    fn borrow(&self) -> &str {
        self.get_ref()
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

pub(crate) type Name = Spanned<String>;

// Only a sandbox makes a program `transactional`, so that is not among these.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CommandEffect {
    Deferred,
    External,
    Idempotent,
    ReadOnly,
}

impl From<CommandEffect> for Effect {
    fn from(effect: CommandEffect) -> Self {
        match effect {
            CommandEffect::Deferred => Self::Deferred,
            CommandEffect::External => Self::External,
            CommandEffect::Idempotent => Self::Idempotent,
            CommandEffect::ReadOnly => Self::ReadOnly,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("exclusiveMinimum" = 0))]
pub(crate) struct Seconds(pub(crate) Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let duration = Duration::try_from_secs_f64(seconds).ok().filter(|d| !d.is_zero());
        duration.map(Self).ok_or("give a positive number of seconds")
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0))]
pub(crate) struct Amount(pub(crate) f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        (amount.is_finite() && amount >= 0.0)
            .then_some(Self(amount))
            .ok_or("give a number from 0 up")
    }
}

/// A TOML date and time, or the same in quotes.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(crate) struct Moment(pub(crate) Timestamp);

impl TryFrom<toml::Value> for Moment {
    type Error = InvalidTimestamp;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        to_json(&value).as_str().unwrap_or_default().parse().map(Self)
    }
}

pub(crate) fn to_json(value: &toml::Value) -> Value {
    match value {
        toml::Value::Datetime(date) => date.to_string().into(),
        other => serde_json::to_value(other).unwrap_or_default(),
    }
}

/// Calls a builder's setter if there is a value for it.
pub(crate) trait Maybe: Sized {
    fn maybe<V>(self, value: Option<V>, set: impl FnOnce(Self, V) -> Self) -> Self {
        match value {
            Some(value) => set(self, value),
            None => self,
        }
    }
}

impl<T> Maybe for T {}
