//! What goes wrong in SQLite, and how a user is told.

use std::path::Path;

use rusqlite::ErrorCode;
use wink_core::RunId;

use crate::StoreError;

pub(super) type DbResult<T> = Result<T, OperationError>;

#[derive(Debug, thiserror::Error)]
pub(super) enum OperationError {
    /// The request is wrong, and nothing was written.
    #[error(transparent)]
    Refused(#[from] StoreError),
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// SQLite works, but the rows of a run are not as they were written.
    #[error("{0}")]
    Damaged(String),
    /// The file is no store that this release can use.
    #[error("{0}")]
    Foreign(String),
    #[error("{0}")]
    Other(String),
}

impl OperationError {
    fn code(&self) -> Option<ErrorCode> {
        if let Self::Sql(error) = self { error.sqlite_error_code() } else { None }
    }

    pub(super) fn is_damage(&self) -> bool {
        use rusqlite::Error::{
            FromSqlConversionFailure, IntegralValueOutOfRange, InvalidColumnType, Utf8Error,
        };
        matches!(
            self,
            Self::Damaged(_)
                | Self::Sql(
                    FromSqlConversionFailure(..)
                        | IntegralValueOutOfRange(..)
                        | InvalidColumnType(..)
                        | Utf8Error(..)
                )
        ) || self.code() == Some(ErrorCode::DatabaseCorrupt)
    }

    /// The error for a user of the store at `path`, who asked about `run`.
    pub(super) fn explain(self, path: &Path, run: Option<&RunId>) -> StoreError {
        let path = path.display();
        let remedy = match (&self, self.code(), run) {
            (Self::Refused(refusal), ..) => return refusal.clone(),
            (.., Some(run)) if self.is_damage() => {
                return StoreError::Damaged(format!(
                    "run `{run}` is damaged in the run store {path}: {self}; \
                     delete the run, or restore the file from a backup"
                ));
            }
            _ if self.is_damage() => "; it is damaged: restore it from a backup, or move it away",
            (_, Some(ErrorCode::NotADatabase), _) => {
                "; choose another path, or if it was a store, restore it from a backup"
            }
            (_, Some(ErrorCode::DiskFull), _) => "; free some space, then try again",
            (Self::Io(error), ..) if error.kind() == std::io::ErrorKind::StorageFull => {
                "; free some space, then try again"
            }
            // A quota, a limit on file size, or no room for the log's index.
            (_, Some(ErrorCode::SystemIoFailure), _) => {
                "; the disk may be full or failing: free some space, then try again"
            }
            (_, Some(ErrorCode::DatabaseBusy), _) => {
                "; another process is stuck in a write: let it go on, or end it"
            }
            _ => "",
        };
        let message = format!("cannot use the run store {path}: {self}{remedy}");
        if matches!(self, Self::Foreign(_)) || self.code() == Some(ErrorCode::NotADatabase) {
            StoreError::Misconfigured(message)
        } else if self.is_damage() {
            StoreError::Damaged(message)
        } else {
            StoreError::Backend(message)
        }
    }
}
