//! The ways of working that a model can be asked to follow.

use serde::{Deserialize, Serialize};
use wink_core::Profile;

/// How the model is told to use its plan. Only the guidance differs; the tools are the same.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Strategy {
    /// Think, act and look at the result, one small move at a time.
    #[default]
    React,
    /// Plan everything first, and judge each step when it is done.
    PlanActReflect,
    /// Split the goal into parts, choose a tool for each, and join the results.
    GoalDecomposeRouteSynthesise,
}

impl Strategy {
    pub(super) fn guidance(self, profile: Profile) -> String {
        let method = match self {
            Self::React if profile != Profile::Small => {
                "Let each result decide what you do next. Calls that do not depend on each other can \
                 go in one reply."
            }
            Self::React => {
                "Work in small moves: say what you need next, call one tool, and let its result \
                 decide the move after that."
            }
            Self::PlanActReflect => {
                "Write every step before you act. After each one, check that it did what you \
                 meant, and revise the steps that remain."
            }
            Self::GoalDecomposeRouteSynthesise => {
                "State the goal as the objective. Split it into parts that stand alone, and name \
                 the tool for each in its step. Last, join their results into one answer."
            }
        };
        format!(
            "For work of several steps, keep a plan and mark each step done as you finish it. {method}"
        )
    }
}
