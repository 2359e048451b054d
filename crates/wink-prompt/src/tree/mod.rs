//! The checked form of a prompt: its sections, flattened depth first.

mod build;
mod check;

use std::collections::BTreeSet;
use std::iter::successors;
use std::ops::Range;
use std::sync::Arc;

use wink_session::Reducers;

pub(crate) use self::build::build;
use crate::params::{Values, View};
use crate::resources::Resources;
use crate::section::{Choices, OfState};
use crate::template::Template;
use crate::tool::Seed;
use crate::{ChapterInfo, ChapterPolicy, Checks, FeedbackProvider, Policy, Tool, Trigger};

type Result<T, E = crate::BuildError> = std::result::Result<T, E>;

/// A tool with the policies that must allow its calls.
#[derive(Clone, derive_more::Debug)]
#[debug("GuardedTool({:?})", self.tool.spec().name())]
pub struct GuardedTool {
    pub(crate) tool: Arc<dyn Tool>,
    policies: Vec<Arc<dyn Policy>>,
    pub(crate) accepts_overrides: bool,
    is_built_in: bool,
}

impl GuardedTool {
    /// The tool.
    pub fn tool(&self) -> &dyn Tool {
        self.tool.as_ref()
    }

    /// Whether it is `open_sections` or `read_section`, to which no policy applies.
    pub fn is_built_in(&self) -> bool {
        self.is_built_in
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
    /// Those of the whole prompt.
    pub(crate) policies: Vec<Arc<dyn Policy>>,
    pub(crate) seeds: Vec<Seed>,
    pub(crate) concealed: Option<PathTest>,
    pub(crate) revision: String,
    pub(crate) source_digest: Option<wink_core::Digest>,
}

#[derive(Clone, Default)]
pub(crate) struct Tree {
    pub(crate) ns: String,
    pub(crate) key: String,
    pub(crate) message: Option<Template>,
    pub(crate) nodes: Vec<Node>,
    /// In section order, then `open_sections` and `read_section` if any section has a summary.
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
