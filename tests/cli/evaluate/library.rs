//! `Evaluator` on a host folder, with calls that commit as a run's would.

use std::time::Duration;

use serde_json::{Value, json};
use wink_agents::fs::Workspace;
use wink_agents::prompt::{Context, Tool};
use wink_agents::session::Session;
use wink_agents::tools::{Evaluator, files};

use crate::project::Project;

/// Its time is long enough for a busy machine.
pub(super) fn evaluator() -> Evaluator {
    Evaluator::new().with_program(env!("CARGO_BIN_EXE_wink")).with_timeout(Duration::from_mins(2))
}

pub(super) struct Desk {
    pub(super) host: Project,
    pub(super) workspace: Workspace,
    pub(super) evaluator: Evaluator,
}

impl Desk {
    /// The workspace is the host's folder `in`.
    pub(super) fn with(files: &[(&str, &str)]) -> Self {
        let host = Project::empty();
        std::fs::create_dir(host.path("in")).unwrap();
        for (path, text) in files {
            host.write(&format!("in/{path}"), text);
        }
        Self { workspace: Workspace::open(host.path("in")).unwrap(), host, evaluator: evaluator() }
    }

    fn call(&self, tool: &dyn Tool, arguments: Value) -> Result<String, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let context = Context::builder(&Session::default(), &self.workspace).build();
        let output = runtime.block_on(tool.call(arguments, context.clone()));
        let text = output.map_err(|error| error.to_string())?.content().text().into_owned();
        self.workspace.merge(&context.finish().1);
        Ok(text)
    }

    pub(super) fn file_tool(&self, name: &str, arguments: Value) -> Result<String, String> {
        let tools = files();
        let tool = tools.iter().find(|tool| tool.spec().name() == name).unwrap();
        self.call(tool, arguments)
    }

    pub(super) fn run(&self, code: &str) -> Result<String, String> {
        self.call(&self.evaluator, json!({"code": code}))
    }

    #[track_caller]
    pub(super) fn ok(&self, code: &str) -> String {
        self.run(code).unwrap()
    }

    /// Asserts that `code` fails, and that the model is told `reason`.
    #[track_caller]
    pub(super) fn fails(&self, code: &str, reason: &str) -> String {
        let error = self.run(code).unwrap_err();
        assert!(error.contains(reason), "{code:.200} gave {error:.2000}");
        error
    }

    #[track_caller]
    pub(super) fn text(&self, path: &str) -> String {
        self.workspace.read_text(path).unwrap()
    }
}

#[tokio::test]
async fn a_run_is_refused_with_the_remedy_until_a_program_has_the_hook() {
    use wink_agents::prelude::*;

    for (evaluator, is_ready) in [(Evaluator::new(), false), (evaluator(), true)] {
        let task = Section::new("task", "Task", "Work.").tool(evaluator);
        let agent = Agent::new(Prompt::builder("a", "b").section(task).build().unwrap()).unwrap();
        let model = wink_testkit::ScriptedModel::new().text("done");
        let outcome = Runner::new(model.clone(), MemoryStore::new()).run(&agent, ()).await;
        assert_eq!((outcome.is_ok(), model.requests().len()), (is_ready, is_ready.into()));
        if let Err(error) = outcome {
            assert!(error.to_string().contains("call `Evaluator::init()` first thing in `main`"));
        }
    }
}
