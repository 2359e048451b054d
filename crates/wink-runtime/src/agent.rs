//! A definition that is ready to run.

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde_json::Value;
use wink_core::Limits;
use wink_prompt::{ChapterPolicy, Checks, Fingerprint, OutputError, Prompt};

use crate::SchemaError;
use crate::family::Conductor;
use crate::gateway::Gateway;
use crate::machine::Rules;
use crate::validator::Validator;

/// A prompt with its schemas compiled and its limits set. Cloning is cheap, and any number of
/// runs can share one.
pub struct Agent<O = String> {
    prompt: Prompt<O>,
    limits: Limits,
    pub(crate) gateway: Arc<Gateway>,
    output: Option<Arc<Validator>>,
    pub(crate) fingerprint: Arc<Fingerprint>,
    pub(crate) conductor: Option<Arc<dyn Conductor>>,
    is_helper: bool,
}

impl<O> Agent<O> {
    /// Compiles the schemas of `prompt`'s tools and output.
    ///
    /// # Errors
    ///
    /// Fails if one is not valid JSON Schema, or a tool's example does not match its schema.
    pub fn new(prompt: Prompt<O>) -> Result<Self, SchemaError> {
        let gateway = Arc::new(Gateway::new(prompt.tools())?);
        let output = prompt.output().schema().map(Validator::new).transpose().map_err(|fault| {
            let message = format!("the output's schema is not valid JSON Schema: {fault}");
            SchemaError { tool: None, message }
        })?;
        let (output, fingerprint) = (output.map(Arc::new), Arc::new(prompt.fingerprint()));
        Ok(Self {
            prompt,
            limits: Limits::default(),
            gateway,
            output,
            fingerprint,
            conductor: None,
            is_helper: false,
        })
    }

    /// Sets the limits of every run.
    #[must_use]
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

    /// The same definition, whose runs give text and meet no completion check.
    pub(crate) fn helper(&self) -> Agent {
        Agent { output: None, is_helper: true, ..self.with_prompt(self.prompt.with_text_output()) }
    }

    fn with_prompt<T>(&self, prompt: Prompt<T>) -> Agent<T> {
        Agent {
            prompt,
            limits: self.limits.clone(),
            gateway: Arc::clone(&self.gateway),
            output: self.output.clone(),
            fingerprint: Arc::clone(&self.fingerprint),
            conductor: self.conductor.clone(),
            is_helper: self.is_helper,
        }
    }

    /// Has `conductor` take the place of the model and its loop.
    #[doc(hidden)]
    #[must_use]
    pub fn conducted_by(self, conductor: impl Conductor) -> Self {
        Self { conductor: Some(Arc::new(conductor)), ..self }
    }

    /// Whether it is a flow, whose runs have stages and no conversation of their own.
    pub fn is_flow(&self) -> bool {
        self.conductor.is_some()
    }

    /// Whether anything checks that a run of it is done.
    #[doc(hidden)]
    pub fn has_checks(&self) -> bool {
        !self.completion().is_empty()
    }

    pub(crate) fn completion(&self) -> &Checks {
        static NONE: LazyLock<Checks> = LazyLock::new(Checks::all);
        if self.is_helper { &NONE } else { self.prompt.completion() }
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

    pub(crate) fn rules(&self) -> Rules<'_> {
        let output = self.prompt.output();
        Rules {
            limits: &self.limits,
            schema: output.requested_schema(),
            announce_schema: output.is_announced(),
            chooses_chapters: self.prompt.chapter_policy() == ChapterPolicy::Intent,
            max_repairs: output.max_repairs(),
            max_resumptions: output.max_resumptions(),
            max_continuations: self.prompt.max_continuations(),
        }
    }

    pub(crate) fn read_output(&self, reply: &str) -> Result<(O, Value), OutputError> {
        let validate = |value: &Value| self.output.as_ref().map_or(Ok(()), |v| v.check(value));
        self.prompt.output().parse_with(reply, validate)
    }
}

impl<O> Clone for Agent<O> {
    fn clone(&self) -> Self {
        self.with_prompt(self.prompt.clone())
    }
}

impl<O> fmt::Debug for Agent<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent").field("prompt", &self.prompt).finish_non_exhaustive()
    }
}
