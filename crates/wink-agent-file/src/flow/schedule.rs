//! Which stages of a flow file are due, and when a loop goes round again.
//!
//! None of this is journalled. A rerun gets the same outputs and answers, and so takes the same way.

use std::sync::Arc;

use serde_json::{Map, Value};
use wink_flow::FlowError;

use crate::flow::inputs::{Ended, Inputs, Progress};
use crate::flow::plan::{Action, Plan, Planned, Until};

pub(crate) struct Schedule<'a> {
    plan: &'a Plan,
    params: &'a Map<String, Value>,
    /// The stages that have yet to start their present round.
    left: Vec<usize>,
    progress: Vec<Progress>,
    /// For each stage, how many rounds in a row its `until` has been true.
    streaks: Vec<u32>,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(plan: &'a Plan, params: &'a Map<String, Value>) -> Self {
        let count = plan.stages.len();
        let progress = vec![Progress::default(); count];
        Self { plan, params, left: plan.graph.order.clone(), progress, streaks: vec![0; count] }
    }

    /// What the stage `at` left in its latest round.
    pub(crate) fn ended(&self, at: usize) -> Option<&Ended> {
        self.progress[at].ended.as_deref()
    }

    /// Takes a stage that has all that it needs. Agents come first, so that they work while a person thinks.
    pub(crate) fn take_due(&mut self) -> Option<Inputs<'a>> {
        let Plan { stages, graph, .. } = self.plan;
        let is_due = |at: usize| graph.needs[at].iter().all(|need| self.ended(*need).is_some());
        let due = self.left.iter().enumerate().filter(|(_, at)| is_due(**at));
        let (next, _) = due.min_by_key(|(_, at)| matches!(stages[**at].action, Action::Ask(_)))?;
        let stage = &stages[self.left.remove(next)];
        Some(self.inputs(stage))
    }

    fn inputs(&self, stage: &'a Planned) -> Inputs<'a> {
        Inputs { plan: self.plan, stage, params: self.params, progress: self.progress.clone() }
    }

    /// Notes what `stage` left, and begins another round if its `until` asks for one.
    pub(crate) async fn end(&mut self, stage: &'a Planned, ended: Ended) -> Result<(), FlowError> {
        self.progress[stage.at].ended = Some(Arc::new(ended));
        let Some(until) = &stage.until else { return Ok(()) };
        let graph = &self.plan.graph;
        let is_member = |at: &usize| graph.loops[*at] == graph.loops[stage.at];
        let members: Vec<_> = graph.order.iter().copied().filter(is_member).collect();
        match self.is_over(stage, until, &members).await {
            Ok(true) => {}
            Ok(false) => {
                for at in members {
                    let progress = &mut self.progress[at];
                    progress.previous = progress.ended.take();
                    progress.repeats += 1;
                    self.left.push(at);
                }
            }
            Err(error) => {
                // Nothing that needs the loop may start.
                self.progress[stage.at].ended = None;
                return Err(error);
            }
        }
        Ok(())
    }

    /// Whether the loop of `members`, which ends in `stage`, needs no other round.
    async fn is_over(
        &mut self,
        stage: &'a Planned,
        Until { condition, max_rounds, in_a_row }: &Until,
        members: &[usize],
    ) -> Result<bool, FlowError> {
        let inputs = self.inputs(stage);
        let round = inputs.round();
        let is_skipped = |at: &usize| matches!(self.ended(*at), Some(Ended::Skipped(_)));
        if round == 1 && members.iter().all(is_skipped) {
            return Ok(true);
        }
        let is_met = inputs.holds(condition).await? && inputs.has_grounds(condition)?;
        let streak = if is_met { self.streaks[stage.at] + 1 } else { 0 };
        self.streaks[stage.at] = streak;
        if streak >= *in_a_row || round < *max_rounds {
            return Ok(streak >= *in_a_row);
        }
        let how = if *in_a_row > 1 { format!(" {in_a_row} times in a row") } else { String::new() };
        let runs = self.ended(stage.at).map(Ended::runs).unwrap_or_default();
        let latest = runs.last().map(|run| format!(" (its latest run is {})", run.summary().id));
        Err(format!(
            "stage `{}` has used all its rounds, with `max_rounds = {max_rounds}`, and `{}` has not \
             been true{how}{}: raise `max_rounds` to go on",
            stage.name,
            condition.text,
            latest.unwrap_or_default()
        )
        .into())
    }
}
