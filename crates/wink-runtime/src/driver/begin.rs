//! From a run's first record to its first message, and from a resumption to its next step.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::{Content, History, Message, Model, Request};
use wink_fs::ChangeSet;
use wink_prompt::{ChapterInfo, Output, SetVisibility};
use wink_session::{SessionError, Transaction, events};

use super::{Driver, Engine, RecordError, Update};
use crate::journal::{Entry, MessageAdded, PromptRendered, Purpose, RunConfig, RunStarted};
use crate::{Result, StartError, wording};

/// The outer error means that nothing was journalled, and the inner one that the run is over.
type Begun = Result<Result<()>, StartError>;

/// How a stored run goes on.
#[derive(Default)]
pub(crate) struct Resumption {
    /// Whether the model must be shown the prompt again.
    pub(crate) has_changed: bool,
    pub(crate) message: Option<Content>,
    /// The first message of a run that may have been killed before it could add it.
    pub(crate) first: Option<Content>,
    /// Whether this process saw all its children end, so that none has to be looked for.
    pub(crate) knows_children: bool,
}

impl Driver<'_> {
    /// Journals the start, with the `files` that are staged already, the prompt and the first message.
    pub(crate) async fn begin(&mut self, mut started: RunStarted, files: ChangeSet) -> Begun {
        let chooses_chapters = self.rules.chooses_chapters;
        let message = self.first_message();
        let is_flow = matches!(self.engine, Engine::Flow);
        started.message = message.clone().filter(|_| chooses_chapters || is_flow);
        let mut entries = vec![Entry::RunStarted(Box::new(started))];
        let mut events = self.state.session.begin();
        if !chooses_chapters && !is_flow {
            entries.extend(self.opening(&mut events, message.clone())?);
        }
        let at = Some(self.journal.summary().started_at);
        Ok(
            match self
                .record_first(Update { entries, files, staged: Some(events.into()), at })
                .await?
            {
                Ok(()) if chooses_chapters && !is_flow => Box::pin(self.open_chosen(message)).await,
                recorded => recorded,
            },
        )
    }

    /// The first message, unless it is just the prompt's own.
    fn first_message(&self) -> Option<Content> {
        let (given, attachments) = (self.options.message.clone(), &self.options.attachments);
        if attachments.is_empty() {
            return given;
        }
        let own = || self.state.prompt.render(&self.state.session.snapshot()).message().into();
        Some(given.unwrap_or_else(own).parts().iter().chain(attachments).cloned().collect())
    }

    /// Records the first update of an execution, from which on another writer can supersede it.
    async fn record_first(&mut self, update: Update) -> Begun {
        let recorded = match self.record(update).await {
            Err(RecordError::Store(error)) => return Err(error.into()),
            recorded => recorded,
        };
        self.interrupt.superseded = Some(self.journal.superseded());
        Ok(recorded.map_err(Into::into))
    }

    /// Journals a resumption with `config`, the prompt again if it has changed, and any message.
    pub(crate) async fn resume(&mut self, config: RunConfig, how: Resumption) -> Begun {
        let Resumption { has_changed, mut message, first, knows_children } = how;
        let has_begun = self.state.machine.window().first().is_some();
        let mut entries = vec![Entry::RunResumed(Box::new(config))];
        if has_begun && has_changed {
            let rendered = self.state.prompt.render(&self.state.session.snapshot());
            let tools = rendered.tools().to_vec();
            let prompt = PromptRendered { text: rendered.text().into(), tools, events: Vec::new() };
            entries.push(Entry::PromptRendered(prompt));
        }
        if let Some(message) = message.take_if(|_| has_begun && !self.delegates_next()) {
            let message = MessageAdded::from_user(message, self.options.allowed_tools.clone());
            entries.extend(self.state.machine.interjection(message));
        }
        let recorded = self.record_first(entries.into()).await?;
        let rest = async {
            recorded?;
            if !knows_children {
                self.recall_children().await?;
            }
            match message {
                _ if matches!(self.engine, Engine::Flow) => Ok(()),
                _ if !has_begun => self.open_chosen(message.or(first)).await,
                Some(message) => {
                    self.dismiss_helpers().await?;
                    self.add_user_message(message, self.options.allowed_tools.clone()).await
                }
                None => Ok(()),
            }
        };
        Ok(Box::pin(rest).await)
    }

    async fn open_chosen(&mut self, message: Option<Content>) -> Result<()> {
        let mut events = self.choose_chapters(message.as_ref()).await?;
        let entries = self.opening(&mut events, message)?;
        let staged = Some(events.into());
        Ok(self.record(Update { entries: entries.into(), staged, ..Update::default() }).await?)
    }

    /// Asks the model which of the closed chapters the request needs, and stages opening them.
    async fn choose_chapters(&mut self, message: Option<&Content>) -> Result<Transaction> {
        let mut events = self.state.session.begin();
        let chapters = self.state.prompt.closed_chapters(events.state());
        if chapters.is_empty() || !self.rules.chooses_chapters {
            return Ok(events);
        }
        let rendered = self.state.prompt.render(events.state());
        let message = message.map_or(rendered.message().into(), Content::text);
        let mut history = History::new(wording::CHOOSE_CHAPTERS);
        history.push(Message::user(wording::chapters(rendered.text(), &message, &chapters)));
        let keys: Vec<_> = chapters.iter().map(|chapter| &chapter.key).collect();
        let output =
            Output::json(json!({"type": "array", "items": {"type": "string", "enum": keys}}));
        let mut request = Request::new(&history);
        request.output_schema = output.requested_schema();

        self.meter.budget.check()?;
        let model = self.metered(None);
        let reply = self.await_serving_commands(model.reply(request)).await??;
        let chosen =
            output.parse_with(&reply.text(), |value| known(value, &chapters)).map(|(keys, _)| keys);
        // Guidance that was not needed costs tokens, but guidance that is missing costs the run.
        let chosen = chosen.unwrap_or_else(|fault| {
            tracing::warn!(event = "chapters.choice_invalid", %fault, "the model chose no valid chapters, so all are opened");
            json!(keys)
        });
        for key in chosen.as_array().into_iter().flatten().filter_map(Value::as_str) {
            events.dispatch(SetVisibility::open_chapter(key))?;
        }
        Ok(events)
    }

    /// Renders the prompt on the state of `events`, and adds the event that says so.
    fn opening(
        &mut self,
        events: &mut Transaction,
        message: Option<Content>,
    ) -> Result<[Entry; 2], SessionError> {
        let rendered = self.state.prompt.render(events.state());
        if self.state.disclosure.can_change() {
            self.state.disclosure = self.state.prompt.disclosure(events.state());
        }
        let text = Arc::<str>::from(rendered.text());
        let tools = rendered.tools().to_vec();
        let purpose = if message.is_some() { Purpose::User } else { Purpose::Request };
        let message = message.unwrap_or_else(|| rendered.message().into());
        let mut opening = self.rules.opening(purpose, message, !tools.is_empty());
        opening.allowed_tools.clone_from(&self.options.allowed_tools);
        let staged = events.events().cloned().collect();
        let prompt = PromptRendered { text: Arc::clone(&text), tools, events: staged };
        events.dispatch(events::PromptRendered::new(self.journal.summary().id.clone(), text))?;
        Ok([Entry::PromptRendered(prompt), Entry::MessageAdded(opening)])
    }
}

fn known(value: &Value, chapters: &[ChapterInfo]) -> Result<(), String> {
    let is_known = |key: &Value| chapters.iter().any(|chapter| *key == chapter.key);
    let is_valid = value.as_array().is_some_and(|keys| keys.iter().all(is_known));
    if is_valid { Ok(()) } else { Err("it is not a list of the chapters' keys".to_owned()) }
}
