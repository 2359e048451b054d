//! The one way to a tool: parse the call, check its policies, then run it under guard.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use serde_json::{Value, json};
use wink_core::{Clock, Content, Effect, Part, ToolCall, ToolSpec};
use wink_fs::Workspace;
use wink_prompt::schema::{Leniency, coerce};
use wink_prompt::{Context, Denial, Disclosure, GuardedTool, Policy, Proposal, Tool, ToolError};
use wink_session::Snapshot;

use crate::validator::Validator;
use crate::{SchemaError, wording};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);
/// The most text that one result may put in the conversation.
const MAX_RESULT_BYTES: usize = 256 << 10;

/// The tools of one agent, by name.
pub(crate) struct Gateway(HashMap<String, Gate>);

struct Gate {
    /// The tool's place among the prompt's.
    index: usize,
    guarded: GuardedTool,
    validator: Validator,
}

/// Where a run stands when it makes a call.
pub(crate) struct Standing<'a> {
    pub(crate) offered: &'a [ToolSpec],
    pub(crate) disclosure: &'a Disclosure,
    pub(crate) state: &'a Snapshot,
    pub(crate) workspace: &'a Workspace,
}

/// A call that may run.
pub(crate) struct Admitted<'a> {
    pub(crate) tool: &'a dyn Tool,
    arguments: Value,
    /// Its policies, if it has any, and what they judged it on.
    review: Option<Box<Review<'a>>>,
}

struct Review<'a> {
    policies: Vec<&'a dyn Policy>,
    arguments: Value,
    state: Snapshot,
    workspace: Workspace,
}

impl Gateway {
    pub(crate) fn new(tools: &[GuardedTool]) -> Result<Self, SchemaError> {
        let compiled = tools.iter().enumerate().map(|(index, guarded)| {
            let name = guarded.tool().spec().name().to_owned();
            match compile(guarded.tool()) {
                Ok(validator) => Ok((name, Gate { index, guarded: guarded.clone(), validator })),
                Err(message) => Err(SchemaError { tool: Some(name), message }),
            }
        });
        compiled.collect::<Result<_, _>>().map(Self)
    }

    /// A call of a tool that does not exist touches nothing.
    pub(crate) fn effect(&self, call: &ToolCall) -> Effect {
        self.0.get(&call.name).map_or(Effect::ReadOnly, |gate| gate.guarded.tool().effect())
    }

    /// Those of the run's own policies that apply to `call`, then its tool's.
    pub(crate) fn policies<'a>(
        &'a self,
        call: &ToolCall,
        of_run: &'a [Arc<dyn Policy>],
    ) -> impl Iterator<Item = &'a dyn Policy> {
        let of_run =
            of_run.iter().map(AsRef::as_ref).filter(|policy| policy.applies_to(&call.name));
        let guarded = self.0.get(&call.name).map(|gate| &gate.guarded);
        let is_exempt = guarded.is_none_or(GuardedTool::is_built_in);
        of_run
            .filter(move |_| !is_exempt)
            .chain(guarded.into_iter().flat_map(GuardedTool::policies))
    }

    /// Checks `call`, or says to the model what is wrong with it.
    pub(crate) fn admit<'a>(
        &'a self,
        call: &ToolCall,
        of_run: &'a [Arc<dyn Policy>],
        standing: &Standing<'_>,
    ) -> Result<Admitted<'a>, String> {
        let Gate { guarded, validator, .. } =
            self.open(&call.name, standing).map_err(|section| {
                let names = standing.offered.iter().map(ToolSpec::name);
                let names: Vec<_> =
                    names.filter(|name| self.open(name, standing).is_ok()).collect();
                match section {
                    Some(section) => wording::closed_tool(&call.name, section),
                    None => wording::unknown_tool(&call.name, &names),
                }
            })?;
        let (tool, spec) = (guarded.tool(), guarded.tool().spec());
        let arguments = parse(&call.arguments, spec, validator)
            .map_err(|fault| wording::bad_arguments(spec, &fault))?;
        let policies: Vec<_> = self.policies(call, of_run).collect();
        let review = (!policies.is_empty()).then(|| {
            let (state, workspace) = (standing.state.clone(), standing.workspace.fork());
            Box::new(Review { policies, arguments: arguments.clone(), state, workspace })
        });
        review.iter().try_for_each(|review| review.ask(tool, Policy::check))?;
        Ok(Admitted { tool, arguments, review })
    }

    /// The tool `name` if it can be called now, or else the section that hides it, if one does.
    fn open<'s>(&self, name: &str, standing: &Standing<'s>) -> Result<&Gate, Option<&'s str>> {
        let gate = self.0.get(name).ok_or(None)?;
        standing.disclosure.check_tool(gate.index).map(|()| gate)
    }
}

impl Review<'_> {
    /// Puts `question` to every policy. One that panics denies.
    fn ask(
        &self,
        tool: &dyn Tool,
        question: impl Fn(&dyn Policy, &Proposal<'_>) -> Result<(), Denial>,
    ) -> Result<(), String> {
        let call = Proposal::new(tool.spec().name(), &self.arguments, &self.state, &self.workspace);
        let verdict = catch_unwind(AssertUnwindSafe(|| {
            self.policies.iter().try_for_each(|policy| question(*policy, &call))
        }));
        let verdict = verdict
            .unwrap_or_else(|panic| Err(std::io::Error::other(panic_message(&*panic)).into()));
        verdict.map_err(|denial| denial.to_string())
    }
}

fn compile(tool: &dyn Tool) -> Result<Validator, String> {
    let name = tool.spec().name();
    let validator = Validator::new(tool.spec().parameters())
        .map_err(|fault| format!("the schema of `{name}` is not valid JSON Schema: {fault}"))?;
    for example in tool.examples() {
        validator.check(&example.input).map_err(|fault| {
            format!("the example {:?} does not fit `{name}`: {fault}", example.description)
        })?;
    }
    Ok(validator)
}

fn parse(text: &str, spec: &ToolSpec, validator: &Validator) -> Result<Value, String> {
    let mut arguments = match text.trim() {
        "" | "null" => json!({}),
        text => text.parse().map_err(|error| format!("they are not valid JSON ({error})"))?,
    };
    coerce(&mut arguments, spec.parameters(), Leniency::Spelling);
    validator.check(&arguments)?;
    Ok(arguments)
}

impl Admitted<'_> {
    /// Runs the tool. A panic, a timeout or a change that a policy denies is an ordinary failure.
    pub(crate) async fn run(
        self,
        context: Context,
        clock: &dyn Clock,
    ) -> Result<Content, ToolError> {
        let Self { tool, arguments, review } = self;
        let limit = tool.timeout().unwrap_or(DEFAULT_TIMEOUT);
        // Both start at their first poll, so a call that is ready at once sets no timer.
        let call = pin!(
            AssertUnwindSafe(async { tool.call(arguments, context.clone()).await }).catch_unwind()
        );
        let timeout = pin!(async { clock.sleep(limit).await });
        match select(call, timeout).await {
            Either::Left((Ok(result), _)) => {
                let output = result?;
                let changes = review.map(|review| (review, context.workspace().changes()));
                if let Some((review, changes)) = changes.filter(|(_, c)| c.changes_files()) {
                    review.ask(tool, |policy, call| policy.check_changes(call, &changes))?;
                }
                Ok(output.content().clone())
            }
            Either::Left((Err(panic), _)) => {
                Err(ToolError::new(wording::panicked(panic_message(&*panic), tool.effect())))
            }
            Either::Right(_) => Err(ToolError::new(wording::timed_out(limit, tool.effect()))),
        }
    }
}

pub(crate) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref().copied()).unwrap_or("no message")
}

/// Cuts a result whose text is too long, and says so.
pub(crate) fn capped(content: Content) -> Content {
    let text = content.text();
    if text.len() <= MAX_RESULT_BYTES {
        return content;
    }
    let head = &text[..text.floor_char_boundary(MAX_RESULT_BYTES)];
    let texts = [head.to_owned(), wording::cut(head.len(), text.len())].map(Part::Text);
    let images = content.parts().iter().filter(|part| !matches!(part, Part::Text(_)));
    texts.into_iter().chain(images.cloned()).collect()
}
