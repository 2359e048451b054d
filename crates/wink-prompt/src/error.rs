//! Mistakes in a definition, and in the params given to it.

use std::fmt;

/// A mistake in a prompt's definition. It says where it is and how to fix it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct BuildError {
    section: Option<(String, Vec<usize>)>,
    field: &'static str,
    fragment: String,
    message: String,
}

impl BuildError {
    pub(crate) fn new(field: &'static str, fragment: &str, message: String) -> Self {
        Self { section: None, field, fragment: fragment.to_owned(), message }
    }

    pub(crate) fn within(self, path: &str, position: &[usize]) -> Self {
        Self { section: Some((path.to_owned(), position.to_vec())), ..self }
    }

    pub(crate) fn of_chapter(self, key: &str) -> Self {
        let message = format!("chapter `{key}`: {}", self.message);
        Self::new("chapters", key, message)
    }

    /// The section at fault, as its index among its siblings at each level. The sections of
    /// chapters count as following the top-level ones. It is empty for a mistake elsewhere.
    pub fn position(&self) -> &[usize] {
        self.section.as_ref().map_or(&[], |(_, position)| position)
    }

    /// The part at fault, named as in an agent file: `ns`, `key`, `template`, `tools` and so on.
    pub fn field(&self) -> &str {
        self.field
    }

    /// The offending text within that part, such as a placeholder or a tool's name.
    pub fn fragment(&self) -> &str {
        &self.fragment
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((path, _)) = &self.section {
            write!(f, "section `{path}`: ")?;
        }
        f.write_str(&self.message)
    }
}

/// Params that do not fit a prompt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParamError {
    /// A param with no default was not given.
    #[error("the param `{name}` has no default, so it needs a value")]
    #[non_exhaustive]
    Missing {
        /// The param.
        name: String,
    },
    /// A value was given for a param that the prompt does not declare.
    #[error("there is no param `{name}`; {hint}")]
    #[non_exhaustive]
    Unknown {
        /// The name given.
        name: String,
        /// The params that there are.
        hint: String,
    },
    /// The params are not a struct or map, or a value does not fit its type.
    #[error("bad params: {reason}")]
    #[non_exhaustive]
    Invalid {
        /// What does not fit.
        reason: String,
    },
}
