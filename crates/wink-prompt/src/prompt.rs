//! A whole prompt, and how one is built.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wink_session::{Reducers, Snapshot};

use crate::params::Declared;
use crate::tree::{Grower, Tree};
use crate::{Bound, BuildError, GuardedTool, Output, ParamError, Policy, Rendered, Section};

/// A checked tree of sections whose runs give an `O`. Cloning is cheap.
pub struct Prompt<O = String> {
    tree: Arc<Tree>,
    output: Output<O>,
}

impl Prompt {
    /// Starts a prompt. `ns` (segments joined by `/`) and `key` identify it in the journal.
    pub fn builder(ns: impl Into<String>, key: impl Into<String>) -> PromptBuilder {
        let parts = Parts { ns: ns.into(), key: key.into(), ..Parts::default() };
        PromptBuilder { parts, output: Output::text() }
    }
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
        &self.tree.reducers
    }

    /// Gives the params their values, from a struct, a map or `()`.
    ///
    /// # Errors
    ///
    /// Fails if a param is missing, undeclared or of the wrong type, even in a disabled section.
    pub fn bind(&self, params: impl Serialize) -> Result<Bound, ParamError> {
        Bound::new(Arc::clone(&self.tree), params)
    }

    /// Renders the prompt as a run with no initial state would.
    ///
    /// # Errors
    ///
    /// As for [`bind`](Self::bind).
    pub fn render(&self, params: impl Serialize) -> Result<Rendered, ParamError> {
        Ok(self.bind(params)?.render(&Snapshot::default()))
    }
}

impl<O> Clone for Prompt<O> {
    fn clone(&self) -> Self {
        Self { tree: Arc::clone(&self.tree), output: self.output.clone() }
    }
}

impl<O> fmt::Debug for Prompt<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prompt").field("ns", &self.ns()).field("key", &self.key()).finish()
    }
}

/// Builds a [`Prompt`].
#[must_use]
pub struct PromptBuilder<O = String> {
    parts: Parts,
    output: Output<O>,
}

#[derive(Default)]
struct Parts {
    ns: String,
    key: String,
    params: Declared,
    policies: Vec<Arc<dyn Policy>>,
    reducers: Reducers,
    message: Option<String>,
    sections: Vec<Section>,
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
    /// sections' bodies if they are under 600 bytes in all, and otherwise points to them.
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

    /// Applies `policy` to every tool.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.parts.policies.push(Arc::new(policy));
        self
    }

    /// Adds reducers to the run's session.
    pub fn reducers(mut self, reducers: &Reducers) -> Self {
        self.parts.reducers = self.parts.reducers.and(reducers);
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
        let Parts { ns, key, params, policies, reducers, message, sections } = self.parts;
        let tree = Grower::new(&ns, &key, params, policies, reducers)?
            .grow(message.as_deref(), sections)?;
        Ok(Prompt { tree: Arc::new(tree), output: self.output })
    }
}

impl<O> fmt::Debug for PromptBuilder<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PromptBuilder")
            .field("sections", &self.parts.sections)
            .finish_non_exhaustive()
    }
}
