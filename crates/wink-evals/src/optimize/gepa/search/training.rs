//! Choosing the training samples that a proposal is written for.
//!
//! GEPA takes the next three in turn, and pays for runs that pass and so teach nothing. Here every mark is
//! kept, so a sample that an ancestor failed is tried first.

use super::{BATCH, Halt, Search};

/// Once a failure is in hand, at most this many runs go to finding more.
const MAX_PROBES: usize = 4 * BATCH;
/// A sample that an ancestor passed waits until the failures have been shown this often.
const PASSED_DELAY: usize = 4;

impl Search<'_> {
    /// Up to three samples on which `parent` falls short, or else beside those some that it has right.
    /// It is empty if there is no such sample.
    pub(super) async fn choose_batch(&mut self, parent: usize) -> Result<Vec<usize>, Halt> {
        let mut order = self.split.training.clone();
        order.sort_by_cached_key(|sample| {
            let shown = self.shown.get(sample).copied().unwrap_or(0);
            match self.latest_result(parent, *sample) {
                Some(true) => (shown + PASSED_DELAY, 2),
                Some(false) => (shown, 0),
                None => (shown, 1),
            }
        });
        let (mut batch, mut probes) = (Vec::new(), 0);
        let mut rest = order.as_slice();
        while batch.len() < BATCH && !rest.is_empty() {
            let (next, later) = rest.split_at(rest.len().min(BATCH - batch.len()));
            rest = later;
            let missing = self.evaluator.missing(parent, next);
            let has_room = self.evaluator.reserve(missing.len() + self.needed());
            if batch.is_empty() {
                has_room?;
            } else if has_room.is_err() || probes + missing.len() > MAX_PROBES {
                break;
            }
            probes += missing.len();
            self.evaluator.evaluate(parent, &missing).await?;
            batch.extend(
                next.iter().filter(|sample| self.is_perfect(parent, **sample) == Some(false)),
            );
        }
        if !batch.is_empty() {
            let passed =
                order.iter().filter(|sample| self.is_perfect(parent, **sample) == Some(true));
            batch.extend(passed.take(BATCH - batch.len()).collect::<Vec<_>>());
        }
        for sample in &batch {
            *self.shown.entry(*sample).or_default() += 1;
        }
        Ok(batch)
    }

    fn is_perfect(&self, candidate: usize, sample: usize) -> Option<bool> {
        Some(self.evaluator.mark(candidate, sample)?.fitness() >= 1.0)
    }

    /// Whether `candidate`, or else its nearest ancestor that was run on `sample`, has full marks there.
    fn latest_result(&self, candidate: usize, sample: usize) -> Option<bool> {
        let candidates = &self.evaluator.record.candidates;
        let mut lineage = std::iter::successors(Some(candidate), |at| candidates[*at].parent);
        lineage.find_map(|at| self.is_perfect(at, sample))
    }
}
