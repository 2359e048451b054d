//! The steps from a completed run to a pull request: check, push, describe, record.

use std::collections::BTreeMap;

use wink_core::{Digest, RunId};
use wink_forge::text::{has_marker, is_marked, marker};
use wink_forge::{NewPullRequest, PullRequest, Subject};
use wink_runtime::StoredRun;

use crate::push::Push;
use crate::record::{Pushed, Record, Synced, turn_key};
use crate::text::{paragraphs, verdict};
use crate::verified::Verified;
use crate::{Delivered, Deliverer, DeliveryError, Result, Target, Withheld};

impl Deliverer {
    /// Commits the changes of the run `id` to the target's branch, and opens a draft pull request for
    /// it. If the branch has an open one, that gets the commit, and one comment with a new report.
    ///
    /// Prove the run first, or the text says that the change is not proven. If the run is
    /// [withheld](Self::check), or its pull request was closed or its branch deleted, the result is
    /// [`Nothing`](Delivered::Nothing). A [comment](Self::nothing) then says why, on the pull request
    /// or else on the target's subject.
    ///
    /// # Errors
    ///
    /// Fails if the run is running or cannot be read, the branch is the base or the default branch,
    /// the forge lacks the commit that the run mounted, or git or the forge fails.
    pub async fn pull_request(&self, id: &RunId, target: &Target) -> Result<Delivered> {
        let held = self.hold(id).await?;
        let run = held.run();
        let earlier = Record::latest(run).and_then(|record| record.pull_request);
        if let Some(other) = earlier.as_ref().filter(|it| it.branch != target.branch()) {
            let reason =
                format!("run `{id}` has been delivered to {:?}: give that one", other.branch);
            return Err(DeliveryError::Branch { branch: target.branch().to_owned(), reason });
        }
        if let Some(done @ Delivered::PullRequest { .. }) = Delivered::of(run) {
            return Ok(done);
        }
        self.check_branch(target).await?;
        let found = match &earlier {
            Some(earlier) => Some(self.forge.pull_request(earlier.number).await?),
            None => self.forge.find_pull_request(target.branch()).await?,
        };
        match self.push_if_fit(run, target, found.as_ref()).await? {
            Push::Done(commit, verified) => {
                let pull = match found {
                    Some(found) => found,
                    None => self.open(run, target, &commit, &verified).await?,
                };
                self.update(run, &pull, &commit, &verified).await?;
                let PullRequest { number, url, .. } = pull;
                let synced = Synced::new(run, commit, run.commits().len(), BTreeMap::new());
                let pushed = Pushed { number, url, branch: target.branch().to_owned(), synced };
                let mut record = Record::new(run, pushed.delivered());
                record.pull_request = Some(pushed);
                record.write(held).await
            }
            Push::BranchMoved(commit) => {
                Record::new(run, Delivered::BranchMoved { commit }).write(held).await
            }
            Push::Withheld(why) => {
                let own = found.filter(|it| it.is_open || earlier.is_some());
                let subject = own.map(|it| Subject::PullRequest(it.number)).or(target.subject());
                self.explain(held, subject, &why).await
            }
        }
    }

    /// Work reaches these branches only through a review.
    async fn check_branch(&self, target: &Target) -> Result<()> {
        let branch = target.branch();
        let role = if branch == target.base() {
            "the base of the pull request"
        } else if branch == self.forge.default_branch().await? {
            "the default branch"
        } else {
            return Ok(());
        };
        let reason = format!("it is {role}: choose another");
        Err(DeliveryError::Branch { branch: branch.to_owned(), reason })
    }

    async fn push_if_fit(
        &self,
        run: &StoredRun,
        target: &Target,
        found: Option<&PullRequest>,
    ) -> Result<Push> {
        if let Some(closed) = found.filter(|it| !it.is_open) {
            return Ok(Push::Withheld(Withheld::Closed(closed.number)));
        }
        match (self.change_of(run).await?, Synced::unchecked(run)) {
            (Err(why @ Withheld::NotCompleted(_)), _) | (Err(why), None) => Ok(Push::Withheld(why)),
            // Its files have changed since its checks ran.
            (_, Some(caught_up)) => Ok(Push::BranchMoved(caught_up.commit)),
            (Ok(change), None) => self.push(run, change, target, found.is_some()).await,
        }
    }

    async fn open(
        &self,
        run: &StoredRun,
        target: &Target,
        commit: &str,
        verified: &Verified,
    ) -> Result<PullRequest> {
        let closes = match target.subject() {
            Some(issue @ Subject::Issue(_)) => format!("Closes {}.", self.forge.reference(issue)),
            Some(other) => format!("Follows {}.", self.forge.reference(other)),
            None => String::new(),
        };
        let scope = format!(
            "This report is of {commit}. Each later commit of wink's has its own, in a comment."
        );
        let report = paragraphs([scope, self.report(run, verified), marker(&opener(run))]);
        let new = NewPullRequest {
            title: self.title(target),
            body: paragraphs([self.answer(run), closes, report, marker(&opened(run))]),
            head_branch: target.branch().to_owned(),
            base_branch: target.base().to_owned(),
        };
        match self.forge.open_draft(&new).await {
            Ok(opened) => Ok(opened),
            // A forge refuses a second one, as when a person or an earlier request was quicker.
            Err(error) => match self.forge.find_pull_request(target.branch()).await {
                Ok(Some(found)) => Ok(found),
                _ => Err(error.into()),
            },
        }
    }

    /// Tells `pull` of `commit`, unless this very turn has opened it. Its description is never edited: no forge
    /// can compare and swap that, so a person's edit could be lost.
    async fn update(
        &self,
        run: &StoredRun,
        pull: &PullRequest,
        commit: &str,
        verified: &Verified,
    ) -> Result<()> {
        let PullRequest { number, body, .. } = pull;
        if has_marker(body, &opened(run)) {
            return Ok(());
        }
        // A run that began on the branch has proven only what it has added.
        let is_first = has_marker(body, &opener(run)) || !is_marked(body);
        let pushed = format!(
            "Pushed {commit}. Checks: {}. {} {}.",
            self.line(&verified.verification.report.result_line),
            if is_first { "The whole change is" } else { "This run's own change is" },
            verdict(verified.proof.as_ref()),
        );
        let text = paragraphs([self.answer(run), pushed, self.report(run, verified)]);
        let name = format!("update:{}", turn_key(run));
        self.comment_once(Subject::PullRequest(*number), &name, &text).await
    }
}

/// The name of the marker in a description which any turn of `run` has opened.
fn opener(run: &StoredRun) -> String {
    format!("run:{:.24}", Digest::of(run.summary().id.as_str()))
}

/// The name of the marker in a description which the current turn of `run` has opened.
fn opened(run: &StoredRun) -> String {
    format!("opened:{}", turn_key(run))
}
