//! A definition that is ready to run.

use std::sync::{Arc, LazyLock};

use serde_json::Value;
use wink_core::{Limits, Profile};
use wink_internal::schema::Validator;
use wink_prompt::{ChapterPolicy, Checks, Fingerprint, OutputError, Prompt};

use crate::children::FlowFunction;
use crate::gateway::Gateway;
use crate::machine::{Rules, StepLimit};
use crate::{SchemaError, StageOverrides};

/// A prompt with its schemas compiled and its limits set. Cloning is cheap, and any number of
/// runs can share one.
///
/// ```
/// use wink_prompt::{Prompt, Section};
///
/// let prompt = Prompt::builder("demo", "poet").section(Section::new("task", "Task", "Rhyme."));
/// let limits = wink_core::Limits::default().with_max_steps(20);
/// let agent = wink_runtime::Agent::new(prompt.build()?)?.with_limits(limits);
/// assert_eq!(agent.name(), "demo/poet");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(derive_more::Debug)]
#[debug("Agent({:?})", self.prompt)]
#[must_use]
pub struct Agent<O = String> {
    prompt: Prompt<O>,
    limits: Limits,
    pub(crate) gateway: Arc<Gateway>,
    output: Option<Arc<Validator>>,
    pub(crate) fingerprint: Arc<Fingerprint>,
    pub(crate) mode: Mode,
}

/// How an agent's definition is used.
#[derive(Clone)]
pub(crate) enum Mode {
    /// A model or a harness works on it until its checks pass.
    Loop,
    /// As a helper of itself, whose answer is text and meets no check.
    Helper,
    /// A function starts stages, whose prompts get these overrides.
    Flow(Arc<dyn FlowFunction>, Arc<StageOverrides>),
    /// A function starts attempts, each of which is a [`Loop`](Self::Loop) on the same definition.
    Attempts(Arc<dyn FlowFunction>),
}

impl<O> Agent<O> {
    /// Compiles the schemas of `prompt`'s tools and output.
    ///
    /// # Errors
    ///
    /// Fails if one is not valid JSON Schema, or a tool's example does not match its schema.
    pub fn new(prompt: Prompt<O>) -> Result<Self, SchemaError> {
        let gateway = Arc::new(Gateway::new(prompt.tools())?);
        let output = prompt.output().schema().map(Validator::new).transpose();
        let output = output.map_err(|source| SchemaError { tool: None, example: None, source })?;
        let fingerprint = Arc::new(prompt.fingerprint());
        let output = output.map(Arc::new);
        let limits = Limits::default();
        Ok(Self { prompt, limits, gateway, output, fingerprint, mode: Mode::Loop })
    }

    /// Sets the limits of every run.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// The same agent, whose runs give their result as JSON. It is still checked as an `O`.
    pub fn erased(&self) -> Agent<Value>
    where
        O: 'static,
    {
        self.with_prompt(self.prompt.erased())
    }

    /// The same agent with another `prompt`, whose schemas it compiles.
    pub(crate) fn recompiled(&self, prompt: Prompt<O>) -> Result<Self, SchemaError> {
        Ok(Self { mode: self.mode.clone(), limits: self.limits.clone(), ..Self::new(prompt)? })
    }

    /// The same definition, whose runs give text and meet no completion check.
    pub(crate) fn helper(&self) -> Agent {
        Agent {
            output: None,
            mode: Mode::Helper,
            ..self.with_prompt(self.prompt.with_text_output())
        }
    }

    fn with_prompt<T>(&self, prompt: Prompt<T>) -> Agent<T> {
        Agent {
            prompt,
            limits: self.limits.clone(),
            gateway: Arc::clone(&self.gateway),
            output: self.output.clone(),
            fingerprint: Arc::clone(&self.fingerprint),
            mode: self.mode.clone(),
        }
    }

    /// Makes it a flow: `function` takes the place of the model and its loop. Most programs use
    /// `wink_flow::flow`, which calls this.
    pub fn with_flow_function(self, function: impl FlowFunction) -> Self {
        Self { mode: Mode::Flow(Arc::new(function), Arc::default()), ..self }
    }

    /// Whether it is a flow, whose runs have stages and no conversation of their own.
    pub fn is_flow(&self) -> bool {
        matches!(self.mode, Mode::Flow(..))
    }

    /// Has each of its runs make several attempts at the task, as `function` decides with
    /// [`Parent::run_attempt`](crate::children::Parent::run_attempt). Most programs use
    /// `wink_verify::Attempts`, which calls this.
    pub fn with_attempts_function(self, function: impl FlowFunction) -> Self {
        Self { mode: Mode::Attempts(Arc::new(function)), ..self }
    }

    /// Whether its runs make several attempts, each of which is a child.
    pub fn makes_attempts(&self) -> bool {
        matches!(self.mode, Mode::Attempts(_))
    }

    /// The same agent, whose runs do the task themselves, once.
    pub fn without_attempts(self) -> Self {
        if self.makes_attempts() { Self { mode: Mode::Loop, ..self } } else { self }
    }

    /// What takes the place of the model and its loop, if anything does.
    pub(crate) fn function(&self) -> Option<&dyn FlowFunction> {
        match &self.mode {
            Mode::Flow(function, _) | Mode::Attempts(function) => Some(function.as_ref()),
            Mode::Loop | Mode::Helper => None,
        }
    }

    /// Whether anything checks that a run of it is done.
    pub fn has_checks(&self) -> bool {
        !self.completion().is_empty()
    }

    pub(crate) fn completion(&self) -> &Checks {
        static NONE: LazyLock<Checks> = LazyLock::new(Checks::all);
        if matches!(self.mode, Mode::Helper) { &NONE } else { self.prompt.completion() }
    }

    /// The prompt's namespace and key, joined by `/`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.prompt.ns(), self.prompt.key())
    }

    /// The prompt.
    pub fn prompt(&self) -> &Prompt<O> {
        &self.prompt
    }

    /// The limits of every run.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub(crate) fn rules(&self, profile: Profile) -> Rules<'_> {
        let output = self.prompt.output();
        Rules {
            limits: &self.limits,
            step_limit: StepLimit::Budget,
            compacts: true,
            schema: output.requested_schema(),
            announce_schema: output.is_announced(),
            previews_schema: profile != Profile::Small,
            chooses_chapters: self.prompt.chapter_policy() == ChapterPolicy::Intent,
            max_repairs: output.max_repairs(),
            max_resumptions: output.max_resumptions(),
            max_continuations: self.prompt.max_continuations(),
        }
    }

    pub(crate) fn read_output(&self, reply: &str) -> Result<(O, Value), OutputError> {
        let check = |value: &Value| self.output.iter().try_for_each(|it| it.check(value));
        let validate = |value: &Value| check(value).map_err(|fault| fault.to_string());
        self.prompt.output().parse_with(reply, validate)
    }
}

impl<O> Clone for Agent<O> {
    fn clone(&self) -> Self {
        self.with_prompt(self.prompt.clone())
    }
}
