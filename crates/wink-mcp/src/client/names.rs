//! Names that every provider takes, for tools that may be called anything.

use wink_core::Digest;

const MAX_LEN: usize = 64;
const MAX_SERVER_LEN: usize = 32;
const HASH_LEN: usize = 8;

fn is_allowed(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

pub(super) fn check_server(name: &str) -> Result<(), String> {
    if (1..=MAX_SERVER_LEN).contains(&name.len()) && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(format!("has an unusable name: use 1 to {MAX_SERVER_LEN} letters, digits, `_` or `-`"))
}

/// What the model calls `tool`, one of `all` that `server` lists. Their order does not count.
pub(super) fn local(server: &str, tool: &str, all: &[&str]) -> String {
    let plain = |c: char| if is_allowed(c) { c } else { '_' };
    let is_alike = |other: &&str| other.chars().map(plain).eq(tool.chars().map(plain));
    let mut name: String = server.chars().chain(['_']).chain(tool.chars().map(plain)).collect();
    let clashes = !tool.chars().all(is_allowed) && all.iter().any(|o| *o != tool && is_alike(o));
    if clashes || name.len() > MAX_LEN {
        name.truncate(MAX_LEN - HASH_LEN - 1);
        name.push('_');
        name.extend(Digest::of(tool).to_string().chars().take(HASH_LEN));
    }
    name
}
