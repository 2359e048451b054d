//! One queue, inside one transaction, at one instant. Every statement goes by an index.

use std::time::Duration;

use rusqlite::{Connection, Params, Result, params};

use super::row::{self, Micros, Row};
use crate::settling::Move;
use crate::{Action, Counts, Envelope, Letter, State};

const DUE: &str = "SELECT * FROM messages INDEXED BY live_messages
                   WHERE queue = ? AND state != 'dead' AND due <= ? ORDER BY due, serial LIMIT ?";
const DEAD: &str = "SELECT * FROM messages INDEXED BY hidden_messages
                    WHERE queue = ? AND state != 'pending' AND state = 'dead'
                    ORDER BY due, serial LIMIT ?";
const PARKED: &str = "SELECT * FROM messages INDEXED BY hidden_messages
                      WHERE queue = ? AND state != 'pending' AND state = 'parked' AND due > ?";
const LIVE: &str =
    "SELECT coalesce(sum(count), 0) FROM tallies WHERE queue = ? AND state != 'dead'";
const TALLY: &str = "SELECT coalesce(sum(count), 0) FROM tallies WHERE queue = ? AND state = ?";
/// Those whose delay, lease or parking has run out, and that no one has received since.
const LAPSED: &str = "SELECT count(*) FROM messages INDEXED BY hidden_messages
                      WHERE queue = ? AND state != 'pending' AND state = ? AND due <= ?";

pub(super) struct Queue<'a> {
    sql: &'a Connection,
    name: &'a str,
    now: Micros,
    /// Whether a message has been made due.
    pub(super) has_arrival: bool,
}

impl<'a> Queue<'a> {
    pub(super) fn new(sql: &'a Connection, name: &'a str, now: Micros) -> Self {
        Self { sql, name, now, has_arrival: false }
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.sql.prepare_cached(sql)?.execute(params)
    }

    fn number(&self, sql: &str, params: impl Params) -> Result<i64> {
        self.sql.prepare_cached(sql)?.query_row(params, |row| row.get(0))
    }

    fn rows(&self, sql: &str, params: impl Params) -> Result<Vec<Row>> {
        self.sql.prepare_cached(sql)?.query_map(params, |row| Row::read(row, self.now))?.collect()
    }

    fn get(&self, id: &str) -> Result<Option<Row>> {
        Ok(self.rows("SELECT * FROM messages WHERE queue = ? AND id = ?", [self.name, id])?.pop())
    }

    fn with_body(&self, row: Row) -> Result<Envelope> {
        let mut body = self.sql.prepare_cached("SELECT body FROM bodies WHERE key = ?")?;
        Ok(Envelope { body: body.query_row([row.key], |row| row.get(0))?, ..row.envelope })
    }

    /// A number that the file has never given before.
    fn serial(&self) -> Result<i64> {
        self.number("UPDATE serials SET last = last + 1 RETURNING last", [])
    }

    /// The state to store, and when it ends. What is due at once is stored as pending, so that
    /// counting need not visit it.
    fn place(&mut self, to: Move) -> (&'static str, Micros) {
        let is_due = to.delay.is_zero() && to.state != State::Dead;
        self.has_arrival |= is_due;
        let state = if is_due { State::Pending } else { to.state };
        (row::name(state), self.now.saturating_add(row::micros(to.delay)))
    }

    fn put(&mut self, row: &Row, to: Move, serial: i64) -> Result<()> {
        let sql = "UPDATE messages SET state = ?, due = ?, serial = ?, woken = ?, deliveries = ?,
                   attempts = ?, receipt = ?, error = ? WHERE key = ?";
        let Envelope { deliveries, attempts, receipt, error, .. } = &row.envelope;
        let (state, due) = self.place(to);
        let values =
            params![state, due, serial, to.is_woken, deliveries, attempts, receipt, error, row.key];
        self.execute(sql, values).map(drop)
    }

    /// Whether the letter is new, or `None` if the queue is full.
    pub(super) fn send(&mut self, letter: &Letter) -> Result<Option<bool>> {
        if self.get(&letter.id)?.is_some() {
            return Ok(Some(false));
        }
        if let Some(capacity) = letter.capacity
            && self.number(LIVE, [self.name])?.unsigned_abs() >= capacity
        {
            return Ok(None);
        }
        let sql = "INSERT INTO messages (key, serial, queue, id, state, due, sent_at, reply_to)
                   VALUES (?1, ?1, ?, ?, ?, ?, ?, ?)";
        let (key, (state, due)) =
            (self.serial()?, self.place(Move::to(State::Delayed, letter.delay)));
        self.execute(sql, (key, self.name, &letter.id, state, due, row::now(), &letter.reply_to))?;
        self.execute("INSERT INTO bodies VALUES (?, ?)", (key, &letter.body))?;
        Ok(Some(true))
    }

    pub(super) fn due(&self, max: u32) -> Result<Vec<Row>> {
        self.rows(DUE, (self.name, self.now, max))
    }

    pub(super) fn lease(&mut self, max: u32, lease: Duration) -> Result<Vec<Envelope>> {
        let due = self.due(max)?;
        let lease = |mut row: Row| {
            let serial = self.serial()?;
            let to = row.envelope.deliver(serial.to_string(), lease);
            self.put(&row, to, serial)?;
            self.with_body(row)
        };
        due.into_iter().map(lease).collect()
    }

    /// Whether `receipt` was the current one.
    pub(super) fn settle(&mut self, id: &str, receipt: &str, action: Action) -> Result<bool> {
        let current = self.get(id)?.filter(|row| row.envelope.receipt.as_deref() == Some(receipt));
        let Some(mut row) = current else { return Ok(false) };
        match row.envelope.settle(action, row.is_woken) {
            Some(to) => self.put(&row, to, self.serial()?).map(|()| true),
            None => self.remove(id),
        }
    }

    pub(super) fn wake(&mut self, id: &str) -> Result<bool> {
        let Some(row) = self.get(id)? else { return Ok(false) };
        if matches!(row.envelope.state, State::Parked | State::Delayed) {
            self.put(&row, Move::DUE, self.serial()?)?;
        } else if row.envelope.receipt.is_some() {
            self.execute("UPDATE messages SET woken = 1 WHERE key = ?", [row.key])?;
        }
        Ok(row.envelope.state != State::Dead)
    }

    pub(super) fn find(&self, id: &str) -> Result<Option<Envelope>> {
        let found = self.get(id)?.map(|row| self.with_body(row)).transpose()?;
        Ok(found.map(|envelope| Envelope { receipt: None, ..envelope }))
    }

    pub(super) fn remove(&self, id: &str) -> Result<bool> {
        Ok(self.execute("DELETE FROM messages WHERE queue = ? AND id = ?", [self.name, id])? > 0)
    }

    pub(super) fn counts(&self) -> Result<Counts> {
        let tally = |state| self.number(TALLY, [self.name, row::name(state)]);
        let hidden = |state| -> Result<u64> {
            let lapsed = self.number(LAPSED, (self.name, row::name(state), self.now))?;
            Ok(tally(state)?.abs_diff(lapsed))
        };
        let delayed = hidden(State::Delayed)?;
        let in_flight = hidden(State::InFlight)?;
        let parked = hidden(State::Parked)?;
        let live = self.number(LIVE, [self.name])?.unsigned_abs();
        let pending = live.saturating_sub(delayed + in_flight + parked);
        Ok(Counts { pending, delayed, in_flight, parked, dead: tally(State::Dead)?.unsigned_abs() })
    }

    pub(super) fn dead_letters(&self, limit: u32) -> Result<Vec<Envelope>> {
        self.rows(DEAD, (self.name, limit))?.into_iter().map(|row| self.with_body(row)).collect()
    }

    pub(super) fn parked(&self) -> Result<Vec<String>> {
        let rows = self.rows(PARKED, (self.name, self.now))?;
        Ok(rows.into_iter().map(|row| row.envelope.id).collect())
    }

    pub(super) fn redrive(&mut self, id: &str) -> Result<bool> {
        let dead = self.get(id)?.filter(|row| row.envelope.state == State::Dead);
        let Some(mut row) = dead else { return Ok(false) };
        row.envelope.attempts = 0;
        self.put(&row, Move::DUE, self.serial()?).map(|()| true)
    }

    pub(super) fn purge(&self) -> Result<u64> {
        let sql = "DELETE FROM messages WHERE queue = ? AND state != 'dead'";
        Ok(self.execute(sql, [self.name])? as u64)
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;
    use wink_journal::SqliteStore;

    use super::*;

    /// The steps of SQLite's machine that a send, a receive, a count and a list take, in a queue
    /// that has `each` messages in each state.
    async fn steps(each: u32) -> [i32; 5] {
        let folder = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(folder.path().join("db")).unwrap();
        let fill = "WITH RECURSIVE n (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < ?)
                    INSERT INTO messages (queue, id, state, due, serial, sent_at)
                    SELECT 'q', column1 || n, column1, column2, n, 0 FROM n, (VALUES ('pending', 1),
                    ('dead', 0), ('delayed', 1 << 60), ('in_flight', 1 << 60), ('parked', 1 << 60))";
        let steps = store.write_sql(false, move |sql| {
            sql.execute(fill, [each])?;
            sql.execute("INSERT INTO bodies SELECT key, '0' FROM messages WHERE serial < 3", [])?;
            sql.execute("UPDATE serials SET last = 1 << 30", [])?;
            let mut queue = Queue::new(sql, "q", super::row::now());
            let mut letter = Letter::new("q", "new", "0");
            letter.capacity = Some(4 * u64::from(each));
            assert_eq!(queue.send(&letter)?, None);
            assert_eq!(queue.lease(2, Duration::from_hours(1))?.len(), 2);
            assert_eq!(queue.counts()?.pending, u64::from(each) - 2);
            assert_eq!(queue.dead_letters(2)?.len(), 2);
            Ok([DUE, DEAD, LIVE, TALLY, LAPSED]
                .map(|it| sql.prepare_cached(it).unwrap().get_status(StatementStatus::VmStep)))
        });
        steps.await.unwrap()
    }

    #[tokio::test]
    async fn a_long_queue_costs_no_more_than_a_short_one() {
        let short = steps(10).await;
        assert!(!short.contains(&0), "{short:?}");
        assert_eq!(steps(20_000).await, short);
    }
}
