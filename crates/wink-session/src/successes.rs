//! Which tools' successes still stand, for the policies and checks that require one.

use crate::Snapshot;
use crate::events::{CallsElsewhere, ToolInvoked, WorkElsewhere};

/// The tool whose calls each bring a report of a helper's work.
const DELEGATING: &str = "task";

/// Works out [`WorkElsewhere::of`] again and again for one run, and looks at each call only once.
#[derive(Debug, Default)]
pub struct WorkTally {
    inherits: bool,
    work: WorkElsewhere,
    /// How many calls it has seen, how many of those delegated, and how many reports.
    calls: usize,
    delegations: usize,
    reports: usize,
    /// The latest step in which a helper changed files.
    changed_in: Option<u32>,
}

impl WorkTally {
    /// A tally of nothing. `inherits` is as for [`WorkElsewhere::of`].
    pub fn new(inherits: bool) -> Self {
        Self { inherits, ..Self::default() }
    }

    /// What stands in `state`, which must be the state that it was last given or a later one.
    pub fn advance(&mut self, state: &Snapshot) -> &WorkElsewhere {
        let calls = state.slice::<ToolInvoked>();
        let reports = state.slice::<WorkElsewhere>();
        let delegates = |call: &ToolInvoked| call.ok && call.name == DELEGATING;
        let delegations = calls.after(self.calls).filter(|it| delegates(it)).count();
        // Only while each such call brings one report do the earlier ones stay paired as they were.
        let is_paired =
            self.reports >= self.delegations && reports.len() == self.reports + delegations;
        if !is_paired && self.calls + self.reports > 0 {
            *self = Self::new(self.inherits);
            return self.advance(state);
        }
        let mut unseen = reports.after(self.reports);
        let inherited = unseen.len().saturating_sub(delegations);
        for report in unseen.by_ref().take(inherited).filter(|_| self.inherits) {
            self.work.merge(&report.0);
        }
        for call in calls.after(self.calls) {
            self.work.add(call);
            if let Some(report) = delegates(call).then(|| unseen.next()).flatten() {
                self.work.merge(&report.0);
                // Helpers of one step do not see each other's files.
                if self.changed_in == Some(call.step) {
                    self.work.note_change(DELEGATING, false);
                }
            }
            if call.changed_files && delegates(call) {
                self.changed_in = Some(call.step);
            }
        }
        (self.calls, self.reports) = (calls.len(), reports.len());
        self.delegations += delegations;
        &self.work
    }
}

impl WorkElsewhere {
    /// What stands of the run's own calls and its helpers', in the order that they committed.
    /// `inherits` adds what its parent had done before it.
    pub fn of(state: &Snapshot, inherits: bool) -> Self {
        WorkTally::new(inherits).advance(state).clone()
    }

    /// Whether `tool` has succeeded, and its command has not failed since.
    pub fn has(&self, tool: &str) -> bool {
        self.0.counts.get(tool).is_some_and(|count| *count > 0)
    }

    /// One of `tests` that has passed, and a tool that has changed the files since. Reports that the
    /// tests write themselves do not count, or each would outdate the others.
    pub fn outdated<'a>(
        &'a self,
        tests: &'a [String],
        gated: Option<&str>,
    ) -> Option<(&'a str, &'a str)> {
        tests.iter().find_map(|test| {
            let mut changers = self.0.changers.get(test)?.iter();
            let (changer, _) = changers.find(|(tool, only_reported)| {
                !(**only_reported && tests.contains(tool)) && Some(tool.as_str()) != gated
            })?;
            Some((test.as_str(), changer.as_str()))
        })
    }

    fn add(&mut self, call: &ToolInvoked) {
        if call.changed_files {
            self.note_change(&call.name, call.only_reported);
        }
        if call.tested_files {
            self.0.changers.entry(call.name.clone()).or_default().clear();
        }
        if call.ok || call.command_failed {
            self.count(&call.name, usize::from(!call.command_failed));
        }
    }

    fn merge(&mut self, report: &CallsElsewhere) {
        for (tool, count) in &report.counts {
            self.count(tool, *count);
        }
        self.0.changers.extend(report.changers.clone());
    }

    /// No success at all is a failure, which takes back the earlier ones.
    fn count(&mut self, tool: &str, successes: usize) {
        let count = self.0.counts.entry(tool.to_owned()).or_default();
        *count = if successes == 0 { 0 } else { *count + successes };
    }

    fn note_change(&mut self, tool: &str, only_reported: bool) {
        for changers in self.0.changers.values_mut() {
            *changers.entry(tool.to_owned()).or_insert(true) &= only_reported;
        }
    }
}
