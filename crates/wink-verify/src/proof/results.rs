//! What each run of the checks gave, and what can be concluded from all of them.

use std::collections::{BTreeSet, HashMap};

use super::variants::LeftOut;
use crate::CheckStatus::{Blocked, Fail, Pass};
use crate::{CheckResult, CheckStatus, FailureType};

/// A failure counts only once it has been seen so often.
pub(super) const CONFIRMATIONS: usize = 2;

#[derive(Default)]
pub(super) struct Results {
    /// For each variant, each run of the required checks.
    runs: HashMap<LeftOut, Vec<Vec<CheckResult>>>,
    /// The places of the checks that gave two results on one variant.
    flaky: BTreeSet<usize>,
}

impl Results {
    pub(super) fn add(&mut self, variant: LeftOut, checks: Vec<CheckResult>) {
        let runs = self.runs.entry(variant).or_default();
        let pairs = runs.first().into_iter().flatten().zip(&checks).enumerate();
        self.flaky.extend(pairs.filter(|(_, (was, now))| was.status != now.status).map(|it| it.0));
        runs.push(checks);
    }

    pub(super) fn total(&self) -> usize {
        self.runs.values().map(Vec::len).sum()
    }

    pub(super) fn count(&self, variant: &[usize]) -> usize {
        self.runs.get(variant).map_or(0, Vec::len)
    }

    /// The first run on `variant`.
    pub(super) fn checks(&self, variant: &[usize]) -> &[CheckResult] {
        self.runs.get(variant).and_then(|runs| runs.first()).map_or(&[], Vec::as_slice)
    }

    pub(super) fn flaky_names(&self) -> Vec<String> {
        let checks = self.flaky.iter().filter_map(|at| self.checks(&[]).get(*at));
        checks.map(|check| check.name.clone()).collect()
    }

    /// The contract's result on `variant`. A flaky check counts as blocked, and one that `is_excused`
    /// as passed.
    pub(super) fn result(
        &self,
        variant: &[usize],
        is_excused: impl Fn(&CheckResult) -> bool,
    ) -> CheckStatus {
        let status = |(at, check): (usize, &CheckResult)| match check.status {
            _ if self.flaky.contains(&at) => Blocked,
            _ if is_excused(check) => Pass,
            // The change supplies the script or the folder that is missing.
            Blocked
                if check.failure_type == Some(FailureType::MissingTarget) && self.passes(at) =>
            {
                Fail
            }
            status => status,
        };
        let statuses: Vec<_> = self.checks(variant).iter().enumerate().map(status).collect();
        match () {
            () if statuses.contains(&Fail) => Fail,
            () if statuses.contains(&Blocked) || statuses.is_empty() => Blocked,
            () => Pass,
        }
    }

    /// Whether leaving hunks out could show anything: with all of them, a check passes reliably, and
    /// none fails so.
    pub(super) fn can_judge_hunks(&self) -> bool {
        self.reliable().next().is_some() && self.result(&[], |_| false) != Fail
    }

    /// Whether a check that passes reliably with the whole change has stopped passing on `variant`.
    pub(super) fn is_broken(&self, variant: &[usize]) -> bool {
        let checks = self.checks(variant);
        let mut found = self.reliable().filter_map(|at| checks.get(at));
        found.any(|it| it.status != Pass && it.failure_type != Some(FailureType::NotRun))
    }

    /// What leaving out the hunks `group` has shown of each of them.
    pub(super) fn needed(&self, group: &[usize]) -> Option<bool> {
        let checks = self.checks(group);
        if self.is_broken(group) {
            return (group.len() == 1 && self.count(group) >= CONFIRMATIONS).then_some(true);
        }
        let has_passed = |at| checks.get(at).is_some_and(|it: &CheckResult| it.status == Pass);
        // A flaky check may be the one that covers them.
        (self.flaky.is_empty() && self.reliable().all(has_passed)).then_some(false)
    }

    fn passes(&self, at: usize) -> bool {
        self.checks(&[]).get(at).is_some_and(|check| check.status == Pass)
    }

    /// The places of the checks that pass with the whole change, and are not flaky.
    fn reliable(&self) -> impl Iterator<Item = usize> {
        let checks = self.checks(&[]).iter().enumerate();
        checks.filter(|(at, it)| it.status == Pass && !self.flaky.contains(at)).map(|(at, _)| at)
    }
}
