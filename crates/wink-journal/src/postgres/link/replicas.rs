//! Waiting for standbys that the server itself does not wait for.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use tokio::time::{Instant, sleep};
use wink_core::BoxFuture;

use super::{Link, LinkError, Row};

const TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// The server's name, the place in its log to wait for, and a row for each [`Sender`]. Backups and
/// archivers are known by their names, or once they report that they replay nothing. WAL-G reports as
/// a standby does, and is known by its slot. A logical subscriber cannot be promoted.
const LOOK: &str = "
    SELECT extract(epoch FROM pg_postmaster_start_time())::text, target::text,
        pid, name, flushed >= target, is_standby,
        (flushed - '0/0') % pg_size_bytes(current_setting('wal_segment_size')) <> 0
    FROM coalesce($1::text::pg_lsn, pg_current_wal_flush_lsn()) AS target LEFT JOIN (
        SELECT pid, application_name AS name, state IS NOT NULL AS is_standby,
            CASE WHEN state IS NOT NULL THEN coalesce(flush_lsn, '0/0')
                WHEN slot_name IS NOT NULL THEN coalesce(restart_lsn, '0/0') END AS flushed
        FROM pg_stat_replication LEFT JOIN pg_replication_slots ON active_pid = pid
        WHERE (state IS NULL OR state = 'streaming') AND (write_lsn IS NULL OR replay_lsn IS NOT NULL)
            AND application_name !~ '^(pg_basebackup|pg_receivewal|barman_.*)$'
            AND slot_name IS DISTINCT FROM 'walg' AND slot_type IS DISTINCT FROM 'logical'
    ) AS senders ON true";

/// A process that sends the log to what may be a standby.
struct Sender<'a> {
    pid: i32,
    name: &'a str,
    /// Nothing if the user may not see that, and it has no slot to show it.
    has_commit: Option<bool>,
    /// Whether the server says that it has caught up, and shows no sign that it serves an archiver.
    is_standby: bool,
    /// An archiver confirms only whole segments.
    is_within_segment: bool,
}

/// What a link has learned of the senders whose state it may not see. A slot does not say whether it
/// serves a standby, an archiver, or a standby that is hours behind.
#[derive(Default)]
pub(super) struct Senders {
    /// By process: true once it has confirmed a commit, and false if it was first waited for in vain.
    keeps_up: HashMap<i32, bool>,
    has_warned: bool,
}

/// A commit on its way to the asynchronous standbys. Clones share one wait.
#[derive(Clone, Debug, Default)]
pub struct Replication(Option<Shared<BoxFuture<'static, Result<(), LinkError>>>>);

impl Replication {
    /// For a commit on `server`, or on one without such standbys.
    pub(super) fn new(link: &Link, server: Option<String>) -> Self {
        Self(server.map(|server| confirm(link.clone(), server).boxed().shared()))
    }

    /// Waits until every standby that is streaming has the commit on its disk.
    pub async fn wait(self) -> Result<(), LinkError> {
        match self.0 {
            Some(confirmed) => confirmed.await,
            None => Ok(()),
        }
    }
}

async fn confirm(link: Link, server: String) -> Result<(), LinkError> {
    let began = Instant::now();
    let mut target: Option<String> = None;
    loop {
        let rows = link.read(LOOK, &[&target]).await?;
        let row = rows.first().ok_or_else(|| link.malformed())?;
        if link.get::<&str>(row, 0)? != server {
            let cause =
                "the server restarted or was replaced before its standbys confirmed a write";
            return Err(LinkError::Failed(link.explain(format!("{cause}: try again"))));
        }
        target = link.get(row, 1)?;
        let senders: Vec<_> = rows.iter().filter_map(Sender::read).collect();
        let is_late = began.elapsed() >= TIMEOUT;
        let Some(behind) = link.0.senders.lock().awaited(&link, &senders, is_late) else {
            return Ok(());
        };
        if is_late {
            return Err(LinkError::Failed(link.explain(format!(
                "the write has taken effect, but the standby `{behind}` has not confirmed it: \
                 restore or remove that standby"
            ))));
        }
        sleep((began.elapsed() / 4).min(LONGEST_PAUSE)).await;
    }
}

impl<'a> Sender<'a> {
    fn read(row: &'a Row) -> Option<Self> {
        Some(Self {
            pid: row.try_get(2).ok()?,
            name: row.try_get(3).unwrap_or_default(),
            has_commit: row.try_get(4).ok(),
            is_standby: row.try_get(5).unwrap_or_default(),
            is_within_segment: row.try_get(6).unwrap_or_default(),
        })
    }
}

impl Senders {
    /// The name of one of `senders` that has yet to confirm the commit.
    fn awaited<'a>(
        &mut self,
        link: &Link,
        senders: &[Sender<'a>],
        is_late: bool,
    ) -> Option<&'a str> {
        self.keeps_up.retain(|pid, _| senders.iter().any(|sender| sender.pid == *pid));
        let mut awaited = None;
        for sender in senders {
            let keeps_up = sender.is_standby.then_some(true);
            match (sender.has_commit, keeps_up.or(self.keeps_up.get(&sender.pid).copied())) {
                (Some(true), _) if sender.is_within_segment => {
                    self.keeps_up.insert(sender.pid, true);
                }
                (Some(true), _) => {}
                (Some(false), Some(true)) => awaited = Some(sender.name),
                (Some(false), None) if !is_late => awaited = Some(sender.name),
                _ => self.pass_over(link, sender),
            }
        }
        awaited
    }

    fn pass_over(&mut self, link: &Link, sender: &Sender<'_>) {
        if sender.has_commit.is_some() {
            self.keeps_up.insert(sender.pid, false);
        }
        if !std::mem::replace(&mut self.has_warned, true) {
            let user = link.0.connector().address.config.get_user().unwrap_or_default();
            let warning = link.explain(format_args!(
                "wink cannot wait for `{}`, which may be a standby, and promoting it could repeat \
                 an external call: run `GRANT pg_read_all_stats TO \"{user}\"`, or set \
                 `synchronous_standby_names`, or accept that with `durability=unchecked` in the URL",
                sender.name
            ));
            tracing::warn!(event = "store.replication_unsafe", "{warning}");
        }
    }
}
