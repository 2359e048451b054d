//! The plan, the events that change it, and their reducer. The serde forms are journal format.

use std::fmt;

use contracts::{debug_ensures, ensures};
use serde::{Deserialize, Serialize};
use wink_session::{BoxError, Slice, Stored};

const MAX_TEXT_CHARS: usize = 500;
const MAX_STEPS: usize = 1000;
/// How many blocked steps a run's error names.
const NAMED_BLOCKED: usize = 5;

pub(super) const NO_PLAN: &str = "There is no plan yet. Make one with planning_setup_plan.";

/// The run's plan. Its slice holds at most one, so read it with `latest::<Plan>()`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    objective: String,
    steps: Vec<Step>,
}

impl Stored for Plan {
    const NAME: &'static str = "wink.plan";
}

/// Whether a [`Plan`] has work left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanStatus {
    /// A step is not done, or there are none yet.
    Active,
    /// Every step is done. The plan can be replaced, but not changed.
    Completed,
}

/// One step of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    id: usize,
    title: String,
    status: StepStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. [{}] {}", self.id, self.status, self.title)?;
        self.reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
    }
}

/// How far a [`Step`] has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StepStatus {
    /// Not started.
    Pending,
    /// Started.
    InProgress,
    /// Finished.
    Done,
    /// It cannot be done for now, for the step's [reason](Step::reason).
    Blocked,
}

/// A change to the [`Plan`]. The planning tools dispatch these, and so may any other code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PlanEvent(Change);

impl Stored for PlanEvent {
    const NAME: &'static str = "wink.plan_event";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Change {
    SetUp {
        objective: String,
        steps: Vec<String>,
    },
    AddSteps {
        steps: Vec<String>,
    },
    UpdateStep {
        id: usize,
        title: Option<String>,
        status: Option<StepStatus>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<String>,
    },
}

impl PlanEvent {
    /// Starts a plan, in place of any other.
    pub fn set_up(objective: impl Into<String>, steps: Vec<String>) -> Self {
        Self(Change::SetUp { objective: objective.into(), steps })
    }

    /// Adds pending steps at the end.
    pub fn add_steps(steps: Vec<String>) -> Self {
        Self(Change::AddSteps { steps })
    }

    /// Changes the title of a step, its status, or both.
    pub fn update_step(id: usize, title: Option<String>, status: Option<StepStatus>) -> Self {
        Self(Change::UpdateStep { id, title, status, reason: None })
    }

    /// Marks a step as blocked, for `reason`.
    pub fn block_step(id: usize, reason: impl Into<String>) -> Self {
        Self::update_step(id, None, Some(StepStatus::Blocked)).with_reason(Some(reason.into()))
    }

    pub(super) fn with_reason(mut self, given: Option<String>) -> Self {
        if let Change::UpdateStep { reason, .. } = &mut self.0 {
            *reason = given;
        }
        self
    }
}

impl Plan {
    /// What the plan is for.
    pub fn objective(&self) -> &str {
        &self.objective
    }

    /// The steps, in order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The steps that are not done.
    pub fn open_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.status != StepStatus::Done)
    }

    /// Says which steps are blocked and why, if any is.
    pub(crate) fn blocker(&self) -> Option<String> {
        let blocked = self.steps.iter().filter(|step| step.status == StepStatus::Blocked);
        let mut told: Vec<_> = blocked
            .map(|Step { id, title, reason, .. }| {
                let reason = reason.as_deref().unwrap_or_default();
                format!("step {id} of the plan ({title}) is blocked: {reason}")
            })
            .collect();
        if told.len() > NAMED_BLOCKED {
            let more = told.split_off(NAMED_BLOCKED).len();
            told.push(format!("and {more} more"));
        }
        (!told.is_empty()).then(|| told.join("; "))
    }

    /// Whether work is left.
    pub fn status(&self) -> PlanStatus {
        if self.steps.is_empty() || self.open_steps().next().is_some() {
            PlanStatus::Active
        } else {
            PlanStatus::Completed
        }
    }

    /// What the reducer keeps true. An imported plan may not be, so nothing requires this.
    fn is_sound(&self) -> bool {
        let fits = |text: &str| (1..=MAX_TEXT_CHARS).contains(&text.chars().count());
        fits(&self.objective)
            && self.steps.len() <= MAX_STEPS
            && (1..).zip(&self.steps).all(|(id, step)| step.id == id && fits(&step.title))
    }

    #[ensures(ret.is_ok() -> self.steps.len() == old(self.steps.len()) + titles.len())]
    #[ensures(ret.is_ok() -> self.steps.len() <= MAX_STEPS)]
    fn add(&mut self, titles: &[String]) -> Result<(), BoxError> {
        if self.steps.len() + titles.len() > MAX_STEPS {
            return Err(format!("A plan has at most {MAX_STEPS} steps. Use fewer.").into());
        }
        for title in titles {
            let id = self.steps.len() + 1;
            let title = checked("A step's title", title)?;
            self.steps.push(Step { id, title, status: StepStatus::Pending, reason: None });
        }
        Ok(())
    }

    fn step_mut(&mut self, id: usize) -> Result<&mut Step, BoxError> {
        let count = self.steps.len();
        let step = self.steps.iter_mut().find(|step| step.id == id);
        step.ok_or_else(|| format!("There is no step {id}. The plan has {count}, from 1.").into())
    }
}

impl Step {
    /// Its number, counted from 1.
    pub fn id(&self) -> usize {
        self.id
    }

    /// What is to be done.
    pub fn title(&self) -> &str {
        &self.title
    }

    /// How far it has got.
    pub fn status(&self) -> StepStatus {
        self.status
    }

    /// Why it is [blocked](StepStatus::Blocked), if it is.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }
}

#[debug_ensures(old(slice.iter().all(Plan::is_sound)) -> slice.iter().all(Plan::is_sound))]
#[ensures(ret.is_ok() -> slice.len() == 1, "there is one plan")]
pub(super) fn reduce(
    slice: &mut Slice<Plan>,
    PlanEvent(change): &PlanEvent,
) -> Result<(), BoxError> {
    let mut plan = match (change, slice.latest()) {
        (Change::SetUp { steps, .. }, Some(plan))
            if steps.is_empty() && plan.open_steps().next().is_some() =>
        {
            return Err("The plan has open steps. A plan that replaces it needs steps too.".into());
        }
        (Change::SetUp { objective, .. }, _) => {
            Plan { objective: checked("The objective", objective)?, steps: Vec::new() }
        }
        (_, None) => return Err(NO_PLAN.into()),
        (_, Some(plan)) if plan.status() == PlanStatus::Completed => {
            return Err("The plan is completed. For more work, use planning_setup_plan.".into());
        }
        (_, Some(plan)) => plan.clone(),
    };
    match change {
        Change::AddSteps { steps } if steps.is_empty() => {
            return Err("Give at least one step.".into());
        }
        Change::SetUp { steps, .. } | Change::AddSteps { steps } => plan.add(steps)?,
        Change::UpdateStep { title: None, status: None, reason: None, .. } => {
            return Err("Give a title or a status.".into());
        }
        Change::UpdateStep { id, title, status, reason } => {
            let step = plan.step_mut(*id)?;
            step.status = status.unwrap_or(step.status);
            let reason = reason.as_deref().or(step.reason.as_deref()).unwrap_or_default();
            let is_blocked = step.status == StepStatus::Blocked;
            step.reason =
                is_blocked.then(|| checked("A blocked step's `reason`", reason)).transpose()?;
            if let Some(title) = title {
                step.title = checked("A step's title", title)?;
            }
        }
    }
    slice.set(plan);
    Ok(())
}

fn checked(what: &str, text: &str) -> Result<String, BoxError> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > MAX_TEXT_CHARS {
        return Err(format!("{what} must have 1 to {MAX_TEXT_CHARS} characters.").into());
    }
    Ok(text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unsound_imported_plan_breaks_no_contract() {
        let step = Step { id: 7, title: String::new(), status: StepStatus::Pending, reason: None };
        let plan = Plan { objective: "Ship".into(), steps: vec![step; MAX_STEPS + 1] };
        assert!(!plan.is_sound());
        let mut slice = Slice::from_iter([plan]);

        assert!(reduce(&mut slice, &PlanEvent::add_steps(vec!["More".into()])).is_err());
        assert!(reduce(&mut slice, &PlanEvent::update_step(7, Some("Fix".into()), None)).is_ok());
    }
}
