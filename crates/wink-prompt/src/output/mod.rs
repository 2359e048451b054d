//! What a run must return, and reading it from a model's text.

mod extract;
mod schemas;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::schemas::Schemas;
use crate::digits::keeping_digits;
use crate::schema;

const DEFAULT_REPAIRS: u32 = 2;

type Check<O> = Arc<dyn Fn(&O) -> Result<(), String> + Send + Sync>;

/// The result of a run: text, a Rust type, or JSON that matches a schema.
///
/// ```
/// use wink_prompt::{Output, Prompt};
///
/// let numbers = serde_json::json!({"type": "array", "items": {"type": "integer"}});
/// let builder = Prompt::builder("demo", "primes").output_with(Output::json(Some(numbers)));
/// ```
#[derive(derive_more::Debug)]
#[debug("Output({:?})", self.schema())]
#[must_use]
pub struct Output<O> {
    schemas: Option<Arc<Schemas>>,
    read: fn(Value) -> Result<O, String>,
    checks: Vec<Check<O>>,
    max_repairs: u32,
    announced: bool,
    max_resumptions: u32,
}

/// Why a reply is not valid output, in words meant for the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OutputError(String);

impl Output<String> {
    /// The text of the last reply, which must not be blank.
    pub fn text() -> Self {
        Self::new(None)
    }
}

impl Output<Value> {
    /// JSON that matches `schema`, as it is written. With `None` it is the reply's text, as a
    /// JSON string.
    pub fn json(schema: impl Into<Option<Value>>) -> Self {
        Self::new(schema.into())
    }
}

impl<O: DeserializeOwned> Output<O> {
    /// An `O`. A key that the top-level struct does not have is an error.
    pub fn typed() -> Self
    where
        O: JsonSchema,
    {
        let mut schema = schema::of::<O>();
        schema::close(&mut schema);
        Self::new(Some(schema))
    }

    /// An `O`, ignoring keys that it does not have.
    pub fn typed_ignoring_extra_keys() -> Self
    where
        O: JsonSchema,
    {
        Self::new(Some(schema::of::<O>()))
    }

    fn new(schema: Option<Value>) -> Self {
        Self {
            schemas: schema.map(|schema| Arc::new(Schemas::new(schema))),
            read: schema::deserialize,
            checks: Vec::new(),
            max_repairs: DEFAULT_REPAIRS,
            announced: false,
            max_resumptions: 0,
        }
    }
}

impl<O> Output<O> {
    /// Sends an unusable reply back at most this many times before the run fails. The default is 2.
    pub fn with_max_repairs(self, max_repairs: u32) -> Self {
        Self { max_repairs, ..self }
    }

    /// Shows the schema in the first message. That saves a strong model the extra turn in which it
    /// is asked for the format, but tempts a weak one to answer without using its tools.
    pub fn with_announcement(self, announced: bool) -> Self {
        Self { announced, ..self }
    }

    /// When the output cap cuts an answer, asks for the rest up to this many times, and joins the
    /// pieces. With the default of 0 the model is told to answer more briefly instead.
    pub fn with_max_resumptions(self, max_resumptions: u32) -> Self {
        Self { max_resumptions, ..self }
    }

    /// See [`with_max_resumptions`](Self::with_max_resumptions).
    pub fn max_resumptions(&self) -> u32 {
        self.max_resumptions
    }

    /// Adds a rule that a schema cannot state. Its error goes back to the model for repair.
    pub fn with_check(
        mut self,
        check: impl Fn(&O) -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.checks.push(Arc::new(check));
        self
    }

    /// See [`with_max_repairs`](Self::with_max_repairs).
    pub fn max_repairs(&self) -> u32 {
        self.max_repairs
    }

    /// See [`with_announcement`](Self::with_announcement).
    pub fn is_announced(&self) -> bool {
        self.announced
    }

    /// The schema of the result, unless it is text.
    pub fn schema(&self) -> Option<&Value> {
        self.schemas.as_ref().map(|schemas| &schemas.own)
    }

    /// The schema to ask a model for. Providers want an object, so a list is wrapped as
    /// `{"items": …}` and any other value as `{"value": …}`.
    pub fn requested_schema(&self) -> Option<&Value> {
        self.schemas.as_ref().map(|schemas| &schemas.requested)
    }

    /// Finds the result in `reply`.
    ///
    /// The JSON may be the whole reply, fenced, or amid prose, and wrapped or bare, and near misses
    /// are mended. It must fit the Rust type, and have the schema's top-level keys. A run also holds
    /// it to the rest of the [`schema`](Self::schema), for which this crate has no validator.
    ///
    /// # Errors
    ///
    /// Says what is wrong with the answer, or that there is none or more than one.
    pub fn parse(&self, reply: &str) -> Result<O, OutputError> {
        let keys = |value: &Value| self.schema().map_or(Ok(()), |it| schema::check_keys(value, it));
        self.parse_with(reply, keys).map(|(output, _)| output)
    }

    /// As [`parse`](Self::parse) with another validator, and it gives the JSON too.
    ///
    /// # Errors
    ///
    /// Says why the text is not valid output.
    pub fn parse_with(
        &self,
        reply: &str,
        validate: impl Fn(&Value) -> Result<(), String>,
    ) -> Result<(O, Value), OutputError> {
        if reply.trim().is_empty() {
            return Err(OutputError("the reply is empty".to_owned()));
        }
        let Some(schemas) = &self.schemas else {
            return self.accept(reply.into()).map_err(OutputError);
        };
        let reply = extract::without_reasoning(reply);
        let mut found = extract::candidates(reply, |value| schemas.is_attempt(value));
        if found.values.is_empty() && schema::has_type(&schemas.own, "string") {
            found.values.push(("", reply.into()));
        }
        // A model's last word counts, so an earlier value never stands in for one that is invalid.
        let mend = |(json, value)| keeping_digits(json, value, |value| schemas.mend(value));
        let mut values = found.values.into_iter().map(mend);
        let Some(last) = values.next_back() else {
            let fault =
                found.syntax_error.unwrap_or_else(|| "the reply holds no JSON answer".to_owned());
            return Err(OutputError(fault));
        };
        let judge = |value: Value| validate(&value).and_then(|()| self.accept(value));
        let last = last.map_err(|fault| OutputError(fault.to_string()))?;
        let (output, json) = judge(last).map_err(OutputError)?;
        if values.flatten().any(|other| other != json && judge(other).is_ok()) {
            return Err(OutputError(
                "the reply holds several answers, and must hold one".to_owned(),
            ));
        }
        Ok((output, json))
    }

    /// Reads the output from the JSON that a run stored.
    ///
    /// # Errors
    ///
    /// Says why it does not fit.
    pub fn read(&self, json: Value) -> Result<O, OutputError> {
        self.accept(json).map(|(output, _)| output).map_err(OutputError)
    }

    pub(crate) fn erased(&self) -> Output<Value>
    where
        O: 'static,
    {
        let Self { max_repairs, announced, max_resumptions, .. } = *self;
        let typed = self.clone();
        let schemas = self.schemas.clone();
        let check: Check<Value> = Arc::new(move |value| typed.accept(value.clone()).map(drop));
        Output { schemas, read: Ok, checks: vec![check], max_repairs, announced, max_resumptions }
    }

    fn accept(&self, value: Value) -> Result<(O, Value), String> {
        let output = (self.read)(value.clone())?;
        self.checks.iter().try_for_each(|check| check(&output))?;
        Ok((output, value))
    }
}

impl<O> Clone for Output<O> {
    fn clone(&self) -> Self {
        Self { schemas: self.schemas.clone(), checks: self.checks.clone(), ..*self }
    }
}
