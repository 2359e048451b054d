//! From a prompt and its params to the text and tools that a model gets.

mod disclosure;
mod narrow;
mod tool_changes;
mod view;
mod write;

use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};
use wink_core::{Profile, ToolSpec};
use wink_session::Snapshot;

pub(crate) use self::disclosure::disclosure_tools;
pub use self::narrow::Narrowing;
pub use self::tool_changes::ToolChanges;
pub use self::view::{Disclosure, Opened};
use crate::names::param_hint;
use crate::params::{Values, View, to_values, write_value};
use crate::tree::{Node, Tree};
use crate::{ChapterInfo, ParamError};

/// The most bytes of section bodies that the first message restates to a small model.
const MAX_RESTATED: usize = 600;
const BEGIN: &str = "Do the task described above.";

/// A prompt whose params have values, so that rendering cannot fail. Cloning is cheap.
#[derive(Clone, derive_more::Debug)]
#[debug("Bound({:?})", self.given)]
pub struct Bound {
    tree: Arc<Tree>,
    given: Arc<Values>,
    /// For each node, whether the tests on its params passed.
    wanted: Arc<[bool]>,
    narrowing: Option<Arc<Narrowing>>,
    tool_changes: Arc<ToolChanges>,
    profile: Profile,
}

impl Bound {
    /// The prompt's namespace and key, joined by `/`.
    pub fn name(&self) -> String {
        format!("{}/{}", self.tree.ns, self.tree.key)
    }

    pub(crate) fn new(tree: Arc<Tree>, params: impl Serialize) -> Result<Self, ParamError> {
        let given = to_values(params)?;
        if let Some(name) = given.keys().find(|name| !tree.params.contains(*name)) {
            let hint = param_hint(name, tree.params.iter().map(String::as_str));
            return Err(ParamError::Unknown { name: name.clone(), hint });
        }
        let has_value =
            |name: &String| given.contains_key(name) || tree.defaults.contains_key(name);
        if let Some(name) = tree.params.iter().find(|name| !has_value(name)) {
            return Err(ParamError::Missing { name: name.clone() });
        }
        let mut bound = Self {
            tree,
            given: Arc::new(given),
            wanted: Arc::default(),
            narrowing: None,
            tool_changes: Arc::default(),
            profile: Profile::default(),
        };
        bound.passes(&bound.tree.views, None)?;
        let wanted = bound.tree.nodes.iter().map(|node| bound.passes(&node.views, Some(node)));
        bound.wanted = wanted.collect::<Result<_, _>>()?;
        Ok(bound)
    }

    /// The prompt as a model with `profile` gets it.
    #[must_use]
    pub fn with_profile(self, profile: Profile) -> Self {
        Self { profile, ..self }
    }

    /// The profile that it is worded for.
    pub fn profile(&self) -> Profile {
        self.profile
    }

    /// What the model is told of `tool`.
    pub fn spec_of<'a>(&self, tool: &'a dyn crate::Tool) -> &'a ToolSpec {
        if self.profile == Profile::Small { tool.brief_spec() } else { tool.spec() }
    }

    /// The values that were given, without defaults.
    pub fn params(&self) -> &Map<String, Value> {
        &self.given
    }

    /// Whether these params enable the section at `path`, whose keys are joined with `/`, and all above
    /// it. A run's state may still keep it from showing.
    pub fn may_show(&self, path: &str) -> bool {
        let nodes = &self.tree.nodes;
        let found =
            nodes.iter().position(|node| node.chapter.is_none() && node.keys.join("/") == path);
        found.is_some_and(|at| (0..=at).all(|above| nodes[above].end <= at || self.wanted[above]))
    }

    /// Renders the sections that are enabled and visible for these params and `state`.
    pub fn render(&self, state: &Snapshot) -> Rendered {
        let shown = self.shown(state);
        let mut text = String::new();
        let nodes = self.tree.nodes.iter().enumerate();
        let bodies: Vec<_> =
            nodes.filter_map(|(at, _)| self.write(at, shown[at], state, &mut text)).collect();
        let mut message = String::new();
        if let Some(template) = &self.tree.message {
            template.fill(&mut message, |name, out| write_value(self.value(name, None), out));
        } else if self.profile == Profile::Small
            && bodies.iter().map(Range::len).sum::<usize>() <= MAX_RESTATED
        {
            message = bodies.into_iter().map(|body| &text[body]).collect::<Vec<_>>().join("\n\n");
        }
        if message.is_empty() {
            message.push_str(BEGIN);
        }
        self.write_added_guidance(&mut text);
        text.extend(self.narrowing.iter().flat_map(|more| ["\n\n", &more.text]));
        let tools =
            self.offered(&shown, state).map(|at| self.spec_of(self.tree.tools[at].tool()).clone());
        Rendered { text, message, tools: tools.collect() }
    }

    /// What the toolsets' [reminders](crate::Toolset::reminder) find in `state`.
    pub fn reminders(&self, state: &Snapshot) -> Vec<String> {
        self.tree.settings.reminders.iter().filter_map(|recall| recall(state)).collect()
    }

    /// What a toolset's [blocker](crate::Toolset::blocker) finds in `state`, if any does.
    pub fn blocker(&self, state: &Snapshot) -> Option<String> {
        self.tree.settings.blockers.iter().find_map(|find| find(state))
    }

    /// The chapters that are enabled but closed in `state`.
    pub fn closed_chapters(&self, state: &Snapshot) -> Vec<ChapterInfo> {
        let shown = self.shown(state);
        let closed =
            (0..shown.len()).filter(|at| shown[*at].is_none() && self.is_enabled(*at, state));
        closed.filter_map(|at| self.tree.nodes[at].chapter.clone()).collect()
    }

    fn passes(&self, views: &[View], node: Option<&Node>) -> Result<bool, ParamError> {
        views.iter().try_fold(true, |passed, view| {
            let fields = view.fields.iter().map(|f| (f.clone(), self.value(f, node).clone()));
            Ok((view.test)(Value::Object(fields.collect()))? && passed)
        })
    }

    /// The value given, else the nearest default, else the first default anywhere.
    fn value<'a>(&'a self, name: &str, node: Option<&'a Node>) -> &'a Value {
        let defaults = self.tree.ancestry(node).map(|node| &node.defaults);
        let mut sources =
            std::iter::once(&*self.given).chain(defaults).chain([&self.tree.defaults]);
        sources.find_map(|values| values.get(name)).unwrap_or(&Value::Null)
    }
}

/// The instructions and tools that a model gets.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rendered {
    text: String,
    message: String,
    tools: Vec<ToolSpec>,
}

impl Rendered {
    /// The instructions, as Markdown with no final newline.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The first user [message](crate::PromptBuilder::message).
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The tools of the sections that are shown in full, in section order.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }
}
