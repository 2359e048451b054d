//! A chat's side of stdin and the screen, between turns and during one.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};

use futures_util::{Stream, StreamExt};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use wink_agents::BoxFuture;
use wink_agents::runtime::TurnEvent;
use wink_agents::runtime::{ConversationHandle, Decision, InputHandler, Outcome, Pending, Status};

use super::line::Line;
use crate::args::Global;
use crate::asking::ask;
use crate::input::Input;
use crate::progress::{compaction, finished_call};
use crate::signals::{Signal, Signals};
use crate::terminal::{self, note, preview, prompt};
use crate::{Result, ending};

type Request = (Pending, oneshot::Sender<Option<Decision>>);

/// Hands requests to the [`Console`], so that stdin has one reader and an answer is never staged.
pub(super) struct Relay(mpsc::UnboundedSender<Request>);

impl InputHandler for Relay {
    fn decide(&self, request: Pending) -> BoxFuture<'_, Option<Decision>> {
        let (reply, decision) = oneshot::channel();
        _ = self.0.send((request, reply));
        Box::pin(async { decision.await.ok()? })
    }

    fn name(&self) -> Option<String> {
        crate::asking::user()
    }

    fn reconsiders(&self, fault: &str) -> bool {
        note(fault);
        true
    }
}

pub(super) struct Console<'a> {
    /// Whether a person is typing.
    pub(super) is_live: bool,
    /// What is to be done before stdin is read again.
    pub(super) queued: VecDeque<Line>,
    input: Input,
    signals: Signals,
    requests: mpsc::UnboundedReceiver<Request>,
    /// Whether streamed text has left the cursor within a line.
    is_mid_line: bool,
    global: &'a Global,
}

impl<'a> Console<'a> {
    pub(super) fn new(global: &'a Global) -> io::Result<(Self, Relay)> {
        let (relay, requests) = mpsc::unbounded_channel();
        let is_live = io::stdin().is_terminal();
        let signals = Signals::catch()?;
        let queued = VecDeque::new();
        let input = Input::default();
        let console =
            Self { is_live, queued, input, signals, requests, is_mid_line: false, global };
        Ok((console, Relay(relay)))
    }

    pub(super) async fn next_line(&mut self) -> Result<Line> {
        loop {
            if let Some(line) = self.queued.pop_front() {
                return Ok(line);
            }
            if self.is_live {
                prompt("> ");
            }
            tokio::select! {
                biased;
                signal = self.signals.next() => if !self.take(signal) {
                    note("\nCtrl-D or /exit leaves");
                },
                text = self.input.line() => match text? {
                    Some(text) => self.queued.extend(Line::parse(&text)),
                    None if self.is_live => {
                        note("");
                        return Ok(Line::Exit);
                    }
                    None => return Ok(Line::Exit),
                },
            }
        }
    }

    /// Completes on a signal.
    pub(super) async fn interrupted(&mut self) {
        let signal = self.signals.next().await;
        self.take(signal);
    }

    /// Whether `signal` ends the chat, which is then the next thing to happen.
    fn take(&mut self, signal: Signal) -> bool {
        let ends = signal == Signal::Terminate || !self.is_live;
        if ends {
            self.queued.push_front(Line::Stop);
        }
        ends
    }

    /// Shows `turn` until it ends.
    pub(super) async fn follow(
        &mut self,
        mut turn: impl Stream<Item = TurnEvent<Value>> + Unpin,
        handle: &ConversationHandle,
    ) -> Result<Outcome<Value>> {
        let streams = self.is_live && !self.global.json;
        let mut is_reading = self.is_live;
        let mut was_cancelled = false;
        let ended = loop {
            let signal = tokio::select! {
                biased;
                signal = self.signals.next() => Some(signal),
                event = turn.next() => match event.ok_or("the turn ended with no outcome")? {
                    TurnEvent::Ended(ended) => break *ended,
                    event => self.show(&event, streams).map(|()| None)?,
                },
                Some((request, reply)) = self.requests.recv() => {
                    self.end_line()?;
                    tokio::select! {
                        decision = ask(&request, &mut self.input) => { _ = reply.send(decision); None }
                        signal = self.signals.next() => Some(signal),
                    }
                }
                text = self.input.line(), if is_reading => {
                    is_reading = self.stage(text?, handle);
                    None
                }
            };
            if let Some(signal) = signal {
                handle.cancel();
                self.take(signal);
                (was_cancelled, self.is_mid_line) = (true, streams);
            }
        };
        self.end_line()?;
        let outcome = ended?;
        let summary = outcome.summary();
        if was_cancelled && self.is_live && summary.status != Status::Completed {
            note("the turn is cancelled");
        } else {
            ending::explain(summary);
        }
        if !streams {
            ending::result(summary, self.global)?;
        }
        for text in handle.take_staged().into_iter().rev() {
            match summary.status {
                Status::Completed => {
                    self.queued.push_front(Line::Message(text.text().into_owned()));
                }
                _ => note(format_args!("not sent: {}", text.text())),
            }
        }
        Ok(outcome)
    }

    /// Takes a line typed during a turn. A command, and all that follows it, waits for the end.
    fn stage(&mut self, text: Option<String>, handle: &ConversationHandle) -> bool {
        match text.map_or(Some(Line::Exit), |text| Line::parse(&text)) {
            Some(Line::Message(text)) if self.queued.is_empty() => {
                handle.stage(text);
                note("(staged)");
            }
            line => self.queued.extend(line),
        }
        !self.queued.contains(&Line::Exit)
    }

    fn show(&mut self, event: &TurnEvent<Value>, streams: bool) -> Result<()> {
        let line = match event {
            TurnEvent::Text(event) if streams => {
                self.is_mid_line = !event.text.ends_with('\n');
                return terminal::result(&event.text);
            }
            TurnEvent::StepStarted(_) => return self.end_line(),
            TurnEvent::Retrying(retry) if retry.wait.is_zero() => {
                format!("retrying: {}", retry.error)
            }
            TurnEvent::Retrying(retry) => {
                format!("retrying in {:.1?}: {}", retry.wait, retry.error)
            }
            TurnEvent::ToolStarted(event) if self.is_live => {
                format!("{}…", preview(&event.call.name, 64))
            }
            TurnEvent::ToolFinished(event) => finished_call(event),
            TurnEvent::Compacted(event) => compaction(Some(event)),
            _ => return Ok(()),
        };
        self.end_line()?;
        if self.global.is_chatty() {
            note(format_args!("· {line}"));
        }
        Ok(())
    }

    fn end_line(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_mid_line) { terminal::result("\n") } else { Ok(()) }
    }
}
