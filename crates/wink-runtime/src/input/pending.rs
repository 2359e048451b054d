//! A request to a person, and the decisions that fit it. Their serde forms are permanent.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wink_core::{Digest, RunId, ToolCall, ToolSpec};
use wink_internal::schema::Validator;
use wink_prompt::Question;

use crate::arguments::fit;
use crate::stored::annotations::PREFIX;

/// The most bytes of an answer, a reason or edited arguments.
const MAX_DECISION_BYTES: usize = 128 << 10;

/// A call that waits for a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Pending {
    /// Names this call of this run with these arguments, and no other.
    pub id: String,
    /// What it needs.
    pub kind: PendingKind,
    /// The model's own name for the call, which another step may use again.
    pub call_id: String,
    /// The step that made it, from 1.
    pub step: u32,
    /// The tool.
    pub tool: String,
    /// The arguments that the tool would get.
    pub arguments: Value,
    /// The arguments as the model wrote them, if a policy has rewritten them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten_from: Option<Value>,
    /// The question, if it needs an answer.
    pub question: Option<Question>,
    /// The run that made the call, if that is a child of the one that waits, or a child of that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunId>,
}

/// What a [`Pending`] call needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PendingKind {
    /// Permission to run.
    Approval,
    /// An answer.
    Question,
}

/// What a person says to a [`Pending`] call.
///
/// ```
/// # async fn example(runner: wink_runtime::Runner) -> Result<(), Box<dyn std::error::Error>> {
/// use wink_runtime::{Decision, decide};
///
/// let no = Decision::Deny("Not on a Friday.".into());
/// decide(runner.store(), &"deploy-1".parse()?, None, no).await?;
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Decision {
    /// Run it, once.
    Allow,
    /// Run it once with these arguments instead. Policies still apply, and the model is told.
    AllowWith(Value),
    /// Run it, and every later call of its tool in this run.
    AllowTool,
    /// Do not run it, or answer it. The model is told this reason, which may be empty.
    Deny(String),
    /// Run neither it nor any later call of its tool, in this run or its children, whether or not
    /// that would ask. The model is told this reason, which may be empty.
    DenyTool(String),
    /// The answer to its question: text, as [`Question::read`] takes it, or an object for a form.
    Answer(Value),
}

impl Decision {
    /// The reason, if it is a denial of the call or of its tool.
    pub fn denial(&self) -> Option<&str> {
        match self {
            Self::Deny(reason) | Self::DenyTool(reason) => Some(reason),
            _ => None,
        }
    }
}

impl Pending {
    /// The request for the call at `index` of the latest reply of `run`.
    pub(crate) fn new(
        run: &RunId,
        step: u32,
        (index, call): (usize, &ToolCall),
        arguments: Value,
        question: Option<Question>,
    ) -> Self {
        let tool = call.name.clone();
        let call_id = call.id.clone();
        let kind = if question.is_some() { PendingKind::Question } else { PendingKind::Approval };
        let hash = Digest::of_json(json!([run, call_id, tool, arguments, kind]));
        let id = format!("{step}.{}-{hash:.8}", index + 1);
        Self { id, kind, call_id, step, tool, arguments, rewritten_from: None, question, run: None }
    }

    /// Whether it is about a call of `tool`, and not a flow's request that has the same name.
    pub(crate) fn calls(&self, tool: &str) -> bool {
        self.step > 0 && self.tool == tool
    }

    /// What the flow `run` asks under `name`, which stands in for a tool.
    pub(crate) fn of_flow(
        run: &RunId,
        name: &str,
        about: Value,
        question: Option<Question>,
    ) -> Self {
        let kind = if question.is_some() { PendingKind::Question } else { PendingKind::Approval };
        let id = format!("0.0-{:.8}", Digest::of_json(json!([run, name, about, question])));
        let (call_id, tool) = (name.to_owned(), name.to_owned());
        let arguments = about;
        Self {
            id,
            kind,
            call_id,
            step: 0,
            tool,
            arguments,
            rewritten_from: None,
            question,
            run: None,
        }
    }

    /// `decision` as it is to be recorded, or why it does not fit. `tools` are those of the run.
    pub(crate) fn accept(
        &self,
        decision: Decision,
        tools: &[ToolSpec],
    ) -> Result<Decision, String> {
        let tool = &self.tool;
        if json!(decision).to_string().len() > MAX_DECISION_BYTES {
            return Err(format!("that is over {} KiB: shorten it", MAX_DECISION_BYTES >> 10));
        }
        match (decision, &self.question) {
            (Decision::Answer(Value::String(text)), Some(q)) => q.read(&text).map(Decision::Answer),
            (Decision::Answer(other), Some(q)) => q.read(&other.to_string()).map(Decision::Answer),
            (Decision::Answer(_), None) => {
                Err(format!("`{tool}` needs approval, not an answer: approve or deny it"))
            }
            (Decision::AllowWith(_), None) if self.step == 0 => Err(format!(
                "`{tool}` is no call, and has no arguments to edit: approve or deny it"
            )),
            (Decision::AllowTool, None) if tool.starts_with(PREFIX) => {
                Err(format!("`{tool}` is asked anew each time: approve or deny this one"))
            }
            (Decision::DenyTool(_), _) if self.step == 0 => {
                Err(format!("`{tool}` is no tool, and is asked anew each time: deny only this one"))
            }
            (Decision::AllowWith(arguments), None) => {
                let spec = tools.iter().find(|spec| spec.name() == tool);
                let spec =
                    spec.ok_or_else(|| format!("the run no longer has `{tool}`: deny it"))?;
                let fitted =
                    Validator::new(spec.parameters()).and_then(|it| fit(arguments, spec, &it));
                let unfit = |fault| format!("those arguments do not fit `{tool}`: {fault}");
                fitted.map(Decision::AllowWith).map_err(unfit)
            }
            (decision @ (Decision::Deny(_) | Decision::DenyTool(_)), _) | (decision, None) => {
                Ok(decision)
            }
            (_, Some(_)) => Err(format!("`{tool}` asks a question: answer or deny it")),
        }
    }
}

impl wink_session::Event for Pending {}
