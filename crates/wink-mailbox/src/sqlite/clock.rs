//! The time that leases and delays go by, which every process of a machine agrees on.
//!
//! On Linux that is the time since the machine started, plus an offset which the first writer after
//! each start takes from the system's clock. So setting that clock ends no lease and holds up no
//! message.

use std::sync::LazyLock;

use rusqlite::{Connection, Result};

use super::row::{self, Micros};

static BOOT: LazyLock<Option<String>> =
    LazyLock::new(|| std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok());

/// The time, for a reader.
pub(super) fn now(sql: &Connection) -> Micros {
    anchored(sql).unwrap_or_else(row::now)
}

/// The time, for a writer, which sets the offset if there is none yet.
pub(super) fn anchor(sql: &Connection) -> Result<Micros> {
    if let Some(now) = anchored(sql) {
        return Ok(now);
    }
    let now = row::now();
    if let Some((boot, uptime)) = BOOT.as_ref().zip(uptime()) {
        sql.execute_batch("CREATE TABLE IF NOT EXISTS clock (boot TEXT, uptime INTEGER, time INTEGER); DELETE FROM clock")?;
        sql.execute("INSERT INTO clock VALUES (?, ?, ?)", (boot, uptime, now))?;
    }
    Ok(now)
}

fn anchored(sql: &Connection) -> Option<Micros> {
    let query = "SELECT ?2 - uptime + time FROM clock WHERE boot = ?1 AND uptime <= ?2";
    sql.prepare_cached(query).ok()?.query_row((BOOT.as_ref()?, uptime()?), |row| row.get(0)).ok()
}

#[cfg(target_os = "linux")]
fn uptime() -> Option<Micros> {
    rustix::time::clock_gettime(rustix::time::ClockId::Boottime).try_into().ok().map(row::micros)
}

#[cfg(not(target_os = "linux"))]
fn uptime() -> Option<Micros> {
    None
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    #[test]
    fn once_anchored_it_does_not_follow_the_systems_clock_until_a_restart() {
        const DAY: i64 = 86_400_000_000;
        let sql = rusqlite::Connection::open_in_memory().unwrap();
        super::anchor(&sql).unwrap();
        // As if the system's clock had been set back since.
        sql.execute("UPDATE clock SET time = time + 2 * ?", [DAY]).unwrap();
        assert!(super::anchor(&sql).unwrap() > super::row::now() + DAY);
        sql.execute("UPDATE clock SET boot = 'earlier'", []).unwrap();
        assert!(super::now(&sql) < super::row::now() + DAY);
    }
}
