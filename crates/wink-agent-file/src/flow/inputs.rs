//! What the stages that have ended give to another: values for its references, and their files.

use std::collections::HashSet;
use std::sync::Arc;

use rpds::VectorSync;
use serde_json::{Map, Value};
use wink_flow::{FlowError, Handle, Transcript};
use wink_internal::text::text_of;

use crate::flow::condition::Condition;
use crate::flow::plan::{Plan, Planned};
use crate::flow::text::{Part, Piece, Reference, Template};

pub(crate) type Run = Arc<Handle<Value>>;

/// What one round of a stage left.
pub(crate) enum Ended {
    Ran(Run),
    /// With the runs that it came after, whose files it passes on.
    Answered(Value, Vec<Run>),
    /// Likewise.
    Skipped(Vec<Run>),
}

impl Ended {
    pub(crate) fn output(&self) -> &Value {
        match self {
            Self::Ran(run) => run.output(),
            Self::Answered(answer, _) => answer,
            Self::Skipped(_) => &Value::Null,
        }
    }

    /// The runs whose files a later stage gets.
    pub(crate) fn runs(&self) -> &[Run] {
        match self {
            Self::Ran(run) => std::slice::from_ref(run),
            Self::Answered(_, runs) | Self::Skipped(runs) => runs,
        }
    }
}

/// How far a stage has got.
#[derive(Clone, Default)]
pub(crate) struct Progress {
    /// The rounds before the present one.
    pub(crate) repeats: u32,
    pub(crate) ended: Option<Arc<Ended>>,
    /// What it left in the round before.
    pub(crate) previous: Option<Arc<Ended>>,
}

/// The flow as one stage sees it.
pub(crate) struct Inputs<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) stage: &'a Planned,
    pub(crate) params: &'a Map<String, Value>,
    /// Of every stage, as the file orders them.
    pub(crate) progress: VectorSync<Progress>,
}

impl Inputs<'_> {
    /// The stage's round, from 1.
    pub(crate) fn round(&self) -> u32 {
        self.progress[self.stage.at].repeats + 1
    }

    /// The runs whose files the stage starts from.
    pub(crate) fn after(&self) -> Vec<Run> {
        let at = self.stage.at;
        let begun = self.plan.graph.loops[at].filter(|it| it.first == at);
        // The round before has the files of all that this stage needs.
        if let Some(previous) = begun.and_then(|it| self.progress[it.last].previous.as_ref()) {
            return previous.runs().to_vec();
        }
        let needs = self.plan.graph.needs[at].iter();
        let runs = needs.filter_map(|it| self.progress[*it].ended.as_deref()).flat_map(Ended::runs);
        let mut seen = HashSet::new();
        runs.filter(|run| seen.insert(Arc::as_ptr(run))).cloned().collect()
    }

    pub(crate) async fn holds(&self, condition: &Condition) -> Result<bool, FlowError> {
        let value = self.value(&condition.reference).await.map_err(|fault| {
            format!("stage `{}` cannot tell whether `{}`: {fault}", self.stage.name, condition.text)
        })?;
        Ok(condition.holds(&value))
    }

    /// Whether `condition` reads something that a stage has said, or else asks for the lack of that. A
    /// review that was skipped has not found the work clean.
    pub(crate) fn has_grounds(&self, condition: &Condition) -> Result<bool, FlowError> {
        let Reference::Stage(name, part) = &condition.reference else { return Ok(true) };
        let Progress { ended, previous, .. } = &self.progress[self.plan.graph.position(name)?];
        let read = match part {
            Part::Output(_) => ended,
            Part::Previous(_) => previous,
            _ => return Ok(true),
        };
        Ok(condition.is_about_null() || read.as_ref().is_some_and(|it| !it.output().is_null()))
    }

    pub(crate) async fn fill_value(&self, template: &Template) -> Result<Value, FlowError> {
        let mut value = template.value.clone();
        for (pointer, pieces) in &template.texts {
            let filled = match &pieces[..] {
                // Alone, one of the flow's params keeps its type.
                [Piece::Reference(param @ Reference::Param(_))] => self.value(param).await?,
                pieces => self.fill(pieces).await?.into(),
            };
            if let Some(text) = value.pointer_mut(pointer) {
                *text = filled;
            }
        }
        Ok(value)
    }

    pub(crate) async fn fill(&self, pieces: &[Piece]) -> Result<String, FlowError> {
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Plain(plain) => text += plain,
                Piece::Reference(reference) => text += &text_of(&self.value(reference).await?),
            }
        }
        Ok(text)
    }

    async fn value(&self, reference: &Reference) -> Result<Value, FlowError> {
        let (name, part) = match reference {
            Reference::Param(name) => {
                return Ok(self.params.get(name).cloned().unwrap_or_default());
            }
            Reference::Stage(name, part) => (name, part),
        };
        let Progress { repeats, ended, previous } =
            &self.progress[self.plan.graph.position(name)?];
        let transcript = async || match ended.as_deref() {
            Some(Ended::Ran(run)) => run.transcript().await,
            _ => Ok(Transcript::default()),
        };
        Ok(match part {
            Part::Output(keys) => output(name, ended.as_deref(), keys)?,
            Part::Previous(keys) => output(name, previous.as_deref(), keys)?,
            Part::Round => (repeats + 1).into(),
            Part::Messages => serde_json::to_value(transcript().await?.messages())?,
            Part::Transcript => {
                let transcript = transcript().await?;
                let tokens = self.stage.transcript_tokens;
                tokens.map_or_else(|| transcript.to_string(), |n| transcript.within(n)).into()
            }
        })
    }
}

/// What `keys` lead to in the output of the stage `name`. Every part of a null output is null.
fn output(name: &str, ended: Option<&Ended>, keys: &[String]) -> Result<Value, String> {
    let Some(output) = ended.map(Ended::output).filter(|it| !it.is_null()) else {
        return Ok(Value::Null);
    };
    let pointer = keys.iter().fold(String::new(), |path, key| path + "/" + key);
    output.pointer(&pointer).cloned().ok_or_else(|| {
        let remedy = "correct the key, or require it in that stage's output schema";
        format!("the output of stage `{name}` has no `{}`: {remedy}", keys.join("."))
    })
}
