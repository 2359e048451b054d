//! Which forge a repository is on.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ForgeError;

/// The software that hosts a repository. It is written `github`, `gitlab` or `gitea`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ForgeKind {
    /// GitHub, or GitHub Enterprise.
    GitHub,
    /// GitLab.
    GitLab,
    /// Gitea, or Forgejo, which has the same API. It may also be written `forgejo`.
    #[serde(alias = "forgejo")]
    Gitea,
}

impl ForgeKind {
    /// The name that settings use, in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::GitHub => "github",
            Self::GitLab => "gitlab",
            Self::Gitea => "gitea",
        }
    }
}

impl fmt::Display for ForgeKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl FromStr for ForgeKind {
    type Err = ForgeError;

    fn from_str(name: &str) -> Result<Self, ForgeError> {
        match name {
            "github" => Ok(Self::GitHub),
            "gitlab" => Ok(Self::GitLab),
            "gitea" | "forgejo" => Ok(Self::Gitea),
            _ => Err(ForgeError::invalid(
                format!("the forge {name:?}"),
                "is unknown: write github, gitlab, gitea or forgejo",
            )),
        }
    }
}
