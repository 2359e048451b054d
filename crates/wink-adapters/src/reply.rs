//! What all decoders do last: make the parts that arrived into a reply that is safe to act on.

use serde_json::Value;
use wink_core::{Opaque, Reply, ReplyPart, Request, StopReason, Usage};

use crate::Result;
use crate::fault::RequestError;
use crate::settings::Settings;
use crate::workaround::Workarounds;

/// The most tool calls, or other parts, in one reply.
const MAX_PARTS: usize = 1024;

/// The request that a reply answers, as far as reading it goes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Turn<'a> {
    pub(crate) model: &'a str,
    /// The reply's place in the conversation.
    pub(crate) position: usize,
    pub(crate) tools: usize,
    pub(crate) cap: Option<u64>,
}

impl<'a> Turn<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        request: Request<'_>,
        workarounds: Workarounds,
    ) -> Self {
        Self {
            model: &settings.name,
            position: request.history.messages().len(),
            tools: settings.tools_sent(request),
            cap: settings.cap(request, workarounds),
        }
    }

    pub(crate) fn opaque(&self, data: Value) -> ReplyPart {
        ReplyPart::Opaque(Opaque::new(self.model, data))
    }

    pub(crate) fn reached_cap(&self, usage: Option<Usage>) -> bool {
        usage.zip(self.cap).is_some_and(|(used, cap)| used.output_tokens >= cap)
    }

    /// Gives each call an id of its own and arguments. A minted id holds the reply's position,
    /// because some servers want ids to differ across turns too.
    pub(crate) fn reply(
        &self,
        mut parts: Vec<ReplyPart>,
        stop: StopReason,
        usage: Option<Usage>,
    ) -> Reply {
        parts.retain(|part| !matches!(part, ReplyPart::Text(text) if text.is_empty()));
        let mut ids = Vec::<&str>::new();
        let mut serial = 0;
        for part in &mut parts {
            let ReplyPart::Call(call) = part else { continue };
            while call.id.is_empty() || ids.contains(&call.id.as_str()) {
                serial += 1;
                call.id = format!("call_{}_{serial}", self.position);
            }
            if call.arguments.trim().is_empty() {
                "{}".clone_into(&mut call.arguments);
            }
            ids.push(&call.id);
        }
        // vLLM has passed off a call that the cap cut as a finished one.
        let is_cut = stop == StopReason::Finished && !ids.is_empty() && self.reached_cap(usage);
        // The history keeps these for as long as the run lasts.
        parts.shrink_to_fit();
        let mut reply = Reply::new(parts, if is_cut { StopReason::Truncated } else { stop });
        reply.usage = usage;
        reply
    }
}

/// Checks that a reply of `parts` parts has room for another.
pub(crate) fn room_for_more(parts: usize) -> Result<()> {
    if parts >= MAX_PARTS {
        return Err(RequestError::malformed(format!(
            "it is over the limit of {MAX_PARTS} tool calls or parts"
        )));
    }
    Ok(())
}
