//! Refusing a server that is set up to lose what it has acknowledged.

use std::collections::HashMap;

use redis::{Cmd, Value, cmd};

use super::fault::{CommandError, Kind};

const NEEDED: [(&str, &str); 4] = [
    ("appendonly", "yes"),
    ("appendfsync", "always"),
    ("no-appendfsync-on-rewrite", "no"),
    ("maxmemory-policy", "noeviction"),
];

pub(super) fn query() -> Cmd {
    cmd("CONFIG").arg("GET").arg(&NEEDED.map(|(name, _)| name)[..]).take()
}

/// Reads the `answer` to [`query`]. Fails, with the settings to change, if the server evicts, does
/// not sync, or will not say.
pub(super) fn check(answer: Result<Value, CommandError>) -> Result<(), CommandError> {
    let config = answer.map_err(explain_refusal)?;
    let config: HashMap<String, String> = redis::from_redis_value(config).unwrap_or_default();
    let wrong =
        NEEDED.iter().filter(|(name, value)| config.get(*name).is_none_or(|it| it != value));
    let wrong: Vec<_> = wrong.map(|(name, value)| format!("`{name} {value}`")).collect();
    if wrong.is_empty() {
        return Ok(());
    }
    let wrong = wrong.join(" and ");
    Err(refuse(&format!("it can lose runs and repeat their effects: set {wrong} on the server")))
}

/// Gives the remedy, if `fault` is the server's refusal to tell its settings or its replicas.
pub(super) fn explain_refusal(fault: CommandError) -> CommandError {
    let cause = "it will not say whether it syncs, evicts or has replicas: \
                 give this user `+config|get +info`";
    if fault.kind == Kind::Refused { refuse(cause) } else { fault }
}

fn refuse(cause: &str) -> CommandError {
    let way_out = "add `durability=unchecked` to the URL's parameters";
    CommandError::misconfigured(format!("{cause}, or {way_out}"))
}
