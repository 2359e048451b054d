//! Making a conversation smaller. This module only decides; the driver asks for the summary.

mod plan;
mod summariser;

pub(crate) use plan::{Cause, Plan, plan};
pub(crate) use summariser::Summariser;
