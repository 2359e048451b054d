//! Puts tool calls together from their pieces, whichever of index and id the server gets right.

use serde_json::{Value, json};
use wink_core::{ReplyPart, ToolCall};

use crate::Result;
use crate::reply::{Turn, room_for_more};

/// A part of one call. An empty string is one that the server did not send.
pub(super) struct Piece<'a> {
    pub(super) index: Option<i64>,
    pub(super) id: &'a str,
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    /// Data that must go back on the same call.
    pub(super) extra: Option<&'a Value>,
}

#[derive(Default)]
pub(super) struct Calls(Vec<(Option<i64>, ToolCall, Option<Value>)>);

impl Calls {
    /// Adds `piece` to the latest call that it can belong to, or starts a call with it.
    pub(super) fn merge(&mut self, piece: &Piece<'_>) -> Result<()> {
        let mut earlier = self.0.iter_mut().rev();
        let Some((_, call, extra)) = earlier.find(|(index, call, _)| piece.continues(*index, call))
        else {
            return self.start(piece);
        };
        // Some servers repeat these in every piece.
        for (known, sent) in [(&mut call.id, piece.id), (&mut call.name, piece.name)] {
            if known.is_empty() {
                known.push_str(sent);
            }
        }
        call.arguments.push_str(piece.arguments);
        *extra = piece.extra.cloned().or(extra.take());
        Ok(())
    }

    pub(super) fn start(&mut self, piece: &Piece<'_>) -> Result<()> {
        room_for_more(self.0.len())?;
        let call = ToolCall::new(piece.id, piece.name, piece.arguments);
        self.0.push((piece.index, call, piece.extra.cloned()));
        Ok(())
    }

    /// The calls, each after its extra data. `loose` is extra data that came on no call, and so
    /// belongs to the first.
    pub(super) fn parts(
        self,
        mut loose: Option<Value>,
        turn: Turn<'_>,
    ) -> impl Iterator<Item = ReplyPart> {
        self.0.into_iter().flat_map(move |(_, call, extra)| {
            let extra =
                extra.or(loose.take()).map(|extra| turn.opaque(json!({"extra_content": extra})));
            extra.into_iter().chain([ReplyPart::Call(call)])
        })
    }
}

impl Piece<'_> {
    fn continues(&self, index: Option<i64>, call: &ToolCall) -> bool {
        let agree = |known: &str, sent: &str| known.is_empty() || sent.is_empty() || known == sent;
        // Without an id, only this tells a second call of one tool from more of the first.
        let starts_again = self.id.is_empty()
            && !self.name.is_empty()
            && call.arguments.ends_with('}')
            && self.arguments.starts_with('{');
        self.index.zip(index).is_none_or(|(sent, known)| sent == known)
            && agree(&call.id, self.id)
            && agree(&call.name, self.name)
            && !starts_again
    }
}
