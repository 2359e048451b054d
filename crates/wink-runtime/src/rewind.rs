//! The state and the files of a stored run, as they were after one of its steps.

use wink_core::RunId;
use wink_fs::Workspace;
use wink_journal::Store;
use wink_prompt::{Fingerprint, Prompt, Section};
use wink_session::{Reducers, Snapshot};

use crate::catalogue::listing;
use crate::fork::end_of;
use crate::journal::{Entry, Journal, Recorded};
use crate::state::State;
use crate::{ReadError, Summary};

/// Builds a stored run's state and files again. It calls nothing but reducers, reads no host folder
/// and writes nothing, so the run may be at work meanwhile.
#[derive(Clone, Debug)]
#[must_use = "a rewind does nothing until it is loaded"]
pub struct Rewind {
    id: RunId,
    step: Option<u32>,
    reducers: Reducers,
}

/// What a [`Rewind`] found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Rewound {
    /// The run as it stands now.
    pub summary: Summary,
    /// Its slices.
    pub state: Snapshot,
    /// The files that it had changed, and no others.
    pub workspace: Workspace,
    /// That of the definition under which it last ran.
    pub definition: Fingerprint,
}

impl Rewind {
    /// The run `id`, as far as it has got.
    pub fn new(id: RunId) -> Self {
        Self { id, step: None, reducers: Reducers::new() }
    }

    /// Goes no further than the calls of `step`, and the checks on its answer. With 0, that is how the run began.
    pub fn after(self, step: u32) -> Self {
        Self { step: Some(step), ..self }
    }

    /// Adds reducers, such as [the prompt's](Prompt::reducers). An event that has none is appended
    /// to the slice of its own name.
    pub fn reducers(self, reducers: &Reducers) -> Self {
        Self { reducers: self.reducers.and(reducers), ..self }
    }

    /// Reads the run from `store`.
    ///
    /// # Errors
    ///
    /// Fails if the run cannot be read, or a reducer refuses one of its events.
    pub async fn load(self, store: &dyn Store) -> Result<Rewound, ReadError> {
        let Self { id, step, reducers } = self;
        let is_held = listing(store, &id).await?.is_held;
        let mut journal = Journal::read(store, &id).await?;
        if let Some(step) = step {
            journal.entries.truncate(end_with_checks(step, &journal.entries));
        }
        let journal = journal.with_files(store).await?;
        let Journal { ledger, entries, .. } = journal.with_inherited(store).await?;
        let unfit = |reason: String| ReadError::Unfit { run: id.clone(), reason };

        let prompt = Prompt::builder("wink", "rewind").section(Section::new("none", "None", ""));
        let prompt = prompt.reducers(&reducers).build().map_err(|e| unfit(e.to_string()))?;
        let bound = prompt.bind(()).map_err(|e| unfit(e.to_string()))?;
        let mut state = State::new(&prompt, bound, &[], Workspace::new());
        for recorded in entries {
            state.restore(recorded, &id).map_err(|e| unfit(e.to_string()))?;
        }
        let summary = if is_held { ledger.summary } else { ledger.summary.unheld() };
        let definition = ledger.config.definition.clone();
        let workspace = state.workspace;
        Ok(Rewound { summary, state: state.session.snapshot(), workspace, definition })
    }
}

/// How many of `entries` hold the first `step` steps, with the checks that followed the last.
fn end_with_checks(step: u32, entries: &[Recorded]) -> usize {
    let end = end_of(step, entries);
    let later = entries[end..].iter().map(|recorded| &recorded.entry);
    let between = later.take_while(|entry| {
        !matches!(
            entry,
            Entry::ModelReplied(_)
                | Entry::MessageAdded(_)
                | Entry::ToolFinished(_)
                | Entry::FlowNoted(_)
        )
    });
    end + between.count()
}
