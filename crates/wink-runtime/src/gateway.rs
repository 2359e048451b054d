//! The one way to a tool: parse the call, check its policies, then run it under guard.

use std::any::Any;
use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{Either, select};
use serde_json::{Value, json};
use wink_core::{Clock, Content, Effect, Part, ToolCall, ToolSpec};
use wink_fs::Workspace;
use wink_prompt::schema::{Leniency, coerce};
use wink_prompt::{Context, Denial, GuardedTool, Proposal, Tool, ToolError};
use wink_session::Snapshot;

use crate::validator::Validator;
use crate::{SchemaError, wording};

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(10);
/// The most text that one result may put in the conversation.
const MAX_RESULT_BYTES: usize = 256 << 10;

/// The tools of one agent, by name.
pub(crate) struct Gateway(HashMap<String, (GuardedTool, Validator)>);

/// A call that may run.
pub(crate) struct Admitted<'a> {
    pub(crate) tool: &'a dyn Tool,
    arguments: Value,
}

impl Gateway {
    pub(crate) fn new(tools: &[GuardedTool]) -> Result<Self, SchemaError> {
        let compiled = tools.iter().map(|guarded| {
            let name = guarded.tool().spec().name().to_owned();
            match compile(guarded.tool()) {
                Ok(validator) => Ok((name, (guarded.clone(), validator))),
                Err(message) => Err(SchemaError { tool: Some(name), message }),
            }
        });
        compiled.collect::<Result<_, _>>().map(Self)
    }

    /// A call of a tool that does not exist touches nothing.
    pub(crate) fn effect(&self, call: &ToolCall) -> Effect {
        self.0.get(&call.name).map_or(Effect::ReadOnly, |(guarded, _)| guarded.tool().effect())
    }

    /// Checks `call`, or says to the model what is wrong with it.
    pub(crate) fn admit(
        &self,
        call: &ToolCall,
        offered: &[ToolSpec],
        state: &Snapshot,
        workspace: &Workspace,
    ) -> Result<Admitted<'_>, String> {
        let is_offered = offered.iter().any(|spec| spec.name() == call.name);
        let Some((guarded, validator)) = self.0.get(&call.name).filter(|_| is_offered) else {
            return Err(wording::unknown_tool(&call.name, offered));
        };
        let (tool, spec) = (guarded.tool(), guarded.tool().spec());
        let arguments = parse(&call.arguments, spec, validator)
            .map_err(|fault| wording::bad_arguments(spec, &fault))?;
        let proposal = Proposal::new(&call.name, &arguments, state, workspace);
        for policy in guarded.policies() {
            let verdict = catch_unwind(AssertUnwindSafe(|| policy.check(&proposal)));
            let verdict = verdict.unwrap_or_else(|panic| {
                Err(Denial::from(std::io::Error::other(panic_message(&*panic))))
            });
            verdict.map_err(|denial| denial.to_string())?;
        }
        Ok(Admitted { tool, arguments })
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
    /// Runs the tool. A panic or a timeout is an ordinary failure.
    pub(crate) async fn run(
        self,
        context: Context,
        clock: &dyn Clock,
    ) -> Result<Content, ToolError> {
        let Self { tool, arguments } = self;
        let limit = tool.timeout().unwrap_or(DEFAULT_TIMEOUT);
        // Both start at their first poll, so a call that is ready at once sets no timer.
        let call =
            pin!(AssertUnwindSafe(async { tool.call(arguments, context).await }).catch_unwind());
        let timeout = pin!(async { clock.sleep(limit).await });
        match select(call, timeout).await {
            Either::Left((Ok(result), _)) => result.map(|output| output.content().clone()),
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
