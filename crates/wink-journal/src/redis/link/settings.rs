//! Refusing a server that is set up to lose what it has acknowledged.

use std::collections::HashMap;

use redis::aio::MultiplexedConnection;
use redis::{InfoDict, cmd};

/// A setting, the value that it needs, and how `INFO` shows that.
type Setting = (&'static str, &'static str, Option<(&'static str, &'static str)>);

const NEEDED: [Setting; 4] = [
    ("appendonly", "yes", Some(("aof_enabled", "1"))),
    ("appendfsync", "always", None),
    ("no-appendfsync-on-rewrite", "no", None),
    ("maxmemory-policy", "noeviction", Some(("maxmemory_policy", "noeviction"))),
];

/// Fails, with the settings to change, if the server evicts or does not sync. Hosted servers often
/// withhold `CONFIG`, so `INFO` is asked too.
pub(super) async fn check(server: &mut MultiplexedConnection) -> Result<(), String> {
    let mut get = cmd("CONFIG");
    get.arg("GET").arg(&NEEDED.map(|(name, ..)| name)[..]);
    let config: Option<HashMap<String, String>> = get.query_async(server).await.ok();
    let info: Option<InfoDict> = match config {
        Some(_) => None,
        None => cmd("INFO").query_async(server).await.ok(),
    };
    let wrong = NEEDED.iter().filter(|(name, value, shown)| {
        let set = config.as_ref().and_then(|config| config.get(*name)).map(|it| it != value);
        let told =
            || shown.and_then(|(key, value)| Some(info.as_ref()?.get::<String>(key)? != value));
        set.or_else(told) == Some(true)
    });
    let wrong: Vec<_> = wrong.map(|(name, value, _)| format!("`{name} {value}`")).collect();
    if wrong.is_empty() {
        return Ok(());
    }
    Err(format!(
        "it can lose runs and repeat their effects: set {} on the server, or add \
         `durability=unchecked` to the URL's parameters to accept that",
        wrong.join(" and ")
    ))
}
