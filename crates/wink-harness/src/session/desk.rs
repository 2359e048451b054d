//! A run's program, and passing the run's news on to it.

use std::sync::Arc;
use std::time::Duration;

use wink_core::{Content, Effect, Message, ModelError, Part, ToolResult, ToolSpec, Usage};
use wink_fs::Workspace;
use wink_runtime::{SessionConfig, TurnInput};

use super::recap;
use super::repeats::Repeats;
use crate::dialect::{Answer, Permit, Refusal};
use crate::link::{Link, Opening};
use crate::own::Kind;
use crate::vendor::Settings;
use crate::{Capability, fault, wording};

pub(crate) struct Desk {
    pub(super) vendor: Arc<Settings>,
    effects: Vec<(ToolSpec, Effect)>,
    context_tokens: Option<u64>,
    is_lone_request: bool,
    pub(super) link: Option<Link>,
    pub(super) waiting: Option<Waiting>,
    /// How to start the program if a call of its own tools comes before any request.
    pub(super) approved: Option<(Opening, Content)>,
    pub(super) repeats: Repeats,
    /// What it should have heard, but had no call to hear it with.
    unsaid: Vec<Part>,
    /// Whether its turn may not end before it has heard that.
    pub(super) must_hear: bool,
    /// Whether it was left to work, and its move was never taken, as when time ran out.
    pub(super) is_unattended: bool,
    pub(super) said: String,
    /// `None` until it has counted anything.
    pub(super) spent: Option<Usage>,
    /// Its requests since the last reply.
    pub(super) requests: u32,
}

/// What stands behind the call of the latest reply.
pub(super) enum Waiting {
    Call(Answer),
    Permit(Box<Permit>),
    /// Nothing: the program is still at work.
    Working,
    /// The program was given leave, and has not finished.
    Performing,
    Performed {
        tool: String,
        output: String,
    },
}

impl Desk {
    pub(super) fn new(vendor: Arc<Settings>, config: &SessionConfig<'_>) -> Self {
        Self {
            spent: vendor.program.capabilities.contains(&Capability::Budgets).then(Usage::default),
            vendor,
            effects: config.tools.to_vec(),
            context_tokens: config.limits.context_tokens,
            is_lone_request: config.run.is_none(),
            requests: 0,
            link: None,
            waiting: None,
            approved: None,
            repeats: Repeats::default(),
            unsaid: Vec::new(),
            must_hear: false,
            is_unattended: false,
            said: String::new(),
        }
    }

    fn effect(&self, tool: &str) -> Effect {
        let known = self.effects.iter().find(|(spec, _)| spec.name() == tool);
        known.map(|(_, effect)| *effect).unwrap_or_default()
    }

    fn opening(&self, input: &TurnInput<'_>) -> Opening {
        let all = || input.request.tools.iter().chain(input.withheld);
        let ours = all().filter(|spec| Kind::of(spec.name()).is_none());
        let mut instructions = input.request.history.instructions().to_owned();
        // In a run, the messages say what format is wanted.
        if let Some(schema) = input.request.output_schema.filter(|_| self.is_lone_request) {
            instructions = format!("{instructions}\n\n{}", wording::format(schema));
        }
        Opening {
            origin: input.workspace.origin(),
            instructions,
            tools: ours.map(|spec| (spec.clone(), self.effect(spec.name()))).collect(),
            own: all().filter_map(|spec| Kind::of(spec.name())).collect(),
            context_tokens: self.context_tokens,
        }
    }

    pub(super) fn expect_approved(&mut self, input: &TurnInput<'_>) {
        let messages = input.request.history.messages();
        self.repeats = Repeats::among(messages, |tool| self.effect(tool));
        let recap = recap::record(messages, self.context_tokens);
        self.approved = Some((self.opening(input), recap.into()));
    }

    pub(super) async fn start(
        &mut self,
        opening: Opening,
        workspace: &Workspace,
        first: &Content,
    ) -> Result<(), ModelError> {
        self.stop().await;
        self.link = Some(Link::start(&self.vendor, opening).await?);
        self.show(workspace).await?;
        self.link()?.prompt(first);
        Ok(())
    }

    pub(super) async fn stop(&mut self) {
        (self.unsaid, self.must_hear, self.said) = (Vec::new(), false, String::new());
        // A call is let go only once the program can no longer take that for an answer.
        let waiting = self.waiting.take();
        if let Some(mut link) = self.link.take() {
            link.end(Duration::ZERO).await;
            _ = tokio::task::spawn_blocking(|| drop((link, waiting))).await;
        }
    }

    pub(super) fn link(&mut self) -> Result<&mut Link, ModelError> {
        self.link.as_mut().ok_or_else(|| fault::broken("the vendor's program is not running"))
    }

    async fn show(&mut self, workspace: &Workspace) -> Result<(), ModelError> {
        if self.effects.iter().any(|(spec, _)| Kind::of(spec.name()).is_some()) {
            self.link()?.folders.show(workspace).await.map_err(fault::passing)?;
        }
        Ok(())
    }

    /// Passes on the news, or starts the program with all of the conversation.
    pub(super) async fn take_up(&mut self, input: &TurnInput<'_>) -> Result<(), ModelError> {
        self.approved = None;
        let is_declared = |link: &Link, spec: &ToolSpec| {
            Kind::of(spec.name()).is_some() || link.declared.iter().any(|name| name == spec.name())
        };
        let can_go_on = self.link.as_ref().is_some_and(|link| {
            !link.has_ended() && input.request.tools.iter().all(|spec| is_declared(link, spec))
        });
        if std::mem::replace(&mut self.is_unattended, true)
            || !can_go_on
            || matches!(self.waiting, Some(Waiting::Performing))
        {
            let messages = input.request.history.messages();
            self.repeats = Repeats::among(messages, |tool| self.effect(tool));
            let first = recap::first_message(messages, self.context_tokens);
            return self.start(self.opening(input), input.workspace, &first).await;
        }
        self.show(input.workspace).await?;
        self.pass_on(input.new_messages)
    }

    pub(super) fn pass_on(&mut self, news: &[Message]) -> Result<(), ModelError> {
        let mut result = ToolResult::error("", Content::default());
        let mut told = Vec::new();
        for message in recap::since_last_reply(news) {
            match message {
                Message::Tool(latest) => result = latest.clone(),
                Message::User(content) => told.extend_from_slice(content.parts()),
                _ => {}
            }
        }
        let Some(waiting) = self.waiting.take() else {
            let prompt = self.take_unsaid().into_iter().chain(told).collect();
            self.link()?.prompt(&prompt);
            return Ok(());
        };
        if !told.is_empty() {
            self.unsaid.extend([Part::Text(wording::FROM_USER.to_owned())].into_iter().chain(told));
            self.must_hear = true;
        }
        let text = result.content.text().into_owned();
        match waiting {
            Waiting::Call(answer) => {
                let unsaid = self.take_unsaid();
                result.content = result.content.parts().iter().cloned().chain(unsaid).collect();
                self.link()?.send(answer(result));
            }
            Waiting::Permit(permit) => self.refuse(*permit, &text)?,
            // It has its own tool's output, and lacks only what the run added to that.
            Waiting::Performed { tool, output } => {
                match text.strip_prefix(&output).map(str::trim) {
                    Some("") => {}
                    Some(added) => self.unsaid.push(Part::Text(added.to_owned())),
                    None => self.insist(wording::undone(&tool, &text)),
                }
            }
            Waiting::Performing | Waiting::Working => {}
        }
        Ok(())
    }

    fn refuse(&mut self, permit: Permit, why: &str) -> Result<(), ModelError> {
        let message = match permit.refusal {
            Refusal::Reasoned(refuse) => refuse(why),
            Refusal::Bare(message) => {
                self.insist(wording::refused(&permit.tool, why));
                message
            }
        };
        self.link()?.send(Some(message));
        Ok(())
    }

    fn insist(&mut self, text: String) {
        self.unsaid.push(Part::Text(text));
        self.must_hear = true;
    }

    pub(super) fn take_unsaid(&mut self) -> Vec<Part> {
        self.must_hear = false;
        std::mem::take(&mut self.unsaid)
    }
}
