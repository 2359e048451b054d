//! The record of how far each deferred call has got.
//!
//! A run shares its earlier calls with its forks, and any of them may be applied. So a call stands at
//! the latest mark that any run of that family has for it. Marks are also copied to the others,
//! so that they outlast a deletion and go with an export.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_core::RunId;
use wink_journal::{Claim, Query, Store};

use super::{DeferredCall, DeferredStatus};
use crate::catalogue::listing;
use crate::journal::{Entry, Writer};
use crate::stored::annotations;
use crate::{ReadError, StoredRun, list_runs};

/// The annotation that names a run's deleted relatives, whose forks may be reachable by no other way.
const DELETED: &str = "deleted_relatives";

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
    /// Set if the run is no fork and has no relatives. It holds the newest run below it at that time, if
    /// there was one. While that stays the newest, nobody has forked the run.
    alone: Option<Vec<RunId>>,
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

    /// Those that only the relatives of `run` have for `call` by now, given that these were its family's.
    pub(super) async fn elsewhere(
        &self,
        store: &dyn Store,
        run: &StoredRun,
        call: &DeferredCall,
    ) -> Result<Self, ReadError> {
        // A search lists all its children, which is too much for each call of a long flow.
        if self.alone.is_some() && self.alone == Some(newest_below(store, run).await?) {
            return Ok(Self::default());
        }
        Self::of_relatives(store, run, std::slice::from_ref(call)).await
    }

    async fn of_relatives(
        store: &dyn Store,
        run: &StoredRun,
        calls: &[DeferredCall],
    ) -> Result<Self, ReadError> {
        let newest = newest_below(store, run).await?;
        let relatives = relatives(store, run, calls).await?;
        let is_alone = relatives.is_empty()
            && run.summary().parent.is_none()
            && deleted_relatives(run).is_empty();
        let mut marks = Self { alone: is_alone.then_some(newest), ..Self::default() };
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

/// The newest child or fork of `run`, if it has one.
async fn newest_below(store: &dyn Store, run: &StoredRun) -> Result<Vec<RunId>, ReadError> {
    let mut query = Query::default();
    (query.parent, query.limit) = (Some(run.summary().id.clone()), Some(1));
    Ok(store.list(query).await?.into_iter().map(|listing| listing.run).collect())
}

/// The runs that may share `calls` with `run`: its original, its forks, and theirs.
async fn relatives(
    store: &dyn Store,
    run: &StoredRun,
    calls: &[DeferredCall],
) -> Result<Vec<StoredRun>, ReadError> {
    let own = run.summary();
    let mut found = Vec::new();
    if calls.is_empty() || own.child.is_some() {
        return Ok(found);
    }
    let mut seen = HashSet::new();
    // A call names the run that made it, which still ties forks together after a deletion.
    let mut pending: Vec<_> = calls.iter().map(|call| call.run.clone()).collect();
    pending.extend(own.parent.iter().chain([&own.id]).cloned().chain(deleted_relatives(run)));
    while let Some(id) = pending.pop() {
        if !seen.insert(id.clone()) {
            continue;
        }
        if id != own.id {
            match StoredRun::load_own(store, &id).await {
                Ok(child) if child.summary().child.is_some() => {
                    pending.extend(child.summary().parent.clone());
                    continue;
                }
                Ok(relative) => {
                    pending.extend(relative.summary().parent.clone());
                    pending.extend(deleted_relatives(&relative));
                    found.push(relative);
                }
                Err(error) if error.is_not_found() => {}
                Err(error) => return Err(error),
            }
        }
        let mut query = Query::default();
        query.parent = Some(id);
        let below = list_runs(store, query).await?.into_iter().flatten();
        pending.extend(below.filter(|run| run.child.is_none()).map(|fork| fork.id));
    }
    Ok(found)
}

fn deleted_relatives(run: &StoredRun) -> BTreeSet<RunId> {
    run.annotation(DELETED).and_then(|ids| BTreeSet::deserialize(ids).ok()).unwrap_or_default()
}

/// Copies the marks of the run `id` to those of its relatives that are not at work.
pub(super) async fn share(store: &dyn Store, id: &RunId) -> Result<(), ReadError> {
    let run = StoredRun::load(store, id).await?;
    for relative in relatives(store, &run, &run.deferred_calls()).await? {
        _ = copy(store, &run, &relative).await;
    }
    Ok(())
}

/// Gives its relatives what they would miss of the run `id`, which is about to be deleted.
pub(crate) async fn hand_over(store: &dyn Store, id: &RunId) -> Result<(), ReadError> {
    // A damaged run can be deleted too.
    let Ok(run) = StoredRun::load_own(store, id).await else { return Ok(()) };
    let relatives = relatives(store, &run, &run.deferred_calls()).await?;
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
