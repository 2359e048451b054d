//! Verification hints: how to check what an outside source gave, and the manual checks they become.
//!
//! A hint may be a model's words, which outside text can steer. So it only ever names a check that
//! a person inspects: it chooses no method, no target and no command.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_core::ToolSpec;
use wink_session::Stored;

use super::{Fetched, Sensitivity};
use crate::ManualCheck;
use crate::words::excerpt;

/// The argument in which a model gives a hint.
const ARGUMENT: &str = "verification_hint";
const ABOUT: &str = "One sentence that tells a person how to check your finished work against \
    what this call returns. It is not sent to the source.";
const DEFAULT: &str = "Compare the work with what the source gave.";
const MAX_HINT_CHARS: usize = 500;
/// Beyond this many, the hints of a source share one check.
const MAX_CHECKS: usize = 50;
const MAX_NAMED_CALLS: usize = 5;

/// A source of a run whose results need a hint.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HintedSource(pub(crate) String);

impl Stored for HintedSource {
    const NAME: &'static str = "wink.hinted_source";
}

/// A resource of every run whose present definition has such a source.
pub(crate) struct HasHintedSource;

impl HintedSource {
    /// What stands for the calls of `helper`, when its journal is gone.
    pub(crate) fn unknown_calls(&self, helper: &str) -> Fetched {
        Fetched {
            source: self.0.clone(),
            source_ref: format!("any calls of the helper {helper}, which is no longer stored"),
            kind: "reference".to_owned(),
            sensitivity: Sensitivity::default(),
            included: Vec::new(),
            excluded: Vec::new(),
            verification_hint: Some(DEFAULT.to_owned()),
            blocked_reason: None,
        }
    }
}

/// How one tool gets the hint of each call.
pub(super) struct Hinting {
    /// The tool's spec with the argument, unless its schema cannot take one more.
    pub(super) spec: Option<ToolSpec>,
    /// The hint that the policy gives for the whole source.
    of_policy: Option<String>,
}

impl Hinting {
    pub(super) fn new(spec: &ToolSpec, of_policy: Option<String>) -> Self {
        let mut schema = spec.parameters().clone();
        let is_composed =
            ["$ref", "allOf", "anyOf", "oneOf"].iter().any(|it| !schema[it].is_null());
        let properties = &schema["properties"];
        let has_room = properties.is_null() || properties.is_object();
        let fits = schema.is_object() && !is_composed && has_room && properties[ARGUMENT].is_null();
        let spec = fits.then(|| {
            schema["properties"][ARGUMENT] = json!({"type": "string", "description": ABOUT});
            ToolSpec::new(spec.name(), spec.description(), schema)
        });
        Self { spec, of_policy }
    }

    /// The hint of a call, which is taken out of its `arguments`. The model's follows the policy's.
    pub(super) fn take(&self, arguments: &mut Value) -> String {
        let fields = arguments.as_object_mut().filter(|_| self.spec.is_some());
        let given = fields.and_then(|fields| fields.shift_remove(ARGUMENT));
        let hints =
            self.of_policy.as_deref().into_iter().chain(given.as_ref().and_then(Value::as_str));
        let hints = hints.map(|hint| excerpt(hint, MAX_HINT_CHARS)).filter(|hint| !hint.is_empty());
        hints.reduce(|first, second| format!("{first} {second}")).unwrap_or_else(|| DEFAULT.into())
    }
}

/// One required check for each source and hint among `fetched`.
pub(crate) fn hint_checks(fetched: &[Fetched]) -> Vec<ManualCheck> {
    let mut groups = Vec::<(String, Vec<&str>)>::new();
    for call in fetched {
        let Some(hint) = &call.verification_hint else { continue };
        let source = &call.source;
        let named =
            |hint: &str| format!("the work agrees with {source} ({})", hint.trim_end_matches('.'));
        let position = |name: &str| groups.iter().position(|(known, _)| known == name);
        let mut name = named(hint);
        if position(&name).is_none() && groups.len() >= MAX_CHECKS {
            name = named("Follow its other hints, which `wink evidence` lists.");
        }
        let at = position(&name).unwrap_or(groups.len());
        if at == groups.len() {
            groups.push((name, Vec::new()));
        }
        let calls = &mut groups[at].1;
        if !calls.contains(&call.source_ref.as_str()) {
            calls.push(&call.source_ref);
        }
    }
    groups.into_iter().map(|(name, calls)| check(name, &calls)).collect()
}

fn check(name: String, calls: &[&str]) -> ManualCheck {
    let (named, rest) = calls.split_at(calls.len().min(MAX_NAMED_CALLS));
    let more = if rest.is_empty() { String::new() } else { format!(", and {} more", rest.len()) };
    let mut check = ManualCheck::new(name);
    check.method = Some("human-review".to_owned());
    check.target = Some(named.join(", ") + &more);
    check
}
