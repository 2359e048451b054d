//! Square brackets in a glob, which may be a class of characters or part of a name.

/// `glob` with its brackets taken literally, if it has any pairs. Web frameworks name folders
/// `[slug]`, and a rule that is written so must cover them.
#[doc(hidden)]
pub fn with_literal_brackets(glob: &str) -> Option<String> {
    let pairs = glob.matches('[').count();
    let literal = |c| if matches!(c, '[' | ']') { format!("[{c}]") } else { c.to_string() };
    (pairs > 0 && pairs == glob.matches(']').count()).then(|| glob.chars().map(literal).collect())
}
