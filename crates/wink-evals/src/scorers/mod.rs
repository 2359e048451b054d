//! The stock scorers: of the output, of the run itself, by a check on its files, by a model,
//! and combinations.
//!
//! ```
//! use wink_evals::scorers::{all, contains, tokens_at_most, tool_called};
//!
//! let scorer = all().with(contains()).with(tool_called("grep")).with(tokens_at_most(20_000));
//! ```

#[cfg(feature = "sandbox")]
mod check;
mod combined;
mod judge;
mod output;
mod run;
#[cfg(feature = "sandbox")]
mod usual;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use wink_core::BoxFuture;
use wink_prompt::schema::{self, Leniency};

#[cfg(feature = "sandbox")]
pub use self::check::{Check, Validation};
pub use self::combined::{Combined, all, any};
pub use self::judge::Judge;
pub use self::output::{Match, contains, exact, fields};
pub use self::run::{
    all_tools_succeeded, completed, slice_contains, tokens_at_most, tool_called, tool_calls,
    tool_not_called,
};
use crate::{Score, ScoreError, Scorer, Trial, dataset};

/// Marks with `mark`, which gets the output as an `O` and what is expected as an `E`.
///
/// ```
/// use wink_evals::{Score, scorers};
///
/// let near = scorers::custom("near", |output: f64, expected: f64| {
///     Score::check((output - expected).abs() < 0.5, format!("{output} is not near {expected}"))
/// });
/// ```
pub fn custom<O, E>(name: &str, mark: impl Fn(O, E) -> Score + Send + Sync + 'static) -> impl Scorer
where
    O: DeserializeOwned + JsonSchema,
    E: DeserializeOwned + JsonSchema,
{
    let outputs = schema::of::<O>();
    let results = schema::of::<E>();
    Named(name.to_owned(), move |trial: &Trial<'_>| {
        let mut output = trial.output.clone();
        let mut expected = trial.sample.expected.clone();
        schema::coerce(&mut output, &outputs, Leniency::Shape);
        schema::coerce(&mut expected, &results, Leniency::Shape);
        let expected = dataset::typed("`expected`", expected)?;
        Ok(match dataset::typed("the output", output) {
            Ok(output) => mark(output, expected),
            Err(fault) => Score::check(false, fault),
        })
    })
}

struct Named<F>(String, F);

impl<F: Fn(&Trial<'_>) -> Result<Score, ScoreError> + Send + Sync + 'static> Scorer for Named<F> {
    fn score<'a>(&'a self, trial: &'a Trial<'a>) -> BoxFuture<'a, Result<Score, ScoreError>> {
        Box::pin(async move { self.1(trial) })
    }

    fn name(&self) -> String {
        self.0.clone()
    }
}
