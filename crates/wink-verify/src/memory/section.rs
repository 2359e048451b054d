//! Memory in a prompt: the approved entries, and the tool that proposes one.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wink_core::Effect;
use wink_internal::redact::shapes;
use wink_prompt::{Context, Section, ToolError, Toolset, tool};
use wink_session::{Snapshot, Stored};

use super::{Memory, MemoryStatus};
use crate::words::{bullets, tokens};
use crate::{ContextEntry, Result};

const MAX_PROPOSALS: usize = 20;
const ABOUT: &str = "If you learn something that will matter in later tasks, propose it with \
    `remember`. A person decides whether it is kept.";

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
        let given = self.approved.iter().map(|entry| ContextEntry {
            tokens: Some(tokens(entry.text.len())),
            ..ContextEntry::included("memory", &entry.id, "It is approved.")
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
}

impl Memory {
    /// The section `memory`, with the tool `remember(text, kind?)`. It shows the entries that are
    /// approved when a run starts, and a resumption or a replay sees those same ones.
    pub fn section(&self) -> Section {
        let (reader, writer) = (self.clone(), self.clone());
        let about = "Propose something for later runs to remember. A person must approve it.";
        let remember = tool(super::TOOL, about, move |entry: Remember, context: Context| {
            let memory = writer.clone();
            async move { context.blocking(move |context| memory.remember(&entry, context)).await }
        });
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

    fn remember(&self, entry: &Remember, context: &Context) -> Result<String, ToolError> {
        if context.state().slice::<Proposed>().len() >= MAX_PROPOSALS {
            return Err(
                format!("A run may propose {MAX_PROPOSALS} entries. Go on without more.").into()
            );
        }
        let evidence: Vec<_> = context.run_id().iter().map(|id| format!("run:{id}")).collect();
        let entry = self.propose(&entry.text, entry.kind.as_deref(), &evidence)?;
        match entry.status {
            MemoryStatus::Candidate => {
                context.dispatch(Proposed(entry.id.clone()))?;
                Ok(format!("Proposed as {}. It is kept only if a person approves it.", entry.id))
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
