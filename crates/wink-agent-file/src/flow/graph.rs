//! Which stages of a flow file wait for which, and which form a loop. A stage is known here by its
//! position in the file.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use bit_set::BitSet;

use crate::flow::document::Entry;
use crate::source::Source;
use crate::{FileError, Result};

pub(crate) struct Graph {
    pub(crate) names: Vec<String>,
    /// The first stage of each name.
    positions: HashMap<String, usize>,
    /// Each stage comes after all that it needs.
    pub(crate) order: Vec<usize>,
    /// To need a stage of a loop from outside is to need that loop's last stage.
    pub(crate) needs: Vec<Vec<usize>>,
    /// The stages that need each directly, as often as they say so.
    pub(crate) needed_by: Vec<Vec<usize>>,
    /// All that each stage needs, directly or through others.
    pub(crate) above: Vec<BitSet>,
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
        let names: Vec<_> = entries.iter().map(|entry| entry.name.get_ref().clone()).collect();
        let mut graph = Self {
            positions: names.iter().enumerate().rev().map(|(at, it)| (it.clone(), at)).collect(),
            names,
            order: Vec::new(),
            needs: Vec::new(),
            needed_by: Vec::new(),
            above: Vec::new(),
            loops: vec![None; entries.len()],
        };
        for (at, Entry { name, needs, .. }) in entries.iter().enumerate() {
            let text = name.get_ref();
            if !is_plain(text) {
                return Err(source
                    .error(name.span(), "name a stage with ASCII letters, digits, `_` and `-`"));
            }
            if graph.positions.get(text) != Some(&at) {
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
        self.positions.get(name).copied().ok_or_else(|| {
            format!("there is no stage `{name}`: use one of `{}`", self.names.join("`, `"))
        })
    }

    /// Of the stages whose needs are placed, the first in the file comes next.
    fn sort(&mut self, entries: &[Entry], source: &Source) -> Result<()> {
        let count = entries.len();
        self.order.clear();
        self.above = vec![BitSet::new(); count];
        self.needed_by = vec![Vec::new(); count];
        for (at, needs) in self.needs.iter().enumerate() {
            for need in needs {
                self.needed_by[*need].push(at);
            }
        }
        let mut unmet: Vec<_> = self.needs.iter().map(Vec::len).collect();
        let mut ready: BTreeSet<_> = (0..count).filter(|at| unmet[*at] == 0).collect();
        while let Some(at) = ready.pop_first() {
            let mut above = BitSet::new();
            for need in &self.needs[at] {
                above.union_with(&self.above[*need]);
                above.insert(*need);
            }
            self.above[at] = above;
            self.order.push(at);
            for later in &self.needed_by[at] {
                unmet[*later] -= 1;
                ready.extend((unmet[*later] == 0).then_some(*later));
            }
        }
        let left: Vec<_> = (0..count).filter(|at| unmet[*at] > 0).collect();
        if left.is_empty() { Ok(()) } else { Err(self.cycle(&left, entries, source)) }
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
        let leads_to = |from: usize, to: usize| from == to || self.above[to].contains(from);
        let name = &self.names[last];
        if !leads_to(first, last) {
            let fault = format!("stage `{name}` does not come after `{}`", start.get_ref());
            return Err(source.error(start.span(), fault + ": add that to `needs`"));
        }
        let mut members = BTreeSet::new();
        let mut pending = vec![last];
        while let Some(at) = pending.pop() {
            if leads_to(first, at) && members.insert(at) {
                pending.extend(&self.needs[at]);
            }
        }
        for at in members {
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
