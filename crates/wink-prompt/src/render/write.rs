//! The text of one section.

use std::ops::Range;

use wink_session::Snapshot;

use super::Bound;
use super::disclosure::{OPEN, READ};
use super::view::Shown;
use crate::Visibility;
use crate::params::write_value;
use crate::section::OfState;
use crate::template::{Template, trim};
use crate::tree::Node;

impl Bound {
    /// Appends the section `at` as it is `shown`, and says where its full body is, if it has one.
    pub(super) fn write(
        &self,
        at: usize,
        shown: Shown,
        state: &Snapshot,
        out: &mut String,
    ) -> Option<Range<usize>> {
        let node = &self.tree.nodes[at];
        let visibility = shown.filter(|_| node.chapter.is_none())?;
        if !out.is_empty() {
            out.push_str("\n\n");
        }
        out.push_str(&node.heading);
        if let (Visibility::Summary, Some(summary)) = (visibility, &node.summary) {
            self.paragraph(node, summary, node.choices.summary.as_ref(), state, out);
            self.write_hint(at, state, out);
            return None;
        }
        let body = self.paragraph(node, &node.body, node.choices.body.as_ref(), state, out);
        let is_small = self.profile == wink_core::Profile::Small;
        out.extend([if is_small { &*node.brief_guidance } else { &node.guidance }, &node.examples]);
        body
    }

    /// Appends the text that `stored` finds in the state, or else `template`, unless that is empty.
    fn paragraph(
        &self,
        node: &Node,
        template: &Template,
        stored: Option<&OfState<Option<String>>>,
        state: &Snapshot,
        out: &mut String,
    ) -> Option<Range<usize>> {
        let heading_end = out.len();
        out.push_str("\n\n");
        let start = out.len();
        match stored.and_then(|text| text(state)) {
            Some(text) => out.push_str(trim(&text)),
            None => template.fill(out, |name, out| write_value(self.value(name, Some(node)), out)),
        }
        let written = Some(start..out.len()).filter(|written| !written.is_empty());
        if written.is_none() {
            out.truncate(heading_end);
        }
        written
    }

    fn write_hint(&self, at: usize, state: &Snapshot, out: &mut String) {
        let path = &self.tree.nodes[at].path;
        out.push_str("\n\n---\n[This is a summary. Call `");
        if self.has_tools(at, state) {
            out.extend([OPEN, "` with the key \"", path]);
            out.push_str("\" to get the whole section and its tools");
        } else {
            out.extend([READ, "` with the key \"", path, "\" to read the whole section"]);
        }
        let children = self.tree.children(at).filter(|child| self.is_enabled(*child, state));
        let keys: Vec<_> =
            children.filter_map(|child| self.tree.nodes[child].keys.last()).collect();
        for (n, key) in keys.into_iter().enumerate() {
            out.extend([if n == 0 { ". Its subsections: " } else { ", " }, key]);
        }
        out.push_str(".]");
    }
}
