//! A tool made from a typed async function.

use std::time::Duration;

use crate::ToolFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wink_core::{BoxFuture, Effect, ToolSpec};
use wink_session::{SessionError, Stored};

use crate::{Context, Tool, ToolError, ToolExample, ToolOutput, ToolValue, schema};

type Handler<A, R> = dyn Fn(A, Context) -> BoxFuture<'static, Result<R, ToolError>> + Send + Sync;
type Show<R> = dyn Fn(&R) -> Result<ToolOutput, ToolError> + Send + Sync;
type Dispatch<R> = fn(&Context, R) -> Result<(), SessionError>;

/// Makes a tool from an async function of typed arguments.
///
/// The schema comes from `A`, with its doc comments as the fields' descriptions; `()` takes no
/// arguments. The effect is [`External`](Effect::External) until you say otherwise.
///
/// ```
/// use schemars::JsonSchema;
/// use serde::Deserialize;
/// use wink_core::Effect;
/// use wink_prompt::tool;
///
/// #[derive(Deserialize, JsonSchema)]
/// struct Count {
///     /// The file to measure.
///     path: String,
/// }
///
/// let lines = tool("count_lines", "Count a file's lines.", async |args: Count, context| {
///     Ok(context.workspace().read_text(&args.path)?.lines().count())
/// })
/// .with_effect(Effect::ReadOnly);
/// ```
///
/// The handler may capture values. Each call gets a clone of them, so keep state that calls share
/// in an `Arc`:
///
/// ```
/// use std::sync::Arc;
/// use std::sync::atomic::{AtomicU32, Ordering};
///
/// let issued = Arc::new(AtomicU32::new(0));
/// let ticket = wink_prompt::tool("ticket", "Take a number.", async move |(), _| {
///     Ok(issued.fetch_add(1, Ordering::Relaxed))
/// });
/// ```
pub fn tool<A, R, F>(
    name: &str,
    description: &str,
    handler: impl FnOnce(A, Context) -> F + Clone + Send + Sync + 'static,
) -> FnTool<A, R>
where
    A: DeserializeOwned + JsonSchema + Send + 'static,
    R: ToolValue,
    F: Future<Output = Result<R, ToolError>> + Send + 'static,
{
    let mut parameters = schema::of::<A>();
    let is_unit = parameters["type"] == "null";
    if is_unit {
        parameters = json!({"type": "object"});
    }
    schema::close(&mut parameters);
    FnTool {
        spec: ToolSpec::new(name, description, parameters),
        brief_spec: None,
        is_unit,
        handler: Box::new(move |arguments, context| Box::pin(handler.clone()(arguments, context))),
        show: Box::new(R::to_output),
        dispatch: None,
        effect: Effect::External,
        timeout: None,
        examples: Vec::new(),
    }
}

/// A tool from arguments `A` to a result `R`. See [`tool`].
#[derive(derive_more::Debug)]
#[must_use]
#[debug("FnTool({:?})", self.spec)]
pub struct FnTool<A, R> {
    spec: ToolSpec,
    brief_spec: Option<ToolSpec>,
    is_unit: bool,
    handler: Box<Handler<A, R>>,
    show: Box<Show<R>>,
    dispatch: Option<Dispatch<R>>,
    effect: Effect,
    timeout: Option<Duration>,
    examples: Vec<(String, Value, R)>,
}

impl<A, R> FnTool<A, R> {
    /// Declares what the tool touches.
    pub fn with_effect(self, effect: Effect) -> Self {
        Self { effect, ..self }
    }

    /// Sets what a [small model is told](Tool::brief_spec): a `description`, and the schema of `parameters`.
    pub fn with_brief_spec(self, description: &str, parameters: Value) -> Self {
        Self { brief_spec: Some(ToolSpec::new(self.spec.name(), description, parameters)), ..self }
    }

    /// Fails a call that takes longer than `timeout`.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Shows the model, in the tool's section, that `arguments` give `result`.
    pub fn with_example(mut self, description: &str, arguments: A, result: R) -> Self
    where
        A: Serialize,
    {
        // Arguments that do not serialize become null, which fails the check against the schema.
        let input = if self.is_unit { Ok(json!({})) } else { serde_json::to_value(arguments) };
        self.examples.push((description.to_owned(), input.unwrap_or_default(), result));
        self
    }

    /// Shows the model `text` of the result instead of its JSON.
    pub fn with_text(self, text: impl Fn(&R) -> String + Send + Sync + 'static) -> Self {
        Self { show: Box::new(move |result| Ok(ToolOutput::new(text(result)))), ..self }
    }

    /// Dispatches each result as an event of the call's transaction, so that it feeds reducers.
    pub fn dispatching_result(self) -> Self
    where
        R: Stored,
    {
        Self { dispatch: Some(Context::dispatch), ..self }
    }
}

impl<A: DeserializeOwned + Send + 'static, R: ToolValue> Tool for FnTool<A, R> {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn brief_spec(&self) -> &ToolSpec {
        self.brief_spec.as_ref().unwrap_or(&self.spec)
    }

    fn call(&self, arguments: Value, context: Context) -> ToolFuture<'_> {
        Box::pin(async move {
            let arguments = schema::deserialize(if self.is_unit { Value::Null } else { arguments })
                .map_err(|fault| format!("Invalid arguments: {fault}."))?;
            let result = (self.handler)(arguments, context.clone()).await?;
            let output = (self.show)(&result)?;
            if let Some(dispatch) = self.dispatch {
                dispatch(&context, result)?;
            }
            Ok(output)
        })
    }

    fn has_trusted_schema(&self) -> bool {
        true
    }

    fn effect(&self) -> Effect {
        self.effect
    }

    fn timeout(&self) -> Option<Duration> {
        self.timeout
    }

    fn examples(&self) -> Vec<ToolExample> {
        let shown = |result| match (self.show)(result) {
            Ok(output) => output.content().text().into_owned(),
            Err(error) => error.to_string(),
        };
        let examples = self.examples.iter();
        examples
            .map(|(about, input, result)| ToolExample::new(about, input.clone(), shown(result)))
            .collect()
    }
}
