//! The checks that a contract lists.

use std::fmt;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The `verification` of a [`Contract`](crate::Contract). Commands come first, each kind in order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, expecting = "an object with `commands` and `manual_checks`")]
#[non_exhaustive]
pub struct CheckList {
    /// What is run.
    pub commands: Vec<CommandCheck>,
    /// What is inspected.
    pub manual_checks: Vec<ManualCheck>,
    #[serde(flatten)]
    pub(super) other: Map<String, Value>,
}

/// A check that passes if a command exits with 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with `name` and `command`")]
#[non_exhaustive]
pub struct CommandCheck {
    /// What reports call it.
    pub name: String,
    /// One line for `/bin/sh`.
    pub command: String,
    /// Whether it bears on the result.
    #[serde(default = "yes")]
    pub required: bool,
    /// Whether a person must allow it first.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub approval_required: bool,
    /// Whether it is harmless and local. If not, a person must allow it first.
    #[serde(default = "yes")]
    pub safe: bool,
    /// The folder of the workspace in which it runs, if not the root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// When it is killed, and fails. The default is ten minutes, or the sandbox's own limit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<NonZeroU64>,
    /// Where it can run. With none listed, anywhere.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub platforms: Vec<Platform>,
    #[serde(flatten)]
    pub(super) other: Map<String, Value>,
}

/// A check that is inspected: by wink if it has a method for that, or else by a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(expecting = "an object with `name`")]
#[non_exhaustive]
pub struct ManualCheck {
    /// What reports call it.
    pub name: String,
    /// What to inspect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
    /// Whether it bears on the result.
    #[serde(default = "yes")]
    pub required: bool,
    /// How to inspect it. wink can do `file-exists` and `doc-contains`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// The text that `doc-contains` looks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub contains: Option<String>,
    #[serde(flatten)]
    pub(crate) other: Map<String, Value>,
}

fn yes() -> bool {
    true
}

impl CommandCheck {
    /// A check that is required and safe.
    pub fn new(name: impl Into<String>, command: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            command: command.into(),
            required: true,
            approval_required: false,
            safe: true,
            cwd: None,
            timeout_ms: None,
            platforms: Vec::new(),
            other: Map::new(),
        }
    }
}

impl ManualCheck {
    /// A required check, which is a person's until it has a method.
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        Self { name, target: None, required: true, method: None, contains: None, other: Map::new() }
    }
}

impl CheckList {
    pub(crate) fn has_required(&self) -> bool {
        self.commands.iter().any(|check| check.required)
            || self.manual_checks.iter().any(|check| check.required)
    }
}

/// An operating system, as a contract names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[non_exhaustive]
pub enum Platform {
    /// Linux.
    Linux,
    /// macOS.
    Macos,
    /// Windows.
    Windows,
    /// Whichever it is.
    Any,
}

impl TryFrom<String> for Platform {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let all = [Self::Linux, Self::Macos, Self::Windows, Self::Any];
        let found = all.into_iter().find(|it| it.to_string().eq_ignore_ascii_case(name.trim()));
        found.ok_or_else(|| format!("{name:?} is no platform: use linux, macos, windows or any"))
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
