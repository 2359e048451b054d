//! What to do with each playbook, given its record. Nothing here changes a file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde_json::{Value, json};
use wink_core::Digest;
use wink_journal::Store;

use super::usage::{PlaybookRun, runs};
use super::{PlaybookSource, PlaybookUsage, Playbooks, stock};
use crate::words::bullets;
use crate::{Result, Save, VerifyError, files};

/// The uses that it takes to judge a playbook, to give up on one, and to call one unused.
const FEW: usize = 3;
const ENOUGH: usize = 5;
const MANY: usize = 20;
const MAX_HANDLES: usize = 10;
const LESSONS: &str = "Learnt from earlier runs:";
const WOVEN_WITHOUT: &str = "The runs' tasks, files and output.";
const MOVED_WHOLE: &str = "Nothing: the playbook's text is moved whole.";

/// What a review says of a playbook.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// It works.
    Keep,
    /// Improve it, as the same setback keeps coming.
    Weave,
    /// Retire it, as it is unused or mostly fails.
    Frog,
    /// Fold it into another, with which it is always used.
    Merge,
    /// There is too little to go on.
    Observe,
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// The review of one playbook.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recommendation {
    /// Its record.
    pub usage: PlaybookUsage,
    /// What to do.
    pub advice: Advice,
    /// Why.
    pub reason: String,
    /// Handles to its latest runs.
    pub evidence: Vec<String>,
    /// The change that would do it. Its id names that exact change.
    pub save: Option<Save>,
}

/// The review of all playbooks.
#[derive(Debug)]
#[non_exhaustive]
pub struct PlaybookReview {
    /// One for each, by name.
    pub recommendations: Vec<Recommendation>,
    runs: Vec<PlaybookRun>,
}

impl Playbooks {
    /// Reviews each playbook on its [usage](Self::usage).
    ///
    /// # Errors
    ///
    /// Fails if the store cannot list its runs, or a playbook cannot be read.
    pub async fn review(&self, store: &dyn Store) -> Result<PlaybookReview> {
        let runs = runs(store).await?;
        let each = self.tally(&runs).into_iter().map(|usage| {
            let own: Vec<_> = runs.iter().filter(|it| it.playbooks.contains(&usage.id)).collect();
            let evidence: Vec<_> =
                own.iter().take(MAX_HANDLES).map(|it| it.handle.clone()).collect();
            let (advice, reason, mut save) = self.advise(&usage, &own, &runs)?;
            if let Some(save) = &mut save {
                let hash = Digest::of_json(json!([usage.id, save.operation, save.text]));
                (save.id, save.evidence) = (format!("{hash:.10}"), evidence.clone());
                save.reusable_because = Some(reason.clone());
                let left_out = if advice == Advice::Weave { WOVEN_WITHOUT } else { MOVED_WHOLE };
                save.left_out = Some(left_out.to_owned());
            }
            Ok(Recommendation { usage, advice, reason, evidence, save })
        });
        Ok(PlaybookReview { recommendations: each.collect::<Result<_, VerifyError>>()?, runs })
    }

    fn advise(
        &self,
        PlaybookUsage { id, uses, successes, failures, .. }: &PlaybookUsage,
        own: &[&PlaybookRun],
        all: &[PlaybookRun],
    ) -> Result<(Advice, String, Option<Save>)> {
        let body = self.known[id].load(id)?.body;
        let mut setbacks = BTreeMap::<&str, usize>::new();
        for lesson in own.iter().flat_map(|it| &it.friction).filter(|it| !body.contains(*it)) {
            *setbacks.entry(lesson).or_default() += 1;
        }
        setbacks.retain(|_, runs| *runs > 1);
        let is_twin = |other: &&String| {
            let agree =
                |it: &PlaybookRun| it.playbooks.contains(id) == it.playbooks.contains(*other);
            *other < id && *uses >= FEW && all.iter().all(agree)
        };
        let judged = successes + failures;
        Ok(if let Some(runs) = setbacks.values().max() {
            let reason = format!("The same setback came in {runs} of its {uses} runs.");
            let lessons = format!("{LESSONS}\n{}", bullets(setbacks.keys()));
            (Advice::Weave, reason, Some(self.extend("weave playbook", id, &lessons)?))
        } else if *uses == 0 && all.len() >= MANY && stock::PLAYBOOKS.iter().all(|it| it.0 != id) {
            let reason = format!("None of the latest {} runs was given it.", all.len());
            (Advice::Frog, reason, Some(self.retire(None, id, &body)?))
        } else if judged >= ENOUGH && successes * 4 < judged {
            let reason = format!(
                "Only {successes} of {judged} runs succeeded, and no new advice follows from them."
            );
            (Advice::Frog, reason, Some(self.retire(None, id, &body)?))
        } else if let Some(other) = self.known.keys().find(is_twin) {
            let reason = format!("It is used exactly when `{other}` is, in all {uses} runs.");
            let text = body.trim().trim_start_matches("# ");
            let merged = self.extend("merge playbook", other, text)?;
            (Advice::Merge, reason, Some(self.retire(Some(merged), id, &body)?))
        } else if judged >= FEW && successes * 2 > judged {
            (Advice::Keep, format!("{successes} of {judged} runs succeeded."), None)
        } else {
            let reason = if judged == 0 {
                "No run has succeeded or failed with it yet.".to_owned()
            } else {
                let runs = wink_internal::text::counted(judged, "run");
                format!("{successes} of {runs} succeeded, which says too little.")
            };
            (Advice::Observe, reason, None)
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        match &self.known[name] {
            PlaybookSource::File(path) => path.clone(),
            PlaybookSource::BuiltIn(_) => self.pages.join(format!("{name}.md")),
        }
    }

    /// The save that adds `text` to the playbook `name`.
    fn extend(&self, operation: &str, name: &str, text: &str) -> Result<Save> {
        let path = self.path(name);
        let body = self.known[name].load(name)?.body;
        let mut save = Save::new(&self.folder, operation, path.clone(), text);
        "delete those lines from the end of that file".clone_into(&mut save.undo);
        save.setting(&path, Some(&format!("{}\n\n{text}\n", body.trim_end())))
    }

    /// The save that retires the playbook `name`, after what `earlier` does.
    fn retire(&self, earlier: Option<Save>, name: &str, body: &str) -> Result<Save> {
        let path = self.path(name);
        let retired = self.pages.join(format!("retired/{name}.md"));
        let back = format!("move {} back to {}", retired.display(), path.display());
        let mut save = earlier.unwrap_or_else(|| {
            Save::new(&self.folder, "retire playbook", retired.clone(), body.trim())
        });
        save.undo = if save.undo.is_empty() { back } else { format!("{}, and {back}", save.undo) };
        save.setting(&retired, Some(body))?.setting(&path, None)
    }
}

impl PlaybookReview {
    /// In the format of Tink's harness lifecycle summary. A recommendation's change is its `save`.
    pub fn to_json(&self) -> Value {
        let mut pairs = BTreeMap::<_, usize>::new();
        let runs = &self.runs;
        for used in runs.iter().map(|it| &it.playbooks) {
            for pair in
                used.iter().flat_map(|a| used.iter().filter(move |b| a < *b).map(move |b| (a, b)))
            {
                *pairs.entry(pair).or_default() += 1;
            }
        }
        let edge =
            |((a, b), count)| json!({"source": a, "target": b, "type": "co_used", "count": count});
        let node = |it: &Recommendation| json!({"id": it.usage.id, "type": "harness", "label": it.usage.id});
        let event = |it: &PlaybookRun| {
            let date = files::date(it.at);
            json!({"date": date, "source": it.handle, "status": it.status, "outcome": it.ending, "harnesses": it.playbooks})
        };
        let [from, to] = [runs.last(), runs.first()].map(|it| Some(files::date(it?.at)));
        json!({
            "generated_at": files::now(),
            "run_window": {"from": from, "to": to, "run_count": runs.len()},
            "sources": ["journal"],
            "harnesses": self.recommendations.iter().map(Recommendation::to_json).collect::<Value>(),
            "graph": {
                "nodes": self.recommendations.iter().map(node).collect::<Value>(),
                "edges": pairs.into_iter().map(edge).collect::<Value>(),
            },
            "timeline": runs.iter().map(event).collect::<Value>(),
        })
    }
}

impl Recommendation {
    fn to_json(&self) -> Value {
        let suffix =
            if matches!(self.advice, Advice::Frog | Advice::Merge) { "_candidate" } else { "" };
        json!({
            "id": self.usage.id,
            "signals": self.usage,
            "recommendation": format!("{}{suffix}", self.advice),
            "confidence": match self.usage.uses {
                ..FEW => "low",
                FEW..MANY => "medium",
                _ => "high",
            },
            "reason": self.reason,
            "evidence_handles": self.evidence,
            "save": self.save,
        })
    }
}
