//! From a function to an agent.

use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wink_core::BoxFuture;
use wink_prompt::resources::Scope;
use wink_prompt::{BuildError, Prompt, PromptBuilder};
use wink_runtime::children::{FlowFunction, FlowResult, Parent};
use wink_runtime::{Agent, SchemaError};

use crate::{Flow, FlowError, Result};

/// A flow's name, params or output that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DefinitionError {
    /// The name or a param is malformed.
    #[error(transparent)]
    Prompt(#[from] BuildError),
    /// The output's schema is not valid.
    #[error(transparent)]
    Schema(#[from] SchemaError),
}

/// Makes an agent of `function`, whose params are the fields of `P`, or `()`.
///
/// It is run, resumed, queued and evaluated like any other. After a crash or a wait, `function` is
/// called again from its start, and whatever it had finished through its [`Flow`] gives the stored
/// result at once. So it must take the time, random numbers and effects from [`Flow::step`].
///
/// # Errors
///
/// Fails if `ns` or `key` is malformed.
pub fn flow<P, O, F>(
    ns: &str,
    key: &str,
    function: impl Fn(Flow, P) -> F + Send + Sync + 'static,
) -> Result<Agent<O>, DefinitionError>
where
    P: DeserializeOwned + JsonSchema + 'static,
    O: Serialize + DeserializeOwned + JsonSchema,
    F: Future<Output = Result<O>> + Send + 'static,
{
    let prompt = Prompt::builder(ns, key).output::<O>();
    flow_from(if is_unit::<P>() { prompt } else { prompt.params::<P>() }, function)
}

/// As [`flow()`], with the name, params, resources, revision and output that `prompt` declares. `P` is
/// read from the params that a run is given. Its policies bind every stage, and its completion checks
/// judge the files that the flow keeps.
///
/// # Errors
///
/// Fails if `prompt` does not build.
pub fn flow_from<P, O, F>(
    prompt: PromptBuilder<O>,
    function: impl Fn(Flow, P) -> F + Send + Sync + 'static,
) -> Result<Agent<O>, DefinitionError>
where
    P: DeserializeOwned + 'static,
    O: Serialize,
    F: Future<Output = Result<O>> + Send + 'static,
{
    Ok(Agent::new(prompt.build()?)?.with_flow_function(Function(function, PhantomData)))
}

fn is_unit<P: 'static>() -> bool {
    std::any::TypeId::of::<P>() == std::any::TypeId::of::<()>()
}

struct Function<G, P>(G, PhantomData<fn(P)>);

impl<G, P, O, F> FlowFunction for Function<G, P>
where
    G: Fn(Flow, P) -> F + Send + Sync + 'static,
    P: DeserializeOwned + 'static,
    O: Serialize,
    F: Future<Output = Result<O>> + Send + 'static,
{
    fn call(&self, parent: Parent, resources: Scope) -> BoxFuture<'_, FlowResult> {
        let params = if is_unit::<P>() { Value::Null } else { parent.params().clone().into() };
        Box::pin(async move {
            let opening = parent.opening().await?;
            let flow = Flow::new(parent, opening, resources);
            let called = serde_json::from_value(params).map(|params| self.0(flow.clone(), params));
            let output = async { Ok::<_, FlowError>(serde_json::to_value(called?.await?)?) };
            Ok((output.await.map_err(|error| error.0)?, flow.changes()))
        })
    }
}
