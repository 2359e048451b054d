//! Waiting for standbys that the server itself does not wait for.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::Shared;
use tokio::time::{Instant, sleep};
use wink_core::BoxFuture;

use super::{Link, LinkError};

const TIMEOUT: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

/// The server's name, the place in its log to wait for, and a standby that lacks that. Backups and
/// archivers replay nothing, and a logical subscriber cannot be promoted.
const LOOK: &str = "
    SELECT extract(epoch FROM pg_postmaster_start_time())::text, target::text, (
        SELECT application_name FROM pg_stat_replication r
        WHERE state = 'streaming' AND replay_lsn IS NOT NULL AND flush_lsn < target
        AND NOT EXISTS (SELECT FROM pg_replication_slots WHERE active_pid = r.pid AND slot_type = 'logical')
        LIMIT 1)
    FROM coalesce($1::text::pg_lsn, pg_current_wal_flush_lsn()) AS target";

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
        let Some(behind) = link.get::<Option<&str>>(row, 2)? else { return Ok(()) };
        if began.elapsed() >= TIMEOUT {
            return Err(LinkError::Failed(link.explain(format!(
                "the write has taken effect, but the standby `{behind}` has not confirmed it: \
                 restore or remove that standby"
            ))));
        }
        sleep((began.elapsed() / 4).min(LONGEST_PAUSE)).await;
    }
}
