//! What follows a server's log: replicas and archivers.

use std::io::{Error, Result};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;

use super::PostgresServer;
use super::folder::Folder;
use crate::server::output;

/// When a primary acknowledges a commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Replication {
    /// Only once the replica has it on disk.
    Synchronous,
    /// Without waiting for the replica.
    Asynchronous,
}

/// A `pg_receivewal` that runs until this is dropped or its server stops.
#[derive(Debug)]
pub struct Archiver {
    process: Child,
    _folder: Folder,
}

impl Drop for Archiver {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[expect(clippy::missing_errors_doc, reason = "the type's documentation gives them all")]
impl PostgresServer {
    /// A read-only copy that follows this server, made by `pg_basebackup`. It is streaming, and has
    /// confirmed a commit, when this returns.
    pub fn start_replica(&self, replication: Replication) -> Result<Self> {
        let (folder, name) = self.back_up()?;
        let replica = Self::start_in(folder, self.login.clone(), self.query.clone())?;
        self.await_replica(&name, replication)?;
        Ok(replica)
    }

    /// Throws this server's data away, and starts it on the same port as a replica of `primary`.
    pub fn follow(&mut self, primary: &Self, replication: Replication) -> Result<()> {
        self.kill();
        let (folder, name) = primary.back_up()?;
        self.folder = folder;
        self.restart()?;
        primary.await_replica(&name, replication)
    }

    /// Makes this replica a primary, once it has applied all that it received.
    pub fn promote(&self) -> Result<()> {
        self.sql("SELECT pg_promote()")?;
        self.wait_until("NOT pg_is_in_recovery()")
    }

    /// Restarts this server, after which every commit waits for a standby that is not there.
    pub fn require_absent_standby(&mut self) -> Result<()> {
        self.set("synchronous_standby_names", "absent")?;
        // A wait begins only once the checkpointer has seen the setting too.
        self.restart()?;
        self.sql("CHECKPOINT").map(drop)
    }

    /// Does `work` while this replica stays connected and receives nothing.
    pub async fn stalled<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let receiver = self.sql("SELECT pid FROM pg_stat_wal_receiver")?;
        let receiver: u32 = receiver.parse().map_err(Error::other)?;
        let signal = |name| {
            let kill = format!("kill -{name} {receiver}");
            output(Command::new("sh").args(["-c", &kill]), self.folder())
        };
        signal("STOP")?;
        let value = work.await;
        signal("CONT")?;
        Ok(value)
    }

    /// Runs `pg_receivewal` with `options`, under the application `name`. It is streaming when this
    /// returns.
    pub fn start_archiver(&self, name: &str, options: &[&str]) -> Result<Archiver> {
        let folder = Folder::empty()?;
        let mut command = self.client(&folder, "pg_receivewal");
        command.args(["--directory", ".", "--no-loop", "--no-sync"]).args(options);
        let process = command.env("PGAPPNAME", name).stderr(Stdio::null()).spawn()?;
        let archiver = Archiver { process, _folder: folder };
        self.await_sender(name, "true")?;
        Ok(archiver)
    }

    /// The data of a new replica, and its name.
    fn back_up(&self) -> Result<(Folder, String)> {
        let folder = Folder::empty()?;
        let name = format!("replica_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let mut backup = self.client(&folder, "pg_basebackup");
        backup.args("--pgdata data --write-recovery-conf --checkpoint fast --no-sync".split(' '));
        output(&mut backup, folder.path())?;
        folder.configure(&format!("cluster_name = '{name}'\nwal_retrieve_retry_interval = 100"))?;
        Ok((folder, name))
    }

    fn await_replica(&self, name: &str, replication: Replication) -> Result<()> {
        // For its first commit a replica makes a file of 16 MiB, which a busy disk is slow to sync.
        let commit = self.sql(
            "SET synchronous_commit = local; SELECT pg_logical_emit_message(true, 'first', '')",
        )?;
        self.await_sender(name, &format!("flush_lsn >= '{commit}'"))?;
        if replication == Replication::Synchronous {
            self.set("synchronous_standby_names", name)?;
            self.await_sender(name, "sync_state = 'sync'")?;
        }
        Ok(())
    }

    /// Waits until the log is streaming to `name`, and its row of `pg_stat_replication` meets
    /// `condition`.
    fn await_sender(&self, name: &str, condition: &str) -> Result<()> {
        self.wait_until(&format!(
            "EXISTS (SELECT FROM pg_stat_replication WHERE application_name = '{name}' \
             AND state = 'streaming' AND {condition})"
        ))
    }
}
