//! One node of a prompt, as its author writes it.

use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wink_session::{Reducers, Snapshot};

use crate::params::Declared;
use crate::{Policy, Tool, Toolset};

pub(crate) type StateTest = Box<dyn Fn(&Snapshot) -> bool + Send + Sync>;

/// A heading, a body, and the tools that the body explains.
///
/// The body is a template: `$name` and `${name}` stand for a param that this section, an ancestor
/// or the prompt declares, and `$$` for a dollar sign. Its common indent is removed. Mistakes are
/// reported when the prompt is [built](crate::PromptBuilder::build).
#[must_use]
pub struct Section {
    pub(crate) key: String,
    pub(crate) title: String,
    pub(crate) template: String,
    pub(crate) params: Declared,
    pub(crate) conditions: Vec<StateTest>,
    pub(crate) toolsets: Vec<Toolset>,
    pub(crate) policies: Vec<Arc<dyn Policy>>,
    pub(crate) reducers: Reducers,
    pub(crate) children: Vec<Section>,
}

impl Section {
    /// A section. `key` is trimmed and lower-cased, and must differ from its siblings' keys.
    pub fn new(
        key: impl Into<String>,
        title: impl Into<String>,
        template: impl Into<String>,
    ) -> Self {
        Self {
            key: key.into(),
            title: title.into(),
            template: template.into(),
            params: Declared::default(),
            conditions: Vec::new(),
            toolsets: Vec::new(),
            policies: Vec::new(),
            reducers: Reducers::new(),
            children: Vec::new(),
        }
    }

    /// Adds a subsection.
    pub fn child(mut self, child: Self) -> Self {
        self.children.push(child);
        self
    }

    /// Declares the fields of `P` as params. A field with `#[serde(default)]` or an `Option` type
    /// need not be given.
    pub fn params<P: JsonSchema + DeserializeOwned>(self) -> Self {
        self.enabled_if(|_: &P| true)
    }

    /// Declares the fields of `P` as params, with these values where a run gives none. They also
    /// serve other sections that have no default of their own.
    pub fn default_params<P: JsonSchema + DeserializeOwned + Serialize>(
        mut self,
        defaults: &P,
    ) -> Self {
        self.params.add_defaults(defaults);
        self
    }

    /// With `false`, removes the section, its descendants and their tools. The numbers of other
    /// sections do not change.
    pub fn enabled(self, enabled: bool) -> Self {
        self.enabled_when(move |_| enabled)
    }

    /// Declares the fields of `P` as params, and keeps the section only if `test` passes on them.
    pub fn enabled_if<P: JsonSchema + DeserializeOwned>(
        mut self,
        test: impl Fn(&P) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.params.add_struct(test);
        self
    }

    /// Keeps the section only if `test` passes on the state that the run starts with.
    pub fn enabled_when(
        mut self,
        test: impl Fn(&Snapshot) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.conditions.push(Box::new(test));
        self
    }

    /// Offers `tool` to the model.
    pub fn tool(self, tool: impl Tool) -> Self {
        self.tools(Toolset::new().tool(tool))
    }

    /// Offers a set of tools to the model.
    pub fn tools(mut self, tools: Toolset) -> Self {
        self.toolsets.push(tools);
        self
    }

    /// Applies `policy` to the tools of this section and its descendants.
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.policies.push(Arc::new(policy));
        self
    }

    /// Adds reducers to the run's session, whether or not the section is enabled.
    pub fn reducers(mut self, reducers: &Reducers) -> Self {
        self.reducers = self.reducers.and(reducers);
        self
    }
}

impl fmt::Debug for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Section")
            .field("key", &self.key)
            .field("children", &self.children)
            .finish_non_exhaustive()
    }
}
