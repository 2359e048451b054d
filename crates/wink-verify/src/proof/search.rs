//! Choosing which variants to run the checks on, and running several at once.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures_util::future::{Either, select};
use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, stream};
use wink_core::Clock;
use wink_runtime::SystemClock;
use wink_tools::shell::Shell;

use super::results::{CONFIRMATIONS, Results};
use super::variants::{LeftOut, Variants};
use crate::{CheckResult, Contract, Verifier};

/// Quick checks are repeated more often, which makes a flaky one likelier to show.
const MAX_REPEATS: usize = 8;
const TIME_FOR_REPEATS: Duration = Duration::from_secs(2);
/// With more hunks than this, they are left out in about this many groups.
const MAX_GROUPS: usize = 8;

pub(super) struct Search<'a> {
    pub(super) variants: &'a Variants<'a>,
    /// With only its required checks.
    pub(super) contract: Contract,
    pub(super) shell: &'a Shell,
    pub(super) concurrency: usize,
}

impl Search<'_> {
    /// Runs the checks with the whole change and on `before`, several times each, and on the untouched
    /// files.
    pub(super) async fn compare(&self, before: &LeftOut, results: &mut Results) {
        let started = Instant::now();
        let mut pair = vec![LeftOut::new(), before.clone()];
        pair.dedup();
        let untouched = Some(self.variants.untouched()).filter(|it| !pair.contains(it));
        let repeat = |times| std::iter::repeat_n(pair.clone(), times).flatten();
        let required = repeat(CONFIRMATIONS).chain(untouched);
        // Each is taken only when there is room to start it, so the time is read then.
        let further = repeat(MAX_REPEATS - CONFIRMATIONS)
            .take_while(move |_| started.elapsed() < TIME_FOR_REPEATS);
        let runs = stream::iter(required.chain(further)).map(|variant| self.run(variant));
        let mut runs = runs.buffer_unordered(self.concurrency).boxed();
        while let Some((variant, checks)) = runs.next().await {
            if let Some(checks) = checks {
                results.add(variant, checks);
            }
        }
    }

    /// Leaves out each group of hunks, and halves a group that the checks need, for at most `time`.
    /// Gives the groups that it came to.
    pub(super) async fn leave_out(&self, time: Duration, results: &mut Results) -> Vec<LeftOut> {
        let size = self.variants.described.len().div_ceil(MAX_GROUPS).max(1);
        let sets = self.variants.sets();
        let mut queue: VecDeque<LeftOut> =
            sets.iter().flat_map(|hunks| hunks.chunks(size)).map(<[_]>::to_vec).collect();
        let mut groups = Vec::new();
        let mut running = FuturesUnordered::new();
        let mut timer = SystemClock.sleep(time);
        loop {
            while running.len() < self.concurrency
                && let Some(group) = queue.pop_front()
            {
                let is_broken = results.is_broken(&group);
                match results.count(&group) {
                    0 => running.push(self.run(group)),
                    _ if is_broken && group.len() > 1 => {
                        queue.extend(group.chunks(group.len().div_ceil(2)).map(<[_]>::to_vec));
                    }
                    count if is_broken && count < CONFIRMATIONS => running.push(self.run(group)),
                    _ => groups.push(group),
                }
            }
            if running.is_empty() || time.is_zero() {
                return groups;
            }
            match select(&mut timer, running.next()).await {
                Either::Right((Some((group, Some(checks))), _)) => {
                    results.add(group.clone(), checks);
                    queue.push_front(group);
                }
                Either::Right(_) => {}
                Either::Left(_) => return groups,
            }
        }
    }

    /// The checks' results on `variant`, unless its files cannot exist. Each run starts afresh, as a
    /// verification does, so that no build output of another variant counts.
    async fn run(&self, variant: LeftOut) -> (LeftOut, Option<Vec<CheckResult>>) {
        let Ok(files) = self.variants.files(&variant) else { return (variant, None) };
        let verification =
            Verifier::sandboxed(self.shell.clone(), files).verify(&self.contract).await;
        (variant, Some(verification.checks))
    }
}
