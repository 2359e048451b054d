//! The checked form of a prompt: its sections, flattened depth first.

mod added;
mod build;
mod check;

use std::collections::BTreeSet;
use std::iter::successors;
use std::ops::Range;
use std::sync::Arc;

use wink_session::Reducers;

pub(crate) use self::build::build;
use crate::names::check_tool_name;
use crate::params::{Values, View};
use crate::resources::Resources;
use crate::section::{Choices, OfState};
use crate::template::Template;
use crate::tool::Seed;
use crate::{BuildError, ChapterInfo, ChapterPolicy, Checks, FeedbackProvider, Policy, Tool};
use crate::{Toolset, Trigger};

type Result<T, E = BuildError> = std::result::Result<T, E>;

/// A tool with the policies that must allow its calls.
#[derive(Clone, derive_more::Debug)]
#[debug("GuardedTool({:?})", self.tool.spec().name())]
pub struct GuardedTool {
    pub(crate) tool: Arc<dyn Tool>,
    policies: Vec<Arc<dyn Policy>>,
    pub(crate) origin: Origin,
}

/// How a tool came into its prompt.
#[derive(Clone)]
pub(crate) enum Origin {
    Section { accepts_overrides: bool },
    BuiltIn,
    Added { guidance: Option<Arc<str>> },
}

impl GuardedTool {
    /// Checks `tool`, and guards it with those of `policies` that apply to it.
    fn new<'a>(
        tool: &Arc<dyn Tool>,
        policies: impl IntoIterator<Item = &'a Arc<dyn Policy>>,
        origin: Origin,
    ) -> Result<Self> {
        let name = tool.spec().name();
        check_tool_name(name)?;
        if tool.spec().parameters()["type"] != "object" {
            let remedy = "use a struct with named fields, or a schema with `type = \"object\"`";
            let message = format!("the arguments of `{name}` must be an object: {remedy}");
            return Err(BuildError::new("tools", name, message));
        }
        let policies: Vec<_> =
            policies.into_iter().filter(|it| it.applies_to(name)).cloned().collect();
        if let Some(fault) = policies.iter().find_map(|it| it.check_spec(tool.spec()).err()) {
            return Err(BuildError::new("policies", name, fault.to_string()));
        }
        Ok(Self { tool: Arc::clone(tool), policies, origin })
    }

    pub(crate) fn accepts_overrides(&self) -> bool {
        matches!(self.origin, Origin::Section { accepts_overrides: true })
    }

    /// Whether it was [added](crate::Prompt::with_added_tools) once the prompt was built.
    pub fn is_added(&self) -> bool {
        matches!(self.origin, Origin::Added { .. })
    }

    /// The tool.
    pub fn tool(&self) -> &dyn Tool {
        self.tool.as_ref()
    }

    /// Whether it is `open_sections` or `read_section`, to which no policy applies.
    pub fn is_built_in(&self) -> bool {
        matches!(self.origin, Origin::BuiltIn)
    }

    /// Its toolset's policies, then its section's, its ancestors' and the prompt's.
    pub fn policies(&self) -> impl Iterator<Item = &dyn Policy> {
        self.policies.iter().map(AsRef::as_ref)
    }
}

type PathTest = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// What applies to the whole prompt, and needs no checking.
#[derive(Clone, Default)]
pub(crate) struct Settings {
    pub(crate) reducers: Reducers,
    pub(crate) resources: Resources,
    pub(crate) feedback: Vec<(Trigger, Arc<dyn FeedbackProvider>)>,
    pub(crate) completion: Checks,
    pub(crate) max_continuations: Option<u32>,
    pub(crate) chapter_policy: ChapterPolicy,
    pub(crate) reminders: Vec<OfState<Option<String>>>,
    pub(crate) blockers: Vec<OfState<Option<String>>>,
    /// Those of the whole prompt.
    pub(crate) policies: Vec<Arc<dyn Policy>>,
    pub(crate) seeds: Vec<Seed>,
    pub(crate) concealed: Option<PathTest>,
    pub(crate) revision: String,
    pub(crate) source_digest: Option<wink_core::Digest>,
}

impl Settings {
    /// Takes all that `toolset` and its policies need of the whole prompt.
    fn take_from(&mut self, toolset: &Toolset) {
        let reducers = std::mem::take(&mut self.reducers).and(&toolset.reducers);
        self.reducers = toolset.policies.iter().fold(reducers, |all, it| all.and(&it.reducers()));
        self.resources = std::mem::take(&mut self.resources).and(&toolset.resources);
        self.reminders.extend(toolset.reminder.clone());
        self.blockers.extend(toolset.blocker.clone());
        self.seeds.extend(toolset.seeds.clone());
    }
}

#[derive(Clone, Default)]
pub(crate) struct Tree {
    pub(crate) ns: String,
    pub(crate) key: String,
    pub(crate) message: Option<Template>,
    pub(crate) nodes: Vec<Node>,
    /// In section order, then `open_sections` and `read_section` if any section has a summary, and
    /// any that were added.
    pub(crate) tools: Vec<GuardedTool>,
    pub(crate) settings: Settings,
    /// Every param, wherever it is declared.
    pub(crate) params: BTreeSet<String>,
    /// The params that the prompt itself declares, which every section can use.
    pub(crate) own_params: BTreeSet<String>,
    /// The first default of each param that has one.
    pub(crate) defaults: Values,
    /// The schema of each param that has a type.
    pub(crate) schemas: Values,
    /// The structs that the prompt itself declares.
    pub(crate) views: Vec<View>,
}

#[derive(Clone)]
pub(crate) struct Node {
    /// The keys from the top down. A chapter is not among its sections' keys.
    pub(crate) keys: Vec<String>,
    /// The keys joined by dots, or a chapter's own path.
    pub(crate) path: String,
    /// Set if this stands for a chapter, and so is never written.
    pub(crate) chapter: Option<ChapterInfo>,
    pub(crate) heading: String,
    pub(crate) body: Template,
    pub(crate) summary: Option<Template>,
    /// What the section's toolsets add after the body, and then its tools' examples.
    pub(crate) guidance: String,
    pub(crate) brief_guidance: String,
    pub(crate) examples: String,
    pub(crate) parent: Option<usize>,
    /// The index of the first node that is not a descendant.
    pub(crate) end: usize,
    pub(crate) tools: Range<usize>,
    pub(crate) params: BTreeSet<String>,
    pub(crate) defaults: Values,
    pub(crate) views: Vec<View>,
    pub(crate) conditions: Vec<OfState<bool>>,
    pub(crate) choices: Choices,
}

impl Tree {
    /// `node`, its parent, and so on up.
    pub(crate) fn ancestry<'a>(
        &'a self,
        node: Option<&'a Node>,
    ) -> impl Iterator<Item = &'a Node> + Clone {
        successors(node, |node| self.nodes.get(node.parent?))
    }

    /// Whether a template of `node`, or of the prompt for `None`, may use the param `name`.
    pub(crate) fn in_scope(&self, node: Option<&Node>, name: &str) -> bool {
        self.own_params.contains(name) || self.ancestry(node).any(|node| node.params.contains(name))
    }

    pub(crate) fn children(&self, at: usize) -> impl Iterator<Item = usize> {
        let end = self.nodes[at].end;
        successors(Some(at + 1), |child| self.nodes.get(*child).map(|node| node.end))
            .take_while(move |child| *child < end)
    }
}
