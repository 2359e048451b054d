//! Which stages of a flow file are due, and when a loop goes round again.
//!
//! None of this is journalled. A rerun gets the same outputs and answers, and so takes the same way.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rpds::VectorSync;
use serde_json::{Map, Value};
use wink_flow::FlowError;

use crate::flow::inputs::{Ended, Inputs, Progress};
use crate::flow::plan::{Action, Plan, Planned, Until};

pub(crate) struct Schedule<'a> {
    plan: &'a Plan,
    params: &'a Map<String, Value>,
    /// For each stage, how many of its needs have yet to end their present round.
    unmet: Vec<usize>,
    /// For each stage, how many were queued before its present round was.
    ranks: Vec<usize>,
    queued: usize,
    /// The stages that can start, ordered by whether they ask a person, and then by rank.
    due: BTreeSet<(bool, usize, usize)>,
    /// The stages of each loop in order, under the last of them.
    loops: HashMap<usize, Vec<usize>>,
    /// Persistent, since each stage gets a copy.
    progress: VectorSync<Progress>,
    /// For each stage, how many rounds in a row its `until` has been true.
    streaks: Vec<u32>,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(plan: &'a Plan, params: &'a Map<String, Value>) -> Self {
        let count = plan.stages.len();
        let mut schedule = Self {
            plan,
            params,
            unmet: vec![0; count],
            ranks: vec![0; count],
            queued: 0,
            due: BTreeSet::new(),
            loops: HashMap::new(),
            progress: std::iter::repeat_n(Progress::default(), count).collect(),
            streaks: vec![0; count],
        };
        for &at in &plan.graph.order {
            schedule.queue(at);
            if let Some(own) = plan.graph.loops[at] {
                schedule.loops.entry(own.last).or_default().push(at);
            }
        }
        schedule
    }

    /// Has the stage `at` wait for its needs.
    fn queue(&mut self, at: usize) {
        let needs = self.plan.graph.needs[at].iter();
        self.unmet[at] = needs.filter(|need| self.ended(**need).is_none()).count();
        self.ranks[at] = self.queued;
        self.queued += 1;
        self.admit(at);
    }

    /// Makes the stage `at` due, if it has all that it needs.
    fn admit(&mut self, at: usize) {
        if self.unmet[at] == 0 {
            let asks = matches!(self.plan.stages[at].action, Action::Ask(_));
            self.due.insert((asks, self.ranks[at], at));
        }
    }

    /// What the stage `at` left in its latest round.
    pub(crate) fn ended(&self, at: usize) -> Option<&Ended> {
        self.progress[at].ended.as_deref()
    }

    /// Takes a stage that has all that it needs. Agents come first, so that they work while a person thinks.
    pub(crate) fn take_due(&mut self) -> Option<Inputs<'a>> {
        let (.., at) = self.due.pop_first()?;
        Some(self.inputs(&self.plan.stages[at]))
    }

    fn inputs(&self, stage: &'a Planned) -> Inputs<'a> {
        Inputs { plan: self.plan, stage, params: self.params, progress: self.progress.clone() }
    }

    /// Notes what `stage` left, and begins another round if its `until` asks for one.
    pub(crate) async fn end(&mut self, stage: &'a Planned, ended: Ended) -> Result<(), FlowError> {
        self.progress[stage.at].ended = Some(Arc::new(ended));
        let members = self.loops.get(&stage.at).cloned().unwrap_or_default();
        let is_over = match &stage.until {
            Some(until) => self.is_over(stage, until, &members).await,
            None => Ok(true),
        };
        match is_over {
            Ok(true) => {
                for &later in &self.plan.graph.needed_by[stage.at] {
                    self.unmet[later] -= 1;
                    self.admit(later);
                }
            }
            Ok(false) => {
                for at in members {
                    let progress = &mut self.progress[at];
                    progress.previous = progress.ended.take();
                    progress.repeats += 1;
                    self.queue(at);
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
