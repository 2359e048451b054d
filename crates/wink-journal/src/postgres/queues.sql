-- The operations of wink-mailbox on the tables of messages.sql. A queue can be empty when a statement is
-- planned and huge a moment later, so the functions forbid sorting where an index has the order.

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
--
-- While no synchronous standby is up, a lease takes effect but is never answered, and so wastes an
-- attempt. So that this happens to a message only once, one whose lease has run out needs a caller that
-- `has_committed` just now. Any other is answered -1, which is such a commit.
CREATE FUNCTION queue_lease(name text, clock bigint, token text, wanted integer, lease bigint, has_committed boolean)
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
    ELSIF NOT has_committed AND EXISTS (SELECT FROM messages WHERE ctid = ANY (tuples) AND receipt IS NOT NULL) THEN
        RETURN -1;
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
