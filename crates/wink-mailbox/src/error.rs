//! How a mailbox refuses or fails.

/// Why an operation on a queue did not succeed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MailboxError {
    /// The queue of this name has reached its capacity.
    #[error("the queue `{0}` is full: let its receivers catch up, then send again")]
    Full(String),
    /// The message of this id has since been delivered again, settled or removed.
    #[error("the lease on message `{0}` is lost: it has been delivered again, or is gone")]
    LeaseLost(String),
    /// A name, a body or a number is unusable, as the message says.
    #[error("{0}")]
    Invalid(String),
    /// The storage failed, and the operation may or may not have happened.
    #[error("{0}")]
    Backend(String),
}
