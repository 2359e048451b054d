//! What every [`Model`] must do, as a suite that any adapter can run.

mod cases;
mod trial;

use std::fmt;
use std::sync::Arc;

use wink_core::Model;

use crate::ScriptedModel;
use trial::Trial;

/// Runs the conformance suite on the models that `connect` makes.
///
/// `connect` is given a script, and returns a model that answers from it, with whatever must stay
/// alive meanwhile: normally a [`ScriptedServer`](crate::ScriptedServer) that serves the script.
/// Turn the model's retries off, or the cases that fail on purpose wait for them. Run the suite on
/// whichever async runtime the model needs.
///
/// ```
/// use futures_util::FutureExt;
///
/// let suite = wink_testkit::check_conformance(|script| (script, ()));
/// assert_eq!(suite.now_or_never(), Some(Ok(())));
/// ```
///
/// # Errors
/// Names each case that failed, and says why.
pub async fn check_conformance<M: Model, K>(
    mut connect: impl FnMut(ScriptedModel) -> (M, K),
) -> Result<(), ConformanceError> {
    let mut failures = Vec::new();
    for case in cases::all() {
        let (model, _kept) = connect(case.script.clone());
        let trial = Trial { model: Arc::new(model), script: case.script };
        failures.extend((case.run)(trial).await.err().map(|problem| (case.name, problem)));
    }
    if failures.is_empty() { Ok(()) } else { Err(ConformanceError(failures)) }
}

/// The cases of [`check_conformance`] that a model failed.
#[derive(Clone, PartialEq, Eq)]
pub struct ConformanceError(Vec<(&'static str, String)>);

impl ConformanceError {
    /// Their names, in the order in which they ran.
    pub fn cases(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| *name).collect()
    }
}

impl fmt::Display for ConformanceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the model does not conform:")?;
        self.0.iter().try_for_each(|(name, problem)| write!(f, "\n  {name}: {problem}"))
    }
}

/// The same as `Display`, since this is what `unwrap` shows.
impl fmt::Debug for ConformanceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ConformanceError {}
