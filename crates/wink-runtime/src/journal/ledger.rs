//! What a journal adds up to, whatever the definition: the summary, the settings and the decisions.

use std::sync::Arc;
use std::time::Duration;

use rpds::RedBlackTreeMapSync;
use wink_core::{Budget, Limits, Reply, RunId, Timestamp, Usage};

use super::{ChildSpent, Entry, Purpose, RunConfig, RunStarted, Tally};
use crate::input::Inputs;
use crate::{ErrorKind, RunKind, Status, Summary};

#[derive(Clone, Debug)]
pub(crate) struct Ledger {
    pub(crate) summary: Summary,
    /// The latest, with every label.
    pub(crate) config: Arc<RunConfig>,
    pub(crate) inputs: Inputs,
    /// Persistent, because every turn of a conversation copies the ledger.
    pub(crate) children: RedBlackTreeMapSync<RunId, ChildSpent>,
    pub(crate) tally: Tally,
}

pub(crate) fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

fn is_outage(error: Option<ErrorKind>) -> bool {
    matches!(error, Some(ErrorKind::Unavailable | ErrorKind::Quota))
}

impl Ledger {
    pub(crate) fn new(id: RunId, started: &RunStarted, at: Timestamp) -> Self {
        Self {
            summary: first_summary(id, started, at),
            config: Arc::new(started.config.clone()),
            inputs: Inputs::default(),
            children: RedBlackTreeMapSync::default(),
            tally: Tally::default(),
        }
    }

    /// How long the run has worked, if it has been working since its last record.
    pub(crate) fn worked(&self, now: Timestamp) -> Duration {
        let Summary { working_ms, updated_at, status, .. } = self.summary;
        let lately = if status == Status::Running { now.since(updated_at) } else { Duration::ZERO };
        Duration::from_millis(working_ms) + lately
    }

    /// The same, for a run that ends `now` with `error`.
    pub(crate) fn worked_until(&self, now: Timestamp, error: Option<ErrorKind>) -> u64 {
        if is_outage(error) && self.is_in_outage() {
            self.summary.working_ms
        } else {
            millis(self.worked(now))
        }
    }

    /// To ask again during an outage is no work, or waiting one out would use up a deadline.
    pub(crate) fn is_in_outage(&self) -> bool {
        self.summary.unavailable_since.is_some()
    }

    /// Whether a model has answered the child since the last record of it.
    pub(crate) fn adds_steps(&self, spent: &ChildSpent) -> bool {
        spent.since(self.children.get(&spent.run)).steps > 0
    }

    /// A budget with `limits`, of which what the run has spent is gone.
    pub(crate) fn budget(&self, limits: &Limits, shared: Option<&Budget>) -> Budget {
        let Summary { steps, child_steps, usage, estimated_usage, cost_usd, .. } = self.summary;
        let budget = shared.map_or_else(|| Budget::new(limits), |shared| shared.child(limits));
        budget.having_spent(steps.saturating_add(child_steps), usage + estimated_usage, cost_usd)
    }

    pub(crate) fn apply(&mut self, entry: &Entry, at: Timestamp) {
        let is_served = match entry {
            Entry::ModelReplied(_) => true,
            Entry::ChildSpent(spent) => self.adds_steps(spent),
            _ => false,
        };
        self.summary.unavailable_since.take_if(|_| is_served);
        // These follow a wait: for a person, or for a killed run's successor.
        let has_waited = matches!(
            entry,
            Entry::RunResumed(_)
                | Entry::RunForked(_)
                | Entry::InputGiven(_)
                | Entry::InputPostponed(_)
        );
        if !has_waited && !self.is_in_outage() {
            let waited_ms = match entry {
                Entry::CheckFinished(checked) => checked.waited_ms.unwrap_or(0),
                _ => 0,
            };
            self.summary.working_ms = millis(self.worked(at)).saturating_sub(waited_ms);
        }
        self.summary.updated_at = at;
        self.tally.apply(entry, at, &self.config);
        match entry {
            Entry::ModelReplied(reply) => {
                self.summary.steps += 1;
                self.pay_for(reply);
            }
            Entry::ModelConsulted(consulted) => self.pay_for(&consulted.reply),
            Entry::ChildSpent(spent) => {
                let more = spent.since(self.children.get(&spent.run));
                self.children.insert_mut(spent.run.clone(), spent.clone());
                let summary = &mut self.summary;
                summary.child_steps = summary.child_steps.saturating_add(more.steps);
                summary.usage += more.usage;
                summary.estimated_usage += more.estimated_usage;
                // A flow takes no step of its own: its stages' answers are its answer.
                if summary.kind == RunKind::Flow {
                    summary.cut_short = summary.cut_short.or(spent.cut_short);
                }
                summary.cost_usd = summary.cost_usd.zip(more.cost_usd).map(|(sum, usd)| sum + usd);
            }
            Entry::FlowNoted(noted) if let Some(winner) = &noted.winner => {
                self.summary.cut_short = self.children.get(winner).and_then(|it| it.cut_short);
                self.summary.winner = Some(winner.clone());
            }
            Entry::MessageAdded(message) => {
                self.summary.cut_short = match message.purpose {
                    Purpose::OutOfSteps => Some(ErrorKind::Budget),
                    Purpose::OutOfTime => Some(ErrorKind::Deadline),
                    _ if message.is_forced => Some(ErrorKind::Stalled),
                    Purpose::Request | Purpose::User | Purpose::Continue => None,
                    _ => self.summary.cut_short,
                };
            }
            // It went back to work, so its answer will be its own.
            Entry::ToolFinished(finished)
                if finished.not_run.is_none() && finished.repeats.is_none() =>
            {
                self.summary.cut_short = None;
            }
            Entry::RunResumed(config) => {
                let mut labels = self.config.labels.clone();
                labels.extend(config.labels.clone());
                let allowlist = config.allowlist.clone().or_else(|| self.config.allowlist.clone());
                self.config = Arc::new(RunConfig { allowlist, labels, ..RunConfig::clone(config) });
                self.reopen(Status::Running);
            }
            Entry::RunForked(forked) => {
                let config = Arc::make_mut(&mut self.config);
                config.labels.extend(forked.labels.clone());
                config.limits = forked.limits.as_ref().unwrap_or(&config.limits).clone();
                config.allowlist = forked.allowlist.clone().or(config.allowlist.take());
                config.kind = forked.kind.or(config.kind);
                config.model = forked.model.as_ref().unwrap_or(&config.model).clone();
                (self.summary.parent, self.summary.started_at) = (Some(forked.parent.clone()), at);
                (self.summary.child, self.summary.unavailable_since) = (None, None);
                self.reopen(Status::Stopped);
            }
            Entry::RunEnded(ended) => {
                (self.summary.status, self.summary.working_ms) = (ended.status, ended.working_ms);
                self.summary.output.clone_from(&ended.output);
                self.summary.error.clone_from(&ended.error);
                if is_outage(self.summary.cause()) {
                    self.summary.unavailable_since.get_or_insert(at);
                }
            }
            _ => {}
        }
        if self.inputs.apply(entry) {
            self.summary.pending = self.inputs.undecided().cloned().collect();
        }
    }

    fn pay_for(&mut self, reply: &Reply) {
        let cost = self.config.prices_of(reply).and_then(|prices| prices.cost_of(reply));
        self.summary.usage += reply.reported_usage();
        self.summary.estimated_usage += reply.estimated_usage;
        self.summary.cost_usd = self.summary.cost_usd.zip(cost).map(|(sum, cost)| sum + cost);
    }

    fn reopen(&mut self, status: Status) {
        let summary = &mut self.summary;
        (summary.status, summary.output, summary.error) = (status, None, None);
        summary.model.clone_from(&self.config.model);
        summary.kind = self.config.kind.unwrap_or_default();
        if summary.steps == 0 && summary.usage.total() == 0 {
            summary.cost_usd = self.config.prices.map(|_| 0.0);
        }
    }
}

/// The summary of a run that has only just started.
fn first_summary(id: RunId, started: &RunStarted, at: Timestamp) -> Summary {
    Summary {
        id,
        status: Status::Running,
        kind: started.config.kind.unwrap_or_default(),
        output: None,
        steps: 0,
        error: None,
        pending: Vec::new(),
        child_steps: 0,
        cut_short: None,
        winner: None,
        unavailable_since: None,
        parent: started.child.as_ref().map(|origin| origin.parent.clone()),
        child: started.child.as_ref().map(|origin| origin.name.clone()),
        working_ms: 0,
        usage: Usage::default(),
        estimated_usage: Usage::default(),
        cost_usd: started.config.prices.map(|_| 0.0),
        agent: format!("{}/{}", started.ns, started.key),
        charged_to: started.charged_to.clone(),
        model: started.config.model.clone(),
        started_at: at,
        updated_at: at,
    }
}
