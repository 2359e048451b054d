-- The tables of wink-mailbox's queues. Times are microseconds since 1970.

-- A message has its `state` until it is `due`, and is pending from then on. A dead letter died then.
CREATE TABLE messages (
    key INTEGER PRIMARY KEY,
    queue TEXT NOT NULL,
    id TEXT NOT NULL,
    state TEXT NOT NULL,
    due INTEGER NOT NULL,
    serial INTEGER NOT NULL,
    woken INTEGER NOT NULL DEFAULT 0,
    deliveries INTEGER NOT NULL DEFAULT 0,
    attempts INTEGER NOT NULL DEFAULT 0,
    receipt TEXT,
    sent_at INTEGER NOT NULL,
    reply_to TEXT,
    error TEXT,
    UNIQUE (queue, id)
) STRICT;
CREATE INDEX live_messages ON messages (queue, due, serial) WHERE state != 'dead';
CREATE INDEX hidden_messages ON messages (queue, state, due, serial) WHERE state != 'pending';

-- Apart from `messages`, so that renewing a lease does not write the body again.
CREATE TABLE bodies (key INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;

-- Makes keys and receipts, and breaks ties between messages that are due together.
CREATE TABLE serials (last INTEGER NOT NULL) STRICT;
INSERT INTO serials VALUES (0);

-- The number of rows of `messages`, which the triggers keep. A count of 0 has no row.
CREATE TABLE tallies (
    queue TEXT NOT NULL,
    state TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (queue, state)
) STRICT, WITHOUT ROWID;
CREATE TRIGGER message_added AFTER INSERT ON messages BEGIN
    INSERT INTO tallies VALUES (new.queue, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
END;
CREATE TRIGGER message_moved AFTER UPDATE OF state ON messages WHEN new.state != old.state BEGIN
    INSERT INTO tallies VALUES (new.queue, new.state, 1) ON CONFLICT DO UPDATE SET count = count + 1;
    UPDATE tallies SET count = count - 1 WHERE queue = old.queue AND state = old.state;
END;
CREATE TRIGGER message_deleted AFTER DELETE ON messages BEGIN
    DELETE FROM bodies WHERE key = old.key;
    UPDATE tallies SET count = count - 1 WHERE queue = old.queue AND state = old.state;
END;
CREATE TRIGGER tally_emptied AFTER UPDATE ON tallies WHEN new.count = 0 BEGIN
    DELETE FROM tallies WHERE queue = new.queue AND state = new.state;
END;
