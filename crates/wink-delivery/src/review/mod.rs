//! Submitting a run's output as a review.

mod output;
mod schema;

use serde::Deserialize;
use serde_json::Value;
use wink_core::RunId;
use wink_forge::text::{code, inert, marker};
use wink_forge::{LineComment, NewReview, PullRequest, Subject};
use wink_fs::{MountOrigin, WORKSPACE_ROOT};
use wink_runtime::StoredRun;
use wink_verify::{CheckStatus, Evidence, Verification};

pub use self::output::{Finding, Review};
use crate::check::completed;
use crate::record::{Record, remark_key, turn_key};
use crate::text::{MAX_LINE_CHARS, MAX_PROSE_CHARS, paragraphs};
use crate::{Delivered, Deliverer, DeliveryError, Result, Withheld};

const MAX_FINDINGS: usize = 50;
/// All findings may end up in the review's body, which must stay within what a forge accepts.
const MAX_FINDINGS_CHARS: usize = 45_000;

impl Deliverer {
    /// Submits the output of the run `id`, which must be a [`Review`], to the pull request `number`.
    /// Each turn gives one review, which neither approves nor requests changes. A run that has the same
    /// id in another store, and read the same commit, adds no second one. If it mounts only the base
    /// branch, it adds one for each push.
    ///
    /// A finding is a comment on its line if the diff shows that line, and is otherwise in the body.
    /// If the run did not complete, or has a contract that did not pass, the result is
    /// [`Nothing`](Delivered::Nothing), and a [comment](Self::nothing) on the pull request says why.
    ///
    /// # Errors
    ///
    /// Fails if the run is running or cannot be read, its output is no review, or the forge fails.
    pub async fn review(&self, id: &RunId, number: u64) -> Result<Delivered> {
        let held = self.hold(id).await?;
        let run = held.run();
        match Delivered::of(run) {
            Some(done @ Delivered::Review { number: reviewed, .. }) if reviewed == number => {
                return Ok(done);
            }
            _ => {}
        }
        if let Some(why) = withheld(run)? {
            return self.explain(held, Some(Subject::PullRequest(number)), &why).await;
        }
        let review = Review::deserialize(run.summary().output.as_ref().unwrap_or(&Value::Null))
            .map_err(|cause| DeliveryError::NotAReview {
                run: id.clone(),
                reason: self.redact(&cause.to_string()),
            })?;
        let pull = self.forge.pull_request(number).await?;
        // A run that mounted only other commits, or none, may have read the latest diff in another way.
        // If it read an earlier head, the review of that head has the first marker.
        let latest = pull.head_commit.as_str();
        let has_head = run.origin().mounts().iter().any(|mount| mount.commit() == Some(latest));
        let [of_mounts, of_head] =
            ["", latest].map(|about| marker(&format!("review:{}", remark_key(run, about))));
        // This one finds the run's own review after a crash, whatever was pushed meanwhile.
        let of_turn = marker(&format!("review:{}", turn_key(run)));
        let mut is_there = self.forge.has_review(number, &of_mounts).await?;
        for marker in [&of_head, &of_turn].into_iter().filter(|_| !has_head) {
            is_there = is_there || self.forge.has_review(number, marker).await?;
        }
        if !is_there {
            let markers = if has_head { of_mounts } else { paragraphs([of_head, of_turn]) };
            self.forge.review(number, &self.new_review(run, &review, &pull, markers)).await?;
        }
        let delivered =
            Delivered::Review { number, url: pull.url, findings: review.findings.len() };
        Record::new(run, delivered).write(held).await
    }

    fn new_review(
        &self,
        run: &StoredRun,
        review: &Review,
        pull: &PullRequest,
        markers: String,
    ) -> NewReview {
        let mut body = vec![self.safe(&review.summary, MAX_PROSE_CHARS, inert)];
        let mounted: Vec<_> =
            run.origin().mounts().iter().filter_map(MountOrigin::commit).collect();
        // Its line numbers are those of the commit that it read.
        let outdated = mounted.first().filter(|_| !mounted.contains(&pull.head_commit.as_str()));
        body.extend(outdated.map(|commit| {
            format!("This review is of the commit {}, which is not the latest.", code(commit))
        }));
        // Without one, a server would take a line comment for a person's and answer it.
        let finding_marker = marker(&format!("finding:{}", turn_key(run)));
        let mut comments = Vec::new();
        let mut chars = 0;
        for (index, finding) in review.findings.iter().enumerate() {
            let path =
                self.safe(&repository_path(run, &finding.path), 4 * MAX_LINE_CHARS, str::to_owned);
            let text = paragraphs([
                format!("**{}**: {}", self.line(&finding.severity), self.line(&finding.title)),
                self.safe(&finding.body, MAX_PROSE_CHARS, inert),
            ]);
            chars += path.chars().count() + text.chars().count();
            if index == MAX_FINDINGS || chars > MAX_FINDINGS_CHARS {
                let left = review.findings.len() - index;
                body.push(format!(
                    "Findings left out for length: {left}. The run's output has all."
                ));
                break;
            }
            match finding.line {
                Some(line) if outdated.is_none() => {
                    let body = paragraphs([text, finding_marker.clone()]);
                    comments.push(LineComment { path, line: line.into(), body });
                }
                Some(line) => body.extend([code(&format!("{path}:{line}")), text]),
                None => body.extend([code(&path), text]),
            }
        }
        body.extend([self.cost(run), markers]);
        NewReview { commit: pull.head_commit.clone(), body: paragraphs(body), comments }
    }
}

fn withheld(run: &StoredRun) -> Result<Option<Withheld>> {
    if let Err(why) = completed(run) {
        return Ok(Some(why));
    }
    let evidence = Evidence::of(run)?;
    // A contract with no required check only limits what the run may do.
    let is_met = |it: &Verification| it.result == CheckStatus::Pass || it.proves_nothing();
    let is_unmet = evidence.contract.is_some() && !evidence.verification().is_some_and(is_met);
    Ok(is_unmet.then_some(Withheld::Unverified))
}

/// What the repository calls the file that the model knows as `path`.
fn repository_path(run: &StoredRun, path: &str) -> String {
    let rooted = path.strip_prefix(WORKSPACE_ROOT).filter(|rest| rest.starts_with('/'));
    let path = rooted.unwrap_or(path).trim_start_matches("./").trim_start_matches('/');
    run.origin().locate_in_git(path).map_or_else(|| path.to_owned(), |(_, name)| name)
}
