//! Starting a child, or finding it again.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::Value;
use tracing::Instrument;
use wink_core::{BoxFuture, Limits, RunId};
use wink_fs::Workspace;
use wink_prompt::Narrowing;
use wink_session::Subscribers;
use wink_session::events::{ModelReplied, PromptRendered, Resumed, ToolInvoked};

use super::{ChildEvent, ChildNews, Family, Mail};
use crate::gateway::panic_message;
use crate::journal::{ChildSpent, Descent};
use crate::{
    Decision, ErrorKind, InputHandler, Outcome, Pending, Run, RunError, Runner, StartError, Status,
};

/// The most runs that may be above a child.
const MAX_DEPTH: u32 = 16;

/// What makes a run the child of another.
#[derive(Debug)]
pub struct Birth<'a> {
    /// What its parent calls it.
    pub name: &'a str,
    /// See [`Family::child_id`].
    pub id: RunId,
    /// What it sees, if it is new.
    pub files: &'a Workspace,
}

/// A child's link to its parent.
#[derive(Clone)]
pub(crate) struct Tie {
    pub(crate) parent: Family,
    pub(crate) descent: Descent,
}

impl Family {
    /// The id of the child that has `name` and `input`. It is the same in every stretch.
    ///
    /// # Errors
    ///
    /// Fails if the name has characters that an id cannot.
    pub fn child_id(&self, name: &str, input: &Value) -> Result<RunId, RunError> {
        let seal = self.seal(&serde_json::json!([name, input]));
        let id = format!("{:.80}.{name:.32}-{seal:.12}", self.0.id.as_str());
        id.parse().map_err(|_| {
            let remedy = "use only letters, digits, `.`, `_` and `-`";
            RunError::new(ErrorKind::Flow, format!("{name:?} cannot name a run: {remedy}"))
        })
    }

    /// A run of this run's own definition, which gives text. After `max_steps` or the deadline of
    /// `limits`, it gets one last turn without tools.
    pub fn helper(
        &self,
        runner: Option<&Runner>,
        narrowing: Narrowing,
        mut limits: Limits,
    ) -> Run<String> {
        let (narrowing, runner) = (Arc::new(narrowing), runner.unwrap_or(&self.0.runner).clone());
        let prompt = self.0.prompt.clone().narrowed(Some(Arc::clone(&narrowing)));
        let mut run = Run::new(runner, self.0.helper.clone(), Some(Ok(prompt)));
        (run.options.narrowing, run.options.last_step) = (Some(narrowing), limits.max_steps.take());
        run.limits(limits)
    }

    /// Runs `run` as a child, or resumes it. It goes on even if this future is dropped.
    ///
    /// # Errors
    ///
    /// Fails if it cannot start. Fails too, and halts this run, if it has to wait, was interrupted,
    /// lost its provider, or ran out of what they share.
    pub async fn run<O: Send + 'static>(
        &self,
        birth: Birth<'_>,
        run: Run<O>,
    ) -> Result<Outcome<O>, RunError> {
        if self.0.depth >= MAX_DEPTH {
            let message = format!("runs are nested more than {MAX_DEPTH} deep");
            return Err(RunError::new(ErrorKind::Flow, message));
        }
        let (may_exist, is_dismissed) = self.admit(&birth.id)?;
        let news = self.reporter(&birth);
        let mut run = self.tie(run, &birth, may_exist, &news);
        run.options.is_dismissed = is_dismissed;
        let parent = self.clone();
        let start = |reply: futures_channel::oneshot::Sender<_>| {
            let child = async move {
                let ended = AssertUnwindSafe(run.into_future()).catch_unwind().await;
                let ended = ended.unwrap_or_else(|panic| {
                    Err(StartError::Unready(format!("it panicked: {}", panic_message(&*panic))))
                });
                if let Ok(outcome) = &ended {
                    _ = parent
                        .0
                        .mail
                        .unbounded_send(Mail::Spent(ChildSpent::of(outcome.summary())));
                    news(&|| ChildNews::Ended(Box::new(outcome.summary().clone())));
                }
                _ = reply.send(parent.judge(ended));
            };
            Mail::Start(Box::pin(child.in_current_span()))
        };
        self.request(start).await?
    }

    /// Whether the child `id` may be in the store already, and whether it is dismissed.
    fn admit(&self, id: &RunId) -> Result<(bool, bool), RunError> {
        let mut known = self.known();
        if known.is_dismissing && !known.earlier.contains_key(id) {
            return Err(RunError::new(ErrorKind::Flow, "the user sent a message first"));
        }
        if known.lost.contains(id) {
            drop(known);
            let fault =
                format!("the child `{id}` is not in the store, and its work would be done twice");
            let lost = RunError::new(ErrorKind::Flow, fault + ": import it, or fork this run");
            self.halt(lost.clone());
            return Err(lost);
        }
        Ok((!known.started.insert(id.clone()) || self.0.is_resumed, known.is_dismissing))
    }

    fn judge<O>(&self, ended: Result<Outcome<O>, StartError>) -> Result<Outcome<O>, RunError> {
        use ErrorKind::{Interrupted, Quota, Store, Unavailable};
        let halt = match ended {
            Err(StartError::Store(error)) => RunError::new(ErrorKind::Store, error.to_string()),
            Err(changed @ StartError::Changed { .. }) => RunError::new(
                ErrorKind::Flow,
                format!("{changed}; undo that, or resume with `--accept-changes`"),
            ),
            Err(other) => return Err(RunError::new(ErrorKind::Flow, other.to_string())),
            Ok(outcome) if self.known().is_dismissing => return Ok(outcome),
            Ok(outcome) => {
                let budget = &self.0.budget;
                let is_spent = budget.check().is_err() || budget.steps_left() == Some(0);
                match outcome.output().err() {
                    Some(error) if error.kind == ErrorKind::Budget && is_spent => error,
                    Some(error) if outcome.summary().status == Status::Waiting => error,
                    Some(error)
                        if matches!(error.kind, Interrupted | Store | Quota | Unavailable) =>
                    {
                        error
                    }
                    _ => return Ok(outcome),
                }
            }
        };
        self.halt(halt.clone());
        Err(halt)
    }

    /// Tells the root's subscribers, if any of them wants to know.
    fn reporter(&self, birth: &Birth<'_>) -> Reporter {
        let subscribers = &self.0.subscribers;
        if !subscribers.wants::<ChildEvent>() {
            return Arc::new(|_| {});
        }
        let (subscribers, depth) = (subscribers.clone(), self.0.depth + 1);
        let (run, name) = (birth.id.clone(), birth.name.to_owned());
        Arc::new(move |news| {
            subscribers.publish(&ChildEvent {
                run: run.clone(),
                name: name.clone(),
                depth,
                news: news(),
            });
        })
    }

    fn tie<O>(
        &self,
        mut run: Run<O>,
        birth: &Birth<'_>,
        may_exist: bool,
        news: &Reporter,
    ) -> Run<O> {
        let parent = &self.0;
        (run.runner.store, run.runner.clock) =
            (Arc::clone(&parent.runner.store), Arc::clone(&parent.runner.clock));
        if let Some(limits) = &mut run.options.limits {
            *limits = limits.clone().or(&parent.inherited);
        }
        run.runner.has_span_content |= parent.runner.has_span_content;
        if parent.subscribers.wants::<ChildEvent>() {
            run.runner.subscribers =
                run.runner.subscribers.and(&watch(news, run.runner.model.name()));
        }
        let (name, narrowing) = (birth.name.to_owned(), run.options.narrowing.clone());
        let descent = Descent { parent: parent.id.clone(), name, narrowing };
        run.options.tie = Some(Arc::new(Tie { parent: self.clone(), descent }));
        run.options.policies.splice(..0, parent.policies.iter().cloned());
        // It has read none of its files, whatever its parent has.
        let files = birth.files.pristine();
        files.merge(&birth.files.staged());
        let relay = Relay { parent: self.clone(), child: birth.id.clone() };
        let run = run.id(birth.id.clone()).workspace(files).resources(&parent.resources);
        let run = run.wind_down_on(Arc::clone(&parent.winding_down));
        let run = run.budget(&parent.budget).ask(relay).stop_on(parent.ended.clone().map(drop));
        // Whoever holds the parent has the right to its children.
        let run = if may_exist { run.or_resume().keeping_params().take_over() } else { run };
        if parent.accepts_changes { run.accept_changes() } else { run }
    }
}

type Reporter = Arc<dyn Fn(&dyn Fn() -> ChildNews) + Send + Sync>;

fn watch(news: &Reporter, model: &str) -> Subscribers {
    let (model, [begun, replied, called]) = (model.to_owned(), [news, news, news].map(Arc::clone));
    let started = Arc::new(move || begun(&|| ChildNews::Started(model.clone())));
    let resumed = Arc::clone(&started);
    Subscribers::new()
        .on(move |_: &PromptRendered| started())
        .on(move |_: &Resumed| resumed())
        .on(move |_: &ModelReplied| replied(&|| ChildNews::Replied))
        .on(move |call: &ToolInvoked| called(&|| ChildNews::Called(call.clone())))
}

/// Puts a child's requests to its parent, which has them decided like its own.
struct Relay {
    parent: Family,
    child: RunId,
}

impl InputHandler for Relay {
    fn decide(&self, mut request: Pending) -> BoxFuture<'_, Option<Decision>> {
        request.run.get_or_insert_with(|| self.child.clone());
        let asked = self.parent.request(|reply| Mail::Ask(Box::new(request), reply));
        Box::pin(asked.map(|decided| decided.ok().flatten()))
    }
}
