//! The long checks of what users get: each feature alone, other systems, and installing.

pub(crate) mod cross;
pub(crate) mod features;
pub(crate) mod install;
