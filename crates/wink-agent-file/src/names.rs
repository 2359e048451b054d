//! Checking the names of tools, with a guess at what a wrong one meant.

use wink_prompt::Toolset;

use crate::Result;
use crate::source::Source;
use crate::values::Name;

pub(crate) fn names(set: &Toolset) -> impl Iterator<Item = &str> {
    set.iter().map(|tool| tool.spec().name())
}

pub(crate) fn guess<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let near = wink_internal::suggest::closest(name, known);
    near.map(|near| format!(" (did you mean `{near}`?)")).unwrap_or_default()
}

/// Checks that each of `named` is one of `tools`, which are those `place`.
pub(crate) fn check_known<'a>(
    named: impl IntoIterator<Item = &'a Name>,
    tools: &[String],
    place: &str,
    source: &Source,
) -> Result<()> {
    let Some(entry) = named.into_iter().find(|name| !tools.contains(name.get_ref())) else {
        return Ok(());
    };
    let name = entry.get_ref();
    let guess = guess(name, tools.iter().map(String::as_str));
    let choice = match tools {
        [] => String::new(),
        _ => format!(", or use one of `{}`", tools.join("`, `")),
    };
    let message =
        format!("no tool `{name}` is {place}{guess}: add it to a section's `tools`{choice}");
    Err(source.error(entry.span(), message))
}
