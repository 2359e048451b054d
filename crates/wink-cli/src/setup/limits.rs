//! Which value each limit has. The one that was set last wins, by a flag or in the definition.

use serde::Serialize;
use serde_json::{Map, Value};
use wink_agents::Limits;

use super::Past;
use crate::args::LimitArgs;

pub(super) fn merge(
    defined: &Limits,
    past: Option<&Past>,
    flags: &LimitArgs,
) -> serde_json::Result<Limits> {
    let past = past.filter(|past| past.has_begun());
    let mut limits = fields(past.map_or(defined, Past::limits))?;
    if let Some(earlier) = past.and_then(|past| past.remembered.agent_limits.as_ref()) {
        let (earlier, now) = (fields(earlier)?, fields(defined)?);
        for name in earlier.keys().chain(now.keys()) {
            if earlier.get(name) != now.get(name) {
                limits.insert(name.clone(), now.get(name).cloned().unwrap_or_default());
            }
        }
    }
    limits.extend(fields(flags)?.into_iter().filter(|(_, value)| !value.is_null()));
    serde_json::from_value(limits.into())
}

/// Only the limits that `flags` set.
pub(crate) fn flagged_limits(flags: &LimitArgs) -> serde_json::Result<Limits> {
    let limits = merge(&Limits::default(), None, flags)?;
    Ok(flags.max_repeats.map(u32::from).into_iter().fold(limits, Limits::with_max_repeats))
}

fn fields(limits: &impl Serialize) -> serde_json::Result<Map<String, Value>> {
    serde_json::from_value(serde_json::to_value(limits)?)
}
