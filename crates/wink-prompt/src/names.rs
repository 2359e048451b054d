//! What keys and names may look like, and how to help with a wrong one.

use crate::BuildError;

const MAX_LEN: usize = 64;

/// Checks a section key, a prompt key or a namespace segment. They become file names.
pub(crate) fn check_key(field: &'static str, key: &str) -> Result<(), BuildError> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let rest = |c: char| plain(c) || matches!(c, '.' | '_' | '-');
    if key.len() <= MAX_LEN && key.starts_with(plain) && key.chars().all(rest) {
        return Ok(());
    }
    let message = format!(
        "{key:?} is not a valid {field}: use 1 to {MAX_LEN} lower-case letters, digits, `.`, `_` \
         or `-`, starting with a letter or digit"
    );
    Err(BuildError::new(field, key, message))
}

/// Checks a tool's name against what every provider takes.
pub(crate) fn check_tool_name(name: &str) -> Result<(), BuildError> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if (1..=MAX_LEN).contains(&name.len()) && name.chars().all(allowed) {
        return Ok(());
    }
    let message = format!(
        "{name:?} is not a valid tool name: use 1 to {MAX_LEN} letters, digits, `_` or `-`"
    );
    Err(BuildError::new("tools", name, message))
}

/// Helps with `given`, which is none of the `declared` params.
pub(crate) fn param_hint<'a>(
    given: &str,
    declared: impl Iterator<Item = &'a str> + Clone,
) -> String {
    if let Some(near) = wink_internal::suggest::closest(given, declared.clone()) {
        return format!("did you mean `{near}`?");
    }
    match declared.collect::<Vec<_>>().join("`, `") {
        names if names.is_empty() => "none are declared".to_owned(),
        names => format!("the params are `{names}`"),
    }
}
