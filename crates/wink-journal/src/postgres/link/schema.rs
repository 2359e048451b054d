//! Creating the schema, and migrating it.
//!
//! The format of a schema is the number of steps that it has taken. A released step is never
//! edited: a change to a table or a function is a new step. All the steps that are due go to the
//! server as one message and one transaction, so a client that stops leaves neither a lock nor half
//! a schema.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::connection::Connection;
use super::fault::Fault;
use super::{Link, LinkError};

/// The steps, in order. Each is a list of scripts, which run with the schema as `search_path`.
pub type Steps<'a> = &'a [&'a [&'a str]];

/// The steps to today's format.
pub const STEPS: Steps<'static> = &[&[
    include_str!("link.sql"),
    include_str!("../tables.sql"),
    include_str!("../spend.sql"),
    include_str!("../runs.sql"),
    include_str!("../messages.sql"),
    include_str!("../queues.sql"),
]];

/// `wink` in ASCII: the first half of the key of the lock that a migration holds.
const LOCK_CLASS: i32 = 0x7769_6e6b;

/// The functions that change nothing in an empty schema, and what they answer there.
const ANSWERS_WHEN_EMPTY: [(&str, &str); 4] =
    [("delete_run", "-1"), ("queue_change", "null"), ("queue_lease", "null"), ("queue_purge", "0")];

impl Link {
    /// Whether the schema is not there yet. Only a link to an [existing](Self::open_existing) store
    /// leaves it so.
    pub async fn is_missing(&self) -> Result<bool, LinkError> {
        let connector = self.0.connector();
        let may_be_missing = || connector.may_be_missing.load(Relaxed);
        let look = |connection: Arc<Connection>, _| async move {
            // A new connection has just looked.
            if may_be_missing() { connector.look_for_schema(&connection).await } else { Ok(()) }
        };
        if may_be_missing() {
            Box::pin(self.run(look)).await?;
        }
        Ok(may_be_missing())
    }

    /// Creates the schema that was missing.
    pub(super) async fn create(&self) -> Result<(), LinkError> {
        let connector = self.0.connector();
        Box::pin(self.run(|connection, _| async move {
            prepare(&connection, &connector.address.schema, STEPS).await
        }))
        .await?;
        connector.may_be_missing.store(false, Relaxed);
        Ok(())
    }
}

/// What `call` gives as JSON in an empty schema, if it changes nothing there.
pub(super) fn answer_when_empty(call: &str) -> Option<&'static str> {
    let (function, _) = call.split_once('(')?;
    ANSWERS_WHEN_EMPTY.into_iter().find(|(own, _)| *own == function).map(|(_, answer)| answer)
}

/// Whether `schema` is there, in today's format. Fails if it has another.
pub(super) async fn exists(connection: &Connection, schema: &str) -> Result<bool, Fault> {
    match format(connection, schema).await? {
        Some(format) if format != STEPS.len() => Err(other_format(schema, format, STEPS.len())),
        format => Ok(format.is_some()),
    }
}

fn other_format(schema: &str, format: usize, own: usize) -> Fault {
    let remedy = if format > own {
        "upgrade wink"
    } else {
        "use the older wink, or stop its workers and start a new one, which migrates the schema"
    };
    Fault::misconfigured(format!(
        "the schema `{schema}` has format {format}, and this wink reads {own}: {remedy}"
    ))
}

/// Brings `schema`, whose name needs no escapes, to the format of `steps`.
pub(super) async fn prepare(
    connection: &Connection,
    schema: &str,
    steps: Steps<'_>,
) -> Result<(), Fault> {
    loop {
        let format = format(connection, schema).await?.unwrap_or(0);
        if format == steps.len() {
            return Ok(());
        }
        let due = steps.get(format..).ok_or_else(|| other_format(schema, format, steps.len()))?;
        let script = migration(schema, format, due);
        // Only a schema that has data can take long.
        match format {
            0 => _ = connection.script::<0>(&script).await?,
            _ => connection.long_script(&script).await?,
        }
    }
}

/// The schema's format, unless it is missing or empty.
async fn format(connection: &Connection, schema: &str) -> Result<Option<usize>, Fault> {
    let look = format!(
        "SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'wink_format'),
                EXISTS (SELECT FROM pg_depend
                        WHERE refclassid = 'pg_namespace'::regclass AND refobjid = n.oid
                        AND classid IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_type'::regclass))
         FROM pg_namespace n WHERE nspname = '{schema}'"
    );
    let [is_ours, has_objects] = connection.script(&look).await?.map(|value| value == "t");
    let foreign = || {
        Fault::misconfigured(format!(
            "the schema `{schema}` belongs to another program: add `?schema=NAME` to the URL"
        ))
    };
    if !is_ours {
        return if has_objects { Err(foreign()) } else { Ok(None) };
    }
    let [format] =
        connection.script(&format!("SELECT format FROM \"{schema}\".wink_format")).await?;
    format.parse().map(Some).map_err(|_| foreign())
}

/// Takes the steps that are `due`, unless another client has moved the format on from `from`.
fn migration(schema: &str, from: usize, due: Steps<'_>) -> String {
    let key = crc32fast::hash(schema.as_bytes()).cast_signed();
    let steps = due.concat().join(";\n");
    let to = from + due.len();
    // `CREATE SCHEMA IF NOT EXISTS` would ask for the right to create one, even if there is one.
    format!(
        "SELECT pg_advisory_xact_lock({LOCK_CLASS}, ({key})::int);
         DO $migration$ BEGIN
             IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '{schema}') THEN
                 CREATE SCHEMA \"{schema}\";
             END IF;
             IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = '{schema}' AND tablename = 'wink_format') THEN
                 CREATE TABLE \"{schema}\".wink_format AS SELECT 0 AS format;
                 ALTER TABLE \"{schema}\".wink_format REPLICA IDENTITY FULL;
             END IF;
             UPDATE \"{schema}\".wink_format SET format = {to} WHERE format = {from};
             IF FOUND THEN
                 EXECUTE $steps${steps}$steps$;
                 PERFORM commit_durably();
             END IF;
         END $migration$"
    )
}
