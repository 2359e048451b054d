//! A whole prompt.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_fs::Workspace;
use wink_session::{BoxError, Reducers, Snapshot, Transaction};

use crate::resources::Resources;
use crate::tree::Tree;
use crate::{Bound, ChapterPolicy, Checks, FeedbackProvider, GuardedTool, Output, ParamError};
use crate::{Rendered, Trigger};

const DEFAULT_CONTINUATIONS: u32 = 3;

/// A checked tree of sections whose runs give an `O`. Cloning is cheap.
///
/// ```
/// use wink_prompt::{Prompt, Section};
///
/// let task = Section::new("task", "Task", "Review ${file}.");
/// let prompt = Prompt::builder("demo", "review").param("file").section(task).build()?;
/// assert!(prompt.render(serde_json::json!({"file": "a.rs"}))?.text().ends_with("Review a.rs."));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(derive_more::Debug)]
#[debug("Prompt({:?}, {:?})", self.ns(), self.key())]
pub struct Prompt<O = String> {
    pub(crate) tree: Arc<Tree>,
    pub(crate) output: Output<O>,
}

impl<O> Prompt<O> {
    /// The namespace.
    pub fn ns(&self) -> &str {
        &self.tree.ns
    }

    /// The key within the namespace.
    pub fn key(&self) -> &str {
        &self.tree.key
    }

    /// What a run must return.
    pub fn output(&self) -> &Output<O> {
        &self.output
    }

    /// Every tool, in section order, whether or not its section is enabled.
    pub fn tools(&self) -> &[GuardedTool] {
        &self.tree.tools
    }

    /// The reducers of the prompt, its sections and their toolsets.
    pub fn reducers(&self) -> &Reducers {
        &self.tree.settings.reducers
    }

    /// The resources of the prompt and its sections.
    pub fn resources(&self) -> &Resources {
        &self.tree.settings.resources
    }

    /// The policies of the whole prompt, as against those of its sections.
    pub fn policies(&self) -> &[Arc<dyn crate::Policy>] {
        &self.tree.settings.policies
    }

    /// Stages in `events` what its toolsets [seed](crate::Toolset::seed) a new run on `files` with.
    ///
    /// # Errors
    ///
    /// Fails if a seed does.
    pub fn seed(&self, events: &mut Transaction, files: &Workspace) -> Result<(), BoxError> {
        self.tree.settings.seeds.iter().try_for_each(|seed| seed(events, files))
    }

    /// Checks its own policies against `tools`, such as those of a flow's stages.
    ///
    /// # Errors
    ///
    /// Fails if one could not take effect.
    pub fn check_policies(&self, tools: &[&str]) -> Result<(), crate::BuildError> {
        self.tree.check_policies(tools)
    }

    /// `workspace` without the paths that it [conceals](crate::PromptBuilder::conceal).
    pub fn conceal(&self, workspace: Workspace) -> Workspace {
        self.tree.settings.concealed.clone().into_iter().fold(workspace, Workspace::concealing)
    }

    /// The feedback providers, each with its trigger.
    pub fn feedback(&self) -> impl ExactSizeIterator<Item = (Trigger, &dyn FeedbackProvider)> {
        self.tree.settings.feedback.iter().map(|(trigger, provider)| (*trigger, provider.as_ref()))
    }

    /// The checks that a run must pass to complete.
    pub fn completion(&self) -> &Checks {
        &self.tree.settings.completion
    }

    /// See [`PromptBuilder::max_continuations`](crate::PromptBuilder::max_continuations).
    pub fn max_continuations(&self) -> u32 {
        self.tree.settings.max_continuations.unwrap_or(DEFAULT_CONTINUATIONS)
    }

    /// The same prompt, whose runs give their result as JSON. It is still checked as an `O`.
    pub fn erased(&self) -> Prompt<Value>
    where
        O: 'static,
    {
        Prompt { tree: Arc::clone(&self.tree), output: self.output.erased() }
    }

    /// The same prompt, whose runs give text, whatever its own output is.
    pub fn with_text_output(&self) -> Prompt {
        Prompt { tree: Arc::clone(&self.tree), output: Output::text() }
    }

    /// Which chapters a run starts with.
    pub fn chapter_policy(&self) -> ChapterPolicy {
        self.tree.settings.chapter_policy
    }

    /// A JSON Schema of the params. One that is no field of a struct may have any value.
    pub fn param_schema(&self) -> Value {
        let Tree { params, defaults, schemas, .. } = &*self.tree;
        let schema = |name| schemas.get(name).cloned().unwrap_or_else(|| json!({}));
        let properties: Value = params.iter().map(|name| (name, schema(name))).collect();
        let required: Vec<_> = params.iter().filter(|name| !defaults.contains_key(*name)).collect();
        json!({"type": "object", "properties": properties, "required": required})
    }

    /// Gives the params their values, from a struct, a map or `()`.
    ///
    /// # Errors
    ///
    /// Fails if a param is missing, undeclared or of the wrong type, even in a disabled section.
    pub fn bind<M>(&self, params: impl crate::ParamValues<M>) -> Result<Bound, ParamError> {
        Bound::new(Arc::clone(&self.tree), params)
    }

    /// Renders the prompt as a run with no initial state would.
    ///
    /// # Errors
    ///
    /// As for [`bind`](Self::bind).
    pub fn render<M>(&self, params: impl crate::ParamValues<M>) -> Result<Rendered, ParamError> {
        Ok(self.bind(params)?.render(&Snapshot::default()))
    }
}

impl<O> Clone for Prompt<O> {
    fn clone(&self) -> Self {
        Self { tree: Arc::clone(&self.tree), output: self.output.clone() }
    }
}
