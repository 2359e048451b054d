//! Refusing a server that is set up to lose what it has acknowledged.

use std::collections::HashMap;

use redis::aio::MultiplexedConnection;
use redis::{RedisError, cmd};

use super::fault::{Fault, Kind};

const NEEDED: [(&str, &str); 4] = [
    ("appendonly", "yes"),
    ("appendfsync", "always"),
    ("no-appendfsync-on-rewrite", "no"),
    ("maxmemory-policy", "noeviction"),
];

/// Fails, with the settings to change, if the server evicts, does not sync, or will not say.
pub(super) async fn check(server: &mut MultiplexedConnection) -> Result<(), Fault> {
    let mut get = cmd("CONFIG");
    get.arg("GET").arg(&NEEDED.map(|(name, _)| name)[..]);
    let fault = match get.query_async::<HashMap<String, String>>(server).await {
        Ok(config) => {
            let wrong = NEEDED.iter().filter(|(name, value)| config.get(*name).is_none_or(|it| it != value));
            let wrong: Vec<_> = wrong.map(|(name, value)| format!("`{name} {value}`")).collect();
            if wrong.is_empty() {
                return Ok(());
            }
            format!("it can lose runs and repeat their effects: set {} on the server", wrong.join(" and "))
        }
        Err(error) if is_refusal(&error) => {
            "it will not say whether it has `appendfsync always` and `maxmemory-policy noeviction`: \
             give this user `+config|get`".to_owned()
        }
        Err(error) => return Err(error.into()),
    };
    let cause = format!("{fault}, or add `durability=unchecked` to the URL's parameters");
    Err(Fault { kind: Kind::Refused, cause })
}

fn is_refusal(error: &RedisError) -> bool {
    matches!(error.code(), Some("ERR" | "NOPERM"))
}
