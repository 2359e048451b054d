//! The variables that a model is set up from.

use std::collections::HashMap;

/// The process's environment, or the variables that were given in its place.
#[derive(Clone, Default)]
pub(crate) struct Env(pub(crate) Option<HashMap<String, String>>);

impl Env {
    /// A blank variable counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<String> {
        let value = match &self.0 {
            Some(given) => given.get(name).cloned(),
            None => std::env::var(name).ok(),
        };
        value.map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    /// The first of `names` that is set, and its value.
    pub(crate) fn first<'a>(&self, names: &[&'a str]) -> Option<(&'a str, String)> {
        names.iter().find_map(|name| Some((*name, self.get(name)?)))
    }
}

#[cfg(any(feature = "aws", feature = "azure", feature = "google"))]
impl Env {
    pub(crate) fn has_any(&self, names: &[&str]) -> bool {
        self.first(names).is_some()
    }

    /// The file or folder at `path` in the user's home, if it exists.
    pub(crate) fn at_home(&self, path: &str) -> Option<std::path::PathBuf> {
        let (_, home) = self.first(&["HOME", "USERPROFILE"])?;
        Some(std::path::PathBuf::from(home).join(path)).filter(|path| path.exists())
    }

    /// Whether this machine's firmware has `value` in `field`, as each cloud marks its own. Elsewhere
    /// its metadata service is not asked, since that would only time out.
    pub(crate) fn is_machine(&self, field: &str, value: &str) -> bool {
        let marked = || std::fs::read_to_string(format!("/sys/class/dmi/id/{field}"));
        self.0.is_none() && marked().is_ok_and(|text| text.starts_with(value))
    }
}
