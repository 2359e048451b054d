-- The queues of wink-mailbox. Times are microseconds since 1970. A `clock` replaces the server's, for
-- tests. A queue can be empty when a statement is planned and huge a moment later, so the functions
-- forbid sorting where an index has the order.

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

-- A receiver looks again after at most 10 seconds, so it is woken only for a message that is due
-- sooner. Commits that notify take turns across the whole server, so leases and acks never do.
CREATE FUNCTION queue_notify(name text, delay bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF delay < 10000000 THEN
        PERFORM signal('queue:' || name);
    END IF;
END $$;

-- How long a receiver may sleep.
CREATE FUNCTION queue_wait(name text, clock bigint) RETURNS bigint LANGUAGE plpgsql STABLE
SET enable_sort = off AS $$
DECLARE
    at bigint := queue_now(clock);
BEGIN
    RETURN coalesce((
        SELECT greatest(due - at, 0) FROM queue_scan_live(name, at + 10000000) ORDER BY due, serial LIMIT 1
    ), 10000000);
END $$;

-- Answers for each letter: true if it was added, false if its id is taken, and null if its queue is full.
CREATE FUNCTION queue_send(
    clock bigint, queues text[], ids text[], bodies bytea[], replies_to text[], delays bigint[], capacities bigint[]
) RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE
    answers boolean[] := array_fill(false, ARRAY[cardinality(ids)]);
    serials bigint[];
    name text;
    live bigint;
    admitted text[];
    added record;
    n integer;
    at bigint;
BEGIN
    -- Locks are taken in the order of names, so that groups which share some cannot deadlock.
    FOR name IN
        SELECT DISTINCT queue FROM unnest(queues, capacities) l (queue, capacity)
        WHERE capacity IS NOT NULL ORDER BY queue
    LOOP
        PERFORM pg_advisory_xact_lock('messages'::regclass::oid::integer, hashtext(name));
        SELECT coalesce(sum(count), 0) INTO live FROM message_tallies WHERE queue = name AND state <> 'dead';
        admitted := '{}';
        FOREACH n IN ARRAY array_positions(queues, name) LOOP
            CONTINUE WHEN ids[n] = ANY (admitted);
            IF EXISTS (SELECT FROM messages WHERE id = ids[n] AND queue = name) THEN
                -- It must not be added uncounted, should the other be acknowledged meanwhile.
                delays[n] := NULL;
            ELSIF live + cardinality(admitted) >= capacities[n] THEN
                delays[n] := NULL;
                answers[n] := NULL;
            ELSE
                admitted := admitted || ids[n];
            END IF;
        END LOOP;
    END LOOP;

    at := queue_now(clock);
    serials := ARRAY(SELECT nextval('message_serials') FROM unnest(ids));
    FOR added IN WITH inserted AS (
        INSERT INTO messages (id, queue, state, due, serial, sent_at, reply_to, body)
        SELECT id, queue, queue_state('delayed', delay), at + delay, serial, at, reply_to, body
        FROM unnest(queues, ids, bodies, replies_to, delays, serials) l (queue, id, body, reply_to, delay, serial)
        WHERE delay IS NOT NULL ORDER BY queue, id, serial
        ON CONFLICT DO NOTHING RETURNING queue, due, serial
    ) SELECT queue, min(due) - at AS delay, array_agg(array_position(serials, serial)) AS places
      FROM inserted GROUP BY queue
    LOOP
        FOREACH n IN ARRAY added.places LOOP
            answers[n] := true;
        END LOOP;
        PERFORM queue_notify(added.queue, added.delay);
    END LOOP;
    RETURN answers;
END $$;

-- Leases up to `wanted` messages, under receipts that begin with `token`. Answers when the leases end,
-- or null if nothing is due.
CREATE FUNCTION queue_lease(name text, clock bigint, token text, wanted integer, lease bigint)
RETURNS bigint LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    at bigint := queue_now(clock);
    tuples tid[] := ARRAY(
        SELECT m.ctid FROM queue_scan_live(name, at) s, LATERAL (
            SELECT ctid FROM messages WHERE id = s.id AND queue = name AND serial = s.serial
            FOR UPDATE SKIP LOCKED
        ) m ORDER BY s.due, s.serial LIMIT wanted
    );
    serials bigint[];
BEGIN
    IF cardinality(tuples) = 0 THEN
        RETURN NULL;
    END IF;
    serials := ARRAY(SELECT nextval('message_serials') FROM unnest(tuples));
    UPDATE messages SET
        state = queue_state('in_flight', lease), due = at + lease, serial = serials[array_position(tuples, ctid)],
        receipt = token || array_position(tuples, ctid), is_woken = false,
        deliveries = deliveries + 1, attempts = attempts + 1
    WHERE ctid = ANY (tuples);
    RETURN at + lease;
END $$;

-- What `queue_lease` leased. Bodies are read once it has committed, since a client that stopped
-- reading them would otherwise keep its locks.
CREATE FUNCTION queue_leased(name text, token text, lease bigint, ends bigint)
RETURNS SETOF messages LANGUAGE plpgsql STABLE SET enable_sort = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM messages
    WHERE queue = name AND state = queue_state('in_flight', lease) AND due = ends AND starts_with(receipt, token)
    ORDER BY serial;
END $$;

-- Answers for each settlement whether its receipt was good. `progress` is an extension that also
-- resets the attempts.
CREATE FUNCTION queue_settle(
    clock bigint, queues text[], ids text[], receipts text[], actions text[], delays bigint[], errors bytea[]
) RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE
    answers boolean[] := array_fill(false, ARRAY[cardinality(ids)]);
    serials bigint[] := ARRAY(SELECT nextval('message_serials') FROM unnest(ids));
    at bigint := queue_now(clock);
    acked tid[] := '{}';
    kept tid[] := '{}';
    changes messages[] := '{}';
    places integer[];
    tuple tid;
    m messages;
    was_due bigint;
    n integer;
BEGIN
    -- Locks are taken in the order of names, so that groups which share some cannot deadlock.
    <<each_message>>
    FOR places IN
        SELECT array_agg(place ORDER BY place) FROM unnest(queues, ids) WITH ORDINALITY s (queue, id, place)
        GROUP BY queue, id ORDER BY queue, id
    LOOP
        SELECT ctid, due, attempts, is_woken, receipt, error, NULL
        INTO tuple, was_due, m.attempts, m.is_woken, m.receipt, m.error, m.state
        FROM messages WHERE id = ids[places[1]] AND queue = queues[places[1]] FOR UPDATE;
        FOREACH n IN ARRAY places LOOP
            CONTINUE WHEN m.receipt IS DISTINCT FROM receipts[n];
            answers[n] := true;
            IF actions[n] = 'ack' THEN
                acked := acked || tuple;
                CONTINUE each_message;
            END IF;
            m.due := at + CASE WHEN actions[n] = 'park' AND m.is_woken THEN 0 ELSE delays[n] END;
            m.serial := serials[n];
            m.error := coalesce(errors[n], m.error);
            m.state := queue_state(CASE actions[n]
                WHEN 'nack' THEN 'delayed' WHEN 'release' THEN 'delayed'
                WHEN 'park' THEN 'parked' WHEN 'bury' THEN 'dead' ELSE 'in_flight' END, m.due - at);
            m.attempts := CASE actions[n]
                WHEN 'progress' THEN 1 WHEN 'release' THEN m.attempts - 1 WHEN 'park' THEN 0 ELSE m.attempts END;
            IF actions[n] NOT IN ('extend', 'progress') THEN
                m.receipt := NULL;
                m.is_woken := false;
            END IF;
        END LOOP;
        CONTINUE WHEN m.state IS NULL;
        kept := kept || tuple;
        changes := changes || m;
        IF m.state <> 'dead' AND m.due < was_due THEN
            PERFORM queue_notify(queues[places[1]], m.due - at);
        END IF;
    END LOOP;

    IF cardinality(acked) > 0 THEN
        DELETE FROM messages WHERE ctid = ANY (acked);
    END IF;
    IF cardinality(kept) > 0 THEN
        UPDATE messages stored SET (state, due, serial, attempts, is_woken, receipt, error) = (
            SELECT c.state, c.due, c.serial, c.attempts, c.is_woken, c.receipt, c.error
            FROM unnest(ARRAY[changes[array_position(kept, stored.ctid)]]) c
        ) WHERE ctid = ANY (kept);
    END IF;
    RETURN answers;
END $$;

-- Wakes, redrives or removes a message. Answers true, or null if there is no such message.
CREATE FUNCTION queue_change(name text, clock bigint, operation text, target text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    m record;
    at bigint := queue_now(clock);
BEGIN
    SELECT ctid, state, due, receipt INTO m FROM messages WHERE id = target AND queue = name FOR UPDATE;
    IF NOT FOUND OR operation = 'wake' AND m.state = 'dead' OR operation = 'redrive' AND m.state <> 'dead' THEN
        RETURN NULL;
    ELSIF operation = 'remove' THEN
        DELETE FROM messages WHERE ctid = m.ctid;
    ELSIF m.receipt IS NOT NULL THEN
        UPDATE messages SET is_woken = true WHERE ctid = m.ctid;
    ELSIF m.state = 'dead' OR m.state <> 'pending' AND m.due > at THEN
        UPDATE messages SET
            state = 'pending', due = at, serial = DEFAULT,
            attempts = CASE WHEN state = 'dead' THEN 0 ELSE attempts END
        WHERE ctid = m.ctid;
        PERFORM queue_notify(name, 0);
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION queue_purge(name text) RETURNS bigint LANGUAGE sql AS $$
    WITH purged AS (DELETE FROM messages WHERE queue = name AND state <> 'dead' AND due IS NOT NULL RETURNING 1)
    SELECT count(*) FROM purged
$$;

-- For each stored state, its messages, and how many of them have become pending as time passed.
CREATE FUNCTION queue_counts(name text, clock bigint)
RETURNS TABLE (state text, stored bigint, lapsed bigint) LANGUAGE plpgsql STABLE SET enable_sort = off AS $$
DECLARE
    at bigint := queue_now(clock);
BEGIN
    RETURN QUERY SELECT t.state, sum(t.count)::bigint, CASE WHEN t.state IN ('pending', 'dead') THEN 0
        ELSE (SELECT count(*) FROM queue_scan(name, t.state, at)) END
    FROM message_tallies t WHERE t.queue = name GROUP BY t.state;
END $$;

CREATE FUNCTION queue_dead_letters(name text, wanted bigint)
RETURNS SETOF messages LANGUAGE plpgsql STABLE SET enable_sort = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM messages WHERE queue = name AND state = 'dead' AND due >= (
        SELECT min(earliest) FROM message_tallies WHERE queue = name AND state = 'dead'
    ) ORDER BY due, serial LIMIT wanted;
END $$;

CREATE FUNCTION queue_parked(name text, clock bigint)
RETURNS SETOF text LANGUAGE sql STABLE SET enable_sort = off AS $$
    SELECT id FROM messages WHERE queue = name AND state = 'parked' AND due > (SELECT queue_now(clock))
    ORDER BY due, serial
$$;
