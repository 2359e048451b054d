//! The record of how far each deferred call has got.
//!
//! A run shares its earlier calls with its forks, and any of them may be applied. So a call stands at
//! the latest mark that any run of that family has for it. Marks are also copied to the others,
//! so that they outlast a deletion and go with an export.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::RunId;
use wink_journal::{Claim, Store};

use super::family::{DELETED, Family, Searched, deleted_relatives};
use super::{DeferredCall, DeferredStatus};
use crate::catalogue::listing;
use crate::journal::{Entry, Writer};
use crate::stored::annotations;
use crate::{ReadError, StoredRun};

/// Of two marks with one serial number, the later of these holds. The serde form is permanent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Progress {
    #[default]
    Queued,
    Failed,
    Skipped,
    /// Written before the tool runs. If nothing follows it, the process was killed.
    Started,
    /// An apply has reported that the outcome is unknown.
    InDoubt,
    Performed,
}

impl Progress {
    pub(super) fn status(self) -> DeferredStatus {
        match self {
            Self::Queued => DeferredStatus::Queued,
            Self::Failed => DeferredStatus::Failed,
            Self::Skipped => DeferredStatus::Skipped,
            Self::Started | Self::InDoubt => DeferredStatus::InDoubt,
            Self::Performed => DeferredStatus::Performed,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) progress: Progress,
    /// One more than that of the mark that it follows, in whichever run that was.
    pub(super) serial: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<String>,
}

impl Mark {
    /// The mark that follows this one.
    pub(super) fn then(&self, progress: Progress) -> Self {
        Self { progress, serial: self.serial.saturating_add(1), result: None }
    }

    /// Nothing undoes a call that was performed.
    pub(super) fn overrides(&self, other: &Self) -> bool {
        let rank = |it: &Self| (it.progress == Progress::Performed, it.serial, it.progress);
        rank(self) > rank(other)
    }

    /// That of `run` itself. One that cannot be read may have been anything, and so is in doubt.
    pub(super) fn of(run: &StoredRun, key: &str) -> Self {
        let read =
            |mark| Self::deserialize(mark).unwrap_or(Self::default().then(Progress::InDoubt));
        run.annotation(&name(key)).map(read).unwrap_or_default()
    }

    pub(super) fn entry(&self, key: &str) -> Entry {
        annotations::entry(&name(key), json!(self), true)
    }
}

fn name(key: &str) -> String {
    format!("deferred/{key}")
}

/// The latest mark of each call, by its key.
#[derive(Default)]
pub(super) struct Marks {
    latest: HashMap<String, Mark>,
    /// A relative that is performing one of the calls at this moment.
    pub(super) performer: Option<RunId>,
    /// Where the search for relatives looked.
    searched: Vec<Searched>,
}

impl Marks {
    /// Those that `run` and its relatives have for `calls`.
    pub(super) async fn of_family(
        store: &dyn Store,
        run: &StoredRun,
        calls: &[DeferredCall],
    ) -> Result<Self, ReadError> {
        if calls.is_empty() {
            return Ok(Self::default());
        }
        let mut marks = Self::of_relatives(store, run, calls).await?;
        marks.add(run, calls);
        Ok(marks)
    }

    /// Those that the relatives of `run` may have gained for `call`, given that these were its family's.
    pub(super) async fn elsewhere(
        &self,
        store: &dyn Store,
        run: &StoredRun,
        call: &DeferredCall,
    ) -> Result<Self, ReadError> {
        // A search reads every relative and lists all children, which is too much for each call.
        for searched in &self.searched {
            if searched.has_changed(store).await? {
                return Self::of_relatives(store, run, std::slice::from_ref(call)).await;
            }
        }
        Ok(Self::default())
    }

    async fn of_relatives(
        store: &dyn Store,
        run: &StoredRun,
        calls: &[DeferredCall],
    ) -> Result<Self, ReadError> {
        let Family { relatives, searched } = Family::find(store, run, calls).await?;
        let mut marks = Self { searched, ..Self::default() };
        for relative in relatives {
            marks.add(&relative, calls);
            let id = &relative.summary().id;
            let has_started =
                |call: &DeferredCall| Mark::of(&relative, &call.key).progress == Progress::Started;
            if calls.iter().any(has_started) && listing(store, id).await?.is_held {
                marks.performer = Some(id.clone());
            }
        }
        Ok(marks)
    }

    pub(super) fn get(&self, key: &str) -> Mark {
        self.latest.get(key).cloned().unwrap_or_default()
    }

    fn add(&mut self, run: &StoredRun, calls: &[DeferredCall]) {
        for DeferredCall { key, .. } in calls {
            let mark = Mark::of(run, key);
            if mark.overrides(&self.get(key)) {
                self.latest.insert(key.clone(), mark);
            }
        }
    }
}

/// Copies the marks of the run `id` to those of its relatives that are not at work.
pub(super) async fn share(store: &dyn Store, id: &RunId) -> Result<(), ReadError> {
    let run = StoredRun::load(store, id).await?;
    for relative in Family::find(store, &run, &run.deferred_calls()).await?.relatives {
        _ = copy(store, &run, &relative).await;
    }
    Ok(())
}

/// Gives its relatives what they would miss of the run `id`, which is about to be deleted.
pub(crate) async fn hand_over(store: &dyn Store, id: &RunId) -> Result<(), ReadError> {
    // A damaged run can be deleted too.
    let Ok(run) = StoredRun::load_own(store, id).await else { return Ok(()) };
    let relatives = Family::find(store, &run, &run.deferred_calls()).await?.relatives;
    let mut deleted = deleted_relatives(&run);
    let has_forks = relatives.iter().any(|it| it.summary().parent.as_ref() == Some(id));
    deleted.extend((has_forks && run.summary().parent.is_some()).then(|| id.clone()));
    for relative in &relatives {
        copy(store, &run, relative).await?;
        let known = deleted_relatives(relative);
        if !deleted.is_subset(&known) {
            relative.annotate(store, DELETED, json!(&deleted | &known)).await?;
        }
    }
    Ok(())
}

async fn copy(store: &dyn Store, from: &StoredRun, to: &StoredRun) -> Result<(), ReadError> {
    let later = to.events().filter_map(|DeferredCall { key, .. }| {
        let mark = Mark::of(from, &key);
        let is_later = mark.overrides(&Mark::of(to, &key));
        is_later.then(|| annotations::entry(&name(&key), json!(mark), false))
    });
    let later: Vec<_> = later.collect();
    if !later.is_empty() {
        let (mut writer, _) = Writer::claim(store, Claim::new(to.summary().id.clone())).await?;
        let at = writer.summary().updated_at;
        writer.close(&later, at).await?;
    }
    Ok(())
}
