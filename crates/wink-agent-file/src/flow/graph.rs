//! Which stages of a flow file wait for which, and which form a loop. A stage is known here by its
//! position in the file.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::flow::document::Entry;
use crate::source::Source;
use crate::{FileError, Result};

pub(crate) struct Graph {
    pub(crate) names: Vec<String>,
    /// Each stage comes after all that it needs.
    pub(crate) order: Vec<usize>,
    /// To need a stage of a loop from outside is to need that loop's last stage.
    pub(crate) needs: Vec<Vec<usize>>,
    /// All that each stage needs, directly or through others.
    pub(crate) above: Vec<BTreeSet<usize>>,
    /// The loop that each stage is in.
    pub(crate) loops: Vec<Option<Loop>>,
}

/// Two stages, which repeat together with all the stages between them. They may be the same one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Loop {
    pub(crate) first: usize,
    /// The stage that has the `until`.
    pub(crate) last: usize,
}

impl Graph {
    pub(crate) fn new(entries: &[Entry], source: &Source) -> Result<Self> {
        let mut graph = Self {
            names: entries.iter().map(|entry| entry.name.get_ref().clone()).collect(),
            order: Vec::new(),
            needs: Vec::new(),
            above: Vec::new(),
            loops: vec![None; entries.len()],
        };
        for (at, Entry { name, needs, .. }) in entries.iter().enumerate() {
            let text = name.get_ref();
            if !is_plain(text) {
                return Err(source
                    .error(name.span(), "name a stage with ASCII letters, digits, `_` and `-`"));
            }
            if graph.names[..at].contains(text) {
                return Err(
                    source.error(name.span(), format!("two stages are `{text}`: rename one"))
                );
            }
            let needs = needs.iter().map(|need| graph.find(need.get_ref(), need.span(), source));
            graph.needs.push(needs.collect::<Result<_>>()?);
        }
        graph.sort(entries, source)?;
        for (last, entry) in entries.iter().enumerate().filter(|(_, it)| it.until.is_some()) {
            graph.add_loop(last, entry, source)?;
        }
        for (needs, own) in graph.needs.iter_mut().zip(&graph.loops) {
            for need in needs {
                let other = graph.loops[*need].filter(|other| Some(*other) != *own);
                *need = other.map_or(*need, |other| other.last);
            }
        }
        graph.sort(entries, source)?;
        Ok(graph)
    }

    /// The stage `name`, which the file names at `span`.
    fn find(&self, name: &str, span: Range<usize>, source: &Source) -> Result<usize> {
        self.position(name).map_err(|fault| source.error(span, fault))
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize, String> {
        self.names.iter().position(|known| known == name).ok_or_else(|| {
            format!("there is no stage `{name}`: use one of `{}`", self.names.join("`, `"))
        })
    }

    fn sort(&mut self, entries: &[Entry], source: &Source) -> Result<()> {
        let mut left: Vec<_> = (0..entries.len()).collect();
        let mut is_placed = vec![false; entries.len()];
        self.order.clear();
        self.above = vec![BTreeSet::new(); entries.len()];
        while !left.is_empty() {
            let is_ready = |at: &usize| self.needs[*at].iter().all(|need| is_placed[*need]);
            let ready = left.iter().position(is_ready);
            let at = left.remove(ready.ok_or_else(|| self.cycle(&left, entries, source))?);
            let with_theirs = |need: &usize| self.above[*need].iter().copied().chain([*need]);
            self.above[at] = self.needs[at].iter().flat_map(with_theirs).collect();
            is_placed[at] = true;
            self.order.push(at);
        }
        Ok(())
    }

    /// Names a cycle among `left`, each of which needs another of them.
    fn cycle(&self, left: &[usize], entries: &[Entry], source: &Source) -> FileError {
        let needed = |at: usize| left.iter().copied().find(|other| self.needs[at].contains(other));
        let cycle = crate::cycle::find(left.first().copied(), needed);
        let names: Vec<_> = cycle.iter().map(|at| self.names[*at].as_str()).collect();
        let message =
            format!("the stages form a cycle, `{}`: remove one need", names.join("` needs `"));
        source.error(cycle.first().map(|at| entries[*at].name.span()).unwrap_or_default(), message)
    }

    fn add_loop(&mut self, last: usize, entry: &Entry, source: &Source) -> Result<()> {
        let start = entry.repeat_from.as_ref().unwrap_or(&entry.name);
        let first = self.find(start.get_ref(), start.span(), source)?;
        let leads_to = |from: usize, to: usize| from == to || self.above[to].contains(&from);
        let name = &self.names[last];
        if !leads_to(first, last) {
            let fault = format!("stage `{name}` does not come after `{}`", start.get_ref());
            return Err(source.error(start.span(), fault + ": add that to `needs`"));
        }
        for at in (0..self.names.len()).filter(|at| leads_to(first, *at) && leads_to(*at, last)) {
            if let Some(other) = self.loops[at].replace(Loop { first, last }) {
                let (shared, other) = (&self.names[at], &self.names[other.last]);
                let fault = format!(
                    "stage `{shared}` is in the loops of both `{other}` and `{name}`, and loops \
                     cannot overlap: remove one `until`"
                );
                return Err(source.error(start.span(), fault));
            }
        }
        Ok(())
    }
}

/// Whether `name` can be written between the dots of a `${…}`.
pub(crate) fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}
