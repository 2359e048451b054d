//! Putting a run's files on a branch, in one commit, without losing anybody else's work.
//!
//! The run's checks saw its staged files over the commit that it mounted. A commit of that tree is
//! added only to a tip that differs from it by the run's undelivered work and by nothing else.

use wink_runtime::StoredRun;

use crate::check::{Change, no_change};
use crate::git::{NewCommit, Repository};
use crate::verified::Verified;
use crate::{Deliverer, DeliveryError, Result, Target, Withheld, message};

/// How far below the tip a repeated delivery looks for its own commit.
const SEARCHED_COMMITS: u32 = 50;

pub(crate) enum Push {
    /// The branch has the run's files in this commit, from now or from an earlier try.
    Done(String, Box<Verified>),
    /// The run was not checked on this tip.
    BranchMoved(String),
    Withheld(Withheld),
}

impl Deliverer {
    /// `must_exist` says that the branch has had a pull request, so that it is not made again.
    pub(crate) async fn push(
        &self,
        run: &StoredRun,
        Change { files, verified }: Change,
        target: &Target,
        must_exist: bool,
    ) -> Result<Push> {
        let branch = target.branch();
        let mounted = &files.mounted;
        let repository = Repository::new(&self.forge, &self.token, mounted).await?;
        if !repository.is_branch_name(branch).await? {
            let reason = "git does not allow that name: choose another".to_owned();
            return Err(DeliveryError::Branch { branch: branch.to_owned(), reason });
        }
        repository.fetch(mounted, 1).await?;
        let synced = repository.write_tree(mounted, files.synced()).await?;
        let current = repository.write_tree(mounted, files.current()).await?;
        let (synced, tree) = match (synced, current) {
            (Err(why), _) | (_, Err(why)) => return Ok(Push::Withheld(why)),
            // Only line endings differ, which git does not store.
            (Ok(synced), Ok(tree)) if synced == tree => return Ok(Push::Withheld(no_change(run))),
            (Ok(synced), Ok(tree)) => (synced, tree),
        };
        let message = message::commit_message(run, &self.title(target), &verified);

        let mut tip = repository.tip(branch).await?;
        let mut has_retried = false;
        loop {
            if let Some(tip) = tip.as_ref().filter(|tip| *tip != mounted) {
                repository.fetch(tip, SEARCHED_COMMITS).await?;
                if let Some(own) = repository.find(tip, &tree, &message::trailer(run)).await? {
                    return Ok(Push::Done(own, verified.into()));
                }
            }
            if tip.is_none() && must_exist {
                return Ok(Push::Withheld(Withheld::BranchDeleted(branch.to_owned())));
            }
            let parent = tip.as_ref().unwrap_or(mounted);
            let mut parents = vec![parent.as_str()];
            if repository.tree_of(parent).await? != synced {
                // A run of this id pushed it and was lost, as with a CI job, before it opened a pull request.
                let is_left_over = !must_exist
                    && repository.tree_of(mounted).await? == synced
                    && repository.is_own(parent, &message::run_trailer(run)).await?;
                if !is_left_over {
                    return Ok(tip.map_or(Push::Withheld(Withheld::OtherFiles), Push::BranchMoved));
                }
                parents.push(mounted);
            }
            let time = run.summary().updated_at;
            let commit = NewCommit { tree: &tree, parents: &parents, message: &message, time };
            let commit = repository.commit(&commit).await?;
            let Err(error) = repository.push(branch, tip.as_deref(), &commit).await else {
                return Ok(Push::Done(commit, verified.into()));
            };
            // Somebody else may have been quicker, or the push may have landed after all.
            match repository.tip(branch).await {
                Ok(now) if now != tip && !has_retried => (tip, has_retried) = (now, true),
                _ => return Err(error),
            }
        }
    }
}
