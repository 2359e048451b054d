//! Which tools' successes still stand, for the policies and checks that require one.

use crate::Snapshot;
use crate::events::{CallsElsewhere, ToolInvoked, WorkElsewhere};

/// The tool whose calls each bring a report of a helper's work.
const DELEGATING: &str = "task";

impl WorkElsewhere {
    /// What stands of the run's own calls and its helpers', in the order that they committed.
    /// `inherits` adds what its parent had done before it.
    pub fn of(state: &Snapshot, inherits: bool) -> Self {
        let calls = state.slice::<ToolInvoked>();
        let reports = state.slice::<Self>();
        let delegates = |call: &ToolInvoked| call.ok && call.name == DELEGATING;
        let inherited =
            reports.len().saturating_sub(calls.iter().filter(|it| delegates(it)).count());
        let mut all = Self::default();
        let mut reports = reports.iter();
        let mut changed_in = None;
        for report in reports.by_ref().take(inherited).filter(|_| inherits) {
            all.merge(&report.0);
        }
        for call in calls.iter() {
            all.add(call);
            if let Some(report) = delegates(call).then(|| reports.next()).flatten() {
                all.merge(&report.0);
                // Helpers of one step do not see each other's files.
                if changed_in == Some(call.step) {
                    all.note_change(DELEGATING, false);
                }
            }
            changed_in =
                (call.changed_files && delegates(call)).then_some(call.step).or(changed_in);
        }
        all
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
