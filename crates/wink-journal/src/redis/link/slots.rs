//! Which node of a cluster has which key.

use std::collections::{BTreeMap, BTreeSet};

use redis::{FromRedisValue, Value};

use super::address::Host;

/// The primary of each range of slots, by its last slot. A lone server has none.
#[derive(Default, PartialEq, Eq)]
pub(super) struct Slots(BTreeMap<u16, Host>);

impl Slots {
    /// Reads what `asked` answered to `CLUSTER SLOTS`.
    pub(super) fn read(answer: &Value, asked: &Host) -> Option<Self> {
        let ranges = answer.as_sequence()?.iter().map(|range| {
            let [_, last, primary, ..] = range.as_sequence()? else { return None };
            let [name, port, ..] = primary.as_sequence()? else { return None };
            let name = String::from_redis_value_ref(name).unwrap_or_default();
            let [last, port] = [last, port].map(|number| u16::from_redis_value_ref(number).ok());
            Some((last?, asked.peer(&name, port?)))
        });
        ranges.collect::<Option<_>>().map(Self)
    }

    pub(super) fn owner(&self, key: &str) -> Option<&Host> {
        self.0.range(slot(key)..).next().map(|(_, host)| host)
    }

    pub(super) fn primaries(&self) -> BTreeSet<Host> {
        self.0.values().cloned().collect()
    }
}

fn slot(key: &str) -> u16 {
    let tag = key.split_once('{').and_then(|(_, rest)| Some(rest.split_once('}')?.0));
    let hashed = tag.filter(|tag| !tag.is_empty()).unwrap_or(key);
    crc16::State::<crc16::XMODEM>::calculate(hashed.as_bytes()) % 16384
}
