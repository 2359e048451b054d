//! What a flow's function can do.
//!
//! All that must outlast a rerun is a note in the flow's journal, whose name begins with its kind.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wink_core::{Content, RunId};
use wink_fs::ChangeSet;
use wink_prompt::Question;
use wink_prompt::resources::{ResourceError, Scope};
use wink_runtime::children::Parent;
use wink_runtime::{Agent, Decision, ErrorKind};

use crate::lineage::Merged;
use crate::{FlowError, Handle, Result, Stage};

/// One run of a [`flow`](crate::flow()), as its function sees it. Cloning is cheap.
///
/// Every stage, step and question has a name that is unique in the run, so one in a loop needs the
/// round in its name, which [`Stage::round`] adds. A stage's name has only letters, digits, `.`, `_` and `-`.
///
/// ```
/// # async fn example(flow: wink_flow::Flow, writer: wink_runtime::Agent) -> Result<(), wink_flow::FlowError> {
/// let topic = flow.step("pick", async |_| Ok("tides".to_owned())).await?;
/// let draft = flow.stage("draft", &writer, serde_json::json!({"topic": topic})).await?;
/// println!("{}", draft.output());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Flow({:?})", self.id())]
pub struct Flow {
    pub(crate) parent: Parent,
    /// The flow's opening message, which every stage is given.
    pub(crate) opening: Option<Content>,
    resources: Scope,
    names: Arc<Mutex<HashSet<String>>>,
    kept: Arc<Mutex<Merged>>,
}

impl Flow {
    pub(crate) fn new(parent: Parent, opening: Option<Content>, resources: Scope) -> Self {
        let kept = Arc::new(Mutex::new(Merged::over(parent.first_files())));
        Self { parent, opening, resources, names: Arc::default(), kept }
    }

    pub(crate) fn changes(&self) -> ChangeSet {
        self.kept.lock().files.changes()
    }

    /// The run.
    pub fn id(&self) -> &RunId {
        self.parent.id()
    }

    /// Whether the run is only being [replayed](wink_runtime::Replay), so that no stage needs a model.
    pub fn is_replay(&self) -> bool {
        self.parent.is_replay()
    }

    /// The run's resource of type `T`.
    ///
    /// # Errors
    ///
    /// Fails if it is not bound, or cannot be made.
    pub fn resource<T: Send + Sync + 'static>(&self) -> Result<Arc<T>, ResourceError> {
        self.resources.get()
    }

    /// Prepares a run of `agent` with `params`, as a child. Awaiting it starts it.
    pub fn stage<O, M>(
        &self,
        name: &str,
        agent: &Agent<O>,
        params: impl wink_prompt::ParamValues<M>,
    ) -> Stage<O> {
        Stage::new(self.clone(), name, agent, serde_json::to_value(params))
    }

    /// Awaits `stages`, at most `limit` at a time, and gives their results in order. Each gets as
    /// far as it can, whatever becomes of the others.
    ///
    /// # Errors
    ///
    /// Gives the first error, though one that only waits for a person yields to any other.
    pub async fn all<T, S>(
        &self,
        limit: usize,
        stages: impl IntoIterator<Item = S>,
    ) -> Result<Vec<T>>
    where
        S: IntoFuture<Output = Result<T>>,
    {
        let numbered = |(at, stage): (usize, S)| {
            let stage = stage.into_future();
            async move { (at, stage.await) }
        };
        let started: Vec<_> = stages.into_iter().enumerate().map(numbered).collect();
        let mut ended: Vec<_> =
            stream::iter(started).buffer_unordered(limit.max(1)).collect().await;
        let waits = |it: &Result<T>| it.as_ref().is_err_and(|e| e.kind() == ErrorKind::Waiting);
        ended.sort_by_key(|(at, result)| (waits(result), *at));
        ended.into_iter().map(|(_, result)| result).collect()
    }

    /// Makes the file changes and deferred calls of `stage`, and of the stages that it came
    /// [after](Stage::after), the flow's own once it completes. No others are applied with it.
    ///
    /// # Errors
    ///
    /// Fails, naming the files, if they conflict with changes that were kept before.
    pub fn keep<O>(&self, stage: &Handle<O>) -> Result<()> {
        self.keep_without_scratch(stage, |_| false)
    }

    /// As [`keep`](Self::keep), without the new files of whose paths `is_scratch` holds, such as notes that
    /// the stages left for each other. A file that the flow began with is never scratch.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn keep_without_scratch<O>(
        &self,
        stage: &Handle<O>,
        is_scratch: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let is_kept = |path: &str| !is_scratch(path) || self.parent.first_files().exists(path);
        let added = self.kept.lock().add_only(&stage.lineage.own, is_kept)?;
        let calls: Vec<_> = added.iter().flat_map(|work| &work.deferred).cloned().collect();
        self.parent.keep_deferred(&calls).map_err(FlowError)
    }

    /// Does `work` once, and gives its stored result on a rerun. If the process dies during it, it
    /// is done again, with the same idempotency key. So is work that fails.
    ///
    /// # Errors
    ///
    /// Fails if `work` does, or the name is taken.
    pub async fn step<T, F>(&self, name: &str, work: impl FnOnce(String) -> F) -> Result<T>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T>>,
    {
        self.claim(name)?;
        let note = format!("step/{name}");
        let value = if let Some(stored) = self.parent.read_note(&note) {
            stored
        } else if self.is_replay() {
            return Err(format!("the stored run has no result of the step `{name}`").into());
        } else {
            let value =
                serde_json::to_value(work(self.parent.key_for(&json!(note)).to_string()).await?)?;
            self.note(&note, value.clone(), false).await.map(|()| value)?
        };
        Ok(serde_json::from_value(value).map_err(|cause| format!("step `{name}`: {cause}"))?)
    }

    /// As [`step`](Self::step), for work that must never be done twice. If it once began and gave no
    /// result, it is in doubt, and this gives `None` from then on.
    ///
    /// # Errors
    ///
    /// Fails if `work` does, or the name is taken.
    pub async fn effect<T, F>(
        &self,
        name: &str,
        work: impl FnOnce(String) -> F,
    ) -> Result<Option<T>>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T>>,
    {
        let intent = format!("intent/{name}");
        // As a list, so that no result can be taken for none.
        let once = async |key| {
            if self.parent.read_note(&intent).is_some() {
                return Ok(Vec::new());
            }
            self.note(&intent, Value::Null, true).await?;
            Ok(vec![work(key).await?])
        };
        Ok(self.step(name, once).await?.pop())
    }

    /// Asks a person. Gives the answer as [`Question::read`] does, or `None` if they decline.
    ///
    /// # Errors
    ///
    /// Fails if nobody is there, and the flow then waits.
    pub async fn ask(&self, name: &str, question: Question) -> Result<Option<Value>> {
        self.claim(name)?;
        let decision = self.parent.ask(name, json!({}), Some(question)).await.map_err(FlowError)?;
        Ok(if let Decision::Answer(answer) = decision { Some(answer) } else { None })
    }

    /// Has a person approve what `about` describes, and gives whether they did. If a rerun has
    /// something else to approve, they are asked again.
    ///
    /// # Errors
    ///
    /// Fails if nobody is there, and the flow then waits.
    pub async fn approve(&self, name: &str, about: impl Serialize) -> Result<bool> {
        self.claim(name)?;
        let about = serde_json::to_value(about)?;
        let decision = self.parent.ask(name, about, None).await.map_err(FlowError)?;
        Ok(matches!(decision, Decision::Allow | Decision::AllowTool))
    }

    pub(crate) fn claim(&self, name: &str) -> Result<()> {
        if self.names.lock().insert(name.to_owned()) {
            return Ok(());
        }
        Err(format!("the name `{name}` is used twice: in a loop, add the round to it").into())
    }

    pub(crate) async fn note(&self, name: &str, value: Value, is_intent: bool) -> Result<()> {
        self.parent.note(name, value, is_intent).await.map_err(FlowError)
    }
}
