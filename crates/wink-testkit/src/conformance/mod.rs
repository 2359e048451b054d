//! What every [`Model`] must do, as a suite that any adapter can run.

mod cases;
mod live;
mod trial;

use std::sync::Arc;

pub use live::{LiveSetup, check_live_model};
use trial::Trial;
use wink_core::Model;

use crate::{ConformanceError, ScriptedModel};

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
/// let suite = wink_testkit::check_model(|script| (script, ()));
/// assert_eq!(suite.now_or_never(), Some(Ok(())));
/// ```
///
/// # Errors
/// Names each case that failed, and says why.
pub async fn check_model<M: Model, K>(
    mut connect: impl FnMut(ScriptedModel) -> (M, K),
) -> Result<(), ConformanceError> {
    let mut failures = Vec::new();
    for case in cases::all() {
        let (model, _kept) = connect(case.script.clone());
        let trial = Trial { model: Arc::new(model), script: case.script };
        failures.extend((case.run)(trial).await.err().map(|problem| (case.name, problem)));
    }
    ConformanceError::unless_empty("model", failures)
}
