-- The tables of wink-mailbox's queues, and the tallies that triggers keep of them. Times are microseconds
-- since 1970. A `clock` replaces the server's, for tests.

CREATE SEQUENCE message_serials;

CREATE TABLE messages (
    id text COLLATE "C" NOT NULL,
    queue text COLLATE "C" NOT NULL,
    -- What it is until it is due. After that, all but a dead letter count as pending.
    state text COLLATE "C" NOT NULL DEFAULT 'pending'
        CHECK (state IN ('pending', 'delayed', 'in_flight', 'parked', 'dead')),
    -- When it can be received, or when it died. `serial` breaks ties.
    due bigint NOT NULL,
    serial bigint NOT NULL DEFAULT nextval('message_serials'),
    sent_at bigint NOT NULL,
    deliveries integer NOT NULL DEFAULT 0,
    attempts integer NOT NULL DEFAULT 0,
    -- Whether it has been woken since its receipt was given.
    is_woken boolean NOT NULL DEFAULT false,
    receipt text,
    reply_to text,
    error bytea,
    body bytea NOT NULL,
    PRIMARY KEY (id, queue)
) WITH (
    autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 1000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false
);

-- The condition is always true. It keeps the planner from using this index to look up an id.
CREATE INDEX messages_by_due ON messages (queue, state, due, serial) WHERE due IS NOT NULL;

-- The rows of a queue and state add up to its number of messages, and none of those is due before
-- the least `earliest`. So counting reads no messages, and a scan starts after the dead tuples of
-- those that have left. There is about one row for each writer that is at work at once.
CREATE TABLE message_tallies (
    queue text COLLATE "C" NOT NULL,
    state text COLLATE "C" NOT NULL,
    key bigint NOT NULL DEFAULT nextval('message_serials'),
    count bigint NOT NULL,
    earliest bigint,
    PRIMARY KEY (queue, state, key)
) WITH (
    fillfactor = 50, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000,
    autovacuum_vacuum_cost_delay = 0, vacuum_truncate = false
);

CREATE FUNCTION queue_now(clock bigint) RETURNS bigint LANGUAGE sql AS $$
    SELECT coalesce(clock, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)
$$;

-- What is due at once is stored as pending, so that counting need not visit it.
CREATE FUNCTION queue_state(state text, delay bigint) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN delay = 0 AND state <> 'dead' THEN 'pending' ELSE state END
$$;

-- The messages of one state that are due by `until`, in order. The planner inlines this and the next.
CREATE FUNCTION queue_scan(name text, wanted text, until bigint)
RETURNS TABLE (id text, due bigint, serial bigint) LANGUAGE sql STABLE AS $$
    SELECT m.id, m.due, m.serial FROM messages m
    WHERE m.queue = name AND m.state = wanted AND m.due <= until AND m.due >= (
        SELECT min(t.earliest) FROM message_tallies t WHERE t.queue = name AND t.state = wanted
    )
    ORDER BY m.due, m.serial
$$;

CREATE FUNCTION queue_scan_live(name text, until bigint)
RETURNS TABLE (id text, due bigint, serial bigint) LANGUAGE sql STABLE AS $$
    SELECT * FROM queue_scan(name, 'pending', until)
    UNION ALL SELECT * FROM queue_scan(name, 'delayed', until)
    UNION ALL SELECT * FROM queue_scan(name, 'in_flight', until)
    UNION ALL SELECT * FROM queue_scan(name, 'parked', until)
$$;

-- Adds `change` to a tally. `added` is the least due time of the messages that entered the state.
-- It merges the rows that no other writer has locked, and so waits for nobody.
CREATE FUNCTION queue_tally(name text, wanted text, change bigint, added bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    keys bigint[];
    total bigint;
    first_due bigint;
    at bigint := queue_now(NULL);
BEGIN
    SELECT array_agg(key), coalesce(sum(count), 0) + change, least(min(earliest), added)
    INTO keys, total, first_due
    FROM (SELECT * FROM message_tallies WHERE queue = name AND state = wanted FOR UPDATE SKIP LOCKED) mine;

    IF total = 0 AND NOT EXISTS (
        SELECT FROM message_tallies
        WHERE queue = name AND state = wanted AND key <> ALL (coalesce(keys, '{}'))
    ) THEN
        DELETE FROM message_tallies WHERE queue = name AND state = wanted AND key = ANY (keys);
        RETURN;
    END IF;

    -- Those rows were committed with their messages, so this sees all that they stand for.
    IF change < 0 AND first_due < at THEN
        first_due := coalesce((
            SELECT due FROM messages
            WHERE queue = name AND state = wanted AND due BETWEEN first_due AND at
            ORDER BY due LIMIT 1
        ), at);
    END IF;
    IF keys IS NULL THEN
        INSERT INTO message_tallies (queue, state, count, earliest) VALUES (name, wanted, total, first_due);
        RETURN;
    END IF;
    UPDATE message_tallies SET count = total, earliest = first_due
    WHERE queue = name AND state = wanted AND key = keys[1];
    IF cardinality(keys) > 1 THEN
        DELETE FROM message_tallies WHERE queue = name AND state = wanted AND key = ANY (keys[2:]);
    END IF;
END $$;

CREATE FUNCTION queue_tally_statement() RETURNS trigger LANGUAGE plpgsql
SET search_path = pg_catalog SET enable_sort = off SET jit = off AS $$
BEGIN
    -- An operator's own statement keeps the tallies right too.
    PERFORM set_config('search_path', quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true);
    IF TG_OP <> 'DELETE' THEN
        PERFORM queue_tally(queue, state, count(*), min(due)) FROM entered GROUP BY queue, state;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        PERFORM queue_tally(queue, state, -count(*), NULL) FROM departed GROUP BY queue, state;
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER tally_inserts AFTER INSERT ON messages REFERENCING NEW TABLE AS entered
    FOR EACH STATEMENT EXECUTE FUNCTION queue_tally_statement();
CREATE TRIGGER tally_updates AFTER UPDATE ON messages REFERENCING OLD TABLE AS departed NEW TABLE AS entered
    FOR EACH STATEMENT EXECUTE FUNCTION queue_tally_statement();
CREATE TRIGGER tally_deletes AFTER DELETE ON messages REFERENCING OLD TABLE AS departed
    FOR EACH STATEMENT EXECUTE FUNCTION queue_tally_statement();
