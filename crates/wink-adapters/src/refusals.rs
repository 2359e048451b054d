//! Refuses, before any request, the settings that the catalogue says a model cannot take.

use crate::catalogue::{Entry, Refused};
use crate::{ConfigError, HttpModelBuilder, ToolUse};

pub(crate) fn check(builder: &mut HttpModelBuilder, entry: &Entry) -> Result<(), ConfigError> {
    let (model, omits) = (builder.model.clone(), builder.omits_refused);
    let refuse = |setting: &str, remedy: &str| {
        let error = ConfigError::invalid(setting, format!("is refused by {model}: {remedy}"));
        if omits { Ok(()) } else { Err(error) }
    };
    let refuses = |setting| entry.refuses.contains(&setting);
    let takes = |effort: &str| entry.refused_efforts.iter().all(|refused| refused != effort);

    if builder.reasoning_effort.take_if(|_| refuses(Refused::Effort)).is_some() {
        refuse("`reasoning_effort`", "remove it")?;
    }
    if let Some(word) = builder.reasoning_effort.take_if(|word| !takes(word)) {
        let other = ["high", "medium"].into_iter().find(|it| takes(it));
        let remedy =
            other.map_or("remove it".to_owned(), |it| format!("choose another, such as {it:?}"));
        refuse(&format!("a `reasoning_effort` of {word:?}"), &remedy)?;
    }
    let effort = builder.reasoning_effort.as_deref();
    let with_temperature = if refuses(Refused::Temperature) {
        Some(("`temperature`", "remove it"))
    } else if refuses(Refused::TemperatureWithEffort) && effort.is_some_and(|it| it != "none") {
        Some(("`temperature` with `reasoning_effort`", "remove one"))
    } else if refuses(Refused::TemperatureByDefault) && effort != Some("none") {
        Some(("`temperature`", "remove it, or set `reasoning_effort` to \"none\""))
    } else {
        None
    };
    // Every model takes its own default.
    if let Some((setting, remedy)) = with_temperature
        && builder.temperature.take_if(|it| (*it - 1.0).abs() > f64::EPSILON).is_some()
    {
        refuse(setting, remedy)?;
    }
    if matches!(builder.tool_use, ToolUse::Required | ToolUse::Tool(_))
        && refuses(Refused::ForcedTool)
    {
        refuse(
            "a `tool_choice` that forces a call",
            "remove it, and ask for the call in the prompt",
        )?;
        builder.tool_use = ToolUse::Auto;
    }
    if let Some(most) = entry.max_output.filter(|most| builder.max_output_tokens > Some(*most)) {
        refuse("this `max_output_tokens`", &format!("give at most {most}"))?;
        builder.max_output_tokens = Some(most);
    }
    Ok(())
}
