//! A project's own instructions for agents, from its `AGENTS.md` files.

use std::io::Read;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use wink_core::{Content, Part};
use wink_fs::{EntryKind, Workspace};
use wink_internal::text::read_text;
use wink_prompt::{Context, Section, Toolset};
use wink_session::{Reducers, Snapshot, Stored, replace_latest};

use crate::Result;

const FILE: &str = "AGENTS.md";
const MAX_BYTES: usize = 64 << 10;
/// A file that is larger still is not read at all.
const MAX_READ_BYTES: u64 = 4 << 20;

/// The event that holds the root's `AGENTS.md` as it was when the run began. It is empty if there was none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RootInstructions(pub String);

impl Stored for RootInstructions {
    const NAME: &'static str = "wink.project_instructions";
}

/// The event that holds a folder's `AGENTS.md`, once the model has been shown it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FolderInstructions {
    /// Its folder, from the workspace's root.
    pub folder: String,
    /// What the model was shown of it.
    pub text: String,
}

impl Stored for FolderInstructions {
    const NAME: &'static str = "wink.folder_instructions";
}

impl FolderInstructions {
    fn shown(&self) -> String {
        format!(
            "The project's instructions for `{}/`, from its {FILE}:\n\n{}",
            self.folder, self.text
        )
    }
}

/// The section `project-instructions`, which shows the `AGENTS.md` at the workspace's root as plain text.
/// One in a folder follows the result of the first file tool or command to touch that folder.
///
/// They are read as the run began with them, so a model cannot write its own.
///
/// ```
/// use wink_prompt::{Prompt, Section};
///
/// let task = Section::new("task", "Task", "Fix the build.").tools(wink_tools::files());
/// let prompt = Prompt::builder("demo", "fix").section(task).section(wink_tools::project_instructions());
/// ```
pub fn project_instructions() -> Section {
    static REDUCERS: LazyLock<Reducers> =
        LazyLock::new(|| Reducers::new().on(replace_latest::<RootInstructions>()));
    let root = |state: &Snapshot| {
        state.latest::<RootInstructions>().map(|it| it.0.clone()).filter(|it| !it.is_empty())
    };
    let state = Toolset::new()
        .seed_from(|files| Ok(RootInstructions(read(files, "").unwrap_or_default())))
        .reminder(|state| {
            let shown: Vec<_> =
                state.slice::<FolderInstructions>().iter().map(FolderInstructions::shown).collect();
            (!shown.is_empty()).then(|| shown.join("\n\n"))
        });
    Section::new("project-instructions", "Project Instructions", "")
        .body_from(root)
        .enabled_when(move |state| root(state).is_some())
        .reducers(&REDUCERS)
        .tools(state)
}

/// `result`, followed by the instructions for `path` that the model has not seen yet.
pub(crate) fn after_touching(path: &str, result: Content, context: &Context) -> Result<Content> {
    let state = context.state();
    if state.latest::<RootInstructions>().is_none() {
        return Ok(result);
    }
    // A file that has just been deleted goes by the path that was given.
    let path = context
        .workspace()
        .entry(path)
        .map_or(path.trim_matches('/').to_owned(), |it| it.path().to_owned());
    let known = state.slice::<FolderInstructions>();
    let mut parts = result.parts().to_vec();
    for folder in path.match_indices('/').map(|(at, _)| &path[..at]).chain([&*path]) {
        let is_new = !["", "."].contains(&folder) && known.iter().all(|it| it.folder != folder);
        if let Some(text) = is_new.then(|| read(context.workspace(), folder)).flatten() {
            let nested = FolderInstructions { folder: folder.to_owned(), text };
            parts.push(Part::Text(nested.shown()));
            context.dispatch(nested)?;
        }
    }
    Ok(parts.into_iter().collect())
}

fn read(workspace: &Workspace, folder: &str) -> Option<String> {
    let files = workspace.pristine();
    let entries = files.list(folder).ok()?.into_iter();
    let named = entries
        .filter(|it| it.name().eq_ignore_ascii_case(FILE))
        .min_by_key(|it| it.name() != FILE)?;
    let file = files.entry(named.path()).ok().filter(|it| it.kind() == EntryKind::File)?;
    let warn = |cause: &dyn std::fmt::Display| {
        tracing::warn!(
            event = "instructions.unreadable",
            "the model does not get the instructions in `{}`: {cause}; check that it is a text file \
             saved as UTF-8",
            named.path()
        );
    };
    let reader = file.open_uncapped().inspect_err(|cause| warn(cause)).ok()?;
    let text = match read_text(reader.take(MAX_READ_BYTES)).inspect_err(|cause| warn(cause)) {
        Ok(text) => text.replace("\r\n", "\n"),
        Err(cause) => format!("[`{}` cannot be read: {cause}.]", named.path()),
    };
    let (shown, rest) = text.trim().split_at(text.trim().floor_char_boundary(MAX_BYTES));
    let note = if rest.is_empty() { "" } else { "\n[It is cut here. Read the file for the rest.]" };
    (!shown.is_empty()).then(|| [shown, note].concat())
}
