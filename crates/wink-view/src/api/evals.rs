//! The reports of evals.

use serde_json::{Value, json};
use wink_core::RunId;
use wink_evals::Report;

use super::Result;
use crate::Viewer;

pub(super) async fn all(viewer: &Viewer) -> Result<Value> {
    Ok(json!(Report::list(&viewer.store()?).await?))
}

pub(super) async fn one(viewer: &Viewer, id: &RunId) -> Result<Value> {
    Ok(json!(Report::load(&viewer.store()?, id).await?))
}
