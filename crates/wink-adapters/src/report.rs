//! What an error body says: its kind, and how long to wait.
//!
//! Gateways pass on the errors of whichever provider is behind them, so one reading serves every protocol.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use wink_core::ModelErrorKind::{self, Auth, BadRequest, ContextOverflow, Quota, Unavailable};

/// Codes and types that decide the kind whatever the status.
const LABELS: [(&str, ModelErrorKind); 15] = [
    ("insufficient_quota", Quota),
    ("credit_balance_exhausted", Quota),
    ("project_spend_limit_exceeded", Quota),
    ("enforced_spend_limit_reached", Quota),
    ("budget_exceeded", Quota),
    ("billing_error", Quota),
    ("usage_limit_reached", Quota),
    ("exceeded_current_quota_error", Quota),
    ("context_length_exceeded", ContextOverflow),
    ("model_context_window_exceeded", ContextOverflow),
    ("exceed_context_size_error", ContextOverflow),
    ("request_too_large", ContextOverflow),
    ("invalid_api_key", Auth),
    ("authentication_error", Auth),
    ("permission_error", Auth),
];

/// The same, for servers that say it only in words.
const PHRASES: &[(&str, ModelErrorKind)] = &[
    ("your specified api usage limits", Quota),
    ("credit balance is too low", Quota),
    ("used all available credits", Quota),
    ("insufficient balance", Quota),
    ("key limit exceeded", Quota),
    ("out of call volume quota", Quota),
    ("spending cap", Quota),
    ("credits are depleted", Quota),
    ("contextwindowexceedederror", ContextOverflow),
    ("reduce the length of the messages", ContextOverflow),
    ("prompt exceeds max length", ContextOverflow),
    ("more than max tokens allowed", ContextOverflow),
    ("range of input length", ContextOverflow),
    // Ollama has dropped the user's message to make room, and the model's template needs one.
    ("no user query found", ContextOverflow),
    ("api key not valid", Auth),
    ("pass a valid api key", Auth),
    ("api key expired", Auth),
    ("incorrect api key", Auth),
];

/// An overflow is told in many words, but always names one of these subjects and one of these excesses.
const SUBJECTS: &[&str] = &[
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt length",
    "prompt is",
    "prompt has",
    "prompt token count",
    "input is",
    "input length",
    "input token",
    "input too",
    "number of tokens",
    "token limit",
    "payload size",
    "current length",
    "`inputs` tokens",
];
const EXCESSES: &[&str] = &[
    "exceed",
    "too long",
    "too large",
    "too many",
    "longer than",
    "greater than",
    "overflow",
    "maximum",
    "limit is",
    "must be <=",
];

/// Parts of the labels of errors within a stream that no retry will cure.
const PERMANENT: &[&str] = &["invalid", "not_found", "image", "mismatch", "unsupported"];
/// The labels and words of a call, or a JSON answer, that the server could not read.
const BAD_CALLS: &[&str] = &[
    "tool_use_failed",
    "output_parse_failed",
    "json_validate_failed",
    "schema_enforcement_failed",
    "malformed_function_call",
    "error parsing tool call",
    "failed to parse tool call",
];
/// Where an error holds a wait, in seconds.
const WAIT_FIELDS: [&str; 3] =
    ["/retry_after", "/resets_in_seconds", "/metadata/retry_after_seconds"];
/// The words that a wait follows.
const WAITS: [&str; 5] =
    ["try again in ", "retry in ", "retry after ", "resets in ", "try again after "];

/// An error body, which may be an object, a string or an array in JSON, or any other text.
pub(crate) struct Report {
    error: Value,
    pub(crate) message: String,
    lower_case: String,
}

impl Report {
    pub(crate) fn read(body: &[u8]) -> Self {
        let text = || Value::from(String::from_utf8_lossy(body));
        let body: Value = serde_json::from_slice(body).unwrap_or_else(|_| text());
        let first = body.get(0).unwrap_or(&body);
        let error = first.get("error").unwrap_or(first);
        let message =
            [&error["message"], &error["detail"], error].into_iter().find_map(Value::as_str);
        let mut message = message.map_or_else(|| error.to_string(), str::to_owned);
        // OpenRouter has the provider's own words apart, and OpenAI the parameter at fault.
        for more in
            [&error["metadata"]["raw"], &error["param"]].into_iter().filter_map(Value::as_str)
        {
            if !message.contains(more) && more != "None" {
                message = format!("{} ({more})", message.trim_end_matches('.'));
            }
        }
        Self { error: error.clone(), lower_case: message.to_lowercase(), message }
    }

    /// The status that an error within a stream says it stands for.
    pub(crate) fn status(&self) -> Option<u64> {
        let code = &self.error["code"];
        code.as_u64()
            .or_else(|| code.as_str()?.parse().ok())
            .filter(|code| (400..600).contains(code))
    }

    fn labels(&self) -> impl Iterator<Item = &str> {
        let error = &self.error;
        [&error["code"], &error["type"], &error["details"]["error_code"]]
            .into_iter()
            .filter_map(Value::as_str)
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.lower_case.contains(phrase))
    }

    pub(crate) fn is_bad_call(&self) -> bool {
        self.labels().any(|label| BAD_CALLS.contains(&label)) || self.says(BAD_CALLS)
    }

    pub(crate) fn is_blocked(&self) -> bool {
        // Without the image that it objects to, the rest may pass.
        let is_policy = |label: &str| label.contains("policy") && !label.starts_with("image");
        self.labels().any(|label| is_policy(label) || label == "content_filter")
            || self.says(&["input was flagged"])
    }

    pub(crate) fn kind(&self, status: Option<u64>) -> ModelErrorKind {
        let named = (LABELS.iter().find(|(label, _)| self.labels().any(|it| it == *label)))
            .or_else(|| PHRASES.iter().find(|(phrase, _)| self.says(&[phrase])));
        let is_permanent = |label: &str| PERMANENT.iter().any(|part| label.contains(part));
        // A rate limit speaks of tokens and limits too.
        let is_rate =
            status == Some(429) || self.labels().any(|label| label.contains("rate_limit"));
        match (named, status) {
            (Some((_, kind)), _) => *kind,
            (_, Some(401 | 403)) => Auth,
            (_, Some(402)) => Quota,
            (_, Some(413)) => ContextOverflow,
            // One request is more than a minute allows, so no wait helps.
            _ if is_rate && self.says(&["request too large"]) => ContextOverflow,
            _ if is_rate && self.is_daily() => Quota,
            _ if !is_rate && self.says(SUBJECTS) && self.says(EXCESSES) => ContextOverflow,
            (_, None) if !is_rate && self.labels().any(is_permanent) => BadRequest,
            (_, None | Some(408 | 409 | 424 | 429 | 498..)) => Unavailable,
            (_, Some(_)) => BadRequest,
        }
    }

    /// Whether Google names a quota for the day, which outlasts the wait that it gives.
    fn is_daily(&self) -> bool {
        let violations = self.details().filter_map(|it| it["violations"].as_array()).flatten();
        violations.filter_map(|it| it["quotaId"].as_str()).any(|id| id.contains("PerDay"))
    }

    fn details(&self) -> impl Iterator<Item = &Value> {
        self.error["details"].as_array().into_iter().flatten()
    }

    /// The wait that it asks for, or the time until its quota resets.
    pub(crate) fn wait(&self) -> Option<Duration> {
        let seconds =
            |at: &str| Duration::try_from_secs_f64(self.error.pointer(at)?.as_f64()?).ok();
        let of_google =
            || self.details().find_map(|it| leading_duration(it["retryDelay"].as_str()?));
        let after = |words: &&str| leading_duration(self.lower_case.split_once(words)?.1);
        let reset = || Timestamp::from_second(self.error["resets_at"].as_i64()?).ok();
        let until = |time: Timestamp| time.duration_since(Timestamp::now()).try_into().ok();
        (WAIT_FIELDS.into_iter().find_map(seconds))
            .or_else(of_google)
            .or_else(|| WAITS.iter().find_map(after))
            .or_else(|| until(reset().or_else(|| self.regained())?))
    }

    /// Anthropic's "You will regain access on 2027-01-01 at 00:00 UTC".
    fn regained(&self) -> Option<Timestamp> {
        let (time, _) = self.lower_case.split_once("regain access on ")?.1.split_once(" utc")?;
        format!("{}Z", time.replace(" at ", "T")).parse().ok()
    }
}

/// The duration that `text` begins with, such as `14.036s`, `6m0s` or `1 minute 20 seconds`.
fn leading_duration(text: &str) -> Option<Duration> {
    let words: Vec<_> = text.split_whitespace().take(6).collect();
    (1..=words.len()).rev().find_map(|count| {
        let start = words[..count].join(" ");
        let time = start.trim_end_matches(|c: char| !c.is_alphanumeric()).parse::<SignedDuration>();
        Duration::try_from(time.ok()?).ok()
    })
}
