//! One running program: its pipes, its endpoint and its folders.
//!
//! Nothing is read unless someone waits for an event, so the program simply blocks while one of
//! the agent's tools is at work.

mod folders;
mod lines;
mod order;
mod raw;
mod start;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::BufReader;
use tokio::process::ChildStdout;
use tokio::sync::mpsc::UnboundedSender;
use wink_core::{Content, ModelError, ModelErrorKind, ToolResult};
use wink_internal::process::{GRACE, Process};
use wink_internal::redact::Redactor;
use wink_mcp::{Endpoint, IncomingCall};

pub(crate) use self::folders::Folders;
use self::lines::{EXITED, next_message};
use self::order::{ORDER_TIMEOUT, Order};
use self::raw::RawMessages;
pub(crate) use self::start::StartOptions;
use crate::programs::Settings;
use crate::protocol::{Action, Event, HOOK, Outbox, Protocol};
use crate::{Result, errors, wording};

/// How long a program may take to be ready, unless it may be idle for longer.
const START_TIMEOUT: Duration = Duration::from_mins(2);

/// Dropping it kills the program, and all that it started.
pub(crate) struct Connection {
    vendor: Arc<Settings>,
    protocol: Box<dyn Protocol>,
    /// It is taken when it has been ended.
    process: Option<Process>,
    input: UnboundedSender<String>,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    endpoint: Option<Endpoint>,
    /// Calls of the endpoint by hooks, by id.
    hooks: HashMap<String, IncomingCall>,
    out: Outbox,
    order: Order,
    secrets: Redactor,
    /// Those secrets that are too long to be a word of the model's.
    keys: Redactor,
    raw: RawMessages,
    /// Actions that came while something else was awaited.
    pub(crate) deferred: VecDeque<Action>,
    /// The names of the tools that it was given.
    pub(crate) declared: Vec<String>,
    /// Last, so that the program is killed before they are deleted.
    pub(crate) folders: Folders,
}

impl Connection {
    pub(crate) fn prompt(&mut self, content: &Content) {
        let text = content.text();
        // Programs take these for commands of their own, such as one that allows everything.
        let is_command = text.trim_start().starts_with(['/', '!']) || text.trim().is_empty();
        let text = if is_command { format!("{}\n{text}", wording::FROM_USER).into() } else { text };
        let has_document =
            content.parts().iter().any(|part| matches!(part, wink_core::Part::Document(_)));
        let is_left_out = has_document && !self.protocol.takes_documents();
        let text =
            if is_left_out { format!("{text}\n\n{}", wording::NO_DOCUMENTS).into() } else { text };
        self.protocol.prompt(&text, content, &mut self.out);
        self.flush();
    }

    pub(crate) fn send(&mut self, message: Option<Value>) {
        self.out.messages.extend(message);
        self.flush();
    }

    fn flush(&mut self) {
        for message in self.out.messages.drain(..) {
            match message[HOOK].as_str().and_then(|id| self.hooks.remove(id)) {
                Some(hook) => hook.answer(ToolResult::ok("", message["result"].to_string())),
                // A program that has stopped reading is noticed when its output ends or stalls.
                None => _ = self.input.send(format!("{message}\n")),
            }
        }
    }

    /// The messages that it has sent since this was last asked.
    pub(crate) fn take_raw_messages(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.raw).messages
    }

    /// Dropping the future loses nothing.
    pub(crate) async fn next(&mut self) -> Result<Event> {
        self.next_within(self.vendor.idle_timeout).await
    }

    async fn await_ready(&mut self) -> Result<()> {
        self.protocol.initialize(&mut self.out);
        self.flush();
        let limit = START_TIMEOUT.min(self.vendor.idle_timeout);
        while !matches!(self.next_within(limit).await?, Event::Ready) {}
        Ok(())
    }

    async fn next_within(&mut self, limit: Duration) -> Result<Event> {
        loop {
            while let Some(event) = self.out.events.pop_front() {
                if let Some(event) = self.sort(event) {
                    return Ok(event);
                }
            }
            if let Some(call) = self.order.release(false) {
                return Ok(Event::Action(call));
            }
            let wait = if self.order.is_holding() { ORDER_TIMEOUT } else { limit };
            let read = tokio::time::timeout(wait, self.read()).await;
            if let Some(call) = read.is_err().then(|| self.order.release(true)).flatten() {
                return Ok(Event::Action(call));
            }
            let read = read.unwrap_or_else(|_| {
                let remedy = "check its server, or raise `idle_seconds`";
                Err(errors::unavailable(format!(
                    "it was silent for {limit:?}, and was killed; {remedy}"
                )))
            });
            if let Err(error) = read {
                return Err(self.fail(&error).await);
            }
        }
    }

    /// Gives `event` back, unless it is only for the order of calls.
    fn sort(&mut self, event: Event) -> Option<Event> {
        match event {
            Event::Action(Action::Call(call, answer)) => self.order.hold(call, answer),
            Event::Announced(mut call) => {
                let name = call.name.strip_prefix(self.vendor.program.tool_prefix.unwrap_or(""))?;
                call.name.clone_from(self.declared.iter().find(|ours| *ours == name)?);
                self.order.announce(call);
            }
            Event::Finished(performed) => {
                self.order.close(&performed.id);
                return Some(Event::Finished(performed));
            }
            other => return Some(other),
        }
        None
    }

    /// Takes in one message or one call. Lines that are not JSON objects are passed over.
    async fn read(&mut self) -> Result<()> {
        let Self { output, line, endpoint, process, .. } = self;
        let call = async { endpoint.as_mut()?.next_call().await };
        let exit = async {
            process.as_mut()?.exited().await;
            Some(())
        };
        let message = next_message(output, line);
        let (message, bytes) = tokio::select! {
            // What the model said before a call comes first.
            biased;
            message = message => message?,
            Some(incoming) = call => match self.take_call(incoming) {
                Some(hook) => hook,
                None => return Ok(()),
            },
            _ = exit => return Err(errors::unavailable(EXITED)),
        };
        let message = self.keys.redact_json(message);
        let handled = self.protocol.handle(&message, &mut self.out);
        self.flush();
        if !std::mem::take(&mut self.out.is_transient) {
            let message = self.secrets.redact_json(message);
            tracing::trace!(event = "harness.message_received", %message, "vendor said");
            self.raw.keep(message, bytes);
        }
        handled
    }

    /// Makes it an action or, if it is a hook's, gives it as a message.
    fn take_call(&mut self, incoming: IncomingCall) -> Option<(Value, usize)> {
        let mut call = incoming.call().clone();
        if self.vendor.program.tool_prefix.is_none() {
            let params = call.arguments.parse::<Value>().ok();
            let message = json!({"id": call.id, "method": HOOK, "params": params});
            self.hooks.insert(call.id, incoming);
            return Some((message, call.arguments.len()));
        }
        call.name = call.name.strip_prefix(self.vendor.program.alias).unwrap_or(&call.name).into();
        call.arguments = self.keys.redact(call.arguments);
        let answer = move |result| {
            incoming.answer(result);
            None
        };
        self.out.events.push_back(Event::Action(Action::Call(call, Box::new(answer))));
        None
    }

    /// Ends the program, and says who had the `error` and what to do.
    async fn fail(&mut self, error: &ModelError) -> ModelError {
        let said = self.secrets.quote_tail(&error.to_string());
        let ending = self.end(if said == EXITED { GRACE } else { Duration::ZERO }).await;
        let (kind, more) = match error.kind() {
            ModelErrorKind::Auth if self.vendor.program.command.is_empty() => (
                error.kind(),
                "\nGive it its key with `pass_env`, or ask for your login.".to_owned(),
            ),
            ModelErrorKind::Auth if self.vendor.uses_login => (
                error.kind(),
                format!("\nTo renew the login, {}.", self.vendor.program.login.remedy),
            ),
            ModelErrorKind::Auth => {
                (error.kind(), "\nCheck the key, or ask for your login.".to_owned())
            }
            _ if said == EXITED => match errors::classify(&ending, None, "").kind() {
                ModelErrorKind::Auth => (ModelErrorKind::Auth, ending),
                _ => (error.kind(), ending),
            },
            kind => (kind, String::new()),
        };
        ModelError::new(kind, format!("`{}`: {said}{more}", self.vendor.name))
    }

    /// Gives lines on how it ended.
    pub(crate) async fn end(&mut self, grace: Duration) -> String {
        let Some(process) = self.process.take() else { return String::new() };
        let ending = process.end(grace, &self.secrets).await;
        // Any sooner, and it would tell its model that a call had failed, and pay for a reply.
        self.endpoint = None;
        self.folders.return_login();
        ending
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.process.is_none()
    }
}
