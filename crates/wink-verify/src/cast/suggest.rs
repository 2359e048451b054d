//! Asking a model to fill in a draft.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use wink_prompt::{Prompt, Section};
use wink_runtime::{Agent, Runner};

use super::Draft;
use crate::words::bullets;
use crate::{Result, VerifyError};

const MAX_NAMES: usize = 200;
const BRIEF: &str = "Do not do the task. Draft its terms, for the user to approve before an agent \
    does it. Be brief, and write every sentence in this language: ${language}.

The task:
${task}

What the user has asked of the draft since:
${wishes}

The project's top-level files: ${names}

The terms so far:
${contract}";

/// The terms of a task.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub(super) struct Suggestion {
    /// One of `code_change`, `bug_fix`, `review`, `research`, `docs` and `release`, or `new_pattern` if none fits.
    pub(super) task_type: String,
    /// What will be done, in one sentence.
    pub(super) scope: String,
    /// The first safe step, in one sentence.
    pub(super) first_step: String,
    /// What is true once it is done.
    #[serde(default)]
    pub(super) success_conditions: Vec<String>,
    /// What must not be done.
    #[serde(default)]
    pub(super) forbidden: Vec<String>,
    /// Only those that apply, of `destructive`, `secrets` and `public_publish`.
    #[serde(default)]
    pub(super) risk: Vec<String>,
    /// Shell commands that would prove it done, beyond the checks so far. Usually none.
    #[serde(default)]
    pub(super) more_checks: Vec<String>,
    /// For `new_pattern` only: three to six steps.
    #[serde(default)]
    pub(super) steps: Vec<String>,
    /// Another approach, only if quality or safety is really at stake. Usually empty.
    #[serde(default)]
    pub(super) alternative: String,
}

impl Draft {
    /// Has the model of `runner` put the draft in its own words, in `language`. It gets no tools,
    /// and can add terms and checks, but can drop none while any file may change.
    ///
    /// # Errors
    ///
    /// Fails, leaving the draft as it was, if the model gives no usable reply.
    pub async fn refine(&mut self, runner: &Runner, language: &str) -> Result<()> {
        let fault = |cause: &dyn std::fmt::Display| VerifyError::new("the draft", cause);
        let params = ["language", "task", "wishes", "names", "contract"];
        let prompt = params
            .into_iter()
            .fold(Prompt::builder("wink", "draft"), wink_prompt::PromptBuilder::param);
        let role = Section::new("role", "Role", "You draft contracts for tasks on a project.");
        let prompt = prompt.section(role).message(BRIEF).output::<Suggestion>().build();
        let agent = Agent::new(prompt.map_err(|it| fault(&it))?).map_err(|it| fault(&it))?;
        let names: Vec<_> = self.survey.names.iter().take(MAX_NAMES).collect();
        let params = json!({
            "language": language,
            "task": self.task,
            "wishes": if self.wishes.is_empty() { "Nothing.".into() } else { bullets(&self.wishes) },
            "names": json!(names).to_string(),
            "contract": json!(self.contract()).to_string(),
        });
        let outcome = runner.run(&agent, params).await.map_err(|it| fault(&it))?;
        self.suggestion = outcome.into_output().map_err(|it| fault(&it))?;
        Ok(())
    }
}
