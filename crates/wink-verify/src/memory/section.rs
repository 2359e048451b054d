//! Memory in a prompt: the approved entries, and the tool that proposes one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_core::Effect;
use wink_internal::redact::shapes;
use wink_prompt::{Context, Section, ToolError, Toolset, tool};
use wink_session::{Snapshot, Stored};

use super::{Memory, MemoryProposal, MemoryStatus};
use crate::words::bullets;
use crate::{ContextEntry, Result};

const MAX_PROPOSALS: usize = 20;
const ABOUT: &str = "If you learn something that will matter in later tasks, propose it with \
    `remember`. A person decides whether it is kept.";
const PURPOSE: &str = "Propose something for later runs to remember. A person must approve it.";
const ASKS_FOR_REASONS: &str = "They need to know why it is reusable and what you left out: call \
    `remember` once more with the same `text`, and with `reusable_because` and `left_out`.";

/// What memory held when a run began.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Recalled {
    approved: Vec<Approved>,
    /// How many entries were not approved.
    withheld: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Approved {
    id: String,
    kind: String,
    text: String,
}

impl Stored for Recalled {
    const NAME: &'static str = "wink.memory_recalled";
}

impl Recalled {
    pub(crate) fn context(&self) -> impl Iterator<Item = ContextEntry> {
        let given = self.approved.iter().map(|entry| {
            ContextEntry::included("memory", &entry.id, "It is approved.")
                .with_bytes(entry.text.len())
        });
        let reason = format!("Entries that are not approved: {}.", self.withheld);
        let others = ContextEntry::excluded("memory", "candidate and rejected entries", reason);
        given.chain((self.withheld > 0).then_some(others))
    }
}

/// The id of a candidate that a run proposed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proposed(pub(crate) String);

impl Stored for Proposed {
    const NAME: &'static str = "wink.memory_proposed";
}

#[derive(Deserialize, JsonSchema)]
struct Remember {
    /// One short fact that stands on its own. No secrets, logs or details of this task alone.
    text: String,
    /// lesson (the default), preference or mistake.
    kind: Option<String>,
    /// Always give this: why it will matter in other tasks, in one sentence.
    reusable_because: Option<String>,
    /// Always give this: the kinds of private or one-off detail that you kept out of the text, without repeating them, or "nothing".
    left_out: Option<String>,
}

/// The arguments by which stored runs know the tool, so they must never change.
fn brief_schema() -> Value {
    let text =
        "One short fact that stands on its own. No secrets, logs or details of this task alone.";
    let kind = "lesson (the default), preference or mistake.";
    json!({
        "type": "object",
        "properties": {
            "text": {"type": "string", "description": text},
            "kind": {"type": ["string", "null"], "description": kind},
        },
        "required": ["text"],
        "additionalProperties": false,
    })
}

impl Memory {
    /// The section `memory`, with the tool `remember(text, kind?, reusable_because?, left_out?)`. It
    /// shows the entries that are approved when a run starts, and a resumption or a replay sees those
    /// same ones.
    pub fn section(&self) -> Section {
        let (reader, writer) = (self.clone(), self.clone());
        let remember = tool(super::TOOL, PURPOSE, move |entry: Remember, context: Context| {
            let memory = writer.clone();
            async move { context.blocking(move |context| memory.remember(entry, context)).await }
        });
        let remember = remember.with_brief_spec(PURPOSE, brief_schema());
        let tools = Toolset::new().tool(remember.with_effect(Effect::Idempotent));
        Section::new("memory", "Memory", ABOUT)
            .body_from(body)
            .tools(tools.seed(move || Ok(reader.recall()?)).accepts_overrides(false))
            .accepts_overrides(false)
    }

    fn recall(&self) -> Result<Recalled> {
        let (approved, others): (Vec<_>, Vec<_>) =
            self.entries()?.into_iter().partition(|it| it.status == MemoryStatus::Approved);
        self.check_room(approved.iter())?;
        let approved = approved.into_iter().map(|it| Approved {
            id: it.id,
            kind: it.kind,
            text: shapes::redact(&it.text),
        });
        Ok(Recalled { approved: approved.collect(), withheld: others.len() })
    }

    fn remember(&self, entry: Remember, context: &Context) -> Result<String, ToolError> {
        let Remember { text, kind, reusable_because, left_out } = entry;
        let proposed = context.state().slice::<Proposed>().to_vec();
        let id = super::id_of(&text);
        let is_repeat = proposed.iter().any(|earlier| earlier.0 == id);
        if proposed.len() >= MAX_PROPOSALS && !is_repeat {
            return Err(
                format!("A run may propose {MAX_PROPOSALS} entries. Go on without more.").into()
            );
        }
        let evidence: Vec<_> = context.run_id().iter().map(|id| format!("run:{id}")).collect();
        let proposal = MemoryProposal { text, kind, reusable_because, left_out, evidence };
        let entry = self.add_candidate(&proposal)?;
        match entry.status {
            MemoryStatus::Candidate => {
                let said =
                    format!("Proposed as {}. It is kept only if a person approves it.", entry.id);
                if is_repeat {
                    return Ok(said);
                }
                context.dispatch(Proposed(entry.id.clone()))?;
                let has_reasons = entry.reusable_because.is_some() && entry.left_out.is_some();
                let can_add = !has_reasons && entry.evidence == proposal.evidence;
                Ok(if can_add { format!("{said} {ASKS_FOR_REASONS}") } else { said })
            }
            MemoryStatus::Approved => Ok("That is remembered already.".to_owned()),
            MemoryStatus::Rejected => {
                Err("A person has rejected that. Do not propose it again.".into())
            }
        }
    }
}

fn body(state: &Snapshot) -> Option<String> {
    let approved = &state.latest::<Recalled>()?.approved;
    let list = bullets(approved.iter().map(|entry| format!("({}) {}", entry.kind, entry.text)));
    (!approved.is_empty()).then(|| format!("A person has approved these:\n{list}\n\n{ABOUT}"))
}
