//! A stage of several turns.

use serde::de::DeserializeOwned;
use serde_json::json;
use wink_core::{Content, Digest};

use crate::stage::StageStart;
use crate::{Handle, Result, Stage};

/// A stage that is one conversation. See [`Stage::talk`].
#[derive(derive_more::Debug)]
#[must_use = "a talk does nothing until something is said"]
#[debug("Talk({:?}, {:?})", self.stage, self.turns)]
pub struct Talk<O> {
    stage: Stage<O>,
    start: Result<StageStart>,
    turns: u32,
}

impl<O> Talk<O> {
    pub(crate) fn new(stage: Stage<O>) -> Self {
        Self { start: stage.prepare(), stage, turns: 0 }
    }
}

impl<O: DeserializeOwned + Send + 'static> Talk<O> {
    /// Takes a turn on the prompt's own first message, or the stage's, and gives its output.
    ///
    /// # Errors
    ///
    /// As for [`say`](Self::say), and if it is not the first turn.
    pub async fn begin(&mut self) -> Result<O> {
        if self.turns > 0 {
            return Err(format!("stage `{}` has begun already", self.stage.name).into());
        }
        self.turn(self.stage.message.clone()).await
    }

    /// Takes a turn on `message`, and gives its output.
    ///
    /// # Errors
    ///
    /// Fails as a stage does, and if a rerun says something else in this turn.
    pub async fn say(&mut self, message: impl Into<Content>) -> Result<O> {
        self.turn(Some(message.into())).await
    }

    /// Ends it. The handle has the last turn's output, and all the turns' messages and files.
    ///
    /// # Errors
    ///
    /// As for [`say`](Self::say).
    pub async fn finish(mut self) -> Result<Handle<O>> {
        if self.turns == 0 {
            self.begin().await?;
        }
        let stage = &self.stage;
        let start = self.start?;
        stage
            .handle(&start, stage.require_success(stage.execute(&start, stage.run()).await?).await?)
    }

    async fn turn(&mut self, message: Option<Content>) -> Result<O> {
        let stage = &self.stage;
        let start = self.start.as_ref().map_err(Clone::clone)?;
        self.turns += 1;
        stage.flow.parent.replay_turn(&start.id, self.turns, message.as_ref());
        let note = format!("turn/{}/{}", start.id, self.turns);
        let said = Digest::of_json(json!(message));
        // The run itself has only its latest output.
        let mut stored = if let Some(stored) = stage.flow.parent.read_note(&note) {
            stored
        } else {
            let run = match message {
                Some(message) => stage.run().turn(self.turns, message),
                None => stage.run(),
            };
            let outcome = stage.require_success(stage.execute(start, run).await?).await?;
            let turn = json!({"said": said, "output": outcome.summary().output});
            stage.flow.note(&note, turn.clone(), false).await.map(|()| turn)?
        };
        if stored["said"] != json!(said) {
            let (name, turn) = (&stage.name, self.turns);
            let fault = format!("stage `{name}` said something else in turn {turn} before");
            return Err(
                format!("{fault}: take what varies from a step, or rename the stage").into()
            );
        }
        Ok(serde_json::from_value(stored["output"].take())?)
    }
}
