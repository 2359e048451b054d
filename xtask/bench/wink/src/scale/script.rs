//! A scripted model in the same process, so that only wink's own work grows with the job.

use std::time::Duration;

use futures_util::stream;
use wink_agents::{
    Message, Model, ModelEvent, ModelStream, Reply, ReplyPart, Request, StopReason, ToolCall,
};

/// Begins a message that names a file to write.
const WRITE: &str = "Write ";

/// Calls `tool` for `steps` steps, with arguments made from the call's number, then answers. Told to
/// [write a file](Self::writing), it does only that, and then answers.
pub(crate) struct Script {
    pub(crate) tool: &'static str,
    pub(crate) arguments: fn(usize) -> String,
    pub(crate) steps: usize,
    /// How many calls each of those steps makes.
    pub(crate) calls: usize,
    /// The tool and the arguments of a call that comes before them.
    pub(crate) first: Option<(&'static str, &'static str)>,
    /// How long each reply takes.
    pub(crate) delay: Option<Duration>,
}

impl Script {
    pub(crate) fn new(tool: &'static str, steps: usize, arguments: fn(usize) -> String) -> Self {
        Self { tool, arguments, steps, calls: 1, first: None, delay: None }
    }

    /// The message that has it write the file `name`.
    pub(crate) fn writing(name: &str) -> String {
        format!("{WRITE}{name}")
    }

    /// The calls that follow `messages`, of which it looks only at the last few.
    fn next_calls(&self, messages: &[Message]) -> Vec<(&str, String)> {
        let file_asked = |back: usize| match messages.iter().rev().nth(back)? {
            Message::User(content) => content.text().strip_prefix(WRITE).map(str::to_owned),
            _ => None,
        };
        if let Some(name) = file_asked(0) {
            return vec![(
                "write_file",
                format!(r#"{{"file_path":"{name}.txt","content":"{name}"}}"#),
            )];
        }
        let step = messages.len() / (1 + self.calls);
        match (self.first, step.checked_sub(self.first.is_some().into())) {
            _ if file_asked(2).is_some() => Vec::new(),
            (Some((tool, arguments)), None) => vec![(tool, arguments.to_owned())],
            (_, Some(step)) if step < self.steps => (0..self.calls)
                .map(|call| (self.tool, (self.arguments)(step * self.calls + call)))
                .collect(),
            _ => Vec::new(),
        }
    }
}

impl Model for Script {
    fn name(&self) -> &'static str {
        "script"
    }

    fn stream<'a>(&'a self, request: Request<'a>) -> ModelStream<'a> {
        let calls = self.next_calls(request.history.messages()).into_iter().enumerate();
        let call = |(at, (tool, arguments))| ToolCall::new(format!("call{at}"), tool, arguments);
        let mut parts: Vec<_> = calls.map(call).map(ReplyPart::Call).collect();
        if parts.is_empty() {
            parts.push(ReplyPart::Text("done".to_owned()));
        }
        Box::pin(stream::once(async {
            if let Some(delay) = self.delay {
                tokio::time::sleep(delay).await;
            }
            Ok(ModelEvent::Done(Reply::new(parts, StopReason::Finished)))
        }))
    }
}
