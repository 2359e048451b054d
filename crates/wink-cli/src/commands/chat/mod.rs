//! `wink chat`: a conversation, with a person at a terminal or with a script.
//!
//! A person's reply streams, and what they type meanwhile is staged. A script's lines are whole
//! turns, of which stdout gets only the results, and the first that does not complete ends the chat.

mod line;
mod turn;

use serde_json::Value;
use wink_agents::launch::Definition;
use wink_agents::prompt::ToolChanges;
use wink_agents::runtime::{Conversation, Outcome, Status};
use wink_agents::{Limits, RunId};

use self::line::{HELP, Line};
use self::turn::Console;
use super::run::{requeue, start};
use crate::args::{ChatArgs, Global, quoted};
use crate::exit::Exit;
use crate::progress::compaction;
use crate::terminal::note;
use crate::{Result, ending, input, logging};

struct Chat<'a> {
    conversation: Conversation<Value>,
    console: Console<'a>,
    definition: &'a Definition,
    limits: Limits,
    /// The allowlist of the next message.
    tools: Option<Vec<String>>,
    /// The tools that have been removed and restored, and whether a turn has journalled that yet.
    tool_changes: ToolChanges,
    has_unsent_changes: bool,
    last: Option<Outcome<Value>>,
    is_stored: bool,
    global: &'a Global,
}

pub(super) async fn chat(args: ChatArgs, global: &Global) -> Result<Exit> {
    let ChatArgs { accept_changes: accepts_changes, run: args } = args;
    let definition = global.launcher().definition(&args.agent.agent)?;
    let id = args.id.clone().map_or_else(RunId::random, Ok)?;
    let saved = global.launcher().find(&id).await?;
    let mut settings = args.drive.settings(&args.agent.tag);
    settings.accept_changes = accepts_changes;
    let mut run = match &saved {
        Some(saved) => global.launcher().resume_with(saved, &definition, &settings)?,
        None => start(&args, &definition, &settings, global).await?.id(id.clone()),
    };
    if run.agent().makes_attempts() {
        return Err("a conversation is one run, and makes no attempts: give `--attempts 1`".into());
    }
    if saved.is_some() && !args.agent.params.is_empty() && global.is_chatty() {
        note("note: a conversation keeps the params that it began with");
    }
    let limits = run.agent().limits().clone();
    let (mut console, handler) = Console::new(global)?;
    if !args.drive.no_input && input::is_attended() {
        run = run.ask(handler);
    }
    if global.is_chatty() {
        let help = if console.is_live { "; /help lists the commands" } else { "" };
        note(format_args!("chat {id} on {}{help}", run.runner().model_name()));
    }
    let is_stored = saved.is_some();
    let tool_changes = saved.as_ref().map(|it| it.run.tool_changes().clone()).unwrap_or_default();
    if saved.is_some_and(|saved| saved.run.summary().status == Status::Waiting) {
        console.queued.push_back(Line::Resume);
    }
    let mut chat = Chat {
        conversation: run.into_conversation(),
        console,
        definition: &definition,
        limits,
        tools: None,
        tool_changes,
        has_unsent_changes: false,
        last: None,
        is_stored,
        global,
    };
    let exit = chat.converse().await?;
    if chat.has_unsent_changes {
        logging::warning("the tools stay as they were, since no message followed the change");
    }

    if let Some(outcome) = &chat.last {
        if global.is_chatty() {
            ending::mention_outcome(outcome, global);
        }
        requeue(outcome.summary(), global).await;
        ending::advise(outcome.summary(), &chat.limits, global);
    }
    if chat.is_stored && global.is_chatty() && global.keeps_runs() {
        let again = global.command(format_args!("chat {} --id {id}", quoted(&definition.name())));
        note(format_args!("talk on with {again}"));
    }
    Ok(exit)
}

impl Chat<'_> {
    async fn converse(&mut self) -> Result<Exit> {
        let handle = self.conversation.handle();
        let mut unsent = "the input";
        loop {
            let line = self.console.next_line().await?;
            if matches!(line, Line::Message(_)) {
                unsent = "any further input";
            }
            let turn = match line {
                Line::Exit => return Ok(Exit::Success),
                Line::Stop => return Ok(Exit::Stopped),
                Line::Message(text) => match self.tools.take() {
                    Some(names) => self.conversation.send(text).allow_tools(names),
                    None => self.conversation.send(text),
                },
                Line::Resume if self.is_stored => self.conversation.resume(),
                command => {
                    self.execute(command).await?;
                    continue;
                }
            };
            let outcome = self.console.follow(turn, &handle).await?;
            let status = outcome.summary().status;
            (self.last, self.is_stored) = (Some(outcome), true);
            self.has_unsent_changes = false;
            match status {
                Status::Completed => {}
                _ if !self.console.is_live => {
                    logging::advice(format!(
                        "{unsent} was not sent, as the run's status is `{status}`"
                    ));
                    return Ok(status.into());
                }
                _ => note("/resume goes on from here, as does a new message"),
            }
        }
    }

    async fn execute(&mut self, command: Line) -> Result<()> {
        let done = match command {
            Line::Help => Ok(HELP.to_owned()),
            Line::Tools(names) => self.limit_tools(&names),
            Line::Remove(names) => self.change_tools(&names, false),
            Line::Restore(names) => self.change_tools(&names, true),
            Line::Unknown(name) => Err(format!("there is no command {name}: /help lists them")),
            Line::Compact if self.is_stored => tokio::select! {
                compacted = self.conversation.compact() => compacted
                    .map(|compacted| compaction(compacted.as_ref()))
                    .map_err(|error| self.global.explain(&error.into())),
                () = self.console.interrupted() => Ok("not compacted".to_owned()),
            },
            _ => Ok("nothing has been said yet".to_owned()),
        };
        match done {
            // A script would go on to send its next line without what it asked for.
            Err(fault) if !self.console.is_live => return Err(fault.into()),
            Ok(text) | Err(text) => note(text),
        }
        Ok(())
    }

    fn change_tools(&mut self, names: &[String], is_present: bool) -> Result<String, String> {
        let (changed, verb) = match is_present {
            _ if names.is_empty() => return Err("name a tool: /tools lists them".to_owned()),
            true => (self.conversation.restore_tools(names), "gives back"),
            false => (self.conversation.remove_tools(names), "takes away"),
        };
        changed.map_err(|error| error.to_string())?;
        for name in names {
            self.tool_changes.set(name, is_present);
        }
        self.has_unsent_changes = true;
        Ok(format!("your next message {verb} {}", names.join(", ")))
    }

    fn limit_tools(&mut self, names: &[String]) -> Result<String, String> {
        if let Some(name) = names.iter().find(|name| self.tool_changes.is_removed(name)) {
            return Err(format!("`{name}` has been removed: /restore it first"));
        }
        self.tools = match names {
            [] => None,
            [only] if only == "none" => Some(Vec::new()),
            _ => {
                self.definition.check_tools(names).map_err(|it| it.to_string())?;
                Some(names.to_vec())
            }
        };
        let mut all = self.definition.tool_names();
        all.retain(|name| !self.tool_changes.is_removed(name));
        let all = || all.join(", ");
        let allowed = self.tools.as_ref().map_or_else(all, |names| names.join(", "));
        Ok(format!(
            "the next message may use {}",
            if allowed.is_empty() { "no tools" } else { &allowed }
        ))
    }
}
