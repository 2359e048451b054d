//! The one way to a tool: parse the call, check its policies, then run it under guard.

mod admitted;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::{Effect, ToolCall, ToolSpec};
use wink_fs::Workspace;
use wink_prompt::{Disclosure, GuardedTool, Policy, Tool};
use wink_session::Snapshot;

pub(crate) use self::admitted::{Admitted, capped, panic_message};
use crate::validator::Validator;
use crate::{SchemaError, wording};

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
    /// The tools that the latest message allows, unless it allows all.
    pub(crate) allowed: Option<&'a [String]>,
    pub(crate) disclosure: &'a Disclosure,
    pub(crate) state: Snapshot,
    pub(crate) workspace: &'a Workspace,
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

    pub(crate) fn has(&self, tool: &str) -> bool {
        self.0.contains_key(tool)
    }

    pub(crate) fn is_built_in(&self, tool: &str) -> bool {
        self.0.get(tool).is_some_and(|gate| gate.guarded.is_built_in())
    }

    pub(crate) fn delegates(&self) -> bool {
        self.0.values().any(|gate| gate.guarded.tool().effect() == Effect::Delegating)
    }

    /// Whether children must take turns under these policies, and those `of_run`.
    pub(crate) fn limits_calls(&self, of_run: &[Arc<dyn Policy>]) -> bool {
        let own = self.0.values().flat_map(|gate| gate.guarded.policies());
        own.chain(of_run.iter().map(AsRef::as_ref)).any(Policy::limits_calls)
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
        let is_barred =
            |allowed: &&[String]| !guarded.is_built_in() && !allowed.contains(&call.name);
        if let Some(allowed) = standing.allowed.filter(is_barred) {
            return Err(wording::not_allowed(&call.name, allowed));
        }
        let arguments = parse(&call.arguments, spec, validator)
            .map_err(|fault| wording::bad_arguments(spec, &fault))?;
        Admitted::by(self.policies(call, of_run).collect(), tool, arguments, standing)
    }

    /// The tool `name` if it can be called now, or else the section that hides it, if one does.
    fn open<'s>(&self, name: &str, standing: &Standing<'s>) -> Result<&Gate, Option<&'s str>> {
        let gate = self.0.get(name).ok_or(None)?;
        standing.disclosure.check_tool(gate.index).map(|()| gate)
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
    wink_core::check_numbers(text).map_err(|fault| fault.to_string())?;
    let arguments = match text.trim() {
        "" | "null" => json!({}),
        text => text.parse().map_err(|error| format!("they are not valid JSON ({error})"))?,
    };
    validator.fit(arguments, spec)
}
