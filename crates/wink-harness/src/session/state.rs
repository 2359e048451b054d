//! A run's program, and delivering the run's new messages to it.

use std::sync::Arc;
use std::time::Duration;

use wink_core::{Content, Effect, Message, Part, ToolResult, ToolSpec, Usage};
use wink_fs::Workspace;
use wink_runtime::{SessionConfig, TurnInput};

use super::recap;
use super::repeats::Repeats;
use crate::connection::{Connection, StartOptions};
use crate::kind::ToolKind;
use crate::programs::Settings;
use crate::protocol::{Answer, PermissionRequest, Refusal};
use crate::{Capability, Result, errors, wording};

pub(crate) struct VendorSession {
    pub(super) vendor: Arc<Settings>,
    effects: Vec<(ToolSpec, Effect)>,
    context_tokens: Option<u64>,
    is_single_request: bool,
    pub(super) connection: Option<Connection>,
    pub(super) waiting: Option<Waiting>,
    /// How to start the program if a call of its own tools comes before any request.
    pub(super) approved: Option<(StartOptions, Content)>,
    pub(super) repeats: Repeats,
    /// Text for the model that waits for a call's result or a prompt to carry it.
    undelivered: Vec<Part>,
    /// Whether that must be delivered before the turn may end.
    pub(super) must_deliver: bool,
    /// Whether it was left to work, and its action was never taken, as when time ran out.
    pub(super) is_mid_turn: bool,
    pub(super) said: String,
    /// `None` until it has counted anything.
    pub(super) spent: Option<Usage>,
    /// Its requests since the last reply.
    pub(super) requests: u32,
}

/// What stands behind the call of the latest reply.
pub(super) enum Waiting {
    Call(Answer),
    Permission(Box<PermissionRequest>),
    /// Nothing: the program is still at work.
    Working,
    /// The program has permission, and has not finished.
    Performing,
    Performed {
        tool: String,
        output: String,
    },
}

impl VendorSession {
    pub(super) fn new(vendor: Arc<Settings>, config: &SessionConfig<'_>) -> Self {
        Self {
            spent: vendor.program.capabilities.contains(&Capability::Budgets).then(Usage::default),
            vendor,
            effects: config.tools.to_vec(),
            context_tokens: config.limits.context_tokens,
            is_single_request: config.run.is_none(),
            requests: 0,
            connection: None,
            waiting: None,
            approved: None,
            repeats: Repeats::default(),
            undelivered: Vec::new(),
            must_deliver: false,
            is_mid_turn: false,
            said: String::new(),
        }
    }

    fn effect(&self, tool: &str) -> Effect {
        let known = self.effects.iter().find(|(spec, _)| spec.name() == tool);
        known.map(|(_, effect)| *effect).unwrap_or_default()
    }

    fn start_options(&self, input: &TurnInput<'_>) -> StartOptions {
        let all = || input.request.tools.iter().chain(input.withheld);
        let ours = all().filter(|spec| ToolKind::of(spec.name()).is_none());
        let mut instructions = input.request.history.instructions().to_owned();
        // In a run, the messages say what format is wanted.
        if let Some(schema) = input.request.output_schema.filter(|_| self.is_single_request) {
            instructions = format!("{instructions}\n\n{}", wording::format(schema));
        }
        StartOptions {
            origin: input.workspace.origin(),
            instructions,
            tools: ours.map(|spec| (spec.clone(), self.effect(spec.name()))).collect(),
            own: all().filter_map(|spec| ToolKind::of(spec.name())).collect(),
            context_tokens: self.context_tokens,
        }
    }

    pub(super) fn expect_approved(&mut self, input: &TurnInput<'_>) {
        let messages = input.request.history.messages();
        self.repeats = Repeats::among(messages, |tool| self.effect(tool));
        let recap = recap::record(messages, self.context_tokens);
        self.approved = Some((self.start_options(input), recap.into()));
    }

    pub(super) async fn start(
        &mut self,
        options: StartOptions,
        workspace: &Workspace,
        first: &Content,
    ) -> Result<()> {
        self.stop().await;
        self.connection = Some(Connection::start(&self.vendor, options).await?);
        self.show(workspace).await?;
        self.connection()?.prompt(first);
        Ok(())
    }

    pub(super) async fn stop(&mut self) {
        (self.undelivered, self.must_deliver, self.said) = (Vec::new(), false, String::new());
        // A call is let go only once the program can no longer take that for an answer.
        let waiting = self.waiting.take();
        if let Some(mut link) = self.connection.take() {
            link.end(Duration::ZERO).await;
            _ = tokio::task::spawn_blocking(|| drop((link, waiting))).await;
        }
    }

    pub(super) fn connection(&mut self) -> Result<&mut Connection> {
        self.connection
            .as_mut()
            .ok_or_else(|| errors::bad_reply("the vendor's program is not running"))
    }

    async fn show(&mut self, workspace: &Workspace) -> Result<()> {
        if self.effects.iter().any(|(spec, _)| ToolKind::of(spec.name()).is_some()) {
            let shown = self.connection()?.folders.show(workspace).await;
            shown.map_err(|error| errors::unavailable(error.to_string()))?;
        }
        Ok(())
    }

    /// Delivers the new messages, or starts the program with all of the conversation.
    pub(super) async fn continue_with(&mut self, input: &TurnInput<'_>) -> Result<()> {
        self.approved = None;
        let is_declared = |link: &Connection, spec: &ToolSpec| {
            ToolKind::of(spec.name()).is_some()
                || link.declared.iter().any(|name| name == spec.name())
        };
        let can_continue = self.connection.as_ref().is_some_and(|link| {
            !link.has_ended() && input.request.tools.iter().all(|spec| is_declared(link, spec))
        });
        if std::mem::replace(&mut self.is_mid_turn, true)
            || !can_continue
            || matches!(self.waiting, Some(Waiting::Performing))
        {
            let messages = input.request.history.messages();
            self.repeats = Repeats::among(messages, |tool| self.effect(tool));
            let first = recap::first_message(messages, self.context_tokens);
            return self.start(self.start_options(input), input.workspace, &first).await;
        }
        self.show(input.workspace).await?;
        self.deliver(input.new_messages)
    }

    pub(super) fn deliver(&mut self, news: &[Message]) -> Result<()> {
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
            let prompt = self.take_undelivered().into_iter().chain(told).collect();
            self.connection()?.prompt(&prompt);
            return Ok(());
        };
        if !told.is_empty() {
            self.undelivered
                .extend([Part::Text(wording::FROM_USER.to_owned())].into_iter().chain(told));
            self.must_deliver = true;
        }
        let text = result.content.text().into_owned();
        match waiting {
            Waiting::Call(answer) => {
                let undelivered = self.take_undelivered();
                result.content =
                    result.content.parts().iter().cloned().chain(undelivered).collect();
                self.connection()?.send(answer(result));
            }
            Waiting::Permission(request) => self.refuse(*request, &text)?,
            // It has its own tool's output, and lacks only what the run added to that.
            Waiting::Performed { tool, output } => {
                match text.strip_prefix(&output).map(str::trim) {
                    Some("") => {}
                    Some(added) => self.undelivered.push(Part::Text(added.to_owned())),
                    None => self.require_delivery(wording::undone(&tool, &text)),
                }
            }
            Waiting::Performing | Waiting::Working => {}
        }
        Ok(())
    }

    fn refuse(&mut self, request: PermissionRequest, why: &str) -> Result<()> {
        let message = match request.refusal {
            Refusal::Reasoned(refuse) => refuse(why),
            Refusal::Bare(message) => {
                self.require_delivery(wording::refused(&request.tool, why));
                message
            }
        };
        self.connection()?.send(Some(message));
        Ok(())
    }

    fn require_delivery(&mut self, text: String) {
        self.undelivered.push(Part::Text(text));
        self.must_deliver = true;
    }

    pub(super) fn take_undelivered(&mut self) -> Vec<Part> {
        self.must_deliver = false;
        std::mem::take(&mut self.undelivered)
    }
}
