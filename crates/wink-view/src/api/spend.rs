//! What each agent has spent on each of the last days.

use std::num::NonZeroU16;

use serde::Deserialize;
use serde_json::{Value, json};
use wink_core::{Clock, Day};
use wink_journal::SpendQuery;
use wink_runtime::{SpendReport, SystemClock};

use super::Result;
use crate::Viewer;

const USUAL_DAYS: u16 = 30;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Period {
    agent: String,
    /// How many, with today.
    days: Option<NonZeroU16>,
}

pub(super) async fn report(viewer: &Viewer, Period { agent, days }: Period) -> Result<Value> {
    let today = Day::of(SystemClock.now());
    let earlier = days.map_or(USUAL_DAYS, NonZeroU16::get) - 1;
    let mut query = SpendQuery::new(Day(today.0.saturating_sub(earlier.into()))..=today);
    query.agent = Some(agent).filter(|agent| !agent.is_empty());
    Ok(json!(SpendReport::load(&viewer.store()?, query).await?))
}
