//! One node of a prompt, as its author writes it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wink_session::{Reducers, Snapshot};

use crate::params::{Declared, View};
use crate::resources::Resources;
use crate::{Policy, Tool, Toolset, Visibility};

pub(crate) type OfState<T> = Arc<dyn Fn(&Snapshot) -> T + Send + Sync>;

/// The settings of a section that the tree keeps as they are.
#[derive(Clone, Default)]
pub(crate) struct Choices {
    pub(crate) visibility: Visibility,
    pub(crate) chooser: Option<OfState<Visibility>>,
    pub(crate) body: Option<OfState<Option<String>>>,
    pub(crate) summary: Option<OfState<Option<String>>>,
    pub(crate) refuses_overrides: bool,
    pub(crate) locked: bool,
}

/// A heading, a body, and the tools that the body explains.
///
/// The body is a template: `$name` and `${name}` stand for a param that this section, an ancestor
/// or the prompt declares, and `$$` for a dollar sign. Its common indent is removed. Mistakes are
/// reported when the prompt is [built](crate::PromptBuilder::build).
///
/// ```
/// use wink_prompt::{Section, tool};
///
/// let count = tool("count", "Count the open issues.", async |(), _| Ok(3));
/// let style = Section::new("style", "Style", "Be brief.");
/// let task = Section::new("task", "Task", "Report on the issues.").tool(count).child(style);
/// ```
#[derive(Clone, derive_more::Debug)]
#[must_use]
#[debug("Section({:?}, {:?})", self.key, self.children)]
pub struct Section {
    pub(crate) key: String,
    pub(crate) title: String,
    pub(crate) template: String,
    pub(crate) params: Declared,
    pub(crate) summary: Option<String>,
    pub(crate) choices: Choices,
    pub(crate) conditions: Vec<OfState<bool>>,
    pub(crate) toolsets: Vec<Toolset>,
    pub(crate) policies: Vec<Arc<dyn Policy>>,
    pub(crate) resources: Resources,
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
            resources: Resources::new(),
            summary: None,
            choices: Choices::default(),
            children: Vec::new(),
        }
    }

    /// The names of its own tools, without those of its children.
    pub fn tool_names(&self) -> impl Iterator<Item = &str> {
        self.toolsets.iter().flat_map(Toolset::iter).map(|tool| tool.spec().name())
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
    pub fn enabled(mut self, enabled: bool) -> Self {
        if !enabled {
            self.params.views.push(View { fields: Vec::new(), test: Arc::new(|_| Ok(false)) });
        }
        self
    }

    /// Declares the fields of `P` as params, and keeps the section only if `test` passes on them.
    pub fn enabled_if<P: JsonSchema + DeserializeOwned>(
        mut self,
        test: impl Fn(&P) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.params.add_struct(test);
        self
    }

    /// Declares the param `name`, and keeps the section unless its value is empty, zero, `false`,
    /// `no`, `off`, `none` or `null`, in any letter case.
    pub fn enabled_if_set(mut self, name: impl Into<String>) -> Self {
        self.params.add_switch(name.into());
        self
    }

    /// Keeps the section only while `test` passes on the state. If a call makes it pass, the
    /// section is appended to that call's result.
    pub fn enabled_when(
        mut self,
        test: impl Fn(&Snapshot) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.conditions.push(Arc::new(test));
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
    pub fn reducers(self, reducers: &Reducers) -> Self {
        self.tools(Toolset::new().reducers(reducers))
    }

    /// Adds resources for every tool of the run. They replace the prompt's and earlier sections'.
    pub fn resources(mut self, resources: &Resources) -> Self {
        self.resources = self.resources.and(resources);
        self
    }
}

/// Disclosure and overrides.
impl Section {
    /// Shows only `summary`, a template, until the model reads or opens the section. Its body,
    /// children and tools are hidden.
    pub fn summarised(self, summary: impl Into<String>) -> Self {
        self.summary(summary).visibility(Visibility::Summary)
    }

    /// Sets the template that is shown whenever the section is summarised.
    pub fn summary(self, summary: impl Into<String>) -> Self {
        Self { summary: Some(summary.into()), ..self }
    }

    /// Sets how the section starts. A [`SetVisibility`](crate::SetVisibility) event beats this.
    pub fn visibility(mut self, visibility: Visibility) -> Self {
        self.choices.visibility = visibility;
        self
    }

    /// Chooses the visibility from the state, at the start and after every call. A
    /// [`SetVisibility`](crate::SetVisibility) event beats this.
    pub fn visibility_by(
        mut self,
        choose: impl Fn(&Snapshot) -> Visibility + Send + Sync + 'static,
    ) -> Self {
        self.choices.chooser = Some(Arc::new(choose));
        self
    }

    /// Shows the text that `find` gets from the state, when it gets any, in place of the body.
    /// That text is not a template.
    pub fn body_from(
        mut self,
        find: impl Fn(&Snapshot) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.choices.body = Some(Arc::new(find));
        self
    }

    /// As [`body_from`](Self::body_from), for the summary.
    pub fn summary_from(
        mut self,
        find: impl Fn(&Snapshot) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.choices.summary = Some(Arc::new(find));
        self
    }

    /// With `false`, overrides of this section's text are not applied. Its children and tools
    /// decide for themselves.
    pub fn accepts_overrides(mut self, accepts: bool) -> Self {
        self.choices.refuses_overrides = !accepts;
        self
    }

    /// With `true`, no override can change or hide this section, its descendants or their tools.
    pub fn locked(mut self, locked: bool) -> Self {
        self.choices.locked = locked;
        self
    }
}
