//! The planning tools. Each dispatches an event, and the plan's reducer holds all the rules.

mod plan;
mod strategy;

use std::future::ready;
use std::sync::LazyLock;

pub use plan::{Plan, PlanEvent, PlanStatus, Step, StepStatus};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
pub use strategy::Strategy;
use wink_core::{Effect, Profile};
use wink_prompt::{Context, FnTool, Toolset, tool};
use wink_session::{Reducers, Snapshot};

use crate::Result;
use crate::page::Page;
use crate::schema::terse;

/// The four planning tools, with the reducer of the [`Plan`] and the guidance of `strategy`.
pub fn planning(strategy: Strategy) -> Toolset {
    let changes = Effect::Transactional;
    Toolset::new()
        .accepts_overrides(false)
        .tool(instant("planning_setup_plan", "Start a new plan.", changes, set_up))
        .tool(instant("planning_add_step", "Add steps to the plan.", changes, add))
        .tool(update_step())
        .tool(instant("planning_read_plan", "Show the plan.", Effect::ReadOnly, read))
        .reducers(&Plan::reducers())
        .reminder(|state| show(state, |_| true).ok())
        .blocker(|state| state.latest::<Plan>()?.blocker())
        .guidance(&strategy.guidance(Profile::Standard))
        .brief_guidance(&strategy.guidance(Profile::Small))
}

impl Plan {
    /// The reducer of [`PlanEvent`], for a session that is made by hand.
    pub fn reducers() -> Reducers {
        // One shared reducer, so that a session that is given it twice still runs it once.
        static REDUCERS: LazyLock<Reducers> = LazyLock::new(|| Reducers::new().on(plan::reduce));
        REDUCERS.clone()
    }
}

/// A tool whose handler never waits.
fn instant<A: DeserializeOwned + JsonSchema + Send + 'static>(
    name: &str,
    description: &str,
    effect: Effect,
    handler: fn(A, &Context) -> Result<String>,
) -> FnTool<A, String> {
    tool(name, description, move |arguments, context| ready(handler(arguments, &context)))
        .with_effect(effect)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = terse)]
struct SetUp {
    objective: String,
    #[serde(default)]
    initial_steps: Vec<String>,
}

fn set_up(SetUp { objective, initial_steps }: SetUp, context: &Context) -> Result<String> {
    context.dispatch(PlanEvent::set_up(objective, initial_steps))?;
    read((), context)
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    steps: Vec<String>,
}

fn add(Add { steps }: Add, context: &Context) -> Result<String> {
    let known = context.state().latest::<Plan>().map_or(0, |plan| plan.steps().len());
    context.dispatch(PlanEvent::add_steps(steps))?;
    show(&context.state(), |step| step.id() > known)
}

#[derive(Deserialize, JsonSchema)]
#[schemars(transform = terse)]
struct Update {
    step_id: usize,
    #[serde(default)]
    #[schemars(with = "String")]
    title: Option<String>,
    #[serde(default)]
    #[schemars(with = "String", extend("enum" = ["pending", "in_progress", "done", "blocked"]))]
    status: Option<StepStatus>,
    #[serde(default)]
    #[schemars(with = "String")]
    reason: Option<String>,
}

fn update_step() -> FnTool<Update, String> {
    let about = "Change a step's title or status. A step that cannot be done without something that \
                 you cannot get is `blocked`: give the `reason`.";
    // Stored runs have a hash of the brief form, so it must stay as it is.
    let brief = json!({
        "type": "object",
        "properties": {
            "step_id": {"type": "integer"},
            "title": {"type": "string"},
            "status": {"type": "string", "enum": ["pending", "in_progress", "done"]},
        },
        "required": ["step_id"],
        "additionalProperties": false,
    });
    instant("planning_update_step", about, Effect::Transactional, update)
        .with_brief_spec("Change a step's title or status.", brief)
}

fn update(Update { step_id, title, status, reason }: Update, context: &Context) -> Result<String> {
    context.dispatch(PlanEvent::update_step(step_id, title, status).with_reason(reason))?;
    show(&context.state(), |step| step.id() == step_id)
}

fn read((): (), context: &Context) -> Result<String> {
    show(&context.state(), |_| true)
}

/// How the plan stands, and its `chosen` steps. A change shows only what it touched.
fn show(state: &Snapshot, chosen: impl Fn(&Step) -> bool) -> Result<String> {
    let plan = state.latest::<Plan>().ok_or(plan::NO_PLAN)?;
    let progress = match plan.status() {
        PlanStatus::Active => {
            format!("{} of {} steps open", plan.open_steps().count(), plan.steps().len())
        }
        PlanStatus::Completed => "completed".to_owned(),
    };
    let steps: Vec<_> = plan.steps().iter().filter(|step| chosen(step)).collect();
    let mut page = Page::of(steps.iter().map(ToString::to_string));
    if page.lines() < steps.len() {
        page = Page::of(plan.open_steps().filter(|step| chosen(step)).map(ToString::to_string));
        page.note("Output cut: only the first open steps are shown. Finish them to see more.");
    }
    Ok(format!("Plan: {} ({progress})\n{}", plan.objective(), page.finish()).trim_end().to_owned())
}
