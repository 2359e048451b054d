//! Claiming a run, letting go of it, and noticing that it was taken over.

use wink_core::RunId;

use super::db::{Db, Run};
use super::fault::DbResult;
use crate::watch::Watch;
use crate::{Claim, Epoch, StoreError};

impl Db {
    /// `run`, unless a live writer holds it.
    pub(super) fn free(&self, run: &RunId) -> DbResult<Run> {
        let found = self.run(run)?;
        if found.held && self.live.is_alive(&found.holder) {
            return Err(StoreError::Held(run.clone()).into());
        }
        Ok(found)
    }

    pub(super) fn claim(&self, claim: &Claim) -> DbResult<Epoch> {
        let find = || if claim.take_over { self.run(&claim.run) } else { self.free(&claim.run) };
        // Looking first answers at once, even if the holder was stopped in the middle of a write.
        find()?;
        self.writing(|| {
            let run = find()?;
            let epoch = Epoch(run.epoch.0.wrapping_add(1));
            self.live.announce()?;
            let sql = "UPDATE runs SET epoch = ?, holder = ?, held = 1 WHERE key = ?";
            self.execute(sql, (epoch.0, self.live.name(), run.key))?;
            if run.held {
                self.execute("UPDATE takeovers SET count = count + 1", [])?;
            }
            Ok(epoch)
        })
    }

    pub(super) fn release(&self, run: &RunId, epoch: Epoch) -> DbResult<()> {
        let sql = "UPDATE runs SET held = 0 WHERE id = ? AND epoch = ? AND holder = ? AND held";
        self.execute(sql, (run.as_str(), epoch.0, self.live.name())).map(drop)
    }
}

/// The watches of one handle. However many they are, a poll reads one number, and looks at the
/// runs only if some run has been taken over since the last.
#[derive(Default)]
pub(super) struct Watches {
    /// Each with whether its run has been seen, for then a missing run is a deleted one.
    all: Vec<(Watch, bool)>,
    takeovers: Option<(i64,)>,
}

impl Watches {
    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub(super) fn add(&mut self, db: &Db, watch: Watch, was_seen: bool) {
        match db.find(&watch.run) {
            Ok(Some(run)) if run.epoch == watch.epoch && run.holder == db.live.name() => {
                self.all.push((watch, true));
            }
            Ok(Some(_)) => watch.fire(),
            Ok(None) if was_seen => watch.fire(),
            Ok(None) | Err(_) => self.all.push((watch, was_seen)),
        }
    }

    pub(super) fn poll(&mut self, db: &Db) {
        self.all.retain(|(watch, _)| !watch.is_abandoned());
        let Ok(takeovers) = db.row("SELECT count FROM takeovers", []) else { return };
        if std::mem::replace(&mut self.takeovers, takeovers) != takeovers {
            for (watch, was_seen) in std::mem::take(&mut self.all) {
                self.add(db, watch, was_seen);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dropped_watch_ends_the_polling() {
        let folder = tempfile::tempdir().unwrap();
        let db = Db::open(folder.path().join("db")).unwrap();
        let mut watches = Watches::default();
        let (watch, future) = Watch::new(&"a".parse().unwrap(), Epoch::FIRST);
        watches.add(&db, watch, false);
        watches.poll(&db);
        assert!(!watches.is_empty());
        drop(future);
        watches.poll(&db);
        assert!(watches.is_empty());
    }
}
