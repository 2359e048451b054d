//! Saying, once, why a turn gives neither a pull request nor a review.

use wink_core::RunId;
use wink_forge::Subject;
use wink_forge::text::{has_marker, inert, marker};
use wink_runtime::{ErrorKind, HeldRun, StoredRun};

use crate::record::{Record, remark_key};
use crate::text::{MAX_PROSE_CHARS, paragraphs};
use crate::{Delivered, Deliverer, Result, Withheld};

impl Deliverer {
    /// Records that the current turn of the run `id` gives nothing, and tells `subject` in one
    /// comment. `why` is a clause such as "the run did not complete". The comment also has the
    /// model's answer, if there is one, and the cost.
    ///
    /// If the turn has had a pull request, a review or such a comment, this returns that result and
    /// posts nothing.
    ///
    /// # Errors
    ///
    /// Fails if the run is running or cannot be read, or the forge fails.
    pub async fn nothing(
        &self,
        id: &RunId,
        subject: Option<Subject>,
        why: &str,
    ) -> Result<Delivered> {
        let held = self.hold(id).await?;
        self.say_why(held, subject, why, why).await
    }

    pub(crate) async fn explain(
        &self,
        held: Box<HeldRun<'_>>,
        subject: Option<Subject>,
        why: &Withheld,
    ) -> Result<Delivered> {
        let cause = matches!(why, Withheld::NotCompleted(_)).then(|| cause(held.run())).flatten();
        let reason = cause.map_or_else(|| why.to_string(), |it| format!("{why}, since {it}"));
        let is_public = self.has_model_text_in_refusals || !why.names_files();
        let public = if is_public { &reason } else { "some of its files may not be pushed" };
        self.say_why(held, subject, &reason, public).await
    }

    /// Records `why`, and tells `subject` its `public` form.
    async fn say_why(
        &self,
        held: Box<HeldRun<'_>>,
        subject: Option<Subject>,
        why: &str,
        public: &str,
    ) -> Result<Delivered> {
        let run = held.run();
        let earlier = Record::current(run).filter(|record| {
            record.is_explained
                || matches!(
                    record.delivered,
                    Delivered::PullRequest { .. } | Delivered::Review { .. }
                )
        });
        if let Some(record) = earlier {
            return Ok(record.delivered);
        }
        let reason = self.safe(why, MAX_PROSE_CHARS, str::to_owned);
        if let Some(subject) = subject {
            let public = self.safe(public, MAX_PROSE_CHARS, str::to_owned);
            let outcome =
                inert(&format!("Nothing was delivered: {}.", public.trim_end_matches('.')));
            let answer = self.answer(run);
            let is_quoted = self.has_model_text_in_refusals && !answer.is_empty();
            let answer = is_quoted.then(|| format!("The agent said:\n\n{answer}"));
            let text = paragraphs([outcome, answer.unwrap_or_default(), self.cost(run)]);
            // A turn that failed may be resumed, and then has something else to say.
            let name = format!("nothing:{}:{}", remark_key(run, &public), run.summary().status);
            self.comment_once(subject, &name, &text).await?;
        }
        let mut record = Record::new(run, Delivered::Nothing { reason });
        record.is_explained = subject.is_some();
        record.write(held).await
    }

    /// Tells `subject` this `text` with the marker `name`, unless a comment has that marker already. It is
    /// posted as it is, so make a model's words [inert](wink_forge::text::inert) first.
    ///
    /// # Errors
    ///
    /// Fails if the forge does.
    pub async fn comment_once(&self, subject: Subject, name: &str, text: &str) -> Result<()> {
        let comments = self.forge.comments(subject).await?;
        if !comments.iter().any(|comment| has_marker(&comment.body, name)) {
            self.forge.comment(subject, &paragraphs([text.to_owned(), marker(name)])).await?;
        }
        Ok(())
    }
}

/// Why `run` did not complete, in words that quote nobody.
fn cause(run: &StoredRun) -> Option<&'static str> {
    let error = run.summary().error.as_ref()?;
    Some(match error.kind {
        _ if error.detail == Some(wink_runtime::ErrorDetail::WorkBlocked) => {
            "a step of its plan is blocked"
        }
        ErrorKind::Incomplete => "its checks did not pass",
        ErrorKind::Blocked => "its checks could not be made",
        ErrorKind::InvalidOutput | ErrorKind::Refused => "the model gave no usable answer",
        ErrorKind::Flow => "a stage failed",
        ErrorKind::Budget => "it reached a limit on steps, tokens or cost",
        ErrorKind::Deadline => "its deadline passed",
        ErrorKind::Cancelled => "it was cancelled",
        _ => return None,
    })
}
