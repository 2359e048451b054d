//! The project's `.wink` folder, which is in the current one.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use wink_agents::verify::{read_json, write_file};

use crate::Result;

pub(crate) const FOLDER: &str = ".wink";

/// `config.json`. It takes no other key, since a misspelt `guards` would enforce nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Config {
    pub(crate) language: Option<String>,
    /// The rules whose guards every cast opts in to.
    pub(crate) guards: Vec<String>,
}

impl Config {
    pub(crate) fn load() -> Result<Self> {
        Ok(read_json(&Path::new(FOLDER).join("config.json"))?.unwrap_or_default())
    }
}

/// Makes the subfolder `name`, of which git sees only a template.
pub(crate) fn untracked(name: &str) -> Result<PathBuf> {
    let folder = Path::new(FOLDER).join(name);
    if folder.is_symlink() {
        return Err(format!("{} is a link: remove it", folder.display()).into());
    }
    let unmade = |cause| format!("{}: cannot make it: {cause}", folder.display());
    wink_internal::private::create_private_folder(&folder).map_err(unmade)?;
    let rules = folder.join(".gitignore");
    if !rules.exists() {
        write_file(&rules, "*\n!/template.toml\n")?;
    }
    Ok(folder)
}
