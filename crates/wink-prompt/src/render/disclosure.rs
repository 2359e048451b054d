//! The tools with which a model reads and opens summarised sections.

use std::future::ready;
use std::iter::successors;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use wink_core::Effect;
use wink_session::Snapshot;

use super::Bound;
use crate::{Context, SetVisibility, Tool, ToolError, Visibility, tool};

pub(super) const OPEN: &str = "open_sections";
pub(super) const READ: &str = "read_section";
const NO_PROMPT: &str = "This call has no prompt.";

#[derive(Deserialize, JsonSchema)]
struct Open {
    section_keys: Vec<String>,
    #[serde(default, rename = "reason")]
    _reason: String,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    section_key: String,
}

pub(crate) fn disclosure_tools() -> [Arc<dyn Tool>; 2] {
    let about = "Open summarised sections, to get their full text and their tools.";
    let open = tool(OPEN, about, |arguments: Open, context| ready(open(&arguments, &context)));
    let about = "Read the full text of a summarised section.";
    let read = tool(READ, about, |arguments: Read, context| ready(read(&arguments, &context)));
    [
        Arc::new(open.with_effect(Effect::Transactional)),
        Arc::new(read.with_effect(Effect::ReadOnly)),
    ]
}

/// Only changes the state. The harness appends the text, as for any call that opens a section.
fn open(Open { section_keys, .. }: &Open, context: &Context) -> Result<String, ToolError> {
    let bound = context.prompt().ok_or(NO_PROMPT)?;
    let before = context.state();
    // A key that is open already is harmless beside one that is not.
    let nodes = &bound.tree.nodes;
    let was = bound.shown(&before);
    let is_open = |key: &&String| {
        let mut before = nodes.iter().zip(&was);
        before.any(|(node, was)| node.path == **key && *was == Some(Visibility::Full))
    };
    let has_news = !section_keys.iter().all(|key| is_open(&key));
    let wanted = section_keys.iter().filter(|key| !(has_news && is_open(key)));
    let found = wanted.map(|key| bound.find_unseen(key, &before));
    let targets = found.collect::<Result<Vec<_>, _>>()?;
    let paths: Vec<_> = targets.iter().map(|at| bound.tree.nodes[*at].path.as_str()).collect();
    for path in &paths {
        context.dispatch(SetVisibility::section(*path, Visibility::Full))?;
    }
    let shown = bound.shown(&context.state());
    if let Some(hidden) = targets.iter().find(|at| shown[**at].is_none()) {
        let mut line = successors(Some(*hidden), |at| bound.tree.nodes[*at].parent);
        let closed = line.find(|at| shown[*at].is_some()).unwrap_or(*hidden);
        let [inner, outer] = [*hidden, closed].map(|at| &bound.tree.nodes[at].path);
        return Err(format!("`{inner}` is inside the summarised `{outer}`. Open that too.").into());
    }
    if paths.is_empty() {
        return Err("Give at least one key.".into());
    }
    Ok(format!("Opened: {}.", paths.join(", ")))
}

fn read(Read { section_key }: &Read, context: &Context) -> Result<String, ToolError> {
    let bound = context.prompt().ok_or(NO_PROMPT)?;
    let state = context.state();
    let at = bound.find_unseen(section_key, &state)?;
    let end = bound.tree.nodes[at].end;
    let mut shown = bound.shown_within(at + 1..end, &state);
    shown[at] = Some(Visibility::Full);
    let mut text = String::new();
    for (at, shown) in shown.into_iter().enumerate().take(end).skip(at) {
        bound.write(at, shown, &state, &mut text);
    }
    Ok(text)
}

impl Bound {
    /// The section at the dotted `path`, which must be summarised or within one that is.
    fn find_unseen(&self, path: &str, state: &Snapshot) -> Result<usize, String> {
        let nodes = &self.tree.nodes;
        let shown = self.shown(state);
        let path = path.trim().to_lowercase();
        let is_summary = |at: &usize| shown[*at] == Some(Visibility::Summary);
        let found = nodes.iter().position(|node| node.path == path && node.chapter.is_none());
        let line = || successors(found, |at| nodes[*at].parent);
        let problem = match found {
            Some(at) if shown[at] == Some(Visibility::Full) => "is already shown in full",
            Some(at)
                if line().all(|at| self.is_enabled(at, state))
                    && line().any(|at| is_summary(&at)) =>
            {
                return Ok(at);
            }
            _ => "does not exist",
        };
        let keys: Vec<_> = (0..nodes.len()).filter(is_summary).map(|at| &*nodes[at].path).collect();
        let keys = if keys.is_empty() { "none".to_owned() } else { keys.join(", ") };
        Err(format!("The section `{path:.200}` {problem}. The summarised ones are: {keys}."))
    }
}
