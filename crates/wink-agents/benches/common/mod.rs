//! What the benchmarks share: a model that costs nothing, a large tree, and interleaved timing.

use std::error::Error;
use std::time::Duration;

use futures_util::stream;
use serde_json::Value;
use tempfile::TempDir;
use wink_agents::{Model, ModelEvent, ModelStream, Request};
use wink_testkit::{calls_reply, text_reply};

pub(crate) type Outcome<T> = Result<T, Box<dyn Error>>;

/// Calls `tool` for `steps` steps, with arguments made from the step's number, then answers.
pub(crate) struct Caller {
    pub(crate) tool: &'static str,
    pub(crate) arguments: fn(usize) -> Value,
    pub(crate) steps: usize,
}

impl Model for Caller {
    fn name(&self) -> &'static str {
        "caller"
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let step = request.history.messages().len() / 2;
        let reply = if step < self.steps {
            calls_reply([(self.tool, (self.arguments)(step))])
        } else {
            text_reply("done")
        };
        Box::pin(stream::iter([Ok(ModelEvent::Done(reply))]))
    }
}

/// A folder with one file at its top and `files` more below, 100 to a folder.
pub(crate) fn tree(files: usize) -> Outcome<TempDir> {
    let root = TempDir::new()?;
    std::fs::write(root.path().join("README.md"), "A tree.\n")?;
    for n in 0..files {
        let folder = root.path().join(format!("part{}", n / 100));
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(format!("file{n}.rs")), format!("fn f{n}() {{}}\n"))?;
    }
    Ok(root)
}

/// The median of the times that `work` reports for each case. The cases take turns, so that
/// drift hits all alike.
pub(crate) async fn medians<C>(
    cases: &[C],
    rounds: usize,
    work: impl AsyncFn(&C) -> Outcome<Duration>,
) -> Outcome<Vec<Duration>> {
    let mut samples = vec![Vec::new(); cases.len()];
    for _ in 0..rounds {
        for (case, samples) in cases.iter().zip(&mut samples) {
            samples.push(work(case).await?);
        }
    }
    Ok(samples.iter_mut().map(|samples| *samples.select_nth_unstable(rounds / 2).1).collect())
}
