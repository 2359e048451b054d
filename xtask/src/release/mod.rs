//! What users get, and the long checks of it: each feature alone, other systems, and installing.

pub(crate) mod cross;
pub(crate) mod dist;
pub(crate) mod features;
pub(crate) mod install;
mod notices;
