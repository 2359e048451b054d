//! The search: from the original, through proposals, to the test of the winner.

mod proposal;
mod setup;
mod training;

use std::collections::HashMap;
use std::time::Duration;

use serde_json::json;
use wink_core::{Clock, Digest};
use wink_runtime::{Runner, SystemClock};

use super::evaluation::{Evaluator, Halt};
use super::scoring::Mark;
use super::split::{Split, random};
use super::{Batch, Candidate, Ending, HeldOut, Optimization, Verdict, parent};
use crate::stats::{mean, share, sign_test};
use crate::{EvalError, Result};

/// How many training samples a proposal is written for, and first tried on.
const BATCH: usize = 3;
/// After this many proposals in a row that start no new run, the search ends.
const MAX_IDLE: usize = 10;
/// The record is saved for the viewer at most this often.
const SAVE_EVERY: Duration = Duration::from_secs(1);

pub(super) struct Search<'a> {
    evaluator: Evaluator<'a>,
    reflector: &'a Runner,
    split: Split,
    /// The candidates that have marks on all the validation samples, each with its fitness on those.
    pool: Vec<(usize, Vec<f64>)>,
    /// How often each training sample has been shown to the reflecting model.
    shown: HashMap<usize, usize>,
    /// For each candidate, the place of the section that its next child rewrites.
    turns: Vec<usize>,
    /// How many of the latest reflections the provider rejected.
    refusals: usize,
}

impl Search<'_> {
    pub(super) async fn run(mut self) -> Result<Optimization> {
        let store = self.evaluator.original.store();
        let earlier = Optimization::load(store, &self.evaluator.record.id).await;
        if let Some(unfinished) = earlier.ok().filter(|it| it.ending.is_none()) {
            self.evaluator.record.started_at = unfinished.started_at;
        }
        self.add(Candidate::default(), 0);
        self.save().await?;
        let ending = async {
            let mut ending = match self.evolve().await {
                Ok(ending) | Err(Halt::Ended(ending)) => ending,
                Err(Halt::Failed(error)) => return Err(error),
            };
            match self.test_winner().await {
                Ok(()) => {}
                Err(Halt::Ended(cut)) => ending = cut,
                Err(Halt::Failed(error)) => return Err(error),
            }
            Ok(ending)
        };
        let ending = ending.await;
        self.evaluator.record.ending = ending.as_ref().ok().copied();
        let saved = self.save().await;
        ending.and(saved).map(|()| self.evaluator.record)
    }

    async fn evolve(&mut self) -> Result<Ending, Halt> {
        self.validate_original().await?;
        let mut idle = 0;
        while idle < MAX_IDLE {
            self.evaluator.reserve(self.needed())?;
            let record = &self.evaluator.record;
            let (best, random) =
                (record.winner, random(json!([record.seed, record.candidates.len()])));
            // Every other proposal builds on the best. The rest keep the front's other strengths alive.
            let mut parent = best;
            if record.candidates.len().is_multiple_of(2) {
                let rows: Vec<_> = self.pool.iter().map(|(_, row)| row.as_slice()).collect();
                parent = self.pool[parent::draw(&rows, random)].0;
            }
            let mut batch = self.choose_batch(parent).await?;
            if batch.is_empty() {
                parent = best;
                batch = self.choose_batch(parent).await?;
            }
            if batch.is_empty() {
                return Ok(Ending::Solved);
            }
            let runs = self.evaluator.record.runs;
            self.propose(parent, &batch).await?;
            idle = if self.evaluator.record.runs == runs { idle + 1 } else { 0 };
            self.evaluator.notify();
            if SystemClock.now().since(self.evaluator.record.updated_at) >= SAVE_EVERY {
                self.save().await?;
            }
        }
        Ok(Ending::Stalled)
    }

    async fn validate_original(&mut self) -> Result<(), Halt> {
        let validation = self.split.validation.clone();
        // One run says what the others will cost, before they all start at once.
        if let Some(limit) = self.evaluator.gepa.max_cost_usd {
            let first = self.evaluator.evaluate(0, &validation[..1]).await;
            let least = validation.len() + BATCH + self.needed();
            let cost = self.evaluator.estimate(least);
            if cost > limit && !matches!(first, Err(Halt::Failed(_))) {
                return Err(Halt::Failed(EvalError::Invalid(format!(
                    "one proposal and its test take {least} runs, which will cost about ${cost:.4}: raise the \
                     limit of ${limit} on cost, or allow fewer runs"
                ))));
            }
            first?;
        }
        self.evaluator.evaluate(0, &validation).await?;
        self.evaluator.record.candidates[0].validation = Some(self.batch(0, &validation));
        self.keep(0);
        self.evaluator.notify();
        Ok(self.save().await?)
    }

    /// The runs that one more proposal may take, with the test of the winner after it.
    fn needed(&self) -> usize {
        BATCH + self.split.validation.len() + 2 * self.split.held_out.len()
    }

    /// Adds a candidate to the record, and gives its place. `turn` is the section for its first child.
    fn add(&mut self, candidate: Candidate, turn: usize) -> usize {
        let Evaluator { record, wordings, .. } = &mut self.evaluator;
        record.candidates.push(candidate);
        let at = record.candidates.len() - 1;
        // Only what it changes counts, so that a search over other sections finds the same runs.
        let texts = record.sections.iter().zip(record.texts(at));
        let changed = texts.filter(|(it, text)| it.original != *text);
        wordings.push(Digest::of_json(
            changed.map(|(it, text)| json!([it.prompt, it.path, text])).collect(),
        ));
        self.turns.push(turn);
        at
    }

    /// Lets a candidate be a parent, and win. Of equals the later wins, since it beat its parent in training.
    fn keep(&mut self, candidate: usize) {
        let row: Vec<_> =
            self.marks(candidate, &self.split.validation).map(Mark::fitness).collect();
        let total = row.iter().sum::<f64>();
        if self.pool.iter().all(|(_, other)| other.iter().sum::<f64>() <= total) {
            self.evaluator.record.winner = candidate;
        }
        self.pool.push((candidate, row));
        if candidate > 0 {
            self.evaluator.record.candidates[candidate].verdict = Verdict::Kept;
        }
    }

    fn marks(&self, candidate: usize, samples: &[usize]) -> impl Iterator<Item = &Mark> {
        samples.iter().filter_map(move |sample| self.evaluator.mark(candidate, *sample))
    }

    fn batch(&self, candidate: usize, samples: &[usize]) -> Batch {
        let passed =
            |candidate| self.marks(candidate, samples).filter(|it| it.result.passed).count();
        let results: Vec<_> = self.marks(candidate, samples).map(|mark| &mark.result).collect();
        Batch {
            runs: results.iter().map(|result| result.run.clone()).collect(),
            passed: passed(candidate),
            mean_score: mean(results.iter().map(|result| result.score)),
            parent_passed: self.evaluator.record.candidates[candidate].parent.map(passed),
        }
    }

    /// This is the only use of the held-out samples, and the winner is settled by now.
    async fn test_winner(&mut self) -> Result<(), Halt> {
        let (samples, winner) = (self.split.held_out.clone(), self.evaluator.record.winner);
        self.evaluator.evaluate(0, &samples).await?;
        self.evaluator.evaluate(winner, &samples).await?;
        let (mut improved, mut regressed, mut passed) = (Vec::new(), Vec::new(), 0);
        for (before, after) in self.marks(0, &samples).zip(self.marks(winner, &samples)) {
            passed += usize::from(before.result.passed);
            match (before.result.passed, after.result.passed) {
                // Where the original may only have been unlucky, the winner gets no credit.
                (false, true) if !before.is_inconclusive => {
                    improved.push(after.result.id.clone());
                }
                (true, false) => regressed.push(after.result.id.clone()),
                _ => {}
            }
        }
        let before = Some(share(passed, samples.len()));
        let after = Some(share(passed + improved.len() - regressed.len(), samples.len()));
        let p_value = Some(sign_test(improved.len(), regressed.len()));
        let held_out = &mut self.evaluator.record.held_out;
        *held_out = HeldOut {
            ids: std::mem::take(&mut held_out.ids),
            before,
            after,
            p_value,
            improved,
            regressed,
        };
        Ok(())
    }

    async fn save(&mut self) -> Result<()> {
        self.evaluator.record.updated_at = SystemClock.now();
        self.evaluator.record.save(self.evaluator.original.store()).await
    }
}
