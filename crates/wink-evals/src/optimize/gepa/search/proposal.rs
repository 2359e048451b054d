//! One proposal: asking for it, and deciding whether it is kept.

use serde_json::json;
use wink_core::RunId;
use wink_runtime::{ErrorKind, IfStored, Run, find_run};

use super::{Halt, Search};
use crate::optimize::gepa::evaluation::MAX_INCONCLUSIVE;
use crate::optimize::gepa::reflection::{self, ROLE, Request};
use crate::optimize::gepa::scoring::{Mark, check_ending, cost_of};
use crate::optimize::gepa::{Candidate, Verdict, trace, wording};
use crate::plan::derived_id;
use crate::{EvalError, Result};

/// A child is validated on so many samples at a time.
const STRIDE: usize = 5;
/// It is dropped once it is this many samples behind its parent.
const MAX_LAG: f64 = 2.0;

impl Search<'_> {
    /// Has a child of `parent` written for the training samples in `batch`, and records its verdict.
    pub(super) async fn propose(&mut self, parent: usize, batch: &[usize]) -> Result<(), Halt> {
        let section = self.turns[parent];
        let next = (section + 1) % self.evaluator.record.sections.len();
        self.turns[parent] = next;
        let (reflection, reply) = self.reflect(parent, section, batch).await?;
        let original = &self.evaluator.record.sections[section].original;
        let current = self.evaluator.record.texts(parent)[section];
        let text = reply.and_then(|reply| reflection::fenced(&reply, current));
        let text = text.and_then(|text| wording::check(&text, original).map(|()| text));
        let candidate = Candidate {
            parent: Some(parent),
            section: Some(section),
            verdict: Verdict::Invalid,
            fault: text.as_ref().err().cloned(),
            text: text.ok(),
            reflection: Some(reflection),
            ..Candidate::default()
        };
        let is_valid = candidate.text.is_some();
        let child = self.add(candidate, next);
        if is_valid {
            self.evaluator.record.candidates[child].verdict = Verdict::Trying;
            self.judge(parent, child, batch).await?;
        }
        Ok(())
    }

    async fn judge(&mut self, parent: usize, child: usize, batch: &[usize]) -> Result<(), Halt> {
        let record = &self.evaluator.record;
        let texts = record.texts(child);
        let is_same = |other| {
            record.texts(other).iter().map(|it| it.trim()).eq(texts.iter().map(|it| it.trim()))
        };
        let is_judged = |at: &usize| record.candidates[*at].validation.is_some();
        if (0..child).filter(is_judged).any(is_same) {
            self.evaluator.record.candidates[child].verdict = Verdict::Repeated;
            return Ok(());
        }
        self.evaluator.evaluate(child, batch).await?;
        self.evaluator.record.candidates[child].training = Some(self.batch(child, batch));
        if self.lead(child, parent, batch) <= 0.0 {
            self.evaluator.record.candidates[child].verdict = Verdict::NoBetter;
            return Ok(());
        }
        let validation = self.split.validation.clone();
        for end in (STRIDE..validation.len()).step_by(STRIDE).chain([validation.len()]) {
            let samples = &validation[..end];
            self.evaluator.evaluate(child, samples).await?;
            self.evaluator.record.candidates[child].validation = Some(self.batch(child, samples));
            if self.lead(child, parent, samples) <= -MAX_LAG {
                self.evaluator.record.candidates[child].verdict = Verdict::Worse;
                return Ok(());
            }
        }
        self.keep(child);
        Ok(())
    }

    /// By how much `child` beats `parent` on `samples`.
    fn lead(&self, child: usize, parent: usize, samples: &[usize]) -> f64 {
        let total = |candidate| self.marks(candidate, samples).map(Mark::fitness).sum::<f64>();
        total(child) - total(parent)
    }

    /// The run in which the reflecting model answered, and its reply or else why it gave none.
    async fn reflect(
        &mut self,
        parent: usize,
        section: usize,
        batch: &[usize],
    ) -> Result<(RunId, Result<String, String>), Halt> {
        let (record, store) = (&self.evaluator.record, self.reflector.store());
        // The id leaves out the words of the feedback, which may hold a time or a path that never recurs.
        let marks = batch.iter().zip(self.marks(parent, batch)).map(|(at, mark)| {
            let sample = self.evaluator.jobs[*at].sample;
            json!([mark.result.run, mark.fitness(), sample.expected, sample.check])
        });
        let place =
            json!([record.seed, record.candidates.len(), record.sections[section], record.scorer]);
        let id = derived_id(
            "reflect",
            json!([ROLE, record.reflect_model, place, marks.collect::<Vec<_>>()]),
        )?;

        let request = self.request(parent, section, batch).await?;
        let stored = find_run(store, &id).await.ok();
        // To resume one that overflowed would be to ask again, and perhaps to take another path.
        let is_over = stored
            .as_ref()
            .and_then(|run| run.error.as_ref())
            .is_some_and(|it| it.kind == ErrorKind::ContextOverflow);
        let budget = self.evaluator.budget(stored.and_then(|run| run.cost_usd).unwrap_or(0.0));
        let run =
            self.reflector.run(&reflection::agent()?, json!({"request": request})).id(id.clone());
        let run = run.if_stored(if is_over {
            IfStored::GiveOutcome
        } else {
            IfStored::ResumeWithItsParams
        });
        let outcome = budget.iter().fold(run, Run::budget).await?;
        let summary = outcome.summary().clone();
        self.evaluator.pay(cost_of(&summary))?;
        let reply = outcome.into_output().map_err(|error| error.to_string());
        let is_refused = reply.is_err() && check_ending(store, &summary, budget.as_ref()).await?;
        self.refusals = if is_refused { self.refusals + 1 } else { 0 };
        if let Some(error) = summary.error.filter(|_| self.refusals >= MAX_INCONCLUSIVE) {
            return Err(EvalError::Run { run: id, error }.into());
        }
        Ok((id, reply))
    }

    async fn request(&self, parent: usize, section: usize, batch: &[usize]) -> Result<String> {
        let record = &self.evaluator.record;
        let mut examples = Vec::new();
        for (at, mark) in batch.iter().zip(self.marks(parent, batch).collect::<Vec<_>>()) {
            let example = trace::example(
                self.evaluator.original.store(),
                &self.evaluator.jobs[*at],
                &mark.result,
            );
            examples.push(example.await.map_err(EvalError::invalid)?);
        }
        let names = (0..record.sections.len()).map(|at| record.section_name(at));
        let mut others: Vec<_> = names.zip(record.texts(parent)).collect();
        let (name, text) = others.remove(section);
        let fault = record.candidates.last().and_then(|last| last.fault.as_deref());
        let expected =
            self.split.training.iter().map(|at| &self.evaluator.jobs[*at].sample.expected);
        let labels = reflection::labels(expected);
        Ok(Request { section: (&name, text), others, examples, labels, fault }.text())
    }
}
