//! The JSON form of a snapshot.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::events::{PromptExecuted, PromptRendered, ToolInvoked};
use crate::{Reducers, Result, SessionError, SliceKind, Snapshot};

const VERSION: u64 = 1;
const NAME: &str = "the export";

#[derive(Serialize, Deserialize)]
struct Export {
    version: u64,
    slices: Vec<ExportedSlice>,
}

#[derive(Serialize, Deserialize)]
struct ExportedSlice {
    name: String,
    kind: SliceKind,
    items: Vec<Value>,
}

impl Snapshot {
    /// Every slice as JSON, sorted by name:
    /// `{"version": 1, "slices": [{"name": …, "kind": "state", "items": […]}]}`.
    ///
    /// # Errors
    ///
    /// Fails if an item does not serialize.
    pub fn to_json(&self) -> Result<Value> {
        let slices = self.slices().map(|(name, slice)| {
            Ok(ExportedSlice { name: name.to_owned(), kind: slice.kind(), items: slice.to_json()? })
        });
        let export = Export { version: VERSION, slices: slices.collect::<Result<_, _>>()? };
        serde_json::to_value(export).map_err(SessionError::json(NAME))
    }

    /// Reads what [`to_json`](Self::to_json) wrote, finding each slice's type in `reducers`.
    ///
    /// # Errors
    ///
    /// Fails on a newer format, a slice whose type is not registered, or an item that does not
    /// fit its type.
    pub fn from_json(json: &Value, reducers: &Reducers) -> Result<Self> {
        if let Some(version) = json["version"].as_u64().filter(|version| *version > VERSION) {
            return Err(SessionError::NewerFormat { version });
        }
        let known = reducers.clone().slice::<PromptRendered>();
        let known = known.slice::<ToolInvoked>().slice::<PromptExecuted>();
        let mut snapshot = Self::default();
        let export = Export::deserialize(json).map_err(SessionError::json(NAME))?;
        for ExportedSlice { name, items, .. } in export.slices {
            let import = known.importer(&name).ok_or(SessionError::Unregistered { name })?;
            import(&mut snapshot, &items)?;
        }
        Ok(snapshot)
    }
}
