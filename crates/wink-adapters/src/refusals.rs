//! Refuses, before any request, the settings that the catalogue says a model cannot take.

use crate::catalogue::{Entry, Refused};
use crate::{ConfigError, HttpModelBuilder, ToolUse};

pub(crate) fn check(builder: &HttpModelBuilder, entry: &Entry) -> Result<(), ConfigError> {
    let refuses = |setting| entry.refuses.contains(&setting);
    let effort = builder.reasoning_effort.as_deref();
    let reasons = effort.is_some_and(|effort| effort != "none");
    // Every model takes its own default.
    let has_temperature = builder.temperature.is_some_and(|it| (it - 1.0).abs() > f64::EPSILON);
    let is_forced = matches!(builder.tool_use, ToolUse::Required | ToolUse::Tool(_));
    let too_long = entry.max_output.filter(|most| builder.max_output_tokens > Some(*most));

    let (setting, remedy) = if has_temperature && refuses(Refused::Temperature) {
        ("`temperature`".to_owned(), "remove it".to_owned())
    } else if has_temperature && reasons && refuses(Refused::TemperatureWithEffort) {
        ("`temperature` with `reasoning_effort`".to_owned(), "remove one".to_owned())
    } else if has_temperature && effort != Some("none") && refuses(Refused::TemperatureByDefault) {
        ("`temperature`".to_owned(), "remove it, or set `reasoning_effort` to \"none\"".to_owned())
    } else if effort.is_some() && refuses(Refused::Effort) {
        ("`reasoning_effort`".to_owned(), "remove it".to_owned())
    } else if let Some(word) = entry.refused_efforts.iter().find(|it| Some(it.as_str()) == effort) {
        let is_taken = |it: &&str| !entry.refused_efforts.iter().any(|refused| refused == it);
        let other = ["high", "medium"].into_iter().find(is_taken);
        let remedy =
            other.map_or("remove it".to_owned(), |it| format!("choose another, such as {it:?}"));
        (format!("a `reasoning_effort` of {word:?}"), remedy)
    } else if is_forced && refuses(Refused::ForcedTool) {
        let remedy = "remove it, and ask for the call in the prompt";
        ("a `tool_choice` that forces a call".to_owned(), remedy.to_owned())
    } else if let Some(most) = too_long {
        ("this `max_output_tokens`".to_owned(), format!("give at most {most}"))
    } else {
        return Ok(());
    };
    Err(ConfigError::invalid(setting, format!("is refused by {}: {remedy}", builder.model)))
}
