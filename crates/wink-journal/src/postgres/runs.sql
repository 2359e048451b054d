-- The operations on runs. To rule out deadlocks, a transaction locks runs by id, then blobs by
-- digest, then entries and sums by their keys.

-- Where the records of a run are, from its last to its first: those from `start` up to `stop` are
-- stored under `key`. The first row `is_own`, and a missing run has no row.
CREATE FUNCTION segments(_id text) RETURNS TABLE (key bigint, start bigint, stop bigint, is_own boolean)
LANGUAGE plpgsql STABLE AS $$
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

-- Starts a run's next epoch, and gives it, or a refusal as `change_runs` does.
CREATE FUNCTION claim_run(_handle bigint, _id text, _claim bigint, _takes_over boolean) RETURNS bigint
LANGUAGE plpgsql AS $$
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

-- The key under which the last of the first `_length` records of a run is stored, or a refusal as
-- `change_runs` gives. The run cannot be deleted until this transaction ends.
CREATE FUNCTION fork_base(_parent text, _length bigint) RETURNS bigint LANGUAGE plpgsql AS $$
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

-- Gives a run a blob, which cannot be deleted until this transaction ends.
CREATE FUNCTION add_blob(_run bigint, _seq bigint, _digest bytea, _bytes bytea) RETURNS void
LANGUAGE plpgsql AS $$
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

-- Makes a batch of changes, each to another run. The arguments are four tables, as a column in each
-- array: the changes, and their records, blobs and entries. An `owner` is the number of a change.
--
-- Gives an outcome for each change: the epoch for a claim, 0 for another success, or a refusal:
-- -1 missing, -2 exists, -3 fenced, -4 held, -5 no parent, -6 - N the parent has only N records.
CREATE FUNCTION change_runs(
    _handle bigint,
    _actions text[], _ids text[], _epochs bigint[], _seqs bigint[], _lengths bigint[],
    _releases boolean[], _summaries text[], _parents text[], _agents text[], _starts bigint[],
    _uncounted boolean[],
    _record_owners integer[], _record_seqs bigint[], _times bigint[], _versions integer[],
    _checksums integer[], _required boolean[], _kinds text[], _bodies text[],
    _blob_owners integer[], _digests bytea[], _blobs bytea[],
    _entry_owners integer[], _entry_runs text[], _entry_agents text[], _entry_numbers bigint[]
) RETURNS bigint[] LANGUAGE plpgsql AS $$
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

-- Deletes a run, and what no fork needs of it and of the deleted runs that only it needed. Gives 0,
-- or a refusal as `change_runs` does.
CREATE FUNCTION delete_run(_id text) RETURNS bigint LANGUAGE plpgsql AS $$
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
