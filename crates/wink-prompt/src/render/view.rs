//! Which sections and tools a state shows, and what a change of state adds to that.

use std::collections::HashMap;
use std::ops::Range;

use wink_core::ToolSpec;
use wink_session::Snapshot;

use super::Bound;
use super::disclosure::OPEN;
use crate::tree::Node;
use crate::{ChapterPolicy, SetVisibility, Visibility};

/// How a section appears, if it does.
pub(super) type Shown = Option<Visibility>;

impl Bound {
    /// Starts to follow a run whose model has been shown [`render`](Self::render) of `state`.
    pub fn disclosure(&self, state: &Snapshot) -> Disclosure {
        let now = self.shown(state);
        let mut offered = vec![false; self.tree.tools.len()];
        self.offered(&now, state).for_each(|at| offered[at] = true);
        let is_fixed = |node: &Node| {
            node.summary.is_none() && node.chapter.is_none() && node.conditions.is_empty()
        };
        let can_change = !self.tree.nodes.iter().all(is_fixed);
        Disclosure { bound: self.clone(), told: now.clone(), now, offered, can_change }
    }

    pub(super) fn shown(&self, state: &Snapshot) -> Vec<Shown> {
        self.shown_within(0..self.tree.nodes.len(), state)
    }

    /// How the subtrees in `range` would appear if all above them were full.
    pub(super) fn shown_within(&self, range: Range<usize>, state: &Snapshot) -> Vec<Shown> {
        let events = state.slice::<SetVisibility>();
        let set: HashMap<_, _> = events.iter().map(|set| (&set.path, set.visibility)).collect();
        let mut shown = vec![None; self.tree.nodes.len()];
        let mut at = range.start;
        while at < range.end {
            let node = &self.tree.nodes[at];
            if self.is_enabled(at, state) {
                shown[at] = self.appearance(node, set.get(&node.path).copied(), state);
            }
            at = if shown[at] == Some(Visibility::Full) { at + 1 } else { node.end };
        }
        shown
    }

    fn appearance(&self, node: &Node, set: Option<Visibility>, state: &Snapshot) -> Shown {
        if node.chapter.is_some() {
            let opens = self.tree.settings.chapter_policy == ChapterPolicy::All;
            return set.or(opens.then_some(Visibility::Full)).filter(|v| *v == Visibility::Full);
        }
        if node.summary.is_none() {
            return Some(Visibility::Full);
        }
        let chosen = || node.choices.chooser.as_ref().map(|choose| choose(state));
        Some(set.or_else(chosen).unwrap_or(node.choices.visibility))
    }

    /// Whether the node's own predicates pass.
    pub(super) fn is_enabled(&self, at: usize, state: &Snapshot) -> bool {
        self.wanted[at] && self.tree.nodes[at].conditions.iter().all(|holds| holds(state))
    }

    /// Whether the node or an enabled descendant carries a tool.
    pub(super) fn has_tools(&self, at: usize, state: &Snapshot) -> bool {
        let mut enabled = self.tree.children(at).filter(|child| self.is_enabled(*child, state));
        !self.tree.nodes[at].tools.is_empty() || enabled.any(|child| self.has_tools(child, state))
    }

    /// The indices of the tools to offer.
    pub(super) fn offered<'a>(
        &'a self,
        shown: &'a [Shown],
        state: &Snapshot,
    ) -> impl Iterator<Item = usize> + use<'a> {
        let with = move |wanted| (0..shown.len()).filter(move |at| shown[*at] == Some(wanted));
        let carried = with(Visibility::Full).flat_map(|at| self.tree.nodes[at].tools.clone());
        let can_read = with(Visibility::Summary).next().is_some();
        let can_open = with(Visibility::Summary).any(|at| self.has_tools(at, state));
        let of_no_section = (self.tree.nodes.last().map_or(0, |last| last.tools.end)
            ..self.tree.tools.len())
            .filter(move |at| match &self.tree.tools[*at] {
                guarded if guarded.is_added() => true,
                guarded if guarded.tool.spec().name() == OPEN => can_open,
                _ => can_read,
            });
        carried.chain(of_no_section).filter(|at| self.has_tool(*at))
    }
}

/// What one run's model has been shown of its prompt. A harness advances it after each call.
#[derive(Clone, Debug)]
pub struct Disclosure {
    bound: Bound,
    now: Vec<Shown>,
    /// The most that has been shown of each section.
    told: Vec<Shown>,
    offered: Vec<bool>,
    can_change: bool,
}

/// What a change of state has newly shown.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Opened {
    /// The sections, as Markdown.
    pub text: String,
    /// Their tools, to add at the end of the list.
    pub tools: Vec<ToolSpec>,
}

impl Disclosure {
    /// Whether any state could show something else.
    pub fn can_change(&self) -> bool {
        self.can_change
    }

    /// Moves on to `state`, and gives what the model has not seen yet.
    pub fn advance(&mut self, state: &Snapshot) -> Opened {
        let mut opened = Opened::default();
        self.now = self.bound.shown(state);
        for (at, (now, told)) in self.now.iter().zip(&mut self.told).enumerate() {
            if now.is_some() && now != told && *told != Some(Visibility::Full) {
                self.bound.write(at, *now, state, &mut opened.text);
                *told = *now;
            }
        }
        for at in self.bound.offered(&self.now, state) {
            if !std::mem::replace(&mut self.offered[at], true) {
                opened.tools.push(self.bound.spec_of(self.bound.tree.tools[at].tool()).clone());
            }
        }
        opened
    }

    /// The tools that have not been offered and yet may be, as their section is only summarised or
    /// waits for some state. Those of closed chapters are left out.
    pub fn withheld(&self) -> Vec<ToolSpec> {
        let nodes = &self.bound.tree.nodes;
        let tools = &self.bound.tree.tools;
        let may_show = |at: usize| {
            self.bound.wanted[at] && (nodes[at].chapter.is_none() || self.now[at].is_some())
        };
        let line = |at: usize| std::iter::successors(Some(at), |at| nodes[*at].parent);
        let reachable = (0..nodes.len()).filter(|at| line(*at).all(may_show));
        let carried = reachable.flat_map(|at| nodes[at].tools.clone());
        let withheld = carried.filter(|at| !self.offered[*at] && self.bound.has_tool(*at));
        withheld.map(|at| self.bound.spec_of(tools[at].tool()).clone()).collect()
    }

    /// Checks that the tool at `index` in [`Prompt::tools`](crate::Prompt::tools) may be called.
    ///
    /// # Errors
    ///
    /// If not, gives the path of the summarised section that hides it, where there is one.
    pub fn check_tool(&self, index: usize) -> Result<(), Option<&str>> {
        if !self.bound.has_tool(index) {
            return Err(None);
        }
        let nodes = &self.bound.tree.nodes;
        let owner = nodes.partition_point(|node| node.tools.end <= index);
        if self.now.get(owner).is_none_or(|shown| *shown == Some(Visibility::Full)) {
            return Ok(());
        }
        let line: Vec<_> = std::iter::successors(Some(owner), |at| nodes[*at].parent).collect();
        let is_wanted = line.iter().all(|at| self.bound.wanted[*at]);
        let closed = line.into_iter().find(|at| self.now[*at] == Some(Visibility::Summary));
        Err(closed.filter(|_| is_wanted).map(|at| nodes[at].path.as_str()))
    }
}
