//! The one way to a tool: parse the call, have its policies rewrite and check it, then run it under guard.

mod admitted;
mod pending_call;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use wink_core::{BoxError, Effect, ToolCall, ToolSpec};
use wink_fs::Workspace;
use wink_internal::schema::{Validator, Violation};
use wink_prompt::{Disclosure, GuardedTool, Policy, Proposal, Tool};
use wink_session::Snapshot;

pub(crate) use self::admitted::{Admitted, call_guarded, capped, panic_message};
pub(crate) use self::pending_call::PendingCall;
use crate::arguments::fit;
use crate::{Refusal, SchemaError, wording};

/// The tools of one agent, by name.
pub(crate) struct Gateway(HashMap<String, CompiledTool>);

struct CompiledTool {
    /// The tool's place among the prompt's.
    index: usize,
    guarded: GuardedTool,
    /// Compiled at the first call, if the schema is known to be valid.
    validator: OnceLock<Result<Validator, Violation>>,
}

impl CompiledTool {
    fn validator(&self) -> Result<&Validator, SchemaError> {
        let spec = self.guarded.tool().spec();
        let compiled = self.validator.get_or_init(|| Validator::new(spec.parameters()));
        compiled.as_ref().map_err(|source| self.error(None, source.clone()))
    }

    /// Checks its examples, and a schema that was written by hand.
    fn check(&self) -> Result<(), SchemaError> {
        let tool = self.guarded.tool();
        if !tool.has_trusted_schema() {
            self.validator()?;
        }
        tool.examples().into_iter().try_for_each(|example| {
            let checked = self.validator()?.check(&example.input);
            checked.map_err(|source| self.error(Some(example.description), source))
        })
    }

    /// `arguments` as the tool takes them.
    fn fit(&self, arguments: Value) -> Result<Value, BoxError> {
        Ok(fit(arguments, self.guarded.tool().spec(), self.validator()?)?)
    }

    /// What `policies` make of `written`, unless they leave it as it is.
    fn rewrite(
        &self,
        policies: &[&dyn Policy],
        written: &Value,
        CallContext { state, workspace, .. }: &CallContext<'_>,
    ) -> Result<Option<Value>, Refused> {
        let name = self.guarded.tool().spec().name();
        let unfit = |fault: BoxError| {
            Refused::new(Refusal::Policy, wording::badly_rewritten(&fault.to_string()))
        };
        let files = workspace.fork();
        let mut latest = None;
        for policy in policies {
            let call = Proposal::new(name, latest.as_ref().unwrap_or(written), state, &files);
            if let Some(rewritten) = admitted::verdict(|| policy.rewrite(&call))? {
                latest = Some(self.fit(rewritten).map_err(unfit)?);
            }
        }
        Ok(latest.filter(|latest| latest != written))
    }

    fn error(&self, example: Option<String>, source: Violation) -> SchemaError {
        SchemaError { tool: Some(self.guarded.tool().spec().name().to_owned()), example, source }
    }
}

/// Why a call may not run or commit, and what the model is told.
pub(crate) struct Refused {
    pub(crate) reason: Refusal,
    pub(crate) message: String,
}

impl Refused {
    fn new(reason: Refusal, message: String) -> Self {
        Self { reason, message }
    }
}

/// Where a run stands when it makes a call.
pub(crate) struct CallContext<'a> {
    pub(crate) offered: &'a [ToolSpec],
    /// The tools that the latest message allows, unless it allows all.
    pub(crate) allowed: Option<&'a [String]>,
    pub(crate) disclosure: &'a Disclosure,
    pub(crate) state: Snapshot,
    pub(crate) workspace: &'a Workspace,
}

impl Gateway {
    pub(crate) fn new(tools: &[GuardedTool]) -> Result<Self, SchemaError> {
        let compiled = tools.iter().enumerate().map(|(index, guarded)| {
            let tool = CompiledTool { index, guarded: guarded.clone(), validator: OnceLock::new() };
            tool.check().map(|()| (guarded.tool().spec().name().to_owned(), tool))
        });
        compiled.collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn has(&self, tool: &str) -> bool {
        self.0.contains_key(tool)
    }

    pub(crate) fn is_built_in(&self, tool: &str) -> bool {
        self.0.get(tool).is_some_and(|tool| tool.guarded.is_built_in())
    }

    pub(crate) fn delegates(&self) -> bool {
        self.0.values().any(|tool| tool.guarded.tool().effect() == Effect::Delegating)
    }

    /// Whether children must take turns under these policies, and those `of_run`.
    pub(crate) fn limits_calls(&self, of_run: &[Arc<dyn Policy>]) -> bool {
        let own = self.0.values().flat_map(|tool| tool.guarded.policies());
        own.chain(of_run.iter().map(AsRef::as_ref)).any(Policy::limits_calls)
    }

    /// A call of a tool that does not exist touches nothing.
    pub(crate) fn effect(&self, call: &ToolCall) -> Effect {
        self.0.get(&call.name).map_or(Effect::ReadOnly, |tool| tool.guarded.tool().effect())
    }

    /// Those of the run's own policies that apply to `call`, then its tool's.
    pub(crate) fn policies<'a>(
        &'a self,
        call: &ToolCall,
        of_run: &'a [Arc<dyn Policy>],
    ) -> impl Iterator<Item = &'a dyn Policy> {
        let of_run =
            of_run.iter().map(AsRef::as_ref).filter(|policy| policy.applies_to(&call.name));
        let guarded = self.0.get(&call.name).map(|tool| &tool.guarded);
        let is_exempt = guarded.is_none_or(GuardedTool::is_built_in);
        of_run
            .filter(move |_| !is_exempt)
            .chain(guarded.into_iter().flat_map(GuardedTool::policies))
    }

    /// Checks a call, or says to the model what is wrong with it. Its policies may rewrite it first.
    pub(crate) fn admit<'a>(
        &'a self,
        pending: &mut PendingCall,
        of_run: &'a [Arc<dyn Policy>],
        call_context: &CallContext<'_>,
    ) -> Result<Admitted<'a>, Refused> {
        let call = &pending.call;
        if let Some(compiled) = self.0.get(&call.name).filter(|_| pending.has_delegated)
            && let Ok(arguments) = parse(&call.arguments, compiled)
        {
            let policies = self.policies(call, of_run).collect();
            return Ok(Admitted::unchecked(
                policies,
                compiled.guarded.tool(),
                arguments,
                call_context,
            ));
        }
        let compiled @ CompiledTool { guarded, .. } =
            self.open(&call.name, call_context).map_err(|section| {
                let names = call_context.offered.iter().map(ToolSpec::name);
                let names: Vec<_> =
                    names.filter(|name| self.open(name, call_context).is_ok()).collect();
                match section {
                    Some(section) => Refused::new(
                        Refusal::ClosedSection,
                        wording::closed_tool(&call.name, section),
                    ),
                    None => Refused::new(
                        Refusal::UnknownTool,
                        wording::unknown_tool(&call.name, &names),
                    ),
                }
            })?;
        let tool = guarded.tool();
        let spec =
            call_context.offered.iter().find(|it| it.name() == call.name).unwrap_or(tool.spec());
        let is_barred =
            |allowed: &&[String]| !guarded.is_built_in() && !allowed.contains(&call.name);
        if let Some(allowed) = call_context.allowed.filter(is_barred) {
            let message = wording::not_allowed(&call.name, allowed);
            return Err(Refused::new(Refusal::NotAllowed, message));
        }
        let mut arguments = parse(&call.arguments, compiled).map_err(|fault| {
            let message = wording::bad_arguments(spec, &fault.to_string());
            Refused::new(Refusal::InvalidArguments, message)
        })?;
        let policies: Vec<_> = self.policies(call, of_run).collect();
        if pending.may_rewrite
            && !policies.is_empty()
            && let Some(rewritten) = compiled.rewrite(&policies, &arguments, call_context)?
        {
            pending.rewrite(rewritten.to_string());
            arguments = rewritten;
        }
        Admitted::by(policies, tool, arguments, call_context)
    }

    /// The deferred tool `name`, if `arguments` fit it. The error continues "the call …".
    pub(crate) fn deferred(&self, name: &str, arguments: &Value) -> Result<&dyn Tool, String> {
        let compiled = self.0.get(name).filter(|it| it.guarded.tool().effect() == Effect::Deferred);
        let compiled = compiled.ok_or("names no deferred tool of the agent")?;
        let validator = compiled.validator().map_err(|fault| fault.to_string())?;
        validator.check(arguments).map_err(|fault| format!("no longer fits its tool ({fault})"))?;
        Ok(compiled.guarded.tool())
    }

    /// The tool `name` if it can be called now, or else the section that hides it, if one does.
    fn open<'s>(
        &self,
        name: &str,
        call_context: &CallContext<'s>,
    ) -> Result<&CompiledTool, Option<&'s str>> {
        let tool = self.0.get(name).ok_or(None)?;
        call_context.disclosure.check_tool(tool.index).map(|()| tool)
    }
}

fn parse(text: &str, tool: &CompiledTool) -> Result<Value, BoxError> {
    wink_internal::numbers::check_numbers(text)?;
    let arguments = match text.trim() {
        "" | "null" => json!({}),
        text => text.parse().map_err(|error| format!("they are not valid JSON ({error})"))?,
    };
    tool.fit(arguments)
}
