//! A conversation that only grows.

use std::any::Any;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Message;

/// The instructions and the messages so far.
///
/// Messages can be added but never changed. That keeps a provider's prompt cache valid, and
/// lets an adapter encode each message once and keep the bytes here for the next request.
#[derive(Default, derive_more::Debug)]
#[debug("History({:?}, {:?})", self.instructions, self.messages)]
pub struct History {
    instructions: Arc<str>,
    messages: Vec<Message>,
    carried: usize,
    encoded: Mutex<Vec<Box<dyn Any + Send>>>,
}

impl History {
    /// A conversation with these system `instructions` and no messages.
    pub fn new(instructions: impl Into<Arc<str>>) -> Self {
        Self::rewritten(instructions, Vec::new())
    }

    /// A conversation that goes on from `messages`, which were written under other instructions or
    /// after other messages, as when an earlier one was compacted.
    pub fn rewritten(instructions: impl Into<Arc<str>>, messages: Vec<Message>) -> Self {
        let instructions = instructions.into();
        Self { instructions, carried: messages.len(), messages, encoded: Mutex::default() }
    }

    /// For adapters: how many of the first messages it was [made with](Self::rewritten). Reasoning
    /// in them that is signed over what came before it is no longer valid.
    pub fn carried(&self) -> usize {
        self.carried
    }

    /// The system instructions.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// The messages, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Adds a message at the end.
    pub fn push(&mut self, message: Message) {
        self.messages.push(message);
    }

    /// For adapters: takes what [`keep_encoded`](Self::keep_encoded) left as a `T`.
    ///
    /// Whatever it encodes is still a prefix of this history. Another adapter may have left it,
    /// so `T` should hold every setting that its bytes depend on.
    pub fn take_encoded<T: Any + Send>(&self) -> Option<Box<T>> {
        let mut kept = self.encoded.lock();
        let at = kept.iter().position(|it| it.is::<T>())?;
        kept.swap_remove(at).downcast().ok()
    }

    /// For adapters: keeps an encoding of this history for the next request, one of each type.
    pub fn keep_encoded<T: Any + Send>(&self, encoded: Box<T>) {
        let mut kept = self.encoded.lock();
        kept.retain(|it| !it.is::<T>());
        kept.push(encoded);
    }
}

impl Clone for History {
    fn clone(&self) -> Self {
        let copy = Self::rewritten(Arc::clone(&self.instructions), self.messages.clone());
        Self { carried: self.carried, ..copy }
    }
}
