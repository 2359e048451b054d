//! A repository on a forge, and who may start work in it.

use wink_forge::{Forge, User};
use wink_mailbox::Source;

use crate::config::{RepositoryTable, Secrets};
use crate::{Result, ServeError};

pub(crate) struct Repository {
    pub(crate) forge: Forge,
    pub(crate) webhook_secret: Option<String>,
    base: Option<String>,
    allows_bots: bool,
    pub(super) allows_forks: bool,
}

impl Repository {
    pub(crate) fn new(
        table: &RepositoryTable,
        secrets: &Secrets,
        takes_webhooks: bool,
    ) -> Result<Self, String> {
        let mut forge = Forge::new(table.forge, &table.url, secrets.get(&table.token_env)?);
        if let Some(url) = &table.api_url {
            forge = forge.and_then(|forge| forge.with_api_url(url));
        }
        let secret = table.webhook_secret_env.as_ref().filter(|_| takes_webhooks);
        Ok(Self {
            forge: forge.map_err(|error| error.to_string())?,
            webhook_secret: secret.map(|variable| secrets.get(variable)).transpose()?,
            base: table.base.clone(),
            allows_bots: table.allow_bots,
            allows_forks: table.allow_forks,
        })
    }

    /// Why `user` may not start work, if that is so.
    pub(super) async fn refusal(&self, user: &User) -> Result<Option<String>> {
        let login = &user.login;
        if user.is_bot && !self.allows_bots {
            return Ok(Some(format!("{login} is a bot, and `allow_bots` is not set")));
        }
        match self.forge.can_write(user).await {
            Err(error) if error.is_unknown_access() => Ok(Some(error.to_string())),
            can_write => Ok((!can_write?).then(|| format!("{login} has no write access"))),
        }
    }

    /// The branch that runs start from, and whose instructions are trusted.
    pub(super) async fn base(&self) -> Result<String> {
        match &self.base {
            Some(base) => Ok(base.clone()),
            None => Ok(self.forge.default_branch().await?),
        }
    }

    /// The commit that `branch` has now.
    pub(crate) async fn tip(&self, branch: &str) -> Result<String> {
        let missing = || format!("{} has no branch {branch:?}", self.forge.url());
        self.forge.branch_commit(branch).await?.ok_or_else(|| ServeError::Refused(missing()))
    }

    /// `commit`, with the `AGENTS.md` files of the base branch.
    pub(crate) async fn source(&self, commit: &str) -> Result<Source> {
        let trusted = self.tip(&self.base().await?).await?;
        Ok(Source::git(self.forge.git_url(), commit)?.with_instructions_from(&trusted)?)
    }
}
