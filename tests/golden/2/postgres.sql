--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: wink; Type: SCHEMA; Schema: -; Owner: wink
--

CREATE SCHEMA wink;


ALTER SCHEMA wink OWNER TO wink;

--
-- Name: add_blob(bigint, bigint, bytea, bytea); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.add_blob(_run bigint, _seq bigint, _digest bytea, _bytes bytea) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO run_blobs VALUES (_run, _seq, _digest) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    LOOP
        PERFORM FROM blobs WHERE digest = _digest FOR KEY SHARE;
        EXIT WHEN FOUND;
        INSERT INTO blobs VALUES (_digest, _bytes) ON CONFLICT DO NOTHING;
        EXIT WHEN FOUND;
    END LOOP;
END $$;


ALTER FUNCTION wink.add_blob(_run bigint, _seq bigint, _digest bytea, _bytes bytea) OWNER TO wink;

--
-- Name: change_runs(bigint, text[], text[], bigint[], bigint[], bigint[], boolean[], text[], text[], text[], bigint[], boolean[], integer[], bigint[], bigint[], integer[], integer[], boolean[], text[], text[], integer[], bytea[], bytea[], integer[], text[], text[], bigint[]); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.change_runs(_handle bigint, _actions text[], _ids text[], _epochs bigint[], _seqs bigint[], _lengths bigint[], _releases boolean[], _summaries text[], _parents text[], _agents text[], _starts bigint[], _uncounted boolean[], _record_owners integer[], _record_seqs bigint[], _times bigint[], _versions integer[], _checksums integer[], _required boolean[], _kinds text[], _bodies text[], _blob_owners integer[], _digests bytea[], _blobs bytea[], _entry_owners integer[], _entry_runs text[], _entry_agents text[], _entry_numbers bigint[]) RETURNS bigint[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    outcomes bigint[] := array_fill(0::bigint, ARRAY[cardinality(_ids)]);
    -- The run of each append that is accepted.
    keys bigint[] := outcomes;
    it record;
    found_key bigint;
    found_base bigint;
BEGIN
    FOR it IN
        SELECT * FROM (
            SELECT *, CASE action WHEN 'create' THEN nextval('run_keys') END AS new_key
            FROM unnest(_actions, _ids, _summaries) WITH ORDINALITY AS c (action, id, summary, n)
        ) AS changes ORDER BY id COLLATE "C"
    LOOP
        CASE it.action
        WHEN 'extend' THEN
            UPDATE runs SET length = _lengths[it.n], held = held AND NOT _releases[it.n],
                summary = coalesce(it.summary, summary)
            WHERE id = it.id AND epoch = _epochs[it.n] AND length = _seqs[it.n] AND holder = _handle
            RETURNING key INTO found_key;
            IF FOUND THEN
                keys[it.n] := found_key;
            ELSE
                outcomes[it.n] := coalesce((SELECT -3 FROM runs WHERE id = it.id), -1);
            END IF;
        WHEN 'create' THEN
            found_base := NULL;
            IF _seqs[it.n] > 0 THEN
                found_base := fork_base(_parents[it.n], _seqs[it.n]);
            END IF;
            IF found_base < 0 THEN
                outcomes[it.n] := coalesce((SELECT -2::bigint FROM runs WHERE id = it.id), found_base);
                CONTINUE;
            END IF;
            INSERT INTO runs VALUES (
                it.new_key, found_base, _seqs[it.n], _lengths[it.n], _epochs[it.n], _handle,
                _starts[it.n], NOT _releases[it.n], _uncounted[it.n], it.id, _parents[it.n],
                _agents[it.n], it.summary
            ) ON CONFLICT (id) DO NOTHING;
            IF FOUND THEN
                keys[it.n] := it.new_key;
            ELSE
                outcomes[it.n] := -2;
            END IF;
        WHEN 'release' THEN
            UPDATE runs SET held = false
            WHERE id = it.id AND epoch = _epochs[it.n] AND holder = _handle AND held;
        WHEN 'claim', 'take over' THEN
            outcomes[it.n] := claim_run(_handle, it.id, _seqs[it.n], it.action = 'take over');
        WHEN 'withdraw' THEN
            -- The claim may not have committed yet.
            PERFORM FROM runs WHERE id = it.id FOR NO KEY UPDATE;
            UPDATE runs SET held = false
            WHERE id = it.id AND claim = _seqs[it.n] AND holder = _handle AND held;
        END CASE;
    END LOOP;

    INSERT INTO records
    SELECT keys[owner], seq, at, version, checksum, required, kind, body
    FROM unnest(_record_owners, _record_seqs, _times, _versions, _checksums, _required, _kinds, _bodies)
        AS r (owner, seq, at, version, checksum, required, kind, body)
    WHERE keys[owner] > 0;
    IF cardinality(_digests) > 0 THEN
        -- They come in the order of their digests.
        PERFORM add_blob(keys[owner], _seqs[owner], digest, bytes)
        FROM unnest(_blob_owners, _digests, _blobs) AS b (owner, digest, bytes) WHERE keys[owner] > 0;
    END IF;
    IF cardinality(_entry_owners) > 0 THEN
        PERFORM put_entries(_handle, keys, _entry_owners, _entry_runs, _entry_agents, _entry_numbers);
    END IF;
    RETURN outcomes;
END $$;


ALTER FUNCTION wink.change_runs(_handle bigint, _actions text[], _ids text[], _epochs bigint[], _seqs bigint[], _lengths bigint[], _releases boolean[], _summaries text[], _parents text[], _agents text[], _starts bigint[], _uncounted boolean[], _record_owners integer[], _record_seqs bigint[], _times bigint[], _versions integer[], _checksums integer[], _required boolean[], _kinds text[], _bodies text[], _blob_owners integer[], _digests bytea[], _blobs bytea[], _entry_owners integer[], _entry_runs text[], _entry_agents text[], _entry_numbers bigint[]) OWNER TO wink;

--
-- Name: claim_run(bigint, text, bigint, boolean); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.claim_run(_handle bigint, _id text, _claim bigint, _takes_over boolean) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    it record;
BEGIN
    SELECT key, held, holder, (epoch + 1) % 4294967296 AS epoch INTO it FROM runs WHERE id = _id
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN -1;
    ELSIF it.held AND NOT _takes_over AND is_alive(it.holder) THEN
        RETURN -4;
    ELSIF it.held THEN
        PERFORM pg_notify('wink_' || it.holder, _id);
    END IF;
    UPDATE runs SET epoch = it.epoch, holder = _handle, claim = _claim, held = true WHERE key = it.key;
    RETURN it.epoch;
END $$;


ALTER FUNCTION wink.claim_run(_handle bigint, _id text, _claim bigint, _takes_over boolean) OWNER TO wink;

--
-- Name: clear_reservations(bigint, integer); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.clear_reservations(_day bigint, _most integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    first_kept bigint := least(_day, floor(date_part('epoch', now()) / 86400)) - 7;
    account record;
BEGIN
    FOR account IN
        SELECT day, agent FROM reservation_totals WHERE day < first_kept LIMIT _most FOR UPDATE SKIP LOCKED
    LOOP
        DELETE FROM reservations WHERE day = account.day AND agent = account.agent;
        DELETE FROM reservation_totals WHERE day = account.day AND agent = account.agent;
    END LOOP;
END $$;


ALTER FUNCTION wink.clear_reservations(_day bigint, _most integer) OWNER TO wink;

--
-- Name: commit_durably(); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.commit_durably() RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    level text := current_setting('synchronous_commit');
BEGIN
    IF current_setting('wink.durability', true) = 'unchecked' THEN
        RETURN;
    END IF;
    IF current_setting('fsync') = 'off' OR current_setting('full_page_writes') = 'off' THEN
        RAISE 'the server can lose writes that it has acknowledged: set `% = on`, or add '
            '`durability=unchecked` to the URL if its storage makes that safe',
            CASE current_setting('fsync') WHEN 'off' THEN 'fsync' ELSE 'full_page_writes' END
            USING ERRCODE = 'WK002';
    END IF;
    level := set_config(
        'synchronous_commit', CASE level WHEN 'remote_apply' THEN level ELSE 'on' END, true);
END $$;


ALTER FUNCTION wink.commit_durably() OWNER TO wink;

--
-- Name: count_run(bigint, text, text, bigint, integer[], text[], text[], bigint[]); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.count_run(_handle bigint, _id text, _agent text, _started_at bigint, _owners integer[], _runs text[], _agents text[], _numbers bigint[]) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE runs SET is_uncounted = false, agent = coalesce(_agent, agent),
        started_at = coalesce(_started_at, started_at)
    WHERE id = _id AND is_uncounted IS NOT FALSE;
    PERFORM put_entries(_handle, '{1}', _owners, _runs, _agents, _numbers);
    RETURN true;
END $$;


ALTER FUNCTION wink.count_run(_handle bigint, _id text, _agent text, _started_at bigint, _owners integer[], _runs text[], _agents text[], _numbers bigint[]) OWNER TO wink;

--
-- Name: delete_run(text); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.delete_run(_id text) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    it record;
    next_key bigint;
    next_base bigint;
    needed bigint;
    loose bytea[] := '{}';
    candidate bytea;
BEGIN
    -- One at a time, or two could each leave behind what they share.
    PERFORM pg_advisory_xact_lock('runs'::regclass::integer, 0);
    SELECT key, held, holder INTO it FROM runs WHERE id = _id FOR UPDATE;
    IF NOT FOUND THEN
        RETURN -1;
    ELSIF it.held AND is_alive(it.holder) THEN
        RETURN -4;
    END IF;
    UPDATE runs SET id = NULL, parent = NULL, agent = NULL, started_at = NULL, summary = NULL,
        held = false, is_uncounted = false
    WHERE key = it.key;

    next_key := it.key;
    WHILE next_key IS NOT NULL LOOP
        SELECT base INTO next_base FROM runs WHERE key = next_key AND coalesce(id, '') = '';
        EXIT WHEN NOT FOUND;
        needed := coalesce((SELECT start FROM runs WHERE base = next_key ORDER BY start DESC LIMIT 1), 0);
        DELETE FROM records WHERE run = next_key AND seq >= needed;
        WITH gone AS (DELETE FROM run_blobs WHERE run = next_key AND seq >= needed RETURNING digest)
        SELECT loose || array_agg(digest) INTO loose FROM gone;
        EXIT WHEN needed > 0;
        DELETE FROM runs WHERE key = next_key;
        next_key := next_base;
    END LOOP;

    FOR candidate IN SELECT DISTINCT unnest(loose) ORDER BY 1 LOOP
        CONTINUE WHEN EXISTS (SELECT FROM run_blobs WHERE substr(digest, 1) = candidate);
        -- An append may be about to use it, so wait for that and look again.
        PERFORM FROM blobs WHERE digest = candidate FOR UPDATE;
        CONTINUE WHEN EXISTS (SELECT FROM run_blobs WHERE substr(digest, 1) = candidate);
        DELETE FROM blobs WHERE digest = candidate;
    END LOOP;
    RETURN 0;
END $$;


ALTER FUNCTION wink.delete_run(_id text) OWNER TO wink;

--
-- Name: fork_base(text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.fork_base(_parent text, _length bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    it record;
BEGIN
    SELECT key, start, length INTO it FROM runs WHERE id = _parent FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN -5;
    ELSIF it.length < _length THEN
        RETURN -6 - it.length;
    ELSIF it.start < _length THEN
        RETURN it.key;
    END IF;
    RETURN coalesce((SELECT max(key) FROM segments(_parent) WHERE start < _length AND _length <= stop), -5);
END $$;


ALTER FUNCTION wink.fork_base(_parent text, _length bigint) OWNER TO wink;

--
-- Name: is_alive(bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.is_alive(_handle bigint) RETURNS boolean
    LANGUAGE sql
    AS $$
    SELECT CASE WHEN pg_is_in_recovery() THEN true
                WHEN pg_try_advisory_lock_shared(_handle) THEN NOT pg_advisory_unlock_shared(_handle)
                ELSE true END
$$;


ALTER FUNCTION wink.is_alive(_handle bigint) OWNER TO wink;

--
-- Name: place(bigint, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.place(_started_at bigint, _key bigint) RETURNS point
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT pg_catalog.point(_started_at, _key * 4294967296::float8)
$$;


ALTER FUNCTION wink.place(_started_at bigint, _key bigint) OWNER TO wink;

--
-- Name: put_entries(bigint, bigint[], integer[], text[], text[], bigint[]); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.put_entries(_handle bigint, _accepted bigint[], _owners integer[], _runs text[], _agents text[], _numbers bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    WITH changed AS (
        INSERT INTO spend_entries AS e (day, agent, run, started_at, records, figures)
        SELECT _numbers[n * 13 - 12], agent COLLATE "C", run COLLATE "C", _numbers[n * 13 - 11],
            _numbers[n * 13 - 10], _numbers[n * 13 - 9 : n * 13]
        FROM unnest(_owners, _runs, _agents) WITH ORDINALITY AS given (owner, run, agent, n)
        WHERE _accepted[owner] > 0 ORDER BY 1, 2, 3, 4
        ON CONFLICT (day, agent, run, started_at) DO UPDATE
        SET records = excluded.records, figures = excluded.figures, replaced = e.figures
        WHERE e.records <= excluded.records
        RETURNING day, agent, figures, replaced
    )
    INSERT INTO spend_totals AS t
    SELECT day, agent, _handle % 64,
        sum(figures[1] - replaced[1]),
        sum(figures[2] - replaced[2]),
        sum(figures[3] - replaced[3]),
        sum(figures[4] - replaced[4]),
        sum(figures[5] - replaced[5]),
        sum(figures[6] - replaced[6]),
        sum(figures[7] - replaced[7]),
        sum(figures[8] - replaced[8]),
        sum(figures[9] - replaced[9]),
        sum(figures[10] - replaced[10])
    FROM changed GROUP BY day, agent ORDER BY day, agent
    ON CONFLICT (day, agent, shard) DO UPDATE SET
        cost = t.cost + excluded.cost,
        delegated_cost = t.delegated_cost + excluded.delegated_cost,
        unpriced_replies = t.unpriced_replies + excluded.unpriced_replies,
        input_tokens = t.input_tokens + excluded.input_tokens,
        output_tokens = t.output_tokens + excluded.output_tokens,
        started = t.started + excluded.started,
        completed = t.completed + excluded.completed,
        failed = t.failed + excluded.failed,
        stopped = t.stopped + excluded.stopped,
        cancelled = t.cancelled + excluded.cancelled;
END $$;


ALTER FUNCTION wink.put_entries(_handle bigint, _accepted bigint[], _owners integer[], _runs text[], _agents text[], _numbers bigint[]) OWNER TO wink;

--
-- Name: queue_change(text, bigint, text, text); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_change(name text, clock bigint, operation text, target text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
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


ALTER FUNCTION wink.queue_change(name text, clock bigint, operation text, target text) OWNER TO wink;

--
-- Name: queue_counts(text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_counts(name text, clock bigint) RETURNS TABLE(state text, stored bigint, lapsed bigint)
    LANGUAGE plpgsql STABLE
    SET enable_sort TO 'off'
    AS $$
DECLARE
    at bigint := queue_now(clock);
BEGIN
    RETURN QUERY SELECT t.state, sum(t.count)::bigint, CASE WHEN t.state IN ('pending', 'dead') THEN 0
        ELSE (SELECT count(*) FROM queue_scan(name, t.state, at)) END
    FROM message_tallies t WHERE t.queue = name GROUP BY t.state;
END $$;


ALTER FUNCTION wink.queue_counts(name text, clock bigint) OWNER TO wink;

--
-- Name: message_serials; Type: SEQUENCE; Schema: wink; Owner: wink
--

CREATE SEQUENCE wink.message_serials
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE wink.message_serials OWNER TO wink;

SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: messages; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.messages (
    id text NOT NULL COLLATE pg_catalog."C",
    queue text NOT NULL COLLATE pg_catalog."C",
    state text DEFAULT 'pending'::text NOT NULL COLLATE pg_catalog."C",
    due bigint NOT NULL,
    serial bigint DEFAULT nextval('wink.message_serials'::regclass) NOT NULL,
    sent_at bigint NOT NULL,
    deliveries integer DEFAULT 0 NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    is_woken boolean DEFAULT false NOT NULL,
    receipt text,
    reply_to text,
    error bytea,
    body bytea NOT NULL,
    CONSTRAINT messages_state_check CHECK ((state = ANY (ARRAY['pending'::text, 'delayed'::text, 'in_flight'::text, 'parked'::text, 'dead'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0.01', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');


ALTER TABLE wink.messages OWNER TO wink;

--
-- Name: queue_dead_letters(text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_dead_letters(name text, wanted bigint) RETURNS SETOF wink.messages
    LANGUAGE plpgsql STABLE
    SET enable_sort TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM messages WHERE queue = name AND state = 'dead' AND due >= (
        SELECT min(earliest) FROM message_tallies WHERE queue = name AND state = 'dead'
    ) ORDER BY due, serial LIMIT wanted;
END $$;


ALTER FUNCTION wink.queue_dead_letters(name text, wanted bigint) OWNER TO wink;

--
-- Name: queue_lease(text, bigint, text, integer, bigint, boolean); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_lease(name text, clock bigint, token text, wanted integer, lease bigint, has_committed boolean) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_sort TO 'off'
    AS $$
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


ALTER FUNCTION wink.queue_lease(name text, clock bigint, token text, wanted integer, lease bigint, has_committed boolean) OWNER TO wink;

--
-- Name: queue_leased(text, text, bigint, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_leased(name text, token text, lease bigint, ends bigint) RETURNS SETOF wink.messages
    LANGUAGE plpgsql STABLE
    SET enable_sort TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM messages
    WHERE queue = name AND state = queue_state('in_flight', lease) AND due = ends AND starts_with(receipt, token)
    ORDER BY serial;
END $$;


ALTER FUNCTION wink.queue_leased(name text, token text, lease bigint, ends bigint) OWNER TO wink;

--
-- Name: queue_notify(text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_notify(name text, delay bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF delay < 10000000 THEN
        PERFORM signal('queue:' || name);
    END IF;
END $$;


ALTER FUNCTION wink.queue_notify(name text, delay bigint) OWNER TO wink;

--
-- Name: queue_now(bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_now(clock bigint) RETURNS bigint
    LANGUAGE sql
    AS $$
    SELECT coalesce(clock, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)
$$;


ALTER FUNCTION wink.queue_now(clock bigint) OWNER TO wink;

--
-- Name: queue_parked(text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_parked(name text, clock bigint) RETURNS SETOF text
    LANGUAGE sql STABLE
    SET enable_sort TO 'off'
    AS $$
    SELECT id FROM messages WHERE queue = name AND state = 'parked' AND due > (SELECT queue_now(clock))
    ORDER BY due, serial
$$;


ALTER FUNCTION wink.queue_parked(name text, clock bigint) OWNER TO wink;

--
-- Name: queue_purge(text); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_purge(name text) RETURNS bigint
    LANGUAGE sql
    AS $$
    WITH purged AS (DELETE FROM messages WHERE queue = name AND state <> 'dead' AND due IS NOT NULL RETURNING 1)
    SELECT count(*) FROM purged
$$;


ALTER FUNCTION wink.queue_purge(name text) OWNER TO wink;

--
-- Name: queue_scan(text, text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_scan(name text, wanted text, until bigint) RETURNS TABLE(id text, due bigint, serial bigint)
    LANGUAGE sql STABLE
    AS $$
    SELECT m.id, m.due, m.serial FROM messages m
    WHERE m.queue = name AND m.state = wanted AND m.due <= until AND m.due >= (
        SELECT min(t.earliest) FROM message_tallies t WHERE t.queue = name AND t.state = wanted
    )
    ORDER BY m.due, m.serial
$$;


ALTER FUNCTION wink.queue_scan(name text, wanted text, until bigint) OWNER TO wink;

--
-- Name: queue_scan_live(text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_scan_live(name text, until bigint) RETURNS TABLE(id text, due bigint, serial bigint)
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM queue_scan(name, 'pending', until)
    UNION ALL SELECT * FROM queue_scan(name, 'delayed', until)
    UNION ALL SELECT * FROM queue_scan(name, 'in_flight', until)
    UNION ALL SELECT * FROM queue_scan(name, 'parked', until)
$$;


ALTER FUNCTION wink.queue_scan_live(name text, until bigint) OWNER TO wink;

--
-- Name: queue_send(bigint, text[], text[], bytea[], text[], bigint[], bigint[]); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_send(clock bigint, queues text[], ids text[], bodies bytea[], replies_to text[], delays bigint[], capacities bigint[]) RETURNS boolean[]
    LANGUAGE plpgsql
    AS $$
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


ALTER FUNCTION wink.queue_send(clock bigint, queues text[], ids text[], bodies bytea[], replies_to text[], delays bigint[], capacities bigint[]) OWNER TO wink;

--
-- Name: queue_settle(bigint, text[], text[], text[], text[], bigint[], bytea[]); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_settle(clock bigint, queues text[], ids text[], receipts text[], actions text[], delays bigint[], errors bytea[]) RETURNS boolean[]
    LANGUAGE plpgsql
    AS $$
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


ALTER FUNCTION wink.queue_settle(clock bigint, queues text[], ids text[], receipts text[], actions text[], delays bigint[], errors bytea[]) OWNER TO wink;

--
-- Name: queue_state(text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_state(state text, delay bigint) RETURNS text
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE WHEN delay = 0 AND state <> 'dead' THEN 'pending' ELSE state END
$$;


ALTER FUNCTION wink.queue_state(state text, delay bigint) OWNER TO wink;

--
-- Name: queue_tally(text, text, bigint, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_tally(name text, wanted text, change bigint, added bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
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


ALTER FUNCTION wink.queue_tally(name text, wanted text, change bigint, added bigint) OWNER TO wink;

--
-- Name: queue_tally_statement(); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_tally_statement() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog'
    SET enable_sort TO 'off'
    SET jit TO 'off'
    AS $$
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


ALTER FUNCTION wink.queue_tally_statement() OWNER TO wink;

--
-- Name: queue_wait(text, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.queue_wait(name text, clock bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_sort TO 'off'
    AS $$
DECLARE
    at bigint := queue_now(clock);
BEGIN
    RETURN coalesce((
        SELECT greatest(due - at, 0) FROM queue_scan_live(name, at + 10000000) ORDER BY due, serial LIMIT 1
    ), 10000000);
END $$;


ALTER FUNCTION wink.queue_wait(name text, clock bigint) OWNER TO wink;

--
-- Name: recall(bigint, integer, bigint); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.recall(_handle bigint, _slot integer, _serial bigint) RETURNS text
    LANGUAGE sql
    AS $$
    SELECT commit_durably();
    UPDATE answers SET serial = serial WHERE handle = _handle AND slot = _slot AND serial = _serial
    RETURNING answer;
$$;


ALTER FUNCTION wink.recall(_handle bigint, _slot integer, _serial bigint) OWNER TO wink;

--
-- Name: remember(bigint, integer, bigint, text); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.remember(_handle bigint, _slot integer, _serial bigint, _answer text) RETURNS text
    LANGUAGE plpgsql
    AS $$
DECLARE
    today integer := floor(date_part('epoch', now()) / 86400);
    ignored text := commit_durably();
    stored_format text := (SELECT format FROM wink_format);
BEGIN
    IF current_setting('wink.handle', true) IS DISTINCT FROM _handle::text THEN
        RAISE 'this is the session of another client' USING ERRCODE = 'WK003';
    END IF;
    IF stored_format <> current_setting('wink.format') THEN
        RAISE 'the schema `%` has format %, and this wink reads %: upgrade wink',
            current_schema, stored_format, current_setting('wink.format') USING ERRCODE = 'WK002';
    END IF;
    IF _answer IS NULL THEN
        RETURN NULL;
    END IF;
    UPDATE answers SET serial = _serial, day = today, answer = _answer
    WHERE handle = _handle AND slot = _slot AND serial < _serial;
    IF FOUND THEN
        RETURN _answer;
    END IF;
    INSERT INTO answers VALUES (_handle, _slot, _serial, today, _answer) ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RAISE 'this write has been done' USING ERRCODE = 'WK001';
    END IF;
    DELETE FROM answers WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM answers WHERE day < today - 7 LIMIT 16 FOR UPDATE SKIP LOCKED));
    RETURN _answer;
END $$;


ALTER FUNCTION wink.remember(_handle bigint, _slot integer, _serial bigint, _answer text) OWNER TO wink;

--
-- Name: reserve_spend(bigint[], text[], text[], text[], text[], integer); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.reserve_spend(_days bigint[], _agents text[], _runs text[], _amounts text[], _limits text[], _most_holders integer) RETURNS json[]
    LANGUAGE plpgsql
    AS $$
DECLARE
    balances json[] := array_fill(NULL::json, ARRAY[cardinality(_days)]);
    account record;
    n integer;
    spent numeric;
    reserved numeric;
    others numeric;
    wanted numeric;
    is_new boolean;
    new_accounts integer := 0;
BEGIN
    FOR account IN
        SELECT day, agent COLLATE "C" AS agent, array_agg(number ORDER BY number) AS numbers
        FROM unnest(_days, _agents) WITH ORDINALITY AS given (day, agent, number)
        GROUP BY 1, 2 ORDER BY 1, 2
    LOOP
        INSERT INTO reservation_totals AS t VALUES (account.day, account.agent, 0)
        ON CONFLICT (day, agent) DO UPDATE SET amount = t.amount RETURNING amount, xmax = 0 INTO reserved, is_new;
        new_accounts := new_accounts + is_new::integer;
        -- A run stores its cost before it gives its reservation back, so under the lock one shows.
        SELECT least(coalesce(sum(cost), 0), 9223372036854775807)
            + least(coalesce(sum(delegated_cost), 0), 9223372036854775807)
        INTO spent FROM spend_totals WHERE day = account.day AND agent = account.agent;

        FOREACH n IN ARRAY account.numbers LOOP
            wanted := _amounts[n];
            others := reserved - coalesce((
                SELECT amount FROM reservations
                WHERE day = account.day AND agent = account.agent AND run = _runs[n]), 0);
            IF least(spent + others + wanted, 18446744073709551615) > _limits[n]::numeric THEN
                balances[n] := json_build_array(false, spent, ARRAY(
                    SELECT run FROM reservations
                    WHERE day = account.day AND agent = account.agent AND run <> _runs[n]
                    ORDER BY amount DESC LIMIT _most_holders));
                CONTINUE;
            ELSIF wanted = 0 THEN
                DELETE FROM reservations
                WHERE day = account.day AND agent = account.agent AND run = _runs[n];
            ELSE
                INSERT INTO reservations VALUES (account.day, account.agent, _runs[n], wanted)
                ON CONFLICT (day, agent, run) DO UPDATE SET amount = wanted;
            END IF;
            reserved := others + wanted;
            balances[n] := json_build_array(true, spent, '{}'::text[]);
        END LOOP;
        UPDATE reservation_totals SET amount = reserved WHERE day = account.day AND agent = account.agent;
    END LOOP;
    IF new_accounts > 0 THEN
        PERFORM clear_reservations((SELECT min(day) FROM unnest(_days) AS day), 16 * new_accounts);
    END IF;
    RETURN balances;
END $$;


ALTER FUNCTION wink.reserve_spend(_days bigint[], _agents text[], _runs text[], _amounts text[], _limits text[], _most_holders integer) OWNER TO wink;

--
-- Name: segments(text); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.segments(_id text) RETURNS TABLE(key bigint, start bigint, stop bigint, is_own boolean)
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    next_key bigint;
BEGIN
    SELECT r.key, r.start, r.length, r.base INTO key, start, stop, next_key FROM runs r WHERE r.id = _id;
    is_own := true;
    WHILE FOUND LOOP
        RETURN NEXT;
        EXIT WHEN next_key IS NULL;
        is_own := false;
        stop := start;
        SELECT r.key, r.start, r.base INTO key, start, next_key FROM runs r
        WHERE r.key = next_key AND r.start < stop;
    END LOOP;
END $$;


ALTER FUNCTION wink.segments(_id text) OWNER TO wink;

--
-- Name: signal(text); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.signal(_topic text) RETURNS void
    LANGUAGE sql
    AS $$
    SELECT pg_notify(
        'wink_' || left(encode(sha256(convert_to(current_schema || '/' || _topic, 'UTF8')), 'hex'), 32),
        _topic)
$$;


ALTER FUNCTION wink.signal(_topic text) OWNER TO wink;

--
-- Name: unconfirmed_on(); Type: FUNCTION; Schema: wink; Owner: wink
--

CREATE FUNCTION wink.unconfirmed_on() RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF current_setting('synchronous_standby_names') <> '' OR current_setting('wink.durability') = 'unchecked' THEN
        RETURN NULL;
    END IF;
    PERFORM FROM pg_stat_get_wal_senders();
    RETURN CASE WHEN FOUND THEN extract(epoch FROM pg_postmaster_start_time()) END;
END $$;


ALTER FUNCTION wink.unconfirmed_on() OWNER TO wink;

--
-- Name: answers; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.answers (
    handle bigint NOT NULL,
    slot integer NOT NULL,
    serial bigint NOT NULL,
    day integer NOT NULL,
    answer text NOT NULL
)
WITH (fillfactor='20');


ALTER TABLE wink.answers OWNER TO wink;

--
-- Name: blobs; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.blobs (
    digest bytea NOT NULL,
    bytes bytea NOT NULL
);


ALTER TABLE wink.blobs OWNER TO wink;

--
-- Name: message_tallies; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.message_tallies (
    queue text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    key bigint DEFAULT nextval('wink.message_serials'::regclass) NOT NULL,
    count bigint NOT NULL,
    earliest bigint
)
WITH (fillfactor='50', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', vacuum_truncate='false');


ALTER TABLE wink.message_tallies OWNER TO wink;

--
-- Name: records; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.records (
    run bigint NOT NULL,
    seq bigint NOT NULL,
    at bigint NOT NULL,
    version integer NOT NULL,
    checksum integer NOT NULL,
    required boolean NOT NULL,
    kind text NOT NULL,
    body text NOT NULL
);


ALTER TABLE wink.records OWNER TO wink;

--
-- Name: reservation_totals; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.reservation_totals (
    day bigint NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    amount numeric NOT NULL
)
WITH (fillfactor='50');


ALTER TABLE wink.reservation_totals OWNER TO wink;

--
-- Name: reservations; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.reservations (
    day bigint NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    run text NOT NULL COLLATE pg_catalog."C",
    amount numeric NOT NULL
);


ALTER TABLE wink.reservations OWNER TO wink;

--
-- Name: run_blobs; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.run_blobs (
    run bigint NOT NULL,
    seq bigint NOT NULL,
    digest bytea NOT NULL
);


ALTER TABLE wink.run_blobs OWNER TO wink;

--
-- Name: run_keys; Type: SEQUENCE; Schema: wink; Owner: wink
--

CREATE SEQUENCE wink.run_keys
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


ALTER TABLE wink.run_keys OWNER TO wink;

--
-- Name: runs; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.runs (
    key bigint DEFAULT nextval('wink.run_keys'::regclass) NOT NULL,
    base bigint,
    start bigint NOT NULL,
    length bigint NOT NULL,
    epoch bigint NOT NULL,
    holder bigint NOT NULL,
    started_at bigint,
    held boolean NOT NULL,
    is_uncounted boolean NOT NULL,
    id text COLLATE pg_catalog."C",
    parent text COLLATE pg_catalog."C",
    agent text COLLATE pg_catalog."C",
    summary text,
    claim bigint
)
WITH (fillfactor='80');


ALTER TABLE wink.runs OWNER TO wink;

--
-- Name: spend_entries; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.spend_entries (
    day bigint NOT NULL,
    started_at bigint NOT NULL,
    records bigint NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    run text NOT NULL COLLATE pg_catalog."C",
    figures bigint[] NOT NULL,
    replaced bigint[] DEFAULT '{0,0,0,0,0,0,0,0,0,0}'::bigint[] NOT NULL
)
WITH (fillfactor='80');


ALTER TABLE wink.spend_entries OWNER TO wink;

--
-- Name: spend_totals; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.spend_totals (
    day bigint NOT NULL,
    agent text NOT NULL COLLATE pg_catalog."C",
    shard integer NOT NULL,
    cost numeric NOT NULL,
    delegated_cost numeric NOT NULL,
    unpriced_replies numeric NOT NULL,
    input_tokens numeric NOT NULL,
    output_tokens numeric NOT NULL,
    started numeric NOT NULL,
    completed numeric NOT NULL,
    failed numeric NOT NULL,
    stopped numeric NOT NULL,
    cancelled numeric NOT NULL
)
WITH (fillfactor='50');


ALTER TABLE wink.spend_totals OWNER TO wink;

--
-- Name: wink_format; Type: TABLE; Schema: wink; Owner: wink
--

CREATE TABLE wink.wink_format (
    format integer
);

ALTER TABLE ONLY wink.wink_format REPLICA IDENTITY FULL;


ALTER TABLE wink.wink_format OWNER TO wink;

--
-- Data for Name: answers; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.answers (handle, slot, serial, day, answer) FROM stdin;
4127523355159130855	1	10	20819	[0]
7559291932938697617	1	10	20819	[0]
6509277309730656486	1	1	20819	[0]
5186439176009923504	1	18	20819	[0]
2668594849209970973	1	8	20819	[0]
5846096101905566890	1	0	20819	[0]
7918429087795965922	1	6	20819	[0]
6258706161262929834	1	19	20819	[0]
8882976025956873683	1	7	20819	[0]
7352967244936083972	1	2	20819	[0]
3380140425926012449	2	15	20819	[0]
3571881629909095020	1	3	20819	[0]
887482841005978505	1	3	20819	[0]
3380140425926012449	3	21	20819	[true]
8123778584156207517	1	0	20819	[true]
704584069245485302	1	3	20819	[0]
1862414271296883052	1	0	20819	[true]
8426336538019988121	1	0	20819	[true]
3380140425926012449	1	3	20819	1798788985730502
2333370213040864949	1	9	20819	[0]
9038873542732871826	1	2	20819	[0]
1725584236367602122	1	16	20819	[true]
\.


--
-- Data for Name: blobs; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.blobs (digest, bytes) FROM stdin;
\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d	\\x68c3a96c6c6f0a
\\x2167d3d5a732798df613269143d917c01db1ab93f513d91993f936988e663ad3	\\x7b226964223a226576616c2d32363462353438663832653133346661222c226167656e74223a22676f6c64656e2f73686f7274222c2264617461736574223a22646174612e637376222c2273636f726572223a226578616374222c2272657065617473223a312c2266696e69736865645f6174223a313739383738383935343932332c226578706572696d656e7473223a5b7b226e616d65223a226c6174657374222c22746167223a226c6174657374222c226d6f64656c223a22636861743a6d222c22666c616773223a7b7d2c22746f74616c223a322c22706173736564223a312c226572726f7273223a302c22706173735f72617465223a302e352c22706173735f726174655f696e74657276616c223a5b302e30393435333132303537333432333037312c302e393035343638373934323635373639335d2c226d65616e5f73636f7265223a302e352c226c6174656e63795f6d73223a7b226d65616e223a31322c22703530223a31312c22703935223a31347d2c227573616765223a7b22696e7075745f746f6b656e73223a32302c2263616368655f726561645f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c226f75747075745f746f6b656e73223a31307d2c22636f73745f757364223a6e756c6c2c22636f73745f7065725f736f6c7665645f757364223a6e756c6c2c2273616d706c6573223a5b7b226964223a2261222c22726570656174223a312c2272756e223a2273616d706c652d35383562373661393366373238326466222c22706173736564223a747275652c2273636f7265223a312e302c22726561736f6e223a22222c226572726f72223a6e756c6c2c226f7574707574223a2273686f7274222c226c6174656e63795f6d73223a31312c227573616765223a7b22696e7075745f746f6b656e73223a31302c2263616368655f726561645f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c226f75747075745f746f6b656e73223a357d2c22636f73745f757364223a6e756c6c7d2c7b226964223a2262222c22726570656174223a312c2272756e223a2273616d706c652d38343263343835633033353736623166222c22706173736564223a66616c73652c2273636f7265223a302e302c22726561736f6e223a226578706563746564205c226c6f6e675c222c20676f74205c2273686f72745c22222c226572726f72223a6e756c6c2c226f7574707574223a2273686f7274222c226c6174656e63795f6d73223a31342c227573616765223a7b22696e7075745f746f6b656e73223a31302c2263616368655f726561645f746f6b656e73223a302c2263616368655f77726974655f746f6b656e73223a302c226f75747075745f746f6b656e73223a357d2c22636f73745f757364223a6e756c6c7d5d7d5d2c22636f6d70617269736f6e73223a5b5d7d
\.


--
-- Data for Name: message_tallies; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.message_tallies (queue, state, key, count, earliest) FROM stdin;
golden/greeter	dead	8	1	1798788955766858
golden/greeter	parked	10	1	1798792555855534
golden/short	pending	12	1	1798788956092979
states	dead	18	1	1798788956337903
states	parked	24	1	4952388956347345
states	delayed	34	1	4952388956362661
states	in_flight	28	1	4952388956355030
states	pending	36	1	1798788956363958
\.


--
-- Data for Name: messages; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.messages (id, queue, state, due, serial, sent_at, deliveries, attempts, is_woken, receipt, reply_to, error, body) FROM stdin;
dead	golden/greeter	dead	1798788955766858	7	1798788955612447	1	1	f	\N	\N	\\x2f6e6f7768657265206973206f7574736964652074686520666f6c646572732074686174207468697320776f726b657220616c6c6f77733a2073746172742074686520776f726b65722077697468207468617420666f6c64657220616c6c6f776564	\\x7b226964223a2264656164222c22776f726b7370616365223a7b226b696e64223a22666f6c646572222c2270617468223a222f6e6f7768657265227d7d
parked	golden/greeter	parked	1798792555855534	9	1798788955481179	1	0	f	\N	\N	\N	\\x7b226964223a227061726b6564227d
pending	golden/short	pending	1798788956092979	11	1798788956092979	0	0	f	\N	\N	\N	\\x7b226964223a2270656e64696e67222c22706172616d73223a7b22746f706963223a226269726473227d7d
dead	states	dead	1798788956337903	17	1798788956321206	1	1	f	\N	\N	\\x627572696564	\\x002068c3a96c6c6f
parked	states	parked	4952388956347345	23	1798788956340127	1	0	f	\N	\N	\N	\\x002068c3a96c6c6f
in_flight	states	in_flight	4952388956357107	29	1798788956351214	1	1	f	17f281b86eb461ca9.1	\N	\N	\\x002068c3a96c6c6f
delayed	states	delayed	4952388956362661	33	1798788956359191	1	1	f	\N	\N	\N	\\x002068c3a96c6c6f
pending	states	pending	1798788956363958	35	1798788956363958	0	0	f	\N	\N	\N	\\x002068c3a96c6c6f
\.


--
-- Data for Name: records; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.records (run, seq, at, version, checksum, required, kind, body) FROM stdin;
1	0	1798788952735	1	-1420665134	t	run.started	{"ns":"golden","key":"greeter","params":{},"kind":"model","model":"chat:m","definition":{"file":"76d5f5b7024035d6","output":"74234e98afe7498f","rules":"da07ea35c7c54f6f","sections":"dae093e16efef72b","tools":"6edac8103c195012"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/agent.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}},"events":[{"name":"wink.memory_recalled","data":{"approved":[],"withheld":0}},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true}],"profile":"standard"}
1	1	1798788952735	1	399370283	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nGreet.\\n\\nFor work of several steps, keep a plan and mark each step done as you finish it. Let each result decide what you do next. Calls that do not depend on each other can go in one reply.\\n\\n### 1.1. Memory (task.memory)\\n\\nIf you learn something that will matter in later tasks, propose it with `remember`. A person decides whether it is kept.\\n\\n## 2. Contract (contract)\\n\\nContract 257bb0bc, for a task of type ``.\\n\\nWhen you answer, these checks run on your files:\\n- made: file-exists of `out`","tools":[{"name":"ls","description":"List one folder of the workspace, by default the root. Folders end in `/`. What git ignores is not shown.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"additionalProperties":false}},{"name":"read_file","description":"Read a text file, an image or a PDF. Text comes with line numbers, which are not part of the file, up to 2,000 lines or 32 KiB at a time. A path starts at the workspace's root, or is absolute as commands print it. Read several files with several calls in one reply.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"offset":{"type":"integer","description":"Lines to skip."},"limit":{"type":"integer","description":"Lines to show."}},"required":["file_path"],"additionalProperties":false}},{"name":"glob","description":"Find files by a glob, such as `*.py` or `src/**/test_*.{js,ts}`. It is matched against each file's name and its path. A leading `!` finds all the others. What git ignores is not found.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"}},"required":["pattern"],"additionalProperties":false}},{"name":"grep","description":"Search text files for a regular expression, a line at a time, and get `path:number:line` for each match. There is no look-around. Put a backslash before a bracket, a dot or another symbol to find it as it is. What git ignores is not searched.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"The file or folder to search."},"glob":{"type":"string","description":"Only the files that match this, such as `*.rs`."},"context":{"type":"integer","description":"Lines to show before and after each match."},"ignore_case":{"type":"boolean"}},"required":["pattern"],"additionalProperties":false}},{"name":"write_file","description":"Create a file, with any folders that it needs, or replace one whole. To replace a file you must have read all of it since it last changed. For a small change, use edit_file.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"content":{"type":"string"}},"required":["file_path","content"],"additionalProperties":false}},{"name":"edit_file","description":"Replace exact text in a file that you have read since it last changed. `old_string` must match character for character, without line numbers, and only once unless `replace_all` is set. For several changes to one file, give `edits` instead: they are made in order, and all or none. Line endings are kept as the file has them.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"},"edits":{"type":"array","items":{"type":"object","properties":{"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"additionalProperties":false,"required":["old_string","new_string"]},"description":"Several changes, in place of the three arguments before."}},"required":["file_path"],"additionalProperties":false}},{"name":"rm","description":"Delete a file, or a folder with all that is in it.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}},{"name":"planning_setup_plan","description":"Start a new plan.","parameters":{"type":"object","properties":{"objective":{"type":"string"},"initial_steps":{"type":"array","items":{"type":"string"}}},"required":["objective"],"additionalProperties":false}},{"name":"planning_add_step","description":"Add steps to the plan.","parameters":{"type":"object","properties":{"steps":{"type":"array","items":{"type":"string"}}},"required":["steps"],"additionalProperties":false}},{"name":"planning_update_step","description":"Change a step's title or status.","parameters":{"type":"object","properties":{"step_id":{"type":"integer"},"title":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","done"]}},"required":["step_id"],"additionalProperties":false}},{"name":"planning_read_plan","description":"Show the plan.","parameters":{"type":"object","properties":{},"additionalProperties":false}},{"name":"notify","description":"Page the owner.","parameters":{"type":"object","properties":{}}},{"name":"remember","description":"Propose something for later runs to remember. A person must approve it.","parameters":{"type":"object","properties":{"text":{"type":"string","description":"One short fact that stands on its own. No secrets, logs or details of this task alone."},"kind":{"type":["string","null"],"description":"lesson (the default), preference or mistake."}},"required":["text"],"additionalProperties":false}}]}
1	2	1798788952735	1	1086308152	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
1	3	1798788952909	1	1658866349	t	check.finished	{"events":[{"name":"wink.baseline","data":{"result":"fail","checks":[{"name":"made","kind":"manual","status":"fail","required":true,"evidence":"There is no `out`.","target":"out","failure_type":"manual_failed","next_action":"Create `out`."}],"report":{"result_line":"fail (0 of 1 required checks passed)","checked":["made: fail"],"problems":["made: fail. There is no `out`."],"remaining":["made"],"next_action":"Create `out`."},"contract":"contract.json","timestamp":"2027-01-01T07:35:52Z","platform":"linux","surface":"cli"},"log":true}],"is_baseline":true,"note":"Before any change, these checks of the contract do not pass.\\n\\nmade: fail. There is no `out`."}
1	4	1798788952926	1	374143308	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"planning_setup_plan","arguments":"{\\"objective\\":\\"Greet\\",\\"initial_steps\\":[\\"Write\\"]}"}},{"call":{"id":"call_2","name":"remember","arguments":"{\\"text\\":\\"Greet first.\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
1	5	1798788952939	1	1326395060	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Plan: Greet (1 of 1 steps open)\\n1. [pending] Write"}],"elapsed_ms":0,"events":[{"name":"wink.plan_event","data":{"kind":"set_up","objective":"Greet","steps":["Write"]}}]}
1	6	1798788952943	1	2070259922	t	tool.started	{"index":1,"effect":"idempotent","idempotency_key":"completed-1a2d02d329f-1-1-91f370c3"}
1	7	1798788952961	1	477917264	t	tool.finished	{"index":1,"ok":true,"content":[{"text":"Proposed as 0c89cfb534. It is kept only if a person approves it."}],"elapsed_ms":11,"events":[{"name":"wink.memory_proposed","data":"0c89cfb534"}]}
1	8	1798788952968	1	-1014183379	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"write_file","arguments":"{\\"file_path\\":\\"out\\",\\"content\\":\\"héllo\\\\n\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
1	9	1798788952981	1	60181371	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Created `out`."}],"elapsed_ms":3,"changes":{"files":{"out":{"after":{"digest":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}},"pins":{"out":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}}
1	10	1798788952991	1	1199877600	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"notify","arguments":"{}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
1	11	1798788952994	1	873139280	t	input.requested	{"index":0,"request":{"id":"3.1-5e970a13","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null}}
1	12	1798788952998	1	-289283105	t	run.ended	{"status":"waiting","working_ms":263}
1	13	1798788953059	1	-163844121	t	input.given	{"id":"3.1-5e970a13","decision":"allow"}
1	14	1798788953265	1	-887824767	t	run.resumed	{"kind":"model","model":"chat:m","definition":{"file":"76d5f5b7024035d6","output":"74234e98afe7498f","rules":"da07ea35c7c54f6f","sections":"dae093e16efef72b","tools":"6edac8103c195012"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/agent.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}}}
1	15	1798788953279	1	1104367002	t	tool.started	{"index":0,"effect":"external","idempotency_key":"completed-1a2d02d329f-3-0-7a9719ef"}
1	16	1798788953294	1	218889084	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"(no output)"}],"elapsed_ms":12}
1	17	1798788953305	1	-707610437	t	model.replied	{"parts":[{"text":"done"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
1	18	1798788953375	1	424707337	t	check.finished	{"events":[{"name":"wink.verification","data":{"result":"pass","before":"fail","checks":[{"name":"made","kind":"manual","status":"pass","required":true,"evidence":"`out` exists.","target":"out"}],"report":{"result_line":"pass (1 of 1 required checks passed)","checked":["made: pass"],"problems":[],"remaining":[],"next_action":"None."},"contract":"/tmp/.tmpAkP2Rb/contract.json","timestamp":"2027-01-01T07:35:53Z","platform":"linux","surface":"cli"},"log":true}]}
1	19	1798788953387	1	-1860508549	t	run.ended	{"status":"completed","output":"done","working_ms":385}
3	5	1798788954033	1	1236443415	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Plan: Greet (1 of 1 steps open)\\n1. [pending] Write"}],"elapsed_ms":1,"events":[{"name":"wink.plan_event","data":{"kind":"set_up","objective":"Greet","steps":["Write"]}}]}
3	6	1798788954037	1	-1007156805	t	tool.started	{"index":1,"effect":"idempotent","idempotency_key":"stopped-1a2d02d374b-1-1-91f370c3"}
3	7	1798788954040	1	-884561814	t	tool.finished	{"index":1,"ok":true,"content":[{"text":"That is remembered already."}],"elapsed_ms":1}
3	8	1798788954047	1	-1641376066	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"write_file","arguments":"{\\"file_path\\":\\"out\\",\\"content\\":\\"héllo\\\\n\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
2	0	1798788953624	1	-2024759431	t	run.started	{"ns":"golden","key":"greeter","params":{},"kind":"model","model":"chat:m","definition":{"file":"76d5f5b7024035d6","output":"74234e98afe7498f","rules":"da07ea35c7c54f6f","sections":"dae093e16efef72b","tools":"6edac8103c195012"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/agent.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}},"events":[{"name":"wink.memory_recalled","data":{"approved":[{"id":"0c89cfb534","kind":"lesson","text":"Greet first."}],"withheld":0}},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true}],"profile":"standard"}
2	1	1798788953624	1	-1780907455	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nGreet.\\n\\nFor work of several steps, keep a plan and mark each step done as you finish it. Let each result decide what you do next. Calls that do not depend on each other can go in one reply.\\n\\n### 1.1. Memory (task.memory)\\n\\nA person has approved these:\\n- (lesson) Greet first.\\n\\nIf you learn something that will matter in later tasks, propose it with `remember`. A person decides whether it is kept.\\n\\n## 2. Contract (contract)\\n\\nContract 257bb0bc, for a task of type ``.\\n\\nWhen you answer, these checks run on your files:\\n- made: file-exists of `out`","tools":[{"name":"ls","description":"List one folder of the workspace, by default the root. Folders end in `/`. What git ignores is not shown.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"additionalProperties":false}},{"name":"read_file","description":"Read a text file, an image or a PDF. Text comes with line numbers, which are not part of the file, up to 2,000 lines or 32 KiB at a time. A path starts at the workspace's root, or is absolute as commands print it. Read several files with several calls in one reply.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"offset":{"type":"integer","description":"Lines to skip."},"limit":{"type":"integer","description":"Lines to show."}},"required":["file_path"],"additionalProperties":false}},{"name":"glob","description":"Find files by a glob, such as `*.py` or `src/**/test_*.{js,ts}`. It is matched against each file's name and its path. A leading `!` finds all the others. What git ignores is not found.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"}},"required":["pattern"],"additionalProperties":false}},{"name":"grep","description":"Search text files for a regular expression, a line at a time, and get `path:number:line` for each match. There is no look-around. Put a backslash before a bracket, a dot or another symbol to find it as it is. What git ignores is not searched.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"The file or folder to search."},"glob":{"type":"string","description":"Only the files that match this, such as `*.rs`."},"context":{"type":"integer","description":"Lines to show before and after each match."},"ignore_case":{"type":"boolean"}},"required":["pattern"],"additionalProperties":false}},{"name":"write_file","description":"Create a file, with any folders that it needs, or replace one whole. To replace a file you must have read all of it since it last changed. For a small change, use edit_file.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"content":{"type":"string"}},"required":["file_path","content"],"additionalProperties":false}},{"name":"edit_file","description":"Replace exact text in a file that you have read since it last changed. `old_string` must match character for character, without line numbers, and only once unless `replace_all` is set. For several changes to one file, give `edits` instead: they are made in order, and all or none. Line endings are kept as the file has them.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"},"edits":{"type":"array","items":{"type":"object","properties":{"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"additionalProperties":false,"required":["old_string","new_string"]},"description":"Several changes, in place of the three arguments before."}},"required":["file_path"],"additionalProperties":false}},{"name":"rm","description":"Delete a file, or a folder with all that is in it.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}},{"name":"planning_setup_plan","description":"Start a new plan.","parameters":{"type":"object","properties":{"objective":{"type":"string"},"initial_steps":{"type":"array","items":{"type":"string"}}},"required":["objective"],"additionalProperties":false}},{"name":"planning_add_step","description":"Add steps to the plan.","parameters":{"type":"object","properties":{"steps":{"type":"array","items":{"type":"string"}}},"required":["steps"],"additionalProperties":false}},{"name":"planning_update_step","description":"Change a step's title or status.","parameters":{"type":"object","properties":{"step_id":{"type":"integer"},"title":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","done"]}},"required":["step_id"],"additionalProperties":false}},{"name":"planning_read_plan","description":"Show the plan.","parameters":{"type":"object","properties":{},"additionalProperties":false}},{"name":"notify","description":"Page the owner.","parameters":{"type":"object","properties":{}}},{"name":"remember","description":"Propose something for later runs to remember. A person must approve it.","parameters":{"type":"object","properties":{"text":{"type":"string","description":"One short fact that stands on its own. No secrets, logs or details of this task alone."},"kind":{"type":["string","null"],"description":"lesson (the default), preference or mistake."}},"required":["text"],"additionalProperties":false}}]}
2	2	1798788953624	1	1336584739	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
2	3	1798788953677	1	503741046	t	check.finished	{"events":[{"name":"wink.baseline","data":{"result":"fail","checks":[{"name":"made","kind":"manual","status":"fail","required":true,"evidence":"There is no `out`.","target":"out","failure_type":"manual_failed","next_action":"Create `out`."}],"report":{"result_line":"fail (0 of 1 required checks passed)","checked":["made: fail"],"problems":["made: fail. There is no `out`."],"remaining":["made"],"next_action":"Create `out`."},"contract":"contract.json","timestamp":"2027-01-01T07:35:53Z","platform":"linux","surface":"cli"},"log":true}],"is_baseline":true,"note":"Before any change, these checks of the contract do not pass.\\n\\nmade: fail. There is no `out`."}
2	4	1798788953705	1	1614393645	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"planning_setup_plan","arguments":"{\\"objective\\":\\"Greet\\",\\"initial_steps\\":[\\"Write\\"]}"}},{"call":{"id":"call_2","name":"remember","arguments":"{\\"text\\":\\"Greet first.\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
2	5	1798788953724	1	1874442924	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Plan: Greet (1 of 1 steps open)\\n1. [pending] Write"}],"elapsed_ms":0,"events":[{"name":"wink.plan_event","data":{"kind":"set_up","objective":"Greet","steps":["Write"]}}]}
2	6	1798788953732	1	-782174781	t	tool.started	{"index":1,"effect":"idempotent","idempotency_key":"waiting-1a2d02d3618-1-1-91f370c3"}
2	7	1798788953748	1	217333492	t	tool.finished	{"index":1,"ok":true,"content":[{"text":"That is remembered already."}],"elapsed_ms":7}
2	8	1798788953757	1	-1800218995	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"write_file","arguments":"{\\"file_path\\":\\"out\\",\\"content\\":\\"héllo\\\\n\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
2	9	1798788953763	1	781922737	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Created `out`."}],"elapsed_ms":3,"changes":{"files":{"out":{"after":{"digest":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}},"pins":{"out":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}}
2	10	1798788953770	1	986275522	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"notify","arguments":"{}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
2	11	1798788953771	1	-392947571	t	input.requested	{"index":0,"request":{"id":"3.1-846f6633","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null}}
2	12	1798788953773	1	-119313838	t	run.ended	{"status":"waiting","working_ms":149}
3	0	1798788953931	1	-357717307	t	run.started	{"ns":"golden","key":"greeter","params":{},"kind":"model","model":"chat:m","definition":{"file":"76d5f5b7024035d6","output":"74234e98afe7498f","rules":"da07ea35c7c54f6f","sections":"dae093e16efef72b","tools":"6edac8103c195012"},"limits":{"max_steps":2,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/agent.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}},"events":[{"name":"wink.memory_recalled","data":{"approved":[{"id":"0c89cfb534","kind":"lesson","text":"Greet first."}],"withheld":0}},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true}],"profile":"standard"}
3	1	1798788953931	1	99073890	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nGreet.\\n\\nFor work of several steps, keep a plan and mark each step done as you finish it. Let each result decide what you do next. Calls that do not depend on each other can go in one reply.\\n\\n### 1.1. Memory (task.memory)\\n\\nA person has approved these:\\n- (lesson) Greet first.\\n\\nIf you learn something that will matter in later tasks, propose it with `remember`. A person decides whether it is kept.\\n\\n## 2. Contract (contract)\\n\\nContract 257bb0bc, for a task of type ``.\\n\\nWhen you answer, these checks run on your files:\\n- made: file-exists of `out`","tools":[{"name":"ls","description":"List one folder of the workspace, by default the root. Folders end in `/`. What git ignores is not shown.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"additionalProperties":false}},{"name":"read_file","description":"Read a text file, an image or a PDF. Text comes with line numbers, which are not part of the file, up to 2,000 lines or 32 KiB at a time. A path starts at the workspace's root, or is absolute as commands print it. Read several files with several calls in one reply.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"offset":{"type":"integer","description":"Lines to skip."},"limit":{"type":"integer","description":"Lines to show."}},"required":["file_path"],"additionalProperties":false}},{"name":"glob","description":"Find files by a glob, such as `*.py` or `src/**/test_*.{js,ts}`. It is matched against each file's name and its path. A leading `!` finds all the others. What git ignores is not found.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"}},"required":["pattern"],"additionalProperties":false}},{"name":"grep","description":"Search text files for a regular expression, a line at a time, and get `path:number:line` for each match. There is no look-around. Put a backslash before a bracket, a dot or another symbol to find it as it is. What git ignores is not searched.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"The file or folder to search."},"glob":{"type":"string","description":"Only the files that match this, such as `*.rs`."},"context":{"type":"integer","description":"Lines to show before and after each match."},"ignore_case":{"type":"boolean"}},"required":["pattern"],"additionalProperties":false}},{"name":"write_file","description":"Create a file, with any folders that it needs, or replace one whole. To replace a file you must have read all of it since it last changed. For a small change, use edit_file.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"content":{"type":"string"}},"required":["file_path","content"],"additionalProperties":false}},{"name":"edit_file","description":"Replace exact text in a file that you have read since it last changed. `old_string` must match character for character, without line numbers, and only once unless `replace_all` is set. For several changes to one file, give `edits` instead: they are made in order, and all or none. Line endings are kept as the file has them.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"},"edits":{"type":"array","items":{"type":"object","properties":{"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"additionalProperties":false,"required":["old_string","new_string"]},"description":"Several changes, in place of the three arguments before."}},"required":["file_path"],"additionalProperties":false}},{"name":"rm","description":"Delete a file, or a folder with all that is in it.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}},{"name":"planning_setup_plan","description":"Start a new plan.","parameters":{"type":"object","properties":{"objective":{"type":"string"},"initial_steps":{"type":"array","items":{"type":"string"}}},"required":["objective"],"additionalProperties":false}},{"name":"planning_add_step","description":"Add steps to the plan.","parameters":{"type":"object","properties":{"steps":{"type":"array","items":{"type":"string"}}},"required":["steps"],"additionalProperties":false}},{"name":"planning_update_step","description":"Change a step's title or status.","parameters":{"type":"object","properties":{"step_id":{"type":"integer"},"title":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","done"]}},"required":["step_id"],"additionalProperties":false}},{"name":"planning_read_plan","description":"Show the plan.","parameters":{"type":"object","properties":{},"additionalProperties":false}},{"name":"notify","description":"Page the owner.","parameters":{"type":"object","properties":{}}},{"name":"remember","description":"Propose something for later runs to remember. A person must approve it.","parameters":{"type":"object","properties":{"text":{"type":"string","description":"One short fact that stands on its own. No secrets, logs or details of this task alone."},"kind":{"type":["string","null"],"description":"lesson (the default), preference or mistake."}},"required":["text"],"additionalProperties":false}}]}
3	2	1798788953931	1	919450879	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
3	3	1798788954013	1	37579573	t	check.finished	{"events":[{"name":"wink.baseline","data":{"result":"fail","checks":[{"name":"made","kind":"manual","status":"fail","required":true,"evidence":"There is no `out`.","target":"out","failure_type":"manual_failed","next_action":"Create `out`."}],"report":{"result_line":"fail (0 of 1 required checks passed)","checked":["made: fail"],"problems":["made: fail. There is no `out`."],"remaining":["made"],"next_action":"Create `out`."},"contract":"contract.json","timestamp":"2027-01-01T07:35:54Z","platform":"linux","surface":"cli"},"log":true}],"is_baseline":true,"note":"Before any change, these checks of the contract do not pass.\\n\\nmade: fail. There is no `out`."}
3	4	1798788954024	1	-481930791	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"planning_setup_plan","arguments":"{\\"objective\\":\\"Greet\\",\\"initial_steps\\":[\\"Write\\"]}"}},{"call":{"id":"call_2","name":"remember","arguments":"{\\"text\\":\\"Greet first.\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
15	12	1798788955849	1	2066257118	t	run.ended	{"status":"waiting","working_ms":82}
3	9	1798788954055	1	-1204728966	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Created `out`."}],"elapsed_ms":4,"changes":{"files":{"out":{"after":{"digest":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}},"pins":{"out":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}}
3	10	1798788954067	1	-2080850984	t	run.ended	{"status":"stopped","error":{"kind":"budget","message":"the run reached its `max_steps` of 2"},"working_ms":136}
4	10	1798788954132	1	1459790913	t	run.forked	{"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"parent":"completed","model":"chat:m","kind":"model","labels":{"agent_file":"/tmp/.tmpAkP2Rb/agent.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}}}
5	0	1798788954267	1	-521433200	t	run.started	{"ns":"flow","key":"flow","params":{},"kind":"flow","model":"chat:m","definition":{"file":"ba4b4c01512909e2","output":"74234e98afe7498f","rules":"6ea8f031d0b1c075","sections":"93eb739297b625b5","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"prices":{"input":0.0,"cache_read":null,"cache_write":null,"output":0.0},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/flow.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":true,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}},"profile":"standard"}
6	0	1798788954332	1	427045153	t	run.started	{"ns":"golden","key":"short","params":{},"kind":"model","model":"chat:m","definition":{"file":"d40e627be8f65c99","output":"74234e98afe7498f","rules":"2e6b07613fc78f7c","sections":"168f41c3358df18f","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"child":{"parent":"flow","name":"first"},"profile":"standard"}
6	1	1798788954332	1	-1257253759	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nSum up anything.","tools":[]}
6	2	1798788954332	1	821137486	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
6	3	1798788954346	1	1555541247	t	model.replied	{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
6	4	1798788954350	1	1375191634	t	run.ended	{"status":"completed","output":"short","working_ms":18}
7	0	1798788954356	1	786436944	t	run.started	{"ns":"golden","key":"greeter","params":{},"kind":"model","model":"chat:m","definition":{"file":"76d5f5b7024035d6","output":"74234e98afe7498f","rules":"da07ea35c7c54f6f","sections":"dae093e16efef72b","tools":"6edac8103c195012"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"events":[{"name":"wink.memory_recalled","data":{"approved":[{"id":"0c89cfb534","kind":"lesson","text":"Greet first."}],"withheld":0}},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true}],"child":{"parent":"flow","name":"second"},"profile":"standard"}
7	1	1798788954356	1	5451106	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nGreet.\\n\\nFor work of several steps, keep a plan and mark each step done as you finish it. Let each result decide what you do next. Calls that do not depend on each other can go in one reply.\\n\\n### 1.1. Memory (task.memory)\\n\\nA person has approved these:\\n- (lesson) Greet first.\\n\\nIf you learn something that will matter in later tasks, propose it with `remember`. A person decides whether it is kept.\\n\\n## 2. Contract (contract)\\n\\nContract 257bb0bc, for a task of type ``.\\n\\nWhen you answer, these checks run on your files:\\n- made: file-exists of `out`","tools":[{"name":"ls","description":"List one folder of the workspace, by default the root. Folders end in `/`. What git ignores is not shown.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"additionalProperties":false}},{"name":"read_file","description":"Read a text file, an image or a PDF. Text comes with line numbers, which are not part of the file, up to 2,000 lines or 32 KiB at a time. A path starts at the workspace's root, or is absolute as commands print it. Read several files with several calls in one reply.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"offset":{"type":"integer","description":"Lines to skip."},"limit":{"type":"integer","description":"Lines to show."}},"required":["file_path"],"additionalProperties":false}},{"name":"glob","description":"Find files by a glob, such as `*.py` or `src/**/test_*.{js,ts}`. It is matched against each file's name and its path. A leading `!` finds all the others. What git ignores is not found.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"}},"required":["pattern"],"additionalProperties":false}},{"name":"grep","description":"Search text files for a regular expression, a line at a time, and get `path:number:line` for each match. There is no look-around. Put a backslash before a bracket, a dot or another symbol to find it as it is. What git ignores is not searched.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"The file or folder to search."},"glob":{"type":"string","description":"Only the files that match this, such as `*.rs`."},"context":{"type":"integer","description":"Lines to show before and after each match."},"ignore_case":{"type":"boolean"}},"required":["pattern"],"additionalProperties":false}},{"name":"write_file","description":"Create a file, with any folders that it needs, or replace one whole. To replace a file you must have read all of it since it last changed. For a small change, use edit_file.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"content":{"type":"string"}},"required":["file_path","content"],"additionalProperties":false}},{"name":"edit_file","description":"Replace exact text in a file that you have read since it last changed. `old_string` must match character for character, without line numbers, and only once unless `replace_all` is set. For several changes to one file, give `edits` instead: they are made in order, and all or none. Line endings are kept as the file has them.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"},"edits":{"type":"array","items":{"type":"object","properties":{"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"additionalProperties":false,"required":["old_string","new_string"]},"description":"Several changes, in place of the three arguments before."}},"required":["file_path"],"additionalProperties":false}},{"name":"rm","description":"Delete a file, or a folder with all that is in it.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}},{"name":"planning_setup_plan","description":"Start a new plan.","parameters":{"type":"object","properties":{"objective":{"type":"string"},"initial_steps":{"type":"array","items":{"type":"string"}}},"required":["objective"],"additionalProperties":false}},{"name":"planning_add_step","description":"Add steps to the plan.","parameters":{"type":"object","properties":{"steps":{"type":"array","items":{"type":"string"}}},"required":["steps"],"additionalProperties":false}},{"name":"planning_update_step","description":"Change a step's title or status.","parameters":{"type":"object","properties":{"step_id":{"type":"integer"},"title":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","done"]}},"required":["step_id"],"additionalProperties":false}},{"name":"planning_read_plan","description":"Show the plan.","parameters":{"type":"object","properties":{},"additionalProperties":false}},{"name":"notify","description":"Page the owner.","parameters":{"type":"object","properties":{}}},{"name":"remember","description":"Propose something for later runs to remember. A person must approve it.","parameters":{"type":"object","properties":{"text":{"type":"string","description":"One short fact that stands on its own. No secrets, logs or details of this task alone."},"kind":{"type":["string","null"],"description":"lesson (the default), preference or mistake."}},"required":["text"],"additionalProperties":false}}]}
7	2	1798788954356	1	1531959176	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
7	3	1798788954365	1	475186399	t	check.finished	{"events":[{"name":"wink.baseline","data":{"result":"fail","checks":[{"name":"made","kind":"manual","status":"fail","required":true,"evidence":"There is no `out`.","target":"out","failure_type":"manual_failed","next_action":"Create `out`."}],"report":{"result_line":"fail (0 of 1 required checks passed)","checked":["made: fail"],"problems":["made: fail. There is no `out`."],"remaining":["made"],"next_action":"Create `out`."},"contract":"contract.json","timestamp":"2027-01-01T07:35:54Z","platform":"linux","surface":"cli"},"log":true}],"is_baseline":true,"note":"Before any change, these checks of the contract do not pass.\\n\\nmade: fail. There is no `out`."}
7	4	1798788954374	1	-1703057660	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"planning_setup_plan","arguments":"{\\"objective\\":\\"Greet\\",\\"initial_steps\\":[\\"Write\\"]}"}},{"call":{"id":"call_2","name":"remember","arguments":"{\\"text\\":\\"Greet first.\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
7	5	1798788954380	1	981954220	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Plan: Greet (1 of 1 steps open)\\n1. [pending] Write"}],"elapsed_ms":0,"events":[{"name":"wink.plan_event","data":{"kind":"set_up","objective":"Greet","steps":["Write"]}}]}
7	6	1798788954384	1	1328922560	t	tool.started	{"index":1,"effect":"idempotent","idempotency_key":"flow.second-c40ecbe9b904-1a2d02d38f4-1-1-91f370c3"}
7	7	1798788954390	1	-346367088	t	tool.finished	{"index":1,"ok":true,"content":[{"text":"That is remembered already."}],"elapsed_ms":3}
7	8	1798788954402	1	-23900012	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"write_file","arguments":"{\\"file_path\\":\\"out\\",\\"content\\":\\"héllo\\\\n\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
7	9	1798788954406	1	-907138301	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Created `out`."}],"elapsed_ms":1,"changes":{"files":{"out":{"after":{"digest":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}},"pins":{"out":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}}
7	10	1798788954412	1	2042319969	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"notify","arguments":"{}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
7	11	1798788954415	1	419587502	t	input.requested	{"index":0,"request":{"id":"3.1-519493f5","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null}}
5	1	1798788954416	1	1550413860	t	child.spent	{"run":"flow.first-0d06e00cd49c","steps":1,"usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5},"cost_usd":null}
5	2	1798788954416	1	-1570909288	t	input.requested	{"request":{"id":"3.1-519493f5","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null,"run":"flow.second-c40ecbe9b904"}}
7	12	1798788954418	1	-516982382	f	input.postponed	{"id":"3.1-519493f5"}
7	13	1798788954423	1	-392350352	t	run.ended	{"status":"waiting","working_ms":64}
5	3	1798788954434	1	388419724	t	child.spent	{"run":"flow.second-c40ecbe9b904","steps":3,"usage":{"input_tokens":30,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":15},"cost_usd":null}
5	4	1798788954436	1	-823430027	t	run.ended	{"status":"waiting","working_ms":169}
8	0	1798788954510	1	-787969799	t	run.started	{"ns":"flow","key":"brief","params":{},"kind":"flow","model":"chat:m","definition":{"file":"ba4b4c01512909e2","output":"74234e98afe7498f","rules":"6ea8f031d0b1c075","sections":"93eb739297b625b5","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"prices":{"input":0.0,"cache_read":null,"cache_write":null,"output":0.0},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/brief.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":true,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}},"profile":"standard"}
9	0	1798788954538	1	1865740297	t	run.started	{"ns":"golden","key":"short","params":{},"kind":"model","model":"chat:m","definition":{"file":"d40e627be8f65c99","output":"74234e98afe7498f","rules":"2e6b07613fc78f7c","sections":"168f41c3358df18f","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"child":{"parent":"flowed","name":"first"},"profile":"standard"}
9	1	1798788954538	1	79023096	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nSum up anything.","tools":[]}
9	2	1798788954538	1	1926747144	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
9	3	1798788954548	1	-1063711186	t	model.replied	{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
9	4	1798788954562	1	-210075183	t	run.ended	{"status":"completed","output":"short","working_ms":24}
10	0	1798788954573	1	756206108	t	run.started	{"ns":"golden","key":"greeter","params":{},"kind":"model","model":"chat:m","definition":{"file":"9e2afddfce7ca33a","output":"74234e98afe7498f","rules":"04922c4f5d5cf3f3","sections":"dae093e16efef72b","tools":"6edac8103c195012"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"events":[{"name":"wink.memory_recalled","data":{"approved":[{"id":"0c89cfb534","kind":"lesson","text":"Greet first."}],"withheld":0}},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true}],"child":{"parent":"flowed","name":"second"},"profile":"standard"}
10	1	1798788954573	1	1762563553	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nGreet.\\n\\nFor work of several steps, keep a plan and mark each step done as you finish it. Let each result decide what you do next. Calls that do not depend on each other can go in one reply.\\n\\n### 1.1. Memory (task.memory)\\n\\nA person has approved these:\\n- (lesson) Greet first.\\n\\nIf you learn something that will matter in later tasks, propose it with `remember`. A person decides whether it is kept.\\n\\n## 2. Contract (contract)\\n\\nContract 257bb0bc, for a task of type ``.\\n\\nWhen you answer, these checks run on your files:\\n- made: file-exists of `out`","tools":[{"name":"ls","description":"List one folder of the workspace, by default the root. Folders end in `/`. What git ignores is not shown.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"additionalProperties":false}},{"name":"read_file","description":"Read a text file, an image or a PDF. Text comes with line numbers, which are not part of the file, up to 2,000 lines or 32 KiB at a time. A path starts at the workspace's root, or is absolute as commands print it. Read several files with several calls in one reply.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"offset":{"type":"integer","description":"Lines to skip."},"limit":{"type":"integer","description":"Lines to show."}},"required":["file_path"],"additionalProperties":false}},{"name":"glob","description":"Find files by a glob, such as `*.py` or `src/**/test_*.{js,ts}`. It is matched against each file's name and its path. A leading `!` finds all the others. What git ignores is not found.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"}},"required":["pattern"],"additionalProperties":false}},{"name":"grep","description":"Search text files for a regular expression, a line at a time, and get `path:number:line` for each match. There is no look-around. Put a backslash before a bracket, a dot or another symbol to find it as it is. What git ignores is not searched.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"The file or folder to search."},"glob":{"type":"string","description":"Only the files that match this, such as `*.rs`."},"context":{"type":"integer","description":"Lines to show before and after each match."},"ignore_case":{"type":"boolean"}},"required":["pattern"],"additionalProperties":false}},{"name":"write_file","description":"Create a file, with any folders that it needs, or replace one whole. To replace a file you must have read all of it since it last changed. For a small change, use edit_file.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"content":{"type":"string"}},"required":["file_path","content"],"additionalProperties":false}},{"name":"edit_file","description":"Replace exact text in a file that you have read since it last changed. `old_string` must match character for character, without line numbers, and only once unless `replace_all` is set. For several changes to one file, give `edits` instead: they are made in order, and all or none. Line endings are kept as the file has them.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"},"edits":{"type":"array","items":{"type":"object","properties":{"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"additionalProperties":false,"required":["old_string","new_string"]},"description":"Several changes, in place of the three arguments before."}},"required":["file_path"],"additionalProperties":false}},{"name":"rm","description":"Delete a file, or a folder with all that is in it.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}},{"name":"planning_setup_plan","description":"Start a new plan.","parameters":{"type":"object","properties":{"objective":{"type":"string"},"initial_steps":{"type":"array","items":{"type":"string"}}},"required":["objective"],"additionalProperties":false}},{"name":"planning_add_step","description":"Add steps to the plan.","parameters":{"type":"object","properties":{"steps":{"type":"array","items":{"type":"string"}}},"required":["steps"],"additionalProperties":false}},{"name":"planning_update_step","description":"Change a step's title or status.","parameters":{"type":"object","properties":{"step_id":{"type":"integer"},"title":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","done"]}},"required":["step_id"],"additionalProperties":false}},{"name":"planning_read_plan","description":"Show the plan.","parameters":{"type":"object","properties":{},"additionalProperties":false}},{"name":"notify","description":"Page the owner.","parameters":{"type":"object","properties":{}}},{"name":"remember","description":"Propose something for later runs to remember. A person must approve it.","parameters":{"type":"object","properties":{"text":{"type":"string","description":"One short fact that stands on its own. No secrets, logs or details of this task alone."},"kind":{"type":["string","null"],"description":"lesson (the default), preference or mistake."}},"required":["text"],"additionalProperties":false}}]}
10	2	1798788954573	1	-101176142	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
10	3	1798788954586	1	1037869494	t	check.finished	{"events":[{"name":"wink.baseline","data":{"result":"fail","checks":[{"name":"made","kind":"manual","status":"fail","required":true,"evidence":"There is no `out`.","target":"out","failure_type":"manual_failed","next_action":"Create `out`."}],"report":{"result_line":"fail (0 of 1 required checks passed)","checked":["made: fail"],"problems":["made: fail. There is no `out`."],"remaining":["made"],"next_action":"Create `out`."},"contract":"contract.json","timestamp":"2027-01-01T07:35:54Z","platform":"linux","surface":"cli"},"log":true}],"is_baseline":true,"note":"Before any change, these checks of the contract do not pass.\\n\\nmade: fail. There is no `out`."}
10	4	1798788954611	1	-1831415134	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"planning_setup_plan","arguments":"{\\"objective\\":\\"Greet\\",\\"initial_steps\\":[\\"Write\\"]}"}},{"call":{"id":"call_2","name":"remember","arguments":"{\\"text\\":\\"Greet first.\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
10	5	1798788954624	1	1694004890	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Plan: Greet (1 of 1 steps open)\\n1. [pending] Write"}],"elapsed_ms":0,"events":[{"name":"wink.plan_event","data":{"kind":"set_up","objective":"Greet","steps":["Write"]}}]}
10	6	1798788954630	1	-452963833	t	tool.started	{"index":1,"effect":"idempotent","idempotency_key":"flowed.second-5e4d8236d9d7-1a2d02d39cd-1-1-91f370c3"}
10	7	1798788954639	1	830011118	t	tool.finished	{"index":1,"ok":true,"content":[{"text":"That is remembered already."}],"elapsed_ms":1}
10	8	1798788954645	1	1051050717	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"write_file","arguments":"{\\"file_path\\":\\"out\\",\\"content\\":\\"héllo\\\\n\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
10	9	1798788954655	1	-494939828	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Created `out`."}],"elapsed_ms":3,"changes":{"files":{"out":{"after":{"digest":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}},"pins":{"out":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}}
10	10	1798788954666	1	-1329924243	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"notify","arguments":"{}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
10	11	1798788954670	1	-1760762930	t	tool.started	{"index":0,"effect":"external","idempotency_key":"flowed.second-5e4d8236d9d7-1a2d02d39cd-3-0-7a9719ef"}
10	12	1798788954691	1	-175453826	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"(no output)"}],"elapsed_ms":16}
10	13	1798788954699	1	-1624226565	t	model.replied	{"parts":[{"text":"done"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
10	14	1798788954733	1	134714540	t	check.finished	{"events":[{"name":"wink.verification","data":{"result":"pass","before":"fail","checks":[{"name":"made","kind":"manual","status":"pass","required":true,"evidence":"`out` exists.","target":"out"}],"report":{"result_line":"pass (1 of 1 required checks passed)","checked":["made: pass"],"problems":[],"remaining":[],"next_action":"None."},"contract":"contract.json","timestamp":"2027-01-01T07:35:54Z","platform":"linux","surface":"cli"},"log":true}]}
10	15	1798788954739	1	-1147041030	t	run.ended	{"status":"completed","output":"done","working_ms":166}
8	1	1798788954751	1	-1994186042	t	child.spent	{"run":"flowed.first-866fb2fdf39e","steps":1,"usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5},"cost_usd":null}
8	2	1798788954751	1	1150025400	t	child.spent	{"run":"flowed.second-5e4d8236d9d7","steps":4,"usage":{"input_tokens":40,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":20},"cost_usd":null}
8	3	1798788954751	1	216090829	t	flow.noted	{"name":"result","value":{"first":"short","second":"done"},"changes":{"files":{"out":{"after":{"digest":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}}}}
8	4	1798788954758	1	1815669239	t	run.ended	{"status":"completed","output":{"first":"short","second":"done"},"working_ms":248}
11	0	1798788954893	1	-7858637	t	run.started	{"ns":"golden","key":"short","params":{"topic":"dogs"},"kind":"model","model":"chat:m","definition":{"file":"d40e627be8f65c99","output":"74234e98afe7498f","rules":"2e6b07613fc78f7c","sections":"168f41c3358df18f","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/short.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":null,"is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"experiment":{"name":"latest","tag":"latest","model":"chat:m"},"sample":"b"},"profile":"standard"}
11	1	1798788954893	1	1664482311	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nSum up dogs.","tools":[]}
11	2	1798788954893	1	1971120242	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
12	0	1798788954899	1	-391979476	t	run.started	{"ns":"golden","key":"short","params":{"topic":"cats"},"kind":"model","model":"chat:m","definition":{"file":"d40e627be8f65c99","output":"74234e98afe7498f","rules":"2e6b07613fc78f7c","sections":"168f41c3358df18f","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/short.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":null,"is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"experiment":{"name":"latest","tag":"latest","model":"chat:m"},"sample":"a"},"profile":"standard"}
12	1	1798788954899	1	1305712269	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nSum up cats.","tools":[]}
12	2	1798788954899	1	-1208690368	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
11	3	1798788954903	1	-1838824847	t	model.replied	{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
12	3	1798788954906	1	-1610972279	t	model.replied	{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
11	4	1798788954907	1	1863277985	t	run.ended	{"status":"completed","output":"short","working_ms":14}
12	4	1798788954910	1	1657308692	t	run.ended	{"status":"completed","output":"short","working_ms":11}
13	0	1798788954923	1	-1820834463	t	eval.reported	{"blob":"2167d3d5a732798df613269143d917c01db1ab93f513d91993f936988e663ad3"}
14	0	1798788954996	1	1201724599	t	run.started	{"ns":"golden","key":"short","params":{},"kind":"model","model":"chat:m","definition":{"file":"d40e627be8f65c99","output":"74234e98afe7498f","rules":"2e6b07613fc78f7c","sections":"168f41c3358df18f","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/short.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":null,"is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}},"profile":"standard"}
14	1	1798788954996	1	-2033407247	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nSum up anything.","tools":[]}
14	2	1798788954996	1	1020994042	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
14	3	1798788955019	1	-2071639816	t	model.replied	{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
14	4	1798788955021	1	1919781842	t	run.ended	{"status":"completed","output":"short","working_ms":25}
14	5	1798788955096	1	-1938271967	t	run.resumed	{"kind":"model","model":"chat:m","definition":{"file":"d40e627be8f65c99","output":"74234e98afe7498f","rules":"2e6b07613fc78f7c","sections":"168f41c3358df18f","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/short.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":null,"is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}}}
15	8	1798788955832	1	-2056165227	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"write_file","arguments":"{\\"file_path\\":\\"out\\",\\"content\\":\\"héllo\\\\n\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
15	9	1798788955836	1	-1318474603	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Created `out`."}],"elapsed_ms":2,"changes":{"files":{"out":{"after":{"digest":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}},"pins":{"out":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}}
15	10	1798788955846	1	1559882041	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"notify","arguments":"{}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
14	6	1798788955096	1	2068850174	t	message.added	{"purpose":"user","content":[{"text":"long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-"}]}
14	7	1798788955106	1	732251437	t	model.replied	{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
14	8	1798788955120	1	-1924557674	t	run.ended	{"status":"completed","output":"short","working_ms":49}
14	9	1798788955219	1	800223877	t	run.resumed	{"kind":"model","model":"chat:m","definition":{"file":"d40e627be8f65c99","output":"74234e98afe7498f","rules":"2e6b07613fc78f7c","sections":"168f41c3358df18f","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/short.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":null,"is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}}}
14	10	1798788955219	1	1964017075	t	message.added	{"purpose":"user","content":[{"text":"long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-long-"}]}
14	11	1798788955230	1	1667034149	t	model.replied	{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
14	12	1798788955231	1	694230996	t	run.ended	{"status":"completed","output":"short","working_ms":61}
14	13	1798788955373	1	934908313	t	model.consulted	{"request":"86e3d762ad955f69ee4ead45d5be0cfdd1cb2820ce35bfbe58a2c8a599c1fdd8","reply":{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}}
14	14	1798788955375	1	-191334088	t	history.compacted	{"kept_from":5,"summary":"short"}
15	0	1798788955767	1	-518335585	t	run.started	{"ns":"golden","key":"greeter","params":{},"kind":"model","model":"chat:m","definition":{"file":"76d5f5b7024035d6","output":"74234e98afe7498f","rules":"da07ea35c7c54f6f","sections":"dae093e16efef72b","tools":"6edac8103c195012"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/agent.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"request":{"workspace":null,"digest":"c13772838c67b97c5d291f8cbf02d61a0be4565684ef6515327518f25c1b10cb"}},"events":[{"name":"wink.memory_recalled","data":{"approved":[{"id":"0c89cfb534","kind":"lesson","text":"Greet first."}],"withheld":0}},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true}],"profile":"standard"}
15	1	1798788955767	1	-1137211390	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nGreet.\\n\\nFor work of several steps, keep a plan and mark each step done as you finish it. Let each result decide what you do next. Calls that do not depend on each other can go in one reply.\\n\\n### 1.1. Memory (task.memory)\\n\\nA person has approved these:\\n- (lesson) Greet first.\\n\\nIf you learn something that will matter in later tasks, propose it with `remember`. A person decides whether it is kept.\\n\\n## 2. Contract (contract)\\n\\nContract 257bb0bc, for a task of type ``.\\n\\nWhen you answer, these checks run on your files:\\n- made: file-exists of `out`","tools":[{"name":"ls","description":"List one folder of the workspace, by default the root. Folders end in `/`. What git ignores is not shown.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"additionalProperties":false}},{"name":"read_file","description":"Read a text file, an image or a PDF. Text comes with line numbers, which are not part of the file, up to 2,000 lines or 32 KiB at a time. A path starts at the workspace's root, or is absolute as commands print it. Read several files with several calls in one reply.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"offset":{"type":"integer","description":"Lines to skip."},"limit":{"type":"integer","description":"Lines to show."}},"required":["file_path"],"additionalProperties":false}},{"name":"glob","description":"Find files by a glob, such as `*.py` or `src/**/test_*.{js,ts}`. It is matched against each file's name and its path. A leading `!` finds all the others. What git ignores is not found.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"}},"required":["pattern"],"additionalProperties":false}},{"name":"grep","description":"Search text files for a regular expression, a line at a time, and get `path:number:line` for each match. There is no look-around. Put a backslash before a bracket, a dot or another symbol to find it as it is. What git ignores is not searched.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"The file or folder to search."},"glob":{"type":"string","description":"Only the files that match this, such as `*.rs`."},"context":{"type":"integer","description":"Lines to show before and after each match."},"ignore_case":{"type":"boolean"}},"required":["pattern"],"additionalProperties":false}},{"name":"write_file","description":"Create a file, with any folders that it needs, or replace one whole. To replace a file you must have read all of it since it last changed. For a small change, use edit_file.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"content":{"type":"string"}},"required":["file_path","content"],"additionalProperties":false}},{"name":"edit_file","description":"Replace exact text in a file that you have read since it last changed. `old_string` must match character for character, without line numbers, and only once unless `replace_all` is set. For several changes to one file, give `edits` instead: they are made in order, and all or none. Line endings are kept as the file has them.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"},"edits":{"type":"array","items":{"type":"object","properties":{"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"additionalProperties":false,"required":["old_string","new_string"]},"description":"Several changes, in place of the three arguments before."}},"required":["file_path"],"additionalProperties":false}},{"name":"rm","description":"Delete a file, or a folder with all that is in it.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}},{"name":"planning_setup_plan","description":"Start a new plan.","parameters":{"type":"object","properties":{"objective":{"type":"string"},"initial_steps":{"type":"array","items":{"type":"string"}}},"required":["objective"],"additionalProperties":false}},{"name":"planning_add_step","description":"Add steps to the plan.","parameters":{"type":"object","properties":{"steps":{"type":"array","items":{"type":"string"}}},"required":["steps"],"additionalProperties":false}},{"name":"planning_update_step","description":"Change a step's title or status.","parameters":{"type":"object","properties":{"step_id":{"type":"integer"},"title":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","done"]}},"required":["step_id"],"additionalProperties":false}},{"name":"planning_read_plan","description":"Show the plan.","parameters":{"type":"object","properties":{},"additionalProperties":false}},{"name":"notify","description":"Page the owner.","parameters":{"type":"object","properties":{}}},{"name":"remember","description":"Propose something for later runs to remember. A person must approve it.","parameters":{"type":"object","properties":{"text":{"type":"string","description":"One short fact that stands on its own. No secrets, logs or details of this task alone."},"kind":{"type":["string","null"],"description":"lesson (the default), preference or mistake."}},"required":["text"],"additionalProperties":false}}]}
15	2	1798788955767	1	-492313673	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
15	3	1798788955780	1	-1566911344	t	check.finished	{"events":[{"name":"wink.baseline","data":{"result":"fail","checks":[{"name":"made","kind":"manual","status":"fail","required":true,"evidence":"There is no `out`.","target":"out","failure_type":"manual_failed","next_action":"Create `out`."}],"report":{"result_line":"fail (0 of 1 required checks passed)","checked":["made: fail"],"problems":["made: fail. There is no `out`."],"remaining":["made"],"next_action":"Create `out`."},"contract":"contract.json","timestamp":"2027-01-01T07:35:55Z","platform":"linux","surface":"cli"},"log":true}],"is_baseline":true,"note":"Before any change, these checks of the contract do not pass.\\n\\nmade: fail. There is no `out`."}
15	4	1798788955800	1	-1074019138	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"planning_setup_plan","arguments":"{\\"objective\\":\\"Greet\\",\\"initial_steps\\":[\\"Write\\"]}"}},{"call":{"id":"call_2","name":"remember","arguments":"{\\"text\\":\\"Greet first.\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
15	5	1798788955808	1	272661038	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Plan: Greet (1 of 1 steps open)\\n1. [pending] Write"}],"elapsed_ms":3,"events":[{"name":"wink.plan_event","data":{"kind":"set_up","objective":"Greet","steps":["Write"]}}]}
15	6	1798788955816	1	1171738118	t	tool.started	{"index":1,"effect":"idempotent","idempotency_key":"parked-1a2d02d3e77-1-1-91f370c3"}
15	7	1798788955825	1	-824396726	t	tool.finished	{"index":1,"ok":true,"content":[{"text":"That is remembered already."}],"elapsed_ms":5}
15	11	1798788955848	1	297865706	t	input.requested	{"index":0,"request":{"id":"3.1-6c2ff70b","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null}}
16	0	1798788956144	1	-1255080499	t	run.started	{"ns":"golden","key":"greeter","params":{},"kind":"model","model":"chat:m","definition":{"file":"bde4b98f62d93580","output":"74234e98afe7498f","rules":"db31707eafdad153","sections":"dae093e16efef72b","tools":"6edac8103c195012"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"workspace":{"mounts":[{"host_path":"/tmp/.tmpAkP2Rb/work","at":""}]},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/fatal.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":"/tmp/.tmpAkP2Rb/.wink/overrides","is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}},"events":[{"name":"wink.memory_recalled","data":{"approved":[{"id":"0c89cfb534","kind":"lesson","text":"Greet first."}],"withheld":0}},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true},{"name":"wink.contract","data":{"task_type":"","risk":[],"success_conditions":[],"forbidden":[],"verification":{"commands":[],"manual_checks":[{"name":"made","target":"out","required":true,"method":"file-exists"}]},"evidence":{"required":[]},"version":1},"log":true}],"profile":"standard"}
16	1	1798788956144	1	96450592	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nGreet.\\n\\nFor work of several steps, keep a plan and mark each step done as you finish it. Let each result decide what you do next. Calls that do not depend on each other can go in one reply.\\n\\n### 1.1. Memory (task.memory)\\n\\nA person has approved these:\\n- (lesson) Greet first.\\n\\nIf you learn something that will matter in later tasks, propose it with `remember`. A person decides whether it is kept.\\n\\n## 2. Contract (contract)\\n\\nContract 257bb0bc, for a task of type ``.\\n\\nWhen you answer, these checks run on your files:\\n- made: file-exists of `out`","tools":[{"name":"ls","description":"List one folder of the workspace, by default the root. Folders end in `/`. What git ignores is not shown.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"additionalProperties":false}},{"name":"read_file","description":"Read a text file, an image or a PDF. Text comes with line numbers, which are not part of the file, up to 2,000 lines or 32 KiB at a time. A path starts at the workspace's root, or is absolute as commands print it. Read several files with several calls in one reply.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"offset":{"type":"integer","description":"Lines to skip."},"limit":{"type":"integer","description":"Lines to show."}},"required":["file_path"],"additionalProperties":false}},{"name":"glob","description":"Find files by a glob, such as `*.py` or `src/**/test_*.{js,ts}`. It is matched against each file's name and its path. A leading `!` finds all the others. What git ignores is not found.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string"}},"required":["pattern"],"additionalProperties":false}},{"name":"grep","description":"Search text files for a regular expression, a line at a time, and get `path:number:line` for each match. There is no look-around. Put a backslash before a bracket, a dot or another symbol to find it as it is. What git ignores is not searched.","parameters":{"type":"object","properties":{"pattern":{"type":"string"},"path":{"type":"string","description":"The file or folder to search."},"glob":{"type":"string","description":"Only the files that match this, such as `*.rs`."},"context":{"type":"integer","description":"Lines to show before and after each match."},"ignore_case":{"type":"boolean"}},"required":["pattern"],"additionalProperties":false}},{"name":"write_file","description":"Create a file, with any folders that it needs, or replace one whole. To replace a file you must have read all of it since it last changed. For a small change, use edit_file.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"content":{"type":"string"}},"required":["file_path","content"],"additionalProperties":false}},{"name":"edit_file","description":"Replace exact text in a file that you have read since it last changed. `old_string` must match character for character, without line numbers, and only once unless `replace_all` is set. For several changes to one file, give `edits` instead: they are made in order, and all or none. Line endings are kept as the file has them.","parameters":{"type":"object","properties":{"file_path":{"type":"string"},"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"},"edits":{"type":"array","items":{"type":"object","properties":{"old_string":{"type":"string"},"new_string":{"type":"string"},"replace_all":{"type":"boolean"}},"additionalProperties":false,"required":["old_string","new_string"]},"description":"Several changes, in place of the three arguments before."}},"required":["file_path"],"additionalProperties":false}},{"name":"rm","description":"Delete a file, or a folder with all that is in it.","parameters":{"type":"object","properties":{"path":{"type":"string"}},"required":["path"],"additionalProperties":false}},{"name":"planning_setup_plan","description":"Start a new plan.","parameters":{"type":"object","properties":{"objective":{"type":"string"},"initial_steps":{"type":"array","items":{"type":"string"}}},"required":["objective"],"additionalProperties":false}},{"name":"planning_add_step","description":"Add steps to the plan.","parameters":{"type":"object","properties":{"steps":{"type":"array","items":{"type":"string"}}},"required":["steps"],"additionalProperties":false}},{"name":"planning_update_step","description":"Change a step's title or status.","parameters":{"type":"object","properties":{"step_id":{"type":"integer"},"title":{"type":"string"},"status":{"type":"string","enum":["pending","in_progress","done"]}},"required":["step_id"],"additionalProperties":false}},{"name":"planning_read_plan","description":"Show the plan.","parameters":{"type":"object","properties":{},"additionalProperties":false}},{"name":"notify","description":"Page the owner.","parameters":{"type":"object","properties":{}}},{"name":"remember","description":"Propose something for later runs to remember. A person must approve it.","parameters":{"type":"object","properties":{"text":{"type":"string","description":"One short fact that stands on its own. No secrets, logs or details of this task alone."},"kind":{"type":["string","null"],"description":"lesson (the default), preference or mistake."}},"required":["text"],"additionalProperties":false}}]}
16	2	1798788956144	1	-149933850	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
16	3	1798788956184	1	848575485	t	check.finished	{"events":[{"name":"wink.baseline","data":{"result":"fail","checks":[{"name":"made","kind":"manual","status":"fail","required":true,"evidence":"There is no `out`.","target":"out","failure_type":"manual_failed","next_action":"Create `out`."}],"report":{"result_line":"fail (0 of 1 required checks passed)","checked":["made: fail"],"problems":["made: fail. There is no `out`."],"remaining":["made"],"next_action":"Create `out`."},"contract":"contract.json","timestamp":"2027-01-01T07:35:56Z","platform":"linux","surface":"cli"},"log":true}],"is_baseline":true,"note":"Before any change, these checks of the contract do not pass.\\n\\nmade: fail. There is no `out`."}
16	4	1798788956195	1	90894140	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"planning_setup_plan","arguments":"{\\"objective\\":\\"Greet\\",\\"initial_steps\\":[\\"Write\\"]}"}},{"call":{"id":"call_2","name":"remember","arguments":"{\\"text\\":\\"Greet first.\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
16	5	1798788956201	1	367638840	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Plan: Greet (1 of 1 steps open)\\n1. [pending] Write"}],"elapsed_ms":0,"events":[{"name":"wink.plan_event","data":{"kind":"set_up","objective":"Greet","steps":["Write"]}}]}
16	6	1798788956202	1	-395097155	t	tool.started	{"index":1,"effect":"idempotent","idempotency_key":"killed-1a2d02d3ff0-1-1-91f370c3"}
16	7	1798788956205	1	-15304239	t	tool.finished	{"index":1,"ok":true,"content":[{"text":"That is remembered already."}],"elapsed_ms":1}
16	8	1798788956211	1	-1752906793	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"write_file","arguments":"{\\"file_path\\":\\"out\\",\\"content\\":\\"héllo\\\\n\\"}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
16	9	1798788956214	1	874033324	t	tool.finished	{"index":0,"ok":true,"content":[{"text":"Created `out`."}],"elapsed_ms":0,"changes":{"files":{"out":{"after":{"digest":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}},"pins":{"out":"b95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d"}}}
16	10	1798788956218	1	-1489912237	t	model.replied	{"parts":[{"call":{"id":"call_1","name":"notify","arguments":"{}"}}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
16	11	1798788956220	1	1656857079	t	tool.started	{"index":0,"effect":"external","idempotency_key":"killed-1a2d02d3ff0-3-0-7a9719ef"}
17	0	1798788956265	1	2109896184	t	run.started	{"ns":"golden","key":"priced","params":{},"kind":"model","model":"chat:m","definition":{"file":"69bb37474d70de25","output":"74234e98afe7498f","rules":"2e6b07613fc78f7c","sections":"cefd6866fd765c9a","tools":"4f53cda18c2baa0c"},"limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10},"prices":{"input":0.0,"cache_read":null,"cache_write":null,"output":200000.0},"workspace":{},"labels":{"agent_file":"/tmp/.tmpAkP2Rb/priced.toml","base_url":"http://127.0.0.1:41123/v1","login":null,"tag":"latest","overrides":null,"is_model_forced":null,"agent_limits":{"max_steps":null,"max_input_tokens":null,"max_output_tokens":null,"max_total_tokens":null,"max_cost_usd":null,"deadline":null,"context_tokens":null,"max_repeats":10}},"profile":"standard"}
17	1	1798788956265	1	73963556	t	prompt.rendered	{"text":"## 1. Task (task)\\n\\nAnswer.","tools":[]}
17	2	1798788956265	1	562625415	t	message.added	{"purpose":"request","content":[{"text":"Do the task described above."}]}
17	3	1798788956291	1	425103157	t	model.replied	{"parts":[{"text":"short"}],"stop":"finished","usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5}}
17	4	1798788956297	1	1689582460	t	run.ended	{"status":"completed","output":"short","working_ms":32}
\.


--
-- Data for Name: reservation_totals; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.reservation_totals (day, agent, amount) FROM stdin;
\.


--
-- Data for Name: reservations; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.reservations (day, agent, run, amount) FROM stdin;
\.


--
-- Data for Name: run_blobs; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.run_blobs (run, seq, digest) FROM stdin;
1	9	\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d
2	9	\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d
3	9	\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d
7	9	\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d
10	9	\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d
8	1	\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d
13	0	\\x2167d3d5a732798df613269143d917c01db1ab93f513d91993f936988e663ad3
15	9	\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d
16	9	\\xb95becd154aa095f76c4ca47a5aeb8350d6dfcb838404edfc9dae06628de938d
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.runs (key, base, start, length, epoch, holder, started_at, held, is_uncounted, id, parent, agent, summary, claim) FROM stdin;
12	\N	0	5	465592069	8882976025956873683	1798788954899	f	f	sample-585b76a93f7282df	\N	golden/short	{"id":"sample-585b76a93f7282df","status":"completed","kind":"model","output":"short","steps":1,"error":null,"pending":[],"usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5},"cost_usd":null,"agent":"golden/short","model":"chat:m","parent":null,"started_at":1798788954899,"updated_at":1798788954910,"working_ms":11}	\N
5	\N	0	5	292742750	5186439176009923504	1798788954267	f	f	flow	\N	flow/flow	{"id":"flow","status":"waiting","kind":"flow","output":null,"steps":0,"child_steps":4,"error":null,"pending":[{"id":"3.1-519493f5","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null,"run":"flow.second-c40ecbe9b904"}],"usage":{"input_tokens":40,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":20},"cost_usd":null,"agent":"flow/flow","model":"chat:m","parent":null,"started_at":1798788954267,"updated_at":1798788954436,"working_ms":169}	\N
10	\N	0	16	203267652	6258706161262929834	1798788954573	f	f	flowed.second-5e4d8236d9d7	flowed	golden/greeter	{"id":"flowed.second-5e4d8236d9d7","status":"completed","kind":"model","output":"done","steps":4,"error":null,"pending":[],"usage":{"input_tokens":40,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":20},"cost_usd":null,"agent":"golden/greeter","model":"chat:m","parent":"flowed","child":"second","started_at":1798788954573,"updated_at":1798788954739,"working_ms":166}	\N
2	\N	0	13	373729077	4127523355159130855	1798788953624	f	f	waiting	\N	golden/greeter	{"id":"waiting","status":"waiting","kind":"model","output":null,"steps":3,"error":null,"pending":[{"id":"3.1-846f6633","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null}],"usage":{"input_tokens":30,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":15},"cost_usd":null,"agent":"golden/greeter","model":"chat:m","parent":null,"started_at":1798788953624,"updated_at":1798788953773,"working_ms":149}	\N
9	\N	0	5	687903380	6258706161262929834	1798788954538	f	f	flowed.first-866fb2fdf39e	flowed	golden/short	{"id":"flowed.first-866fb2fdf39e","status":"completed","kind":"model","output":"short","steps":1,"error":null,"pending":[],"usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5},"cost_usd":null,"agent":"golden/short","model":"chat:m","parent":"flowed","child":"first","started_at":1798788954538,"updated_at":1798788954562,"working_ms":24}	\N
8	\N	0	5	42173331	6258706161262929834	1798788954510	f	f	flowed	\N	flow/brief	{"id":"flowed","status":"completed","kind":"flow","output":{"first":"short","second":"done"},"steps":0,"child_steps":5,"error":null,"pending":[],"usage":{"input_tokens":50,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":25},"cost_usd":null,"agent":"flow/brief","model":"chat:m","parent":null,"started_at":1798788954510,"updated_at":1798788954758,"working_ms":248}	\N
3	\N	0	11	275449950	2668594849209970973	1798788953931	f	f	stopped	\N	golden/greeter	{"id":"stopped","status":"stopped","kind":"model","output":null,"steps":2,"error":{"kind":"budget","message":"the run reached its `max_steps` of 2"},"pending":[],"usage":{"input_tokens":20,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":10},"cost_usd":null,"agent":"golden/greeter","model":"chat:m","parent":null,"started_at":1798788953931,"updated_at":1798788954067,"working_ms":136}	\N
4	1	10	11	433258841	5846096101905566890	1798788954132	f	f	forked	completed	golden/greeter	{"id":"forked","status":"stopped","kind":"model","output":null,"steps":2,"error":null,"pending":[],"usage":{"input_tokens":20,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":10},"cost_usd":null,"agent":"golden/greeter","model":"chat:m","parent":"completed","started_at":1798788954132,"updated_at":1798788954132,"working_ms":246}	\N
1	\N	0	20	245713703	7918429087795965922	1798788952735	f	f	completed	\N	golden/greeter	{"id":"completed","status":"completed","kind":"model","output":"done","steps":4,"error":null,"pending":[],"usage":{"input_tokens":40,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":20},"cost_usd":null,"agent":"golden/greeter","model":"chat:m","parent":null,"started_at":1798788952735,"updated_at":1798788953387,"working_ms":385}	0
6	\N	0	5	534839969	5186439176009923504	1798788954332	f	f	flow.first-0d06e00cd49c	flow	golden/short	{"id":"flow.first-0d06e00cd49c","status":"completed","kind":"model","output":"short","steps":1,"error":null,"pending":[],"usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5},"cost_usd":null,"agent":"golden/short","model":"chat:m","parent":"flow","child":"first","started_at":1798788954332,"updated_at":1798788954350,"working_ms":18}	\N
11	\N	0	5	239768116	8882976025956873683	1798788954893	f	f	sample-842c485c03576b1f	\N	golden/short	{"id":"sample-842c485c03576b1f","status":"completed","kind":"model","output":"short","steps":1,"error":null,"pending":[],"usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5},"cost_usd":null,"agent":"golden/short","model":"chat:m","parent":null,"started_at":1798788954893,"updated_at":1798788954907,"working_ms":14}	\N
7	\N	0	14	366596770	5186439176009923504	1798788954356	f	f	flow.second-c40ecbe9b904	flow	golden/greeter	{"id":"flow.second-c40ecbe9b904","status":"waiting","kind":"model","output":null,"steps":3,"error":null,"pending":[{"id":"3.1-519493f5","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null}],"usage":{"input_tokens":30,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":15},"cost_usd":null,"agent":"golden/greeter","model":"chat:m","parent":"flow","child":"second","started_at":1798788954356,"updated_at":1798788954423,"working_ms":64}	\N
13	\N	0	1	1	8882976025956873683	\N	f	f	eval-264b548f82e134fa	wink.evals	\N	{"id":"eval-264b548f82e134fa","agent":"golden/short","dataset":"data.csv","scorer":"exact","repeats":1,"finished_at":1798788954923,"experiments":[{"name":"latest","tag":"latest","model":"chat:m","flags":{},"total":2,"passed":1,"errors":0,"pass_rate":0.5,"pass_rate_interval":[0.09453120573423071,0.9054687942657693],"mean_score":0.5,"latency_ms":{"mean":12,"p50":11,"p95":14},"usage":{"input_tokens":20,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":10},"cost_usd":null,"cost_per_solved_usd":null,"samples":[]}],"comparisons":[]}	\N
14	\N	0	15	115168841	704584069245485302	1798788954996	f	f	compacted	\N	golden/short	{"id":"compacted","status":"completed","kind":"model","output":"short","steps":3,"error":null,"pending":[],"usage":{"input_tokens":40,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":20},"cost_usd":null,"agent":"golden/short","model":"chat:m","parent":null,"started_at":1798788954996,"updated_at":1798788955375,"working_ms":61}	0
15	\N	0	13	381176312	3380140425926012449	1798788955767	f	f	parked	\N	golden/greeter	{"id":"parked","status":"waiting","kind":"model","output":null,"steps":3,"error":null,"pending":[{"id":"3.1-6c2ff70b","kind":"approval","call_id":"call_1","step":3,"tool":"notify","arguments":{},"question":null}],"usage":{"input_tokens":30,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":15},"cost_usd":null,"agent":"golden/greeter","model":"chat:m","parent":null,"started_at":1798788955767,"updated_at":1798788955849,"working_ms":82}	\N
16	\N	0	12	648441307	2333370213040864949	1798788956144	t	f	killed	\N	golden/greeter	\N	\N
17	\N	0	5	823874524	9038873542732871826	1798788956265	f	f	priced	\N	golden/priced	{"id":"priced","status":"completed","kind":"model","output":"short","steps":1,"error":null,"pending":[],"usage":{"input_tokens":10,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":5},"cost_usd":1.0,"agent":"golden/priced","model":"chat:m","parent":null,"started_at":1798788956265,"updated_at":1798788956297,"working_ms":32}	\N
\.


--
-- Data for Name: spend_entries; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.spend_entries (day, started_at, records, agent, run, figures, replaced) FROM stdin;
20819	1798788952735	20	golden/greeter	completed	{0,0,4,40,20,1,1,0,0,0}	{0,0,3,30,15,1,0,0,0,0}
20819	1798788953624	13	golden/greeter	waiting	{0,0,3,30,15,1,0,0,0,0}	{0,0,0,0,0,1,0,0,0,0}
20819	1798788953931	11	golden/greeter	stopped	{0,0,2,20,10,1,0,0,1,0}	{0,0,0,0,0,1,0,0,0,0}
20819	1798788954132	11	golden/greeter	forked	{0,0,0,0,0,1,0,0,0,0}	{0,0,0,0,0,0,0,0,0,0}
20819	1798788954332	5	flow/flow	flow.first-0d06e00cd49c	{0,0,1,10,5,0,0,0,0,0}	{0,0,0,0,0,0,0,0,0,0}
20819	1798788954356	14	flow/flow	flow.second-c40ecbe9b904	{0,0,3,30,15,0,0,0,0,0}	{0,0,0,0,0,0,0,0,0,0}
20819	1798788954267	5	flow/flow	flow	{0,0,0,0,0,1,0,0,0,0}	{0,0,0,0,0,1,0,0,0,0}
20819	1798788954538	5	flow/brief	flowed.first-866fb2fdf39e	{0,0,1,10,5,0,0,0,0,0}	{0,0,0,0,0,0,0,0,0,0}
20819	1798788954573	16	flow/brief	flowed.second-5e4d8236d9d7	{0,0,4,40,20,0,0,0,0,0}	{0,0,0,0,0,0,0,0,0,0}
20819	1798788954510	5	flow/brief	flowed	{0,0,0,0,0,1,1,0,0,0}	{0,0,0,0,0,1,0,0,0,0}
20819	1798788954893	5	golden/short	sample-842c485c03576b1f	{0,0,1,10,5,1,1,0,0,0}	{0,0,0,0,0,1,0,0,0,0}
20819	1798788954899	5	golden/short	sample-585b76a93f7282df	{0,0,1,10,5,1,1,0,0,0}	{0,0,0,0,0,1,0,0,0,0}
20819	1798788954996	13	golden/short	compacted	{0,0,3,30,15,1,1,0,0,0}	{0,0,2,20,10,1,0,0,0,0}
20819	1798788955767	13	golden/greeter	parked	{0,0,3,30,15,1,0,0,0,0}	{0,0,0,0,0,1,0,0,0,0}
20819	1798788956144	3	golden/greeter	killed	{0,0,0,0,0,1,0,0,0,0}	{0,0,0,0,0,0,0,0,0,0}
20819	1798788956265	5	golden/priced	priced	{1000000000,0,0,10,5,1,1,0,0,0}	{1000000000,0,0,10,5,1,0,0,0,0}
\.


--
-- Data for Name: spend_totals; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.spend_totals (day, agent, shard, cost, delegated_cost, unpriced_replies, input_tokens, output_tokens, started, completed, failed, stopped, cancelled) FROM stdin;
20819	golden/greeter	17	0	0	3	30	15	1	0	0	0	0
20819	golden/greeter	34	0	0	1	10	5	0	1	0	0	0
20819	golden/greeter	39	0	0	3	30	15	1	0	0	0	0
20819	golden/greeter	29	0	0	2	20	10	1	0	0	1	0
20819	golden/greeter	42	0	0	0	0	0	1	0	0	0	0
20819	flow/flow	48	0	0	4	40	20	1	0	0	0	0
20819	flow/brief	42	0	0	5	50	25	1	1	0	0	0
20819	golden/short	19	0	0	2	20	10	2	2	0	0	0
20819	golden/short	4	0	0	1	10	5	1	1	0	0	0
20819	golden/short	44	0	0	1	10	5	0	0	0	0	0
20819	golden/short	9	0	0	1	10	5	0	0	0	0	0
20819	golden/greeter	33	0	0	3	30	15	1	0	0	0	0
20819	golden/greeter	53	0	0	0	0	0	1	0	0	0	0
20819	golden/priced	18	1000000000	0	0	10	5	1	1	0	0	0
\.


--
-- Data for Name: wink_format; Type: TABLE DATA; Schema: wink; Owner: wink
--

COPY wink.wink_format (format) FROM stdin;
1
\.


--
-- Name: message_serials; Type: SEQUENCE SET; Schema: wink; Owner: wink
--

SELECT pg_catalog.setval('wink.message_serials', 36, true);


--
-- Name: run_keys; Type: SEQUENCE SET; Schema: wink; Owner: wink
--

SELECT pg_catalog.setval('wink.run_keys', 17, true);


--
-- Name: answers answers_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (handle, slot);


--
-- Name: blobs blobs_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.blobs
    ADD CONSTRAINT blobs_pkey PRIMARY KEY (digest);


--
-- Name: message_tallies message_tallies_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.message_tallies
    ADD CONSTRAINT message_tallies_pkey PRIMARY KEY (queue, state, key);


--
-- Name: messages messages_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.messages
    ADD CONSTRAINT messages_pkey PRIMARY KEY (id, queue);


--
-- Name: records records_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (run, seq);


--
-- Name: reservation_totals reservation_totals_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.reservation_totals
    ADD CONSTRAINT reservation_totals_pkey PRIMARY KEY (day, agent);


--
-- Name: reservations reservations_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.reservations
    ADD CONSTRAINT reservations_pkey PRIMARY KEY (day, agent, run);


--
-- Name: run_blobs run_blobs_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.run_blobs
    ADD CONSTRAINT run_blobs_pkey PRIMARY KEY (run, digest);


--
-- Name: runs runs_id_key; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.runs
    ADD CONSTRAINT runs_id_key UNIQUE (id);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (key);


--
-- Name: spend_entries spend_entries_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.spend_entries
    ADD CONSTRAINT spend_entries_pkey PRIMARY KEY (day, agent, run, started_at);


--
-- Name: spend_totals spend_totals_pkey; Type: CONSTRAINT; Schema: wink; Owner: wink
--

ALTER TABLE ONLY wink.spend_totals
    ADD CONSTRAINT spend_totals_pkey PRIMARY KEY (day, agent, shard);


--
-- Name: answers_by_day; Type: INDEX; Schema: wink; Owner: wink
--

CREATE INDEX answers_by_day ON wink.answers USING btree (day);


--
-- Name: messages_by_due; Type: INDEX; Schema: wink; Owner: wink
--

CREATE INDEX messages_by_due ON wink.messages USING btree (queue, state, due, serial) WHERE (due IS NOT NULL);


--
-- Name: run_blobs_by_digest; Type: INDEX; Schema: wink; Owner: wink
--

CREATE INDEX run_blobs_by_digest ON wink.run_blobs USING btree (substr(digest, 1));


--
-- Name: runs_by_agent; Type: INDEX; Schema: wink; Owner: wink
--

CREATE INDEX runs_by_agent ON wink.runs USING btree (agent, ((- key)) DESC) WHERE (agent IS NOT NULL);


--
-- Name: runs_by_base; Type: INDEX; Schema: wink; Owner: wink
--

CREATE INDEX runs_by_base ON wink.runs USING btree (base, start) WHERE (base IS NOT NULL);


--
-- Name: runs_by_parent; Type: INDEX; Schema: wink; Owner: wink
--

CREATE INDEX runs_by_parent ON wink.runs USING btree (parent, ((- key)) DESC) WHERE (parent IS NOT NULL);


--
-- Name: runs_by_time; Type: INDEX; Schema: wink; Owner: wink
--

CREATE INDEX runs_by_time ON wink.runs USING gist (wink.place(started_at, key)) WHERE (started_at IS NOT NULL);


--
-- Name: runs_uncounted; Type: INDEX; Schema: wink; Owner: wink
--

CREATE INDEX runs_uncounted ON wink.runs USING btree (((- key)) DESC) WHERE is_uncounted;


--
-- Name: messages tally_deletes; Type: TRIGGER; Schema: wink; Owner: wink
--

CREATE TRIGGER tally_deletes AFTER DELETE ON wink.messages REFERENCING OLD TABLE AS departed FOR EACH STATEMENT EXECUTE FUNCTION wink.queue_tally_statement();


--
-- Name: messages tally_inserts; Type: TRIGGER; Schema: wink; Owner: wink
--

CREATE TRIGGER tally_inserts AFTER INSERT ON wink.messages REFERENCING NEW TABLE AS entered FOR EACH STATEMENT EXECUTE FUNCTION wink.queue_tally_statement();


--
-- Name: messages tally_updates; Type: TRIGGER; Schema: wink; Owner: wink
--

CREATE TRIGGER tally_updates AFTER UPDATE ON wink.messages REFERENCING OLD TABLE AS departed NEW TABLE AS entered FOR EACH STATEMENT EXECUTE FUNCTION wink.queue_tally_statement();


--
-- PostgreSQL database dump complete
--

