//! Who may push to a Gitea repository.
//!
//! No single request tells. The one for a user's permission is open only to administrators, and says
//! `none` of a member of a team whose access is given part by part, as that of a new team is.

use std::collections::HashMap;

use serde::Deserialize;

use super::Result;
use crate::api::Api;
use crate::github::{self, wire};
use crate::{ForgeError, User};

#[derive(Deserialize)]
struct Team {
    id: u64,
    permission: String,
    units_map: Option<HashMap<String, String>>,
}

impl Team {
    /// Whether its members may push, though their permission does not show it.
    fn has_hidden_writers(&self) -> bool {
        let code = self.units_map.as_ref().and_then(|units| units.get("repo.code"));
        code.is_some_and(|it| github::allows_pushing(it))
            && !github::allows_pushing(&self.permission)
    }
}

/// It says no only when it has seen every way in which `user` could have access.
pub(crate) async fn can_write(api: &Api, user: &User) -> Result<bool> {
    let mut is_certain = match github::can_write(api, user).await {
        Ok(true) => return Ok(true),
        Ok(false) => true,
        Err(error) if error.says(403, "only admins") => false,
        Err(error) => return Err(error),
    };
    let has_user = |users: Vec<wire::User>| users.iter().any(|it| it.id == user.id);
    let teams: Vec<Team> = match api.repository("teams").get::<Option<_>>().await {
        // It is a person's repository, where those who can be assigned are exactly the writers.
        Err(error) if error.status() == Some(405) => {
            return Ok(!is_certain && has_user(api.repository("assignees").get().await?));
        }
        other => other?.unwrap_or_default(),
    };
    for team in teams.iter().filter(|team| team.has_hidden_writers()) {
        match api.root(&format!("teams/{}/members", team.id)).list().await.map(has_user) {
            Ok(true) => return Ok(true),
            Ok(false) => {}
            Err(error) if matches!(error.status(), Some(403 | 404)) => is_certain = false,
            Err(error) => return Err(error),
        }
    }
    if is_certain {
        return Ok(false);
    }
    Err(ForgeError::UnknownAccess { repository: api.address.name.clone() })
}
