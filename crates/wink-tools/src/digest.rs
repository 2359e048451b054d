//! A stored overview of the workspace, which spares a model from exploring it again.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wink_prompt::{Section, Visibility};
use wink_session::{Reducers, Snapshot, Stored, replace_latest};

const PLACEHOLDER: &str = "There is no digest of this workspace yet. Explore it as you need to.";

/// An overview of the workspace. Dispatching one replaces the last, and an agent can return one
/// as its typed output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "An overview of the workspace.")]
pub struct WorkspaceDigest {
    /// What the workspace is, in a short paragraph.
    summary: String,
    /// Its layout, commands and conventions, in Markdown.
    digest: String,
}

impl Stored for WorkspaceDigest {
    const NAME: &'static str = "wink.workspace_digest";
}

impl WorkspaceDigest {
    /// A model always sees `summary`, and can ask for `digest`.
    pub fn new(summary: impl Into<String>, digest: impl Into<String>) -> Self {
        Self { summary: summary.into(), digest: digest.into() }
    }

    /// The short form.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// The full text.
    pub fn digest(&self) -> &str {
        &self.digest
    }
}

/// The section `workspace-digest`. It shows the session's [`WorkspaceDigest`], summarised; else an
/// override of its body; else a placeholder.
pub fn workspace_digest() -> Section {
    static REDUCERS: LazyLock<Reducers> =
        LazyLock::new(|| Reducers::new().on(replace_latest::<WorkspaceDigest>()));
    let stored = Snapshot::latest::<WorkspaceDigest>;
    Section::new("workspace-digest", "Workspace Digest", PLACEHOLDER)
        .summary("An overview of the workspace.")
        .summary_from(move |state| Some(stored(state)?.summary.clone()))
        .body_from(move |state| Some(stored(state)?.digest.clone()))
        .visibility_by(move |state| stored(state).map_or(Visibility::Full, |_| Visibility::Summary))
        .reducers(&REDUCERS)
}
