//! Python without Python.
//!
//! The interpreter can abort, so it runs in a [`child`] process. The child has no files of its
//! own: it asks its parent over the [`wire`], and [`files`] answers from the call's workspace.

mod call;
mod child;
mod files;
mod launch;
mod lookup;
mod wire;

use std::path::PathBuf;
use std::time::Duration;

use launch::Launcher;
use serde_json::{Value, json};
use wink_core::{BoxError, BoxFuture, Effect, ToolSpec};
use wink_prompt::resources::Scope;
use wink_prompt::{Context, Tool, ToolOutput};
use wire::Limits;

use crate::Result;

const MAX_CODE_BYTES: usize = 1 << 20;

const DESCRIPTION: &str = "Run Python code, and see what it prints and the value of its last \
    expression. Workspace files: read_text(path), write_text(path, text), open(), pathlib.Path, \
    os.listdir. An exception undoes all writes. Variables do not last between calls. Only these \
    modules, in part: base64, collections, dataclasses, datetime, functools, itertools, json, \
    math, os, pathlib, re, typing. No network, clock, os.path, os.walk, glob, json.load, json.dump, \
    yield, match, del, inheritance, % formatting, encoding= or `for line in file`.";

/// `evaluate_python(code)`, which runs a subset of Python on the workspace, within the call's
/// transaction. No Python need be installed.
///
/// Each call runs in a child process, which is this program started again. So `main` must begin
/// with [`Evaluator::init`], unless [`with_program`](Self::with_program) names another program.
///
/// ```no_run
/// use wink_prompt::Section;
/// use wink_tools::Evaluator;
///
/// Evaluator::init(); // first thing in `main`
/// let section = Section::new("task", "Task", "Sum sales.csv by region.").tool(Evaluator::new());
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Evaluator {
    spec: ToolSpec,
    launcher: Launcher,
    limits: Limits,
}

impl Evaluator {
    /// Lets this program be its own evaluator. Call it first thing in `main`, since whatever comes
    /// before is done again for each evaluation, with an empty environment. Under `#[tokio::main]`,
    /// the first line of the function is early enough.
    ///
    /// In a process that was started to evaluate, it does that and exits. In any other it returns
    /// at once.
    pub fn init() {
        if launch::is_child() {
            child::main();
        }
        launch::mark_prepared();
    }

    /// An evaluator that allows each call ten seconds and 256 MiB.
    pub fn new() -> Self {
        let schema = json!({
            "type": "object",
            "properties": {"code": {"type": "string"}},
            "required": ["code"],
            "additionalProperties": false,
        });
        Self {
            spec: ToolSpec::new("evaluate_python", DESCRIPTION, schema),
            launcher: Launcher::default(),
            limits: Limits { timeout: Duration::from_secs(10), memory_bytes: 256 << 20 },
        }
    }

    /// Kills the interpreter after `timeout`. The model gets what was printed so far.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { limits: Limits { timeout, ..self.limits }, ..self }
    }

    /// Fails a call whose interpreter needs more memory than this. Only Linux enforces it in full.
    pub fn with_max_memory_bytes(self, memory_bytes: u64) -> Self {
        Self { limits: Limits { memory_bytes, ..self.limits }, ..self }
    }

    /// Evaluates in `program` instead of this one, as a test must, having no `main` of its own.
    ///
    /// It is `wink`, or any program that calls [`init`](Self::init), built with the same version of
    /// this crate. A bare name is looked up in `PATH`.
    pub fn with_program(self, program: impl Into<PathBuf>) -> Self {
        Self { launcher: Launcher::of(program.into()), ..self }
    }
}

impl Default for Evaluator {
    fn default() -> Self {
        Self::new()
    }
}

impl Tool for Evaluator {
    fn has_trusted_schema(&self) -> bool {
        true
    }

    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn call(&self, arguments: Value, context: Context) -> BoxFuture<'_, Result<ToolOutput>> {
        Box::pin(async move {
            let code = arguments["code"].as_str().ok_or("Give `code` as a string.")?;
            if code.len() > MAX_CODE_BYTES {
                return Err("The code is over 1 MiB. Put its data in a file, and read that.".into());
            }
            let text = call::run(self.launcher.command()?, code, self.limits, &context).await?;
            Ok(ToolOutput::new(text))
        })
    }

    fn effect(&self) -> Effect {
        Effect::Transactional
    }

    /// A little longer than the interpreter's own, which can report the output.
    fn timeout(&self) -> Option<Duration> {
        Some(self.limits.timeout.saturating_add(Duration::from_secs(5)))
    }

    fn ready(&self, _: &Scope) -> Result<(), BoxError> {
        Ok(self.launcher.check()?)
    }
}
