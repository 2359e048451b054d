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
    let fault = match answer {
Ok(config) => {
let config: HashMap<String, String> = redis::from_redis_value(config).unwrap_or_default();
let wrong = NEEDED.iter().filter(|(name, value)| config.get(*name).is_none_or(|it| it != value));
            let wrong: Vec<_> = wrong.map(|(name, value)| format!("`{name} {value}`")).collect();
            if wrong.is_empty() {
                return Ok(());
            }
            format!("it can lose runs and repeat their effects: set {} on the server", wrong.join(" and "))
        }
        Err(CommandError { kind: Kind::Refused, .. }) => {
            "it will not say whether it has `appendfsync always` and `maxmemory-policy noeviction`: \
             give this user `+config|get`".to_owned()
        }
        Err(fault) => return Err(fault),
    };
    let cause = format!("{fault}, or add `durability=unchecked` to the URL's parameters");
    Err(CommandError::misconfigured(cause))
}
