//! Puts tool calls together from their pieces, whichever of index and id the server gets right.

use wink_core::ToolCall;

use crate::fault::Fault;

const MAX_CALLS: usize = 1024;

/// A part of one call. An empty string is one that the server did not send.
pub(super) struct Piece<'a> {
    pub(super) index: Option<i64>,
    pub(super) id: &'a str,
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
}

#[derive(Default)]
pub(super) struct Calls(Vec<(Option<i64>, ToolCall)>);

impl Calls {
    /// Adds `piece` to the latest call that it can belong to, or starts a call with it.
    pub(super) fn merge(&mut self, piece: &Piece<'_>) -> Result<(), Fault> {
        let mut earlier = self.0.iter_mut().rev();
        let Some((_, call)) = earlier.find(|(index, call)| piece.continues(*index, call)) else {
            return self.start(piece);
        };
        // Some servers repeat these in every piece.
        for (known, sent) in [(&mut call.id, piece.id), (&mut call.name, piece.name)] {
            if known.is_empty() {
                known.push_str(sent);
            }
        }
        call.arguments.push_str(piece.arguments);
        Ok(())
    }

    pub(super) fn start(&mut self, piece: &Piece<'_>) -> Result<(), Fault> {
        if self.0.len() == MAX_CALLS {
            return Err(Fault::malformed(format!(
                "it is over the limit of {MAX_CALLS} tool calls"
            )));
        }
        self.0.push((piece.index, ToolCall::new(piece.id, piece.name, piece.arguments)));
        Ok(())
    }

    /// The calls, each with an id of its own. A minted id holds `turn`, the reply's place in the
    /// conversation, because some servers want ids to differ across turns too.
    pub(super) fn finish(self, turn: usize) -> Vec<ToolCall> {
        let mut calls: Vec<ToolCall> = Vec::with_capacity(self.0.len());
        let mut serial = 0;
        for (_, mut call) in self.0 {
            while call.id.is_empty() || calls.iter().any(|other| other.id == call.id) {
                serial += 1;
                call.id = format!("call_{turn}_{serial}");
            }
            if call.arguments.trim().is_empty() {
                "{}".clone_into(&mut call.arguments);
            }
            calls.push(call);
        }
        calls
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
