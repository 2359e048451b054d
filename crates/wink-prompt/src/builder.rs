//! Putting a prompt together.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wink_session::Reducers;

use crate::params::Declared;
use crate::resources::Resources;
use crate::tree::{Settings, build};
use crate::{BuildError, Chapter, ChapterPolicy, Completion, FeedbackProvider, Output, Policy};
use crate::{Prompt, Section, Trigger};

impl Prompt {
    /// Starts a prompt. `ns` (segments joined by `/`) and `key` identify it in the journal.
    pub fn builder(ns: impl Into<String>, key: impl Into<String>) -> PromptBuilder {
        let parts = Parts { ns: ns.into(), key: key.into(), ..Parts::default() };
        PromptBuilder { parts, output: Output::text() }
    }
}

/// Builds a [`Prompt`].
///
/// ```
/// use wink_prompt::{Prompt, Section};
///
/// let task = Section::new("task", "Task", "Review ${file} in a ${tone} tone.");
/// let builder = Prompt::builder("code", "review").param("file").param_or("tone", "kind");
/// let prompt = builder.section(task).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(derive_more::Debug)]
#[must_use]
#[debug("PromptBuilder({:?})", self.parts.sections)]
pub struct PromptBuilder<O = String> {
    parts: Parts,
    output: Output<O>,
}

#[derive(Default)]
pub(crate) struct Parts {
    pub(crate) ns: String,
    pub(crate) key: String,
    pub(crate) params: Declared,
    pub(crate) settings: Settings,
    pub(crate) message: Option<String>,
    pub(crate) sections: Vec<Section>,
    pub(crate) chapters: Vec<Chapter>,
}

impl<O> PromptBuilder<O> {
    /// Adds a top-level section.
    pub fn section(mut self, section: Section) -> Self {
        self.parts.sections.push(section);
        self
    }

    /// Sets the first user message: a template, which may use the prompt's own params.
    ///
    /// Small models heed the user's turn and little else. So by default the message restates the
    /// sections' bodies if they total 600 bytes or less, and otherwise points to them.
    pub fn message(mut self, template: impl Into<String>) -> Self {
        self.parts.message = Some(template.into());
        self
    }

    /// Declares a param that every run must give.
    pub fn param(mut self, name: impl Into<String>) -> Self {
        self.parts.params.add(name.into(), None);
        self
    }

    /// Declares a param with a default.
    pub fn param_or(mut self, name: impl Into<String>, default: impl Into<Value>) -> Self {
        self.parts.params.add(name.into(), Some(default.into()));
        self
    }

    /// Declares the fields of `P` as params of every section. A field with `#[serde(default)]` or
    /// an `Option` type need not be given.
    pub fn params<P: JsonSchema + DeserializeOwned>(mut self) -> Self {
        self.parts.params.add_struct(|_: &P| true);
        self
    }

    /// Declares a param whose type is not known in Rust. [`Prompt::param_schema`] shows `schema` for it,
    /// and [`Prompt::bind`] refuses a value in which `check` finds a fault. Give it a default with
    /// [`param_or`](Self::param_or). One that is declared again keeps its first schema, and has every check.
    ///
    /// ```
    /// use serde_json::{Value, json};
    ///
    /// let check = |value: &Value| value.as_u64().map(drop).ok_or("give a whole number".to_owned());
    /// let builder = wink_prompt::Prompt::builder("demo", "count");
    /// let prompt = builder.checked_param("n", json!({"type": "integer"}), check).build()?;
    /// assert!(prompt.bind(json!({"n": 3})).is_ok() && prompt.bind(json!({"n": "many"})).is_err());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn checked_param(
        mut self,
        name: impl Into<String>,
        schema: Value,
        check: impl Fn(&Value) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.parts.params.add_check(name.into(), schema, check);
        self
    }

    /// Applies `policy` to every tool, and in a flow to its stages'.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.parts.settings.policies.push(Arc::new(policy));
        self
    }

    /// Keeps from every tool each path of the mounts of which `is_concealed` holds. A completion
    /// check can [reveal](wink_fs::Workspace::revealed) them.
    pub fn conceal(mut self, is_concealed: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        let earlier = self.parts.settings.concealed.take();
        let either = move |path: &str| is_concealed(path) || earlier.iter().any(|test| test(path));
        self.parts.settings.concealed = Some(Arc::new(either));
        self
    }

    /// Adds reducers to the run's session.
    pub fn reducers(mut self, reducers: &Reducers) -> Self {
        self.parts.settings.reducers = self.parts.settings.reducers.and(reducers);
        self
    }

    /// Adds resources for the run's tools and checks.
    pub fn resources(mut self, resources: &Resources) -> Self {
        self.parts.settings.resources = self.parts.settings.resources.and(resources);
        self
    }

    /// Adds a chapter.
    pub fn chapter(mut self, chapter: Chapter) -> Self {
        self.parts.chapters.push(chapter);
        self
    }

    /// Sets which chapters a run starts with. By default none.
    pub fn chapter_policy(mut self, policy: ChapterPolicy) -> Self {
        self.parts.settings.chapter_policy = policy;
        self
    }

    /// Consults `provider` whenever `trigger` is due. Each provider keeps its own count.
    pub fn feedback(mut self, trigger: Trigger, provider: impl FeedbackProvider) -> Self {
        self.parts.settings.feedback.push((trigger, Arc::new(provider)));
        self
    }

    /// Adds a check that a run must pass to complete.
    pub fn completion(mut self, check: impl Completion) -> Self {
        self.parts.settings.completion = self.parts.settings.completion.with(check);
        self
    }

    /// Sets how often a failed completion check sends the model back to work before the run
    /// fails. The default is 3.
    pub fn max_continuations(mut self, times: u32) -> Self {
        self.parts.settings.max_continuations = Some(times);
        self
    }

    /// Names this version of the code behind the prompt: its handlers, policies and checks. Change
    /// it when they change in a way that a run begun earlier should not cross unnoticed.
    pub fn revision(mut self, revision: impl Into<String>) -> Self {
        self.parts.settings.revision = revision.into();
        self
    }

    /// Sets a hash of the file that the definition was read from. It becomes the part `file` of the
    /// [fingerprint](crate::Fingerprint), which runs stored without one do not compare.
    pub fn source_digest(mut self, digest: wink_core::Digest) -> Self {
        self.parts.settings.source_digest = Some(digest);
        self
    }

    /// Makes runs return a `T` instead of text.
    pub fn output<T: JsonSchema + DeserializeOwned>(self) -> PromptBuilder<T> {
        self.output_with(Output::typed())
    }

    /// Makes runs return `output`, with its settings.
    pub fn output_with<T>(self, output: Output<T>) -> PromptBuilder<T> {
        PromptBuilder { parts: self.parts, output }
    }

    /// Checks the definition.
    ///
    /// # Errors
    ///
    /// Fails on the first bad key, repeated sibling or tool, or bad placeholder.
    pub fn build(self) -> Result<Prompt<O>, BuildError> {
        Ok(Prompt { tree: Arc::new(build(self.parts)?), output: self.output })
    }
}
