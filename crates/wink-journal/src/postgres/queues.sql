-- The queues of wink-mailbox. Each operation is one call of a function, so no lock is ever held while
-- the server waits for a client. Times are microseconds since 1970. A `clock` replaces the server's,
-- for tests. A `token` is the same for each attempt at one call, and is never used for another.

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
    -- The tokens of the calls that sent it and that last used up a receipt.
    sent_by text,
    settled_by text,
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

-- The last hour's answers to calls that would answer differently if they were repeated.
CREATE TABLE queue_answers (
    token text COLLATE "C" PRIMARY KEY,
    answer bigint NOT NULL,
    given_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX queue_answers_by_age ON queue_answers (given_at);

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

CREATE FUNCTION queue_tally_statement() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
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

-- The longest that a receiver sleeps before it looks again.
CREATE FUNCTION queue_horizon() RETURNS bigint LANGUAGE sql IMMUTABLE AS 'SELECT 10000000::bigint';

-- Wakes the receivers of a queue that has a message due in `delay`, unless they will look by then
-- anyway. Commits that notify take turns across the whole server, so receives and acks never do.
CREATE FUNCTION queue_notify(name text, delay bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF delay < queue_horizon() THEN
        PERFORM pg_notify(current_schema(), 'queue:' || name);
    END IF;
END $$;

-- It always writes, so its commit waits for the replicas. They then also have whatever an earlier
-- attempt left on this server alone.
CREATE FUNCTION queue_remember(call text, given bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM queue_answers WHERE token = ANY (ARRAY(
        SELECT token FROM queue_answers WHERE given_at < now() - interval '1 hour'
        ORDER BY given_at LIMIT 100 FOR UPDATE SKIP LOCKED
    ));
    INSERT INTO queue_answers (token, answer) VALUES (call, given)
    ON CONFLICT (token) DO UPDATE SET answer = given;
    RETURN given;
END $$;

-- Sends letters of different ids. Answers for each: true if it was added, false if its id is taken,
-- and null if the queue is full.
CREATE FUNCTION queue_send(
    name text, clock bigint, call text,
    ids text[], bodies bytea[], replies_to text[], delays bigint[], capacities bigint[]
) RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE
    answers boolean[] := array_fill(true, ARRAY[cardinality(ids)]);
    live bigint;
    at bigint;
    added text[];
    soonest bigint;
BEGIN
    IF cardinality(array_remove(capacities, NULL)) > 0 THEN
        PERFORM pg_advisory_xact_lock(hashtextextended(current_schema() || ' capacity ' || name, 0));
        SELECT coalesce(sum(count), 0) INTO live FROM message_tallies WHERE queue = name AND state <> 'dead';
        FOR n IN 1..cardinality(ids) LOOP
            CONTINUE WHEN EXISTS (SELECT FROM messages WHERE id = ids[n] AND queue = name);
            IF live >= capacities[n] THEN answers[n] := NULL; ELSE live := live + 1; END IF;
        END LOOP;
    END IF;

    at := queue_now(clock);
    -- In the order of their ids, so that groups which share some cannot deadlock.
    WITH letters AS MATERIALIZED (
        SELECT *, nextval('message_serials') AS serial
        FROM unnest(ids, bodies, replies_to, delays, answers) AS l (id, body, reply_to, delay, fits)
        WHERE fits
    ), inserted AS (
        INSERT INTO messages (id, queue, state, due, serial, sent_at, sent_by, reply_to, body)
        SELECT id, name, queue_state('delayed', delay), at + delay, serial, at, call, reply_to, body
        FROM letters ORDER BY id COLLATE "C"
        ON CONFLICT DO NOTHING RETURNING id, due
    )
    SELECT coalesce(array_agg(id), '{}'), min(due) - at INTO added, soonest FROM inserted;
    PERFORM queue_notify(name, soonest);

    IF cardinality(added) < cardinality(array_remove(answers, NULL)) THEN
        FOR n IN 1..cardinality(ids) LOOP
            CONTINUE WHEN answers[n] IS NULL OR ids[n] = ANY (added);
            answers[n] := EXISTS (SELECT FROM messages WHERE id = ids[n] AND queue = name AND sent_by = call);
        END LOOP;
        PERFORM queue_remember(call, 0);
    END IF;
    RETURN answers;
END $$;

-- Leases up to `wanted` messages. If there is none, its one row says how long to `wait`.
CREATE FUNCTION queue_receive(name text, clock bigint, call text, is_retry boolean, wanted integer, lease bigint)
RETURNS TABLE (message messages, wait bigint) LANGUAGE plpgsql AS $$
DECLARE
    ids text[] := '{}';
    serials bigint[];
    counted integer := 0;
    at bigint;
BEGIN
    -- An earlier attempt may still be running.
    PERFORM pg_advisory_xact_lock(hashtextextended(call, 0));
    at := queue_now(clock);
    IF is_retry THEN
        ids := ARRAY(
            SELECT m.id FROM queue_scan(name, 'in_flight', at + lease) s, LATERAL (
                SELECT id FROM messages
                WHERE id = s.id AND queue = name AND starts_with(receipt, call) FOR UPDATE SKIP LOCKED
            ) m ORDER BY s.due, s.serial
        );
    END IF;
    IF cardinality(ids) = 0 THEN
        counted := 1;
        ids := ARRAY(
            SELECT m.id FROM queue_scan_live(name, at) s, LATERAL (
                SELECT id FROM messages
                WHERE id = s.id AND queue = name AND serial = s.serial FOR UPDATE SKIP LOCKED
            ) m ORDER BY s.due, s.serial LIMIT wanted
        );
    END IF;
    IF cardinality(ids) = 0 THEN
        RETURN QUERY SELECT NULL::messages, coalesce((
            SELECT greatest(due - at, 0) FROM queue_scan_live(name, at + queue_horizon())
            ORDER BY due, serial LIMIT 1
        ), queue_horizon());
        RETURN;
    END IF;

    serials := ARRAY(SELECT nextval('message_serials') FROM unnest(ids));
    RETURN QUERY WITH leased AS (
        UPDATE messages m SET
            state = queue_state('in_flight', lease), due = at + lease,
            serial = serials[array_position(ids, id)], receipt = call || '.' || array_position(ids, id),
            deliveries = deliveries + counted, attempts = attempts + counted,
            is_woken = is_woken AND counted = 0
        WHERE id = ANY (ids) AND queue = name RETURNING m
    )
    SELECT m, NULL::bigint FROM leased ORDER BY (m).serial;
END $$;

-- Settles deliveries of different ids. Answers for each whether it is done, now or by an earlier attempt.
-- `progress` is an extension that also resets the attempts.
CREATE FUNCTION queue_settle(
    name text, clock bigint, call text, is_retry boolean,
    ids text[], receipts text[], actions text[], delays bigint[], errors bytea[]
) RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE
    answers boolean[] := array_fill(false, ARRAY[cardinality(ids)]);
    acked text[] := '{}';
    kept text[] := '{}';
    changes messages[] := '{}';
    m messages;
    at bigint := queue_now(clock);
    soonest bigint;
    delay bigint;
    n integer;
BEGIN
    -- In the order of their ids, so that groups which share some cannot deadlock.
    FOR n IN SELECT place FROM unnest(ids) WITH ORDINALITY AS i (id, place) ORDER BY id COLLATE "C" LOOP
        SELECT state, due, attempts, is_woken, receipt, settled_by
        INTO m.state, m.due, m.attempts, m.is_woken, m.receipt, m.settled_by
        FROM messages WHERE id = ids[n] AND queue = name FOR UPDATE;
        IF m.receipt IS DISTINCT FROM receipts[n] THEN
            answers[n] := is_retry AND coalesce(m.settled_by = call OR NOT FOUND AND actions[n] = 'ack', false);
            CONTINUE;
        END IF;
        answers[n] := true;
        IF actions[n] = 'ack' THEN
            acked := acked || ids[n];
            CONTINUE;
        END IF;

        delay := CASE WHEN actions[n] = 'park' AND m.is_woken THEN 0 ELSE delays[n] END;
        m.state := queue_state(CASE actions[n]
            WHEN 'nack' THEN 'delayed' WHEN 'release' THEN 'delayed'
            WHEN 'park' THEN 'parked' WHEN 'bury' THEN 'dead' ELSE 'in_flight' END, delay);
        m.attempts := CASE actions[n]
            WHEN 'progress' THEN 1 WHEN 'release' THEN m.attempts - 1 WHEN 'park' THEN 0 ELSE m.attempts END;
        IF actions[n] NOT IN ('extend', 'progress') THEN
            m.receipt := NULL;
            m.is_woken := false;
            m.settled_by := call;
        END IF;
        IF m.state <> 'dead' AND at + delay < m.due THEN
            soonest := least(soonest, delay);
        END IF;
        m.due := at + delay;
        m.serial := n;
        m.error := errors[n];
        kept := kept || ids[n];
        changes := changes || m;
    END LOOP;

    IF cardinality(acked) > 0 THEN
        DELETE FROM messages WHERE id = ANY (acked) AND queue = name;
    END IF;
    IF cardinality(kept) > 0 THEN
        DECLARE
            serials bigint[] := ARRAY(SELECT nextval('message_serials') FROM unnest(ids));
        BEGIN
            UPDATE messages stored SET (state, due, serial, attempts, is_woken, receipt, settled_by, error) = (
                SELECT c.state, c.due, serials[c.serial], c.attempts, c.is_woken, c.receipt, c.settled_by,
                    coalesce(c.error, stored.error)
                FROM unnest(ARRAY[changes[array_position(kept, stored.id)]]) c
            ) WHERE id = ANY (kept) AND queue = name;
        END;
        PERFORM queue_notify(name, soonest);
    END IF;
    RETURN answers;
END $$;

-- Wakes, redrives or removes a message, or purges the queue. Answers how many messages that concerned.
CREATE FUNCTION queue_change(name text, clock bigint, call text, operation text, target text)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    concerned bigint;
    m record;
    at bigint := queue_now(clock);
BEGIN
    -- An earlier attempt may still be running.
    PERFORM pg_advisory_xact_lock(hashtextextended(call, 0));
    SELECT answer INTO concerned FROM queue_answers WHERE token = call;
    IF FOUND THEN
        RETURN queue_remember(call, concerned);
    END IF;

    IF operation = 'purge' THEN
        DELETE FROM messages WHERE queue = name AND state <> 'dead' AND due IS NOT NULL;
        GET DIAGNOSTICS concerned = ROW_COUNT;
        RETURN queue_remember(call, concerned);
    END IF;

    SELECT state, due, receipt INTO m FROM messages WHERE id = target AND queue = name FOR UPDATE;
    IF NOT FOUND OR operation = 'wake' AND m.state = 'dead' OR operation = 'redrive' AND m.state <> 'dead' THEN
        RETURN 0;
    ELSIF operation = 'remove' THEN
        DELETE FROM messages WHERE id = target AND queue = name;
    ELSIF m.receipt IS NOT NULL THEN
        UPDATE messages SET is_woken = true WHERE id = target AND queue = name;
    ELSIF m.state = 'dead' OR m.state <> 'pending' AND m.due > at THEN
        UPDATE messages SET
            state = 'pending', due = at, serial = DEFAULT,
            attempts = CASE WHEN state = 'dead' THEN 0 ELSE attempts END
        WHERE id = target AND queue = name;
        PERFORM queue_notify(name, 0);
    END IF;
    RETURN queue_remember(call, 1);
END $$;

CREATE FUNCTION queue_find(name text, clock bigint, target text)
RETURNS TABLE (message messages, at bigint) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT m, queue_now(clock) FROM messages m WHERE id = target AND queue = name;
END $$;

-- For each stored state, its messages, and how many of them have become pending as time passed.
CREATE FUNCTION queue_counts(name text, clock bigint)
RETURNS TABLE (state text, stored bigint, lapsed bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE
    at bigint := queue_now(clock);
BEGIN
    RETURN QUERY SELECT t.state, sum(t.count)::bigint, CASE WHEN t.state IN ('pending', 'dead') THEN 0
        ELSE (SELECT count(*) FROM queue_scan(name, t.state, at)) END
    FROM message_tallies t WHERE t.queue = name GROUP BY t.state;
END $$;

CREATE FUNCTION queue_dead_letters(name text, wanted bigint)
RETURNS TABLE (message messages) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT (SELECT m FROM messages m WHERE m.id = s.id AND m.queue = name)
    FROM queue_scan(name, 'dead', 9223372036854775807) s ORDER BY s.due, s.serial LIMIT wanted;
END $$;

CREATE FUNCTION queue_parked(name text, clock bigint) RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
DECLARE
    at bigint := queue_now(clock);
BEGIN
    RETURN QUERY SELECT id FROM messages WHERE queue = name AND state = 'parked' AND due > at
    ORDER BY due, serial;
END $$;

CREATE FUNCTION queue_names() RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT queue FROM message_tallies GROUP BY queue HAVING sum(count) > 0;
END $$;

-- A queue can be empty when a statement is planned and huge a moment later. So each is planned
-- once, with nothing to choose but an index scan in the order asked for.
DO $$
DECLARE
    function regprocedure;
BEGIN
    FOR function IN
        SELECT p.oid FROM pg_proc p
        JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
        WHERE n.nspname = current_schema() AND l.lanname = 'plpgsql' AND p.proname IN (
            'queue_tally_statement', 'queue_send', 'queue_receive', 'queue_settle', 'queue_change',
            'queue_find', 'queue_counts', 'queue_dead_letters', 'queue_parked', 'queue_names'
        )
    LOOP
        EXECUTE format(
            'ALTER FUNCTION %s SET search_path = %I SET plan_cache_mode = force_generic_plan SET jit = off '
            'SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off '
            'SET enable_incremental_sort = off SET enable_memoize = off SET max_parallel_workers_per_gather = 0',
            function, current_schema()
        );
    END LOOP;
END $$;
