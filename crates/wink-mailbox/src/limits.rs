//! What a mailbox refuses before its broker sees it.

use std::time::Duration;

use crate::{MailboxError, Result};

const MAX_NAME_BYTES: usize = 256;
const MAX_BODY_BYTES: usize = 16 << 20;
const MAX_REASON_BYTES: usize = 4 << 10;
pub(crate) const MAX_DELAY: Duration = Duration::from_hours(366 * 24);
/// The most messages that one call receives.
pub(crate) const MAX_BATCH: u32 = 1000;

/// Checks the name of a queue or the id of a message, which `what` says.
pub(crate) fn name<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/:".contains(c);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(is_plain) {
        return Ok(name);
    }
    let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
    let remedy = format!("use 1 to {MAX_NAME_BYTES} ASCII letters, digits or `._-/:`");
    Err(MailboxError::Invalid(format!("{name:?} cannot be {what}: {remedy}")))
}

pub(crate) fn body(body: &impl serde::Serialize) -> Result<String> {
    match serde_json::to_string(body) {
        Ok(json) if json.len() <= MAX_BODY_BYTES => Ok(json),
        Ok(json) => Err(MailboxError::Invalid(format!(
            "the message has {} bytes, over the limit of 16 MiB: send where its data is instead",
            json.len()
        ))),
        Err(cause) => Err(MailboxError::Invalid(format!("the message cannot be JSON: {cause}"))),
    }
}

pub(crate) fn delay(delay: Duration) -> Result<Duration> {
    let refusal = || format!("{delay:?} is too long for a lease or a delay: the limit is 366 days");
    if delay <= MAX_DELAY { Ok(delay) } else { Err(MailboxError::Invalid(refusal())) }
}

pub(crate) fn reason(reason: impl std::fmt::Display) -> String {
    let mut reason = reason.to_string();
    reason.truncate(reason.floor_char_boundary(MAX_REASON_BYTES));
    reason
}
