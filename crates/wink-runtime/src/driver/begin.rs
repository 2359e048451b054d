//! From a run's first record to its first message: choosing chapters, and rendering.

use std::sync::Arc;

use serde_json::{Value, json};
use wink_core::{Content, History, Message, Request};
use wink_prompt::{ChapterInfo, Output, SetVisibility};
use wink_session::{SessionError, Transaction, events};

use super::Driver;
use crate::journal::{Entry, PromptRendered, RunStarted, StoredEvent};
use crate::{RunError, StartError, wording};

impl Driver<'_> {
    /// Journals the start, the prompt and the first message. The outer error means that the run
    /// was never created, and the inner one that it was, and is over.
    pub(crate) async fn begin(
        &mut self,
        started: RunStarted,
        chooses_chapters: bool,
        message: Option<Content>,
    ) -> Result<Result<(), RunError>, StartError> {
        let mut entries = vec![Entry::RunStarted(Box::new(started))];
        if !chooses_chapters {
            let mut events = self.session.begin();
            entries.extend(self.opening(&mut events, message)?);
            self.record_all(entries).await?;
            return Ok(self.session.commit(events).map_err(Into::into));
        }
        self.record_all(entries).await?;
        let opened = async {
            let mut events = self.choose_chapters(message.as_ref()).await?;
            self.disclosure = self.prompt.disclosure(events.state());
            let entries = self.opening(&mut events, message)?;
            self.record_all(entries).await?;
            Ok(self.session.commit(events)?)
        };
        Ok(Box::pin(opened).await)
    }

    /// Asks the model which of the closed chapters the request needs, and stages opening them.
    async fn choose_chapters(
        &mut self,
        message: Option<&Content>,
    ) -> Result<Transaction, RunError> {
        let mut events = self.session.begin();
        let chapters = self.prompt.closed_chapters(events.state());
        if chapters.is_empty() {
            return Ok(events);
        }
        let rendered = self.prompt.render(events.state());
        let message = message.map_or(rendered.message().into(), Content::text);
        let mut history = History::new(wording::CHOOSE_CHAPTERS);
        history.push(Message::user(wording::chapters(rendered.text(), &message, &chapters)));
        let keys: Vec<_> = chapters.iter().map(|chapter| &chapter.key).collect();
        let output =
            Output::json(json!({"type": "array", "items": {"type": "string", "enum": keys}}));
        let mut request = Request::new(&history);
        request.output_schema = output.requested_schema();

        self.meter.budget.check()?;
        let model = Arc::clone(&self.metered);
        let reply = self.attend(model.reply(request)).await??;
        let chosen =
            output.parse(&reply.text(), |value| known(value, &chapters)).map(|(keys, _)| keys);
        // Guidance that was not needed costs tokens, but guidance that is missing costs the run.
        let chosen = chosen.unwrap_or_else(|fault| {
            tracing::warn!(%fault, "the model chose no valid chapters, so all are opened");
            json!(keys)
        });
        for key in chosen.as_array().into_iter().flatten().filter_map(Value::as_str) {
            events.dispatch(SetVisibility::open_chapter(key))?;
        }
        Ok(events)
    }

    /// Renders the prompt on the state of `events`, and adds the event that says so.
    fn opening(
        &self,
        events: &mut Transaction,
        message: Option<Content>,
    ) -> Result<[Entry; 2], SessionError> {
        let rendered = self.prompt.render(events.state());
        let (text, tools) = (Arc::<str>::from(rendered.text()), rendered.tools().to_vec());
        let message = message.unwrap_or_else(|| rendered.message().into());
        let opening = Entry::MessageAdded(self.rules.opening(message, !tools.is_empty()));
        let prompt =
            PromptRendered { text: Arc::clone(&text), tools, events: StoredEvent::all_of(events) };
        events.dispatch(events::PromptRendered::new(self.journal.summary().id.clone(), text))?;
        Ok([Entry::PromptRendered(prompt), opening])
    }
}

fn known(value: &Value, chapters: &[ChapterInfo]) -> Result<(), String> {
    let is_known = |key: &Value| chapters.iter().any(|chapter| *key == chapter.key);
    let is_valid = value.as_array().is_some_and(|keys| keys.iter().all(is_known));
    if is_valid { Ok(()) } else { Err("it is not a list of the chapters' keys".to_owned()) }
}
