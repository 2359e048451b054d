//! The plan, the events that change it, and their reducer. The serde forms are journal format.

use contracts::{debug_ensures, ensures};
use serde::{Deserialize, Serialize};
use wink_session::{BoxError, Slice, Stored};

const MAX_TEXT_CHARS: usize = 500;
const MAX_STEPS: usize = 1000;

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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[display("{id}. [{status}] {title}")]
pub struct Step {
    id: usize,
    title: String,
    status: StepStatus,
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
    SetUp { objective: String, steps: Vec<String> },
    AddSteps { steps: Vec<String> },
    UpdateStep { id: usize, title: Option<String>, status: Option<StepStatus> },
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
        Self(Change::UpdateStep { id, title, status })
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
            self.steps.push(Step { id, title, status: StepStatus::Pending });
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
        Change::UpdateStep { title: None, status: None, .. } => {
            return Err("Give a title or a status.".into());
        }
        Change::UpdateStep { id, title, status } => {
            let step = plan.step_mut(*id)?;
            step.status = status.unwrap_or(step.status);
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
        let step = Step { id: 7, title: String::new(), status: StepStatus::Pending };
        let plan = Plan { objective: "Ship".into(), steps: vec![step; MAX_STEPS + 1] };
        assert!(!plan.is_sound());
        let mut slice = Slice::from_iter([plan]);

        assert!(reduce(&mut slice, &PlanEvent::add_steps(vec!["More".into()])).is_err());
        assert!(reduce(&mut slice, &PlanEvent::update_step(7, Some("Fix".into()), None)).is_ok());
    }
}
