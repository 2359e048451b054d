//! The tokens of the API. Their hashes are a journal of their own, so every server of a store sees a
//! change at its next request.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::value::to_raw_value;
use wink_core::{Digest, RunId, Timestamp};
use wink_journal::{Append, Claim, Epoch, Read, Record, Store, StoreError, is_imported};

use crate::{Result, ServeError};

const JOURNAL: &str = "wink.tokens";
const PREFIX: &str = "wink_";
const MAX_TOKENS: usize = 1000;
const MAX_NAME: usize = 64;
/// How often a change is tried while others are being made.
const TRIES: u32 = 100;

/// What a token may do. Each role may do all that the ones before it may.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display,
)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "lowercase")]
pub enum Role {
    /// Read every run.
    Viewer,
    /// Approve, deny and answer.
    Approver,
    /// Submit and cancel runs, and send them messages.
    Operator,
}

/// A token, without its secret.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Token {
    /// Who has it. The journal records this with each decision.
    pub name: String,
    /// What it may do.
    pub role: Role,
    /// When it was made.
    pub created_at: Timestamp,
}

/// The body of a record, whose form is permanent. With no grant, it revokes the token.
#[derive(Serialize, Deserialize)]
struct Change {
    name: String,
    grant: Option<(Role, Digest)>,
}

#[derive(Default)]
struct Valid {
    by_name: BTreeMap<String, (Token, Digest)>,
    records: u32,
}

/// The tokens of a store.
///
/// ```
/// use wink_serve::{Role, Tokens};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), wink_serve::ServeError> {
/// let tokens = Tokens::new(wink_journal::MemoryStore::new());
/// let secret = tokens.create("ci", Role::Operator).await?;
/// assert!(tokens.check(&secret).await?.is_some());
/// tokens.revoke("ci").await?;
/// assert!(tokens.check(&secret).await?.is_none());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, derive_more::Debug)]
#[debug("Tokens")]
pub struct Tokens {
    store: Arc<dyn Store>,
}

impl Tokens {
    /// The tokens that `store` has.
    pub fn new(store: impl Store) -> Self {
        Self { store: Arc::new(store) }
    }

    /// Makes a token, and gives its secret. Only a hash of that is stored.
    ///
    /// # Errors
    ///
    /// Fails if the name is taken or malformed, or the store has 1,000 tokens.
    pub async fn create(&self, name: &str, role: Role) -> Result<String> {
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "._-@".contains(c));
        if !is_plain || !(1..=MAX_NAME).contains(&name.len()) || name.starts_with("wink.") {
            return Err(ServeError::Refused(format!(
                "{name:?} cannot name a token: use up to {MAX_NAME} letters, digits and `._-@`, and \
                 do not begin with `wink.`"
            )));
        }
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|cause| std::io::Error::other(cause.to_string()))?;
        let secret = format!("{PREFIX}{}", BASE64_URL_SAFE_NO_PAD.encode(random));
        let change = Change { name: name.to_owned(), grant: Some((role, Digest::of(&secret))) };
        self.record(&change).await.map(|()| secret)
    }

    /// Revokes the token `name`.
    ///
    /// # Errors
    ///
    /// Fails if there is none.
    pub async fn revoke(&self, name: &str) -> Result<()> {
        self.record(&Change { name: name.to_owned(), grant: None }).await
    }

    /// The valid tokens, by name.
    ///
    /// # Errors
    ///
    /// Fails if the store does, or its tokens came from somewhere else.
    pub async fn list(&self) -> Result<Vec<Token>> {
        Ok(self.read().await?.by_name.into_values().map(|(token, _)| token).collect())
    }

    /// The token that has `secret`, if it is valid.
    ///
    /// # Errors
    ///
    /// As for [`list`](Self::list).
    pub async fn check(&self, secret: &str) -> Result<Option<Token>> {
        if !secret.starts_with(PREFIX) {
            return Ok(None);
        }
        // The time that it takes to compare hashes says nothing of a secret.
        let hash = Digest::of(secret);
        let mut valid = self.read().await?.by_name.into_values();
        Ok(valid.find(|(_, known)| *known == hash).map(|(token, _)| token))
    }

    /// Fails if the store came with a repository, whose author may know its tokens.
    pub(crate) fn check_store(&self) -> Result<()> {
        match self.store.local_path().filter(|path| wink_fs::is_tracked(path)) {
            Some(path) => Err(ServeError::Refused(format!(
                "git tracks the store {}, so others may know its tokens: use another store",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    async fn read(&self) -> Result<Valid> {
        let id = journal_id()?;
        let records = match self.store.read(Read::new(id.clone())).await {
            Err(StoreError::NotFound(_)) => return Ok(Valid::default()),
            records => records?,
        };
        let foreign = || {
            ServeError::Refused(format!(
                "`{JOURNAL}` was imported, or holds something that this wink does not know as tokens: \
                 delete it with `wink delete {JOURNAL}`, and create them again"
            ))
        };
        if is_imported(&self.store, &id).await? {
            return Err(foreign());
        }
        let mut valid = Valid::default();
        for record in records {
            valid.records += 1;
            let is_known = record.kind == Self::RECORD_KIND && record.version == 1;
            let change = serde_json::from_str(record.body.get()).ok().filter(|_| is_known);
            match change.ok_or_else(foreign)? {
                Change { name, grant: Some((role, hash)) } => {
                    let token = Token { name: name.clone(), role, created_at: record.at };
                    valid.by_name.insert(name, (token, hash))
                }
                Change { name, grant: None } => valid.by_name.remove(&name),
            };
        }
        Ok(valid)
    }

    /// The kind of the records that hold tokens.
    pub const RECORD_KIND: &str = "token.changed";

    async fn record(&self, change: &Change) -> Result<()> {
        for _ in 1..TRIES {
            match self.try_record(change).await {
                Err(ServeError::Launch(wink_launch::LaunchError::Read(
                    wink_runtime::ReadError::Store(
                        StoreError::Exists(_) | StoreError::Fenced(_) | StoreError::Held(_),
                    ),
                ))) => tokio::time::sleep(Duration::from_millis(20)).await,
                recorded => return recorded,
            }
        }
        self.try_record(change).await
    }

    /// The store refuses the record if another was added since the others were read.
    async fn try_record(&self, change: &Change) -> Result<()> {
        let Valid { by_name, records } = self.read().await?;
        let name = &change.name;
        let fault = match (change.grant.is_some(), by_name.contains_key(name)) {
            (true, true) => Some(format!("a token is called `{name}` already: revoke it first")),
            (false, false) => Some(format!("no token is called {name:?}: `token list` names them")),
            (true, _) if by_name.len() >= MAX_TOKENS => {
                Some(format!("the store has {MAX_TOKENS} tokens: revoke some"))
            }
            _ => None,
        };
        fault.map_or(Ok(()), |fault| Err(ServeError::Refused(fault)))?;

        let id = journal_id()?;
        let body = to_raw_value(change).map_err(std::io::Error::other)?;
        let record = Record::new(Self::RECORD_KIND, SystemTime::now().into(), body);
        let epoch = if records == 0 {
            Epoch::FIRST
        } else {
            self.store.claim(Claim::new(id.clone())).await?
        };
        let mut append = Append::new(id.clone(), epoch, records, vec![record]);
        (append.sync, append.release) = (true, true);
        let appended = self.store.append(append).await;
        Ok(appended.inspect_err(|_| self.store.release(&id, epoch))?)
    }
}

fn journal_id() -> Result<RunId> {
    Ok(JOURNAL.parse().map_err(std::io::Error::other)?)
}
