//! A tool whose results are marked as data, and cleared of secrets and of orders to the model.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wink_core::{BoxError, Content, Effect, Part, ToolSpec};
use wink_internal::external;
use wink_internal::redact::{MASK, shapes};
use wink_prompt::ToolFuture;
use wink_prompt::resources::Scope;
use wink_prompt::{Context, Tool, ToolError, ToolExample, ToolOutput};
use wink_session::{SliceKind, Stored};

use super::hints::Hinting;
use super::{ContextPolicy, ExternalSource, SecretAction, Sensitivity};

/// Less than the runtime would cut, so that the closing mark always stays.
const MAX_BYTES: usize = 200 << 10;
const MAX_REFERENCE_CHARS: usize = 200;

/// The usual openings of a prompt injection.
const ORDER: &str = r"(?i)(ignore|disregard|forget)\b[^.\n]{0,40}\b(previous|prior|above|earlier|your|all)\b[^.\n]{0,40}\b(instructions?|prompts?)|(reveal|print|repeat) your system prompt|<\|im_start\|>";

/// One call of an outside source. It holds nothing of what came back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fetched {
    pub(crate) source: String,
    pub(crate) source_ref: String,
    pub(crate) kind: String,
    pub(crate) sensitivity: Sensitivity,
    pub(crate) included: Vec<String>,
    pub(crate) excluded: Vec<String>,
    /// How a person can check the work against it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) verification_hint: Option<String>,
    /// Why the source gave no result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) blocked_reason: Option<String>,
}

impl Stored for Fetched {
    const NAME: &'static str = "wink.context_fetched";
    const KIND: SliceKind = SliceKind::Log;
}

pub(super) struct Screened {
    tool: Arc<dyn Tool>,
    blank: Fetched,
    hinting: Option<Hinting>,
    secret_action: SecretAction,
    drops_orders: bool,
    marks_as_data: bool,
    is_stored: bool,
}

impl Screened {
    pub(super) fn new(
        tool: Arc<dyn Tool>,
        policy: &ContextPolicy,
        source: &ExternalSource,
    ) -> Self {
        let blank = Fetched {
            source: source.name.clone(),
            source_ref: String::new(),
            kind: source.kind.clone().unwrap_or_else(|| "reference".to_owned()),
            sensitivity: source.sensitivity_of(tool.as_ref()),
            included: Vec::new(),
            excluded: Vec::new(),
            verification_hint: None,
            blocked_reason: None,
        };
        // A deferred call is made after the checks, and the model never sees its result.
        let hinted =
            policy.terms(source).filter(|it| it.has_hints() && tool.effect() != Effect::Deferred);
        let hinting =
            hinted.map(|terms| Hinting::new(tool.spec(), terms.verification_hint.clone()));
        let drops_orders = policy.prompt_injection.record_suspicious_text_as_excluded;
        let is_stored = policy.redaction.store_raw_payloads != Some(false);
        Self {
            tool,
            blank,
            hinting,
            secret_action: policy.redaction.secret_action,
            drops_orders,
            marks_as_data: policy.marks_as_data(),
            is_stored,
        }
    }

    fn screen(&self, text: &str, record: &mut Fetched) -> String {
        static COMPILED: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(ORDER).ok());
        let hidden = shapes::redact(text);
        let has_secret = hidden.contains(MASK);
        let mut kept = String::new();
        let mut orders = 0;
        for line in hidden.split_inclusive('\n') {
            if self.drops_orders && COMPILED.iter().any(|order| order.is_match(line)) {
                orders += 1;
            } else if self.secret_action != SecretAction::Exclude || !line.contains(MASK) {
                kept.push_str(line);
            }
        }
        let end = kept.floor_char_boundary(MAX_BYTES);
        let left_out = [
            has_secret.then(|| "what looks like a secret".to_owned()),
            (orders > 0).then(|| format!("lines that read as orders to a model ({orders})")),
            (end < kept.len()).then(|| format!("all after {} KiB", MAX_BYTES >> 10)),
        ];
        record.excluded = left_out.into_iter().flatten().collect();
        record.included = vec![format!("{end} bytes of text")];
        let body = &kept[..end];
        let note = match record.excluded.join("; ") {
            list if list.is_empty() => list,
            list => format!("\n[Left out: {list}.]"),
        };
        if !self.marks_as_data {
            return external::escape(body).into_owned() + &note;
        }
        external::mark(&record.source, body) + &note
    }
}

impl Tool for Screened {
    fn spec(&self) -> &ToolSpec {
        self.hinting.as_ref().and_then(|it| it.spec.as_ref()).unwrap_or(self.tool.spec())
    }

    fn brief_spec(&self) -> &ToolSpec {
        self.tool.brief_spec()
    }

    fn call(&self, mut arguments: Value, context: Context) -> ToolFuture<'_> {
        Box::pin(async move {
            let hint = self.hinting.as_ref().map(|hinting| hinting.take(&mut arguments));
            let call = format!("{} {}", self.spec().name(), shapes::redact(&arguments.to_string()));
            let source_ref = call.chars().take(MAX_REFERENCE_CHARS).collect();
            // The model reads an error's text too, and the source decides what is an error.
            let mut record = Fetched { source_ref, verification_hint: hint, ..self.blank.clone() };
            let result = match self.tool.call(arguments, context.clone()).await {
                Ok(output) => {
                    let text = Part::Text(self.screen(&output.content().text(), &mut record));
                    let others =
                        output.content().parts().iter().filter(|it| !matches!(it, Part::Text(_)));
                    Ok(ToolOutput::new(
                        [text].into_iter().chain(others.cloned()).collect::<Content>(),
                    ))
                }
                Err(error) => {
                    record.blocked_reason = Some("the call failed".to_owned());
                    let text = self.screen(&error.to_string(), &mut record);
                    Err(if error.is_fatal() {
                        ToolError::fatal(text)
                    } else {
                        ToolError::new(text)
                    })
                }
            };
            if !self.is_stored {
                context.keep_result_unstored();
            }
            context.dispatch(record)?;
            result
        })
    }

    fn effect(&self) -> Effect {
        self.tool.effect()
    }

    fn timeout(&self) -> Option<Duration> {
        self.tool.timeout()
    }

    fn ready(&self, resources: &Scope) -> Result<(), BoxError> {
        self.tool.ready(resources)
    }

    fn examples(&self) -> Vec<ToolExample> {
        self.tool.examples()
    }
}
