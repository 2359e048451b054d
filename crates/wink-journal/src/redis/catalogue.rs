//! Creating, listing and deleting runs, which touch keys in several slots.
//!
//! A run is entered in the indexes, then written, and then given its id. It exists only from that
//! last step, and until the first step of its deletion. So a crash in between leaves at most
//! something that nothing leads to, or an entry that a listing skips.

use futures_util::future::try_join_all;
use wink_core::RunId;

use super::link::Script;
use super::records::Contents;
use super::runs::{NOTHING, RunLocation, Runs};
use crate::{Append, Listing, Query, Result, SpendCount, StoreError};

static INDEX: Script = Script::new(include_str!("index.lua"));

const PAGE: usize = 500;

impl Runs {
    fn index(&self, parent: Option<&RunId>) -> String {
        parent.map_or_else(|| self.0.key("runs"), |it| self.0.key(format_args!("children:{it}")))
    }

    fn indexes(&self, parent: Option<&RunId>) -> Vec<String> {
        [None].into_iter().chain(parent.map(Some)).map(|parent| self.index(parent)).collect()
    }

    pub(super) async fn create(&self, append: &Append) -> Result<()> {
        let run = &append.run;
        let parent = append.parent.as_ref();
        let (stale, None) = self.find(run).await? else {
            return Err(StoreError::Exists(run.clone()));
        };
        let from = match parent {
            Some(parent) => self.find(parent).await?.0,
            None => RunLocation::default(),
        };
        let family = from.family().unwrap_or(parent.unwrap_or(run).as_str());
        let home = RunLocation::new(family, &self.0.token());
        let is_new_hold = self.begin_hold(run, append.epoch).await?;
        for index in self.indexes(parent) {
            let entered = self.0.run::<()>(&INDEX, &[index], &entry(run, &home)).await;
            entered?;
        }

        let lineage = (parent.map_or("", RunId::as_str), &from.0);
        let args = (&stale.0, lineage, append.epoch.0, append.seq, Contents(append));
        let mut answer = self.call(family, "create", (run, &home), &args).await?;
        if answer.status == "ok" && family != run.as_str() {
            answer = self.call(run.as_str(), "name", (run, &home), &stale.0).await?;
        }
        if answer.status != "ok" {
            self.visit("delete", (run, &home), &true).await?;
            self.unlist(run, &home, parent).await?;
            if is_new_hold {
                self.cancel_hold(run, append.epoch).await?;
            }
        }
        self.accept(parent.filter(|_| answer.status != "exists").unwrap_or(run), answer)
    }

    pub(super) async fn delete(&self, run: &RunId) -> Result<()> {
        let (home, listing) = self.find(run).await?;
        let parent = listing.ok_or_else(|| StoreError::NotFound(run.clone()))?.parent;
        self.accept::<()>(run, self.visit("delete", (run, &home), &false).await?)?;
        self.call(run.as_str(), "unname", (run, &home), NOTHING).await?;
        self.unlist(run, &home, parent.as_ref()).await?;
        // Counting nothing takes it off the uncounted runs.
        self.count(&SpendCount::new(run.clone())).await
    }

    async fn unlist(&self, run: &RunId, home: &RunLocation, parent: Option<&RunId>) -> Result<()> {
        for index in self.indexes(parent) {
            let remove = redis::cmd("ZREM").arg(&index).arg(entry(run, home)).take();
            self.0.send::<()>(&index, remove).await?;
        }
        Ok(())
    }

    pub(super) async fn list(&self, query: Query) -> Result<Vec<Listing>> {
        let limit = query.limit.map_or(usize::MAX, |limit| limit as usize);
        if let Some(run) = &query.run {
            let found = self.find(run).await?.1.into_iter();
            let wanted = found.filter(|it| query.parent.is_none() || it.parent == query.parent);
            return Ok(wanted.take(limit).collect());
        }
        let mut listings = Vec::new();
        let mut below = "+inf".to_owned();
        while listings.len() < limit {
            let size = PAGE.min(limit - listings.len());
            let page = self.page(query.parent.as_ref(), &below, size).await?;
            let Some((_, last)) = page.last() else { break };
            below = format!("({last}");
            let found = try_join_all(page.iter().map(|(entry, _)| self.listed(entry))).await?;
            listings.extend(found.into_iter().flatten());
        }
        Ok(listings)
    }

    /// At most `size` entries of an index with their scores, from the bound `from` downwards.
    pub(super) async fn page(
        &self,
        parent: Option<&RunId>,
        from: &str,
        size: usize,
    ) -> Result<Vec<(String, u64)>> {
        let index = self.index(parent);
        let range = (&index, from, "-inf", "WITHSCORES", "LIMIT", 0, size);
        Ok(self.0.send(&index, redis::cmd("ZREVRANGEBYSCORE").arg(range).take()).await?)
    }

    async fn listed(&self, indexed: &str) -> Result<Option<Listing>> {
        let Some(Ok(run)) = indexed.split(' ').next().map(str::parse) else { return Ok(None) };
        let (home, listing) = self.find(&run).await?;
        Ok(listing.filter(|_| entry(&run, &home) == indexed))
    }
}

fn entry(run: &RunId, home: &RunLocation) -> String {
    format!("{run} {}", home.branch())
}
