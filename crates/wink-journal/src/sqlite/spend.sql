-- What agents spend in a day, and what runs can be found by. The first release ignores these tables.

CREATE TABLE spend_entries (
    day INTEGER NOT NULL,
    agent TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    run TEXT NOT NULL,
    records INTEGER NOT NULL,
    figures TEXT NOT NULL,
    PRIMARY KEY (day, agent, started_at, run)
) STRICT, WITHOUT ROWID;

-- `figures` is NULL until there is an entry. `reserved` sums `reservations`, in 16 big-endian bytes.
CREATE TABLE spend_totals (
    day INTEGER NOT NULL,
    agent TEXT NOT NULL,
    figures TEXT,
    reserved BLOB,
    PRIMARY KEY (day, agent)
) STRICT, WITHOUT ROWID;

CREATE TABLE reservations (
    day INTEGER NOT NULL,
    agent TEXT NOT NULL,
    run TEXT NOT NULL,
    amount INTEGER NOT NULL,
    PRIMARY KEY (day, agent, run)
) STRICT, WITHOUT ROWID;

CREATE TABLE headings (key INTEGER PRIMARY KEY, agent TEXT NOT NULL, started_at INTEGER NOT NULL) STRICT;
CREATE INDEX headings_by_agent ON headings (agent);

-- Bounds on the keys of the runs that started in each hour since 1970. Lists go by key, so an index
-- of times would have to sort all that it finds.
CREATE TABLE heading_hours (hour INTEGER PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL) STRICT;
CREATE TRIGGER heading_added AFTER INSERT ON headings BEGIN
    INSERT INTO heading_hours VALUES (new.started_at / 3600000, new.key, new.key)
    ON CONFLICT DO UPDATE SET first = min(first, new.key), last = max(last, new.key);
END;

-- The runs with more records than were `counted`. A run that the first release is writing stays
-- here, since it grows without entries.
CREATE TABLE uncounted (key INTEGER PRIMARY KEY, counted INTEGER NOT NULL DEFAULT -1) STRICT;
INSERT INTO uncounted (key) SELECT key FROM runs WHERE id IS NOT NULL;

-- The name of a handle that writes entries ends in `-sums`.
CREATE TRIGGER run_added AFTER INSERT ON runs WHEN new.holder NOT GLOB '*-sums' BEGIN
    REPLACE INTO uncounted (key) VALUES (new.key);
END;
CREATE TRIGGER hold_changed AFTER UPDATE OF held ON runs WHEN new.holder NOT GLOB '*-sums' BEGIN
    REPLACE INTO uncounted (key) VALUES (new.key);
END;
CREATE TRIGGER run_deleted AFTER UPDATE OF id ON runs BEGIN
    DELETE FROM uncounted WHERE key = new.key;
    DELETE FROM headings WHERE key = new.key;
END;
