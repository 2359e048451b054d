//! What a run was given and what it was not: read from its journal, and written out.

use serde_json::{Map, Value, json};
use wink_core::Part;
use wink_internal::redact::shapes;
use wink_internal::text::text_of;
use wink_runtime::StoredRun;
use wink_session::Snapshot;
use wink_tools::{FolderInstructions, RootInstructions};

use super::Evidence;
use crate::context::Considered;
use crate::external::Fetched;
use crate::memory::Recalled;
use crate::words::{bullets, excerpt, headed};
use crate::{ContextEntry, Contract, files};

const INSTRUCTIONS: &str = "AGENTS.md";
const MAX_TASK_CHARS: usize = 2000;
const MAX_LABEL_CHARS: usize = 120;

/// Everything but the results of outside sources.
pub(super) fn entries(run: &StoredRun, state: &Snapshot) -> Vec<ContextEntry> {
    let root = run.logged().map(|(_, RootInstructions(text))| match text.len() {
        0 => ContextEntry::excluded("instructions", INSTRUCTIONS, "The project has no such file."),
        bytes => {
            ContextEntry::included("instructions", INSTRUCTIONS, "It is at the project's root.")
                .with_bytes(bytes)
        }
    });
    let considered = state.slice::<Considered>();
    let hidden = state.latest::<Contract>().into_iter().flat_map(|it| &it.forbidden_paths);
    (from_caller(run).into_iter())
        .chain(root)
        .chain(folder_instructions(run))
        .chain(considered.iter().flat_map(|it| it.0.clone()))
        .chain(state.latest::<Recalled>().into_iter().flat_map(Recalled::context))
        .chain(hidden.map(|glob| ContextEntry::excluded("path", glob, "The contract forbids it.")))
        .collect()
}

pub(super) fn folder_instructions(run: &StoredRun) -> impl Iterator<Item = ContextEntry> {
    run.logged().map(|(_, FolderInstructions { folder, text, .. })| {
        let path = format!("{folder}/{INSTRUCTIONS}");
        ContextEntry::included("instructions", &path, "The agent worked in that folder.")
            .with_bytes(text.len())
    })
}

/// Each param and message of `run`, after its name.
pub(super) fn task(run: &StoredRun) -> Map<String, Value> {
    let params = run.params().iter();
    let mut task: Map<_, _> =
        params.map(|(name, it)| (format!("param {name}"), it.clone())).collect();
    for (number, message) in (1..).zip(run.user_messages()) {
        // A first message that has attachments may only repeat a param.
        if let Some(Part::Text(text)) = message.parts().first()
            && run.params().values().all(|param| param != text)
        {
            task.insert(format!("message {number}"), text.as_str().into());
        }
    }
    task
}

fn from_caller(run: &StoredRun) -> Vec<ContextEntry> {
    let task = task(run).into_iter();
    let task = task.map(|(name, _)| ContextEntry::included("task", &name, "The user gave it."));
    let parts = run.user_messages().iter().flat_map(|it| it.parts().iter().enumerate());
    let attachments = parts.filter_map(|(at, part)| {
        let entry =
            |name: &str| ContextEntry::included("attachment", name, "The user attached it.");
        match part {
            Part::Text(_) if at == 0 => None,
            // Only its first line names it, as in "The attached file `notes.txt`:".
            Part::Text(text) => {
                let label = excerpt(text.lines().next().unwrap_or_default(), MAX_LABEL_CHARS);
                Some(entry(label.split('`').nth(1).unwrap_or(&label)).with_bytes(text.len()))
            }
            Part::Document(document) => Some(entry(&document.name)),
            Part::Image(image) => Some(entry(&format!("{} in part {}", image.media_type, at + 1))),
            _ => Some(entry(&format!("part {}", at + 1))),
        }
    });
    task.chain(attachments).collect()
}

impl Evidence {
    /// The text of `context-pack.md`.
    pub(super) fn context_pack(&self) -> String {
        // A secret may be known only by the name of its param.
        let task = shapes::redact_json(self.task.clone().into());
        let task = task.as_object().into_iter().flatten();
        let task =
            task.map(|(name, it)| format!("{name}: {}", excerpt(&text_of(it), MAX_TASK_CHARS)));
        let given = self.context.iter().filter(|it| it.included && it.kind != "task");
        let received = self.fetched.iter().filter(|call| call.blocked_reason.is_none());
        let outside = received.map(|call| {
            let Fetched { source, source_ref, kind, sensitivity, .. } = call;
            let hint = call.verification_hint.iter().map(|hint| format!("\nTo verify it: {hint}"));
            format!("{source} `{source_ref}`: {kind}, {sensitivity}.{}", hint.collect::<String>())
        });
        headed([
            ("## Task\n", bullets(task)),
            ("## Given\n", bullets(given.map(line))),
            ("## Fetched from outside\n", bullets(outside)),
        ])
    }

    /// The text of `excluded-context.md`.
    pub(super) fn exclusions(&self) -> String {
        let unseen = self.context.iter().filter(|entry| !entry.included).map(line);
        let cut = self.fetched.iter().filter_map(|call| {
            let reasons: Vec<_> =
                call.blocked_reason.iter().chain(&call.excluded).cloned().collect();
            let line = format!("external `{}`: {}.", call.source_ref, reasons.join("; "));
            (!reasons.is_empty()).then_some(line)
        });
        bullets(unseen.chain(cut))
    }

    /// In the format of Tink's `context-map.json`.
    pub(super) fn context_map(&self) -> Value {
        let with = |mut entry: Value, key: &str, value: &str| {
            entry[key] = value.into();
            entry
        };
        let entries = |included| -> Value {
            let chosen = self.context.iter().filter(|entry| entry.included == included);
            chosen.map(|entry| with(json!(entry), "confidence", "high")).collect()
        };
        let fetched = self.fetched.iter().map(|it| {
            with(with(json!(it), "reason", "The agent asked for it."), "confidence", "low")
        });
        let signals = self.contract.iter().flat_map(|contract| {
            let risks = contract.risk.iter().map(|risk| ("risk", risk));
            let paths = contract.changed_paths.iter().map(|path| ("changed_path", path));
            [("task_type", &contract.task_type)].into_iter().chain(risks).chain(paths)
        });
        let signal = |(kind, value)| json!({"kind": kind, "value": value, "reason": "The contract states it."});
        json!({
            "task": {
                "summary": self.goal(),
                "type": self.contract.as_ref().map_or("unknown", |it| &it.task_type),
                "harnesses": self.given("playbook").chain(self.given("draft")).collect::<Vec<_>>(),
            },
            "included": entries(true),
            "excluded": entries(false),
            "signals": signals.map(signal).collect::<Value>(),
            "external_context": fetched.collect::<Value>(),
            "generated_at": files::now(),
        })
    }
}

fn line(entry: &ContextEntry) -> String {
    format!("{} `{}`: {}", entry.kind, entry.source, entry.reason)
}
