//! One call of `task`.

use std::fmt::Write;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::{Effect, Limits, ToolSpec};
use wink_prompt::ToolFuture;
use wink_prompt::{Context, Narrowing, Tool, ToolError, ToolOutput};
use wink_runtime::children::{ChildSpec, HelperSpec, Parent};
use wink_runtime::{DeferredCall, ErrorKind, Run};

use super::report::{CallTally, add_unreported, report};
use super::{Delegation, Helper};

const ABOUT: &str = "Hand a task to a helper, which sees none of this conversation, so say all that \
    it needs. Tasks in one reply run at once, each on its own copy of the files. Their changes are \
    merged unless they conflict.";

const ROLE: &str = "## Your part\n\nYou are a helper of the agent that the above describes. Its rules \
    bind you, but its job is not yours: do only the task in the user's message. Your last message is \
    all that it will hear, so report there what you found and did, in plain text.";

#[derive(Deserialize)]
struct Arguments {
    task: String,
    agent: Option<String>,
    system_prompt: Option<String>,
    tools: Option<Vec<String>>,
    max_steps: Option<u32>,
    timeout_seconds: Option<f64>,
}

pub(super) struct Task {
    spec: ToolSpec,
    settings: Delegation,
}

impl Task {
    pub(super) fn new(settings: Delegation) -> Self {
        let mut schema = json!({
            "type": "object", "required": ["task"], "additionalProperties": false,
            "properties": {
                "task": {"type": "string", "minLength": 1},
                "system_prompt": {"type": "string", "description": "Extra instructions."},
                "tools": {
                    "type": "array", "items": {"type": "string"},
                    "description": "Those of your tools that it gets. By default all but this.",
                },
                "max_steps": {"type": "integer", "minimum": 1},
                "timeout_seconds": {"type": "number", "exclusiveMinimum": 0},
            },
        });
        if !settings.helpers.is_empty() {
            let mut about = "A predefined helper:".to_owned();
            for (name, helper) in &settings.helpers {
                _ = write!(about, "\n- {name}: {}", helper.description);
            }
            let names: Vec<_> = settings.helpers.keys().collect();
            schema["properties"]["agent"] =
                json!({"type": "string", "enum": names, "description": about});
        }
        Self { spec: ToolSpec::new(Delegation::TOOL, ABOUT, schema), settings }
    }

    /// Those that were `asked` for, if `helper` may have them all.
    fn tools(
        &self,
        parent: &Parent,
        helper: &Helper,
        asked: Option<Vec<String>>,
    ) -> Result<Vec<String>, String> {
        if let Some(name) = helper.tools.iter().flatten().find(|name| !parent.has_tool(name)) {
            return Err(format!("This helper is defined with `{name}`, which the agent lacks."));
        }
        let may_recur = parent.helper_depth() + 1 < self.settings.max_depth;
        let mut open = parent.tools().to_vec();
        open.retain(|name| helper.tools.as_ref().is_none_or(|only| only.contains(name)));
        let wants_task = asked.is_some() || helper.tools.is_some();
        open.retain(|name| name != Delegation::TOOL || may_recur && wants_task);
        match asked.iter().flatten().find(|name| !open.contains(name)) {
            None => Ok(asked.unwrap_or(open)),
            Some(name) if name == Delegation::TOOL => {
                Err("This helper may not delegate in turn.".into())
            }
            Some(name) => {
                Err(format!("A helper cannot have `{name}`. Choose among: {}.", open.join(", ")))
            }
        }
    }

    fn limits(&self, helper: &Helper, arguments: &Arguments) -> Limits {
        let most = helper.max_steps.unwrap_or(self.settings.max_steps);
        let asked = arguments.timeout_seconds.and_then(|s| Duration::try_from_secs_f64(s).ok());
        let mut limits = Limits::default();
        limits.max_steps = Some(arguments.max_steps.unwrap_or(most).min(most));
        limits.deadline = helper.timeout.or(self.settings.timeout).into_iter().chain(asked).min();
        limits
    }

    async fn delegate(&self, arguments: Value, context: Context) -> Result<ToolOutput, ToolError> {
        let parent = context.resource::<Parent>()?;
        let input = json!([context.idempotency_key(), arguments]);
        let arguments: Arguments = serde_json::from_value(arguments)?;
        let unnamed = Helper::default();
        let named = arguments.agent.as_ref().and_then(|name| self.settings.helpers.get(name));
        let helper = named.unwrap_or(&unnamed);
        let state = context.state();
        let limits = self.limits(helper, &arguments);
        let id = parent.child_id(Delegation::TOOL, &input)?;
        let tools = match self.tools(&parent, helper, arguments.tools) {
            // Its journal has its tools, of which the agent may since have lost some.
            Err(_) if parent.has_earlier_child(&id) => Vec::new(),
            tools => tools?,
        };

        let mut text = context.prompt().map(|it| it.locked_by_state(&state)).unwrap_or_default();
        text.extend([ROLE.to_owned(), helper.instructions.clone()]);
        let added = |more| format!("The agent adds this, which lifts no rule:\n{more}");
        text.extend(arguments.system_prompt.map(added));
        text.retain(|part| !part.is_empty());
        let narrowing = Narrowing { tools, text: text.join("\n\n") };
        let mut helper_spec = HelperSpec::new(narrowing, limits);
        helper_spec.runner.clone_from(&helper.runner);
        let agent = parent.helper_agent();
        let is_watched = agent.prompt().tools().iter().any(|tool| tool.policies().next().is_some())
            || !agent.prompt().completion().is_empty();
        let prepare = |run: Run<String>| {
            let run = run.opening(arguments.task);
            if !is_watched {
                return run;
            }
            // Each helper is told of the run's calls so far, which must not be counted anew for each.
            let tally = parent.cached(|| Mutex::new(CallTally::new(true)));
            let (calls, work) = tally.lock().advance(&state);
            run.seed(calls).seed(work)
        };
        let name = arguments.agent.as_deref().unwrap_or(Delegation::TOOL);
        let spec = ChildSpec::new(name, id, context.workspace());
        let outcome = match parent.run_helper(spec, helper_spec, prepare).await {
            Ok(outcome) => outcome,
            Err(error) if error.kind == ErrorKind::Flow && !parent.is_halted() => {
                return Err(format!("The helper could not start: {error}").into());
            }
            Err(_) => return Err(ToolError::postponed()),
        };
        context.report_child(outcome.summary().id.clone());
        if is_watched {
            let (mut calls, work) = CallTally::new(false).advance(outcome.state());
            if outcome.output().is_err() {
                add_unreported(&mut calls, &outcome.summary().id, parent.runner()).await?;
            }
            context.dispatch(calls)?;
            context.dispatch(work)?;
        }
        let changes = outcome.workspace().changes().only(|_| true);
        let mut report = report(&outcome, &changes, agent, parent.runner()).await?;
        if let Some(why) = context.prompt().and_then(|it| it.blocker(outcome.state())) {
            report["blocked"] = why.into();
        }
        let report = report.to_string();
        if outcome.output().is_err() {
            return Err(ToolError::new(report));
        }
        context.workspace().merge(&changes);
        for call in outcome.state().slice::<DeferredCall>().iter() {
            context.dispatch(call.clone())?;
        }
        Ok(ToolOutput::new(report))
    }
}

impl Tool for Task {
    fn has_trusted_schema(&self) -> bool {
        true
    }

    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn call(&self, arguments: Value, context: Context) -> ToolFuture<'_> {
        Box::pin(self.delegate(arguments, context))
    }

    fn effect(&self) -> Effect {
        Effect::Delegating
    }

    /// The helper has limits of its own, and may wait for a person.
    fn timeout(&self) -> Option<Duration> {
        Some(Duration::from_hours(24 * 365))
    }
}
