//! A call that has no result yet, with the arguments that it is to run with.

use wink_core::ToolCall;

use crate::input::Inputs;
use crate::journal::Edit;
use crate::machine::Machine;

/// A call of the latest reply, as a person or a policy may have changed it.
pub(crate) struct PendingCall {
    /// Its place in the reply.
    pub(crate) index: usize,
    pub(crate) call: ToolCall,
    pub(crate) edit: Edit,
    /// Whether policies may rewrite it. What a person has been shown or has written, and what has
    /// begun to act, stays as the journal has it.
    pub(crate) may_rewrite: bool,
    /// Whether it has been let start a child. It then goes on whatever has been decided since, because
    /// only it can report what that child has done.
    pub(crate) has_delegated: bool,
}

impl PendingCall {
    /// The model's `call` at `index`, with `edit` made to it.
    pub(crate) fn new(index: usize, call: &ToolCall, edit: Option<Edit>) -> Self {
        let may_rewrite = edit.is_none();
        let edit = edit.unwrap_or_default();
        Self { index, call: edit.apply(call).into_owned(), edit, may_rewrite, has_delegated: false }
    }

    /// The same call, which has begun to delegate with `edit`.
    pub(crate) fn delegated(self, edit: Edit) -> Self {
        Self { has_delegated: true, ..Self::new(self.index, &self.call, Some(edit)) }
    }

    /// The calls that `machine` has yet to run.
    pub(crate) fn all(machine: &Machine, inputs: &Inputs) -> impl Iterator<Item = Self> {
        (machine.next_index()..).zip(machine.pending()).map(|(index, call)| {
            let begun = machine.intent().filter(|intent| intent.index == index);
            Self::new(index, call, begun.map(|it| it.edit.clone()).or_else(|| inputs.edit(index)))
        })
    }

    /// Takes the `arguments` that its policies have given it.
    pub(super) fn rewrite(&mut self, arguments: String) {
        self.call.arguments.clone_from(&arguments);
        self.edit = Edit { arguments: Some(arguments), is_rewritten: true };
    }
}
