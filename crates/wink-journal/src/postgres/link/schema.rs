//! Creating the schema, and migrating it.
//!
//! The format of a schema is the number of steps that it has taken. A released step is never
//! edited: a change to a table or a function is a new step. All the steps that are due go to the
//! server as one message and one transaction, so a client that stops leaves neither a lock nor half
//! a schema.

use super::connection::Connection;
use super::fault::Fault;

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

/// Brings `schema`, whose name needs no escapes, to the format of `steps`.
pub(super) async fn prepare(
    connection: &Connection,
    schema: &str,
    steps: Steps<'_>,
) -> Result<(), Fault> {
    loop {
        let format = format(connection, schema).await?;
        if format == steps.len() {
            return Ok(());
        }
        let Some(due) = steps.get(format..) else {
            return Err(Fault::misconfigured(format!(
                "the schema `{schema}` has format {format}, and this wink reads {}: upgrade wink",
                steps.len()
            )));
        };
        let script = migration(schema, format, due);
        // Only a schema that has data can take long.
        match format {
            0 => _ = connection.script::<0>(&script).await?,
            _ => connection.long_script(&script).await?,
        }
    }
}

/// The schema's format, which is 0 if it is missing or empty.
async fn format(connection: &Connection, schema: &str) -> Result<usize, Fault> {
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
        return if has_objects { Err(foreign()) } else { Ok(0) };
    }
    let [format] =
        connection.script(&format!("SELECT format FROM \"{schema}\".wink_format")).await?;
    format.parse().map_err(|_| foreign())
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
