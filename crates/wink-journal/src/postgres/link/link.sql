-- What every write needs. wink's own error codes are:
--   WK001  try again
--   WK002  the server's settings, or wink's version, must change
--   WK003  a pooler shares this session

-- Makes this transaction's commit wait for the disk and for the synchronous standbys. It looks each
-- time, because a reload changes the settings of open sessions too.
CREATE FUNCTION commit_durably() RETURNS void LANGUAGE plpgsql AS $$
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

-- The answer to the latest write in each of a handle's slots, for when it does not arrive.
CREATE TABLE answers (
    handle bigint NOT NULL,
    slot integer NOT NULL,
    serial bigint NOT NULL,
    day integer NOT NULL,
    answer text NOT NULL,
    PRIMARY KEY (handle, slot)
) WITH (fillfactor = 20);
CREATE INDEX answers_by_day ON answers (day);

-- Ends a write by storing its answer, or undoes it if this write or a later one is already stored.
-- A null answer means that nothing was written.
CREATE FUNCTION remember(_handle bigint, _slot integer, _serial bigint, _answer text)
RETURNS text LANGUAGE plpgsql AS $$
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

-- The stored answer of a write. The first commit may not have reached the standbys, so this writes
-- too: its commit comes later in the log, and waits for both.
CREATE FUNCTION recall(_handle bigint, _slot integer, _serial bigint) RETURNS text LANGUAGE sql AS $$
    SELECT commit_durably();
    UPDATE answers SET serial = serial WHERE handle = _handle AND slot = _slot AND serial = _serial
    RETURNING answer;
$$;

-- Whether a handle's session holds its lock. A standby cannot see the primary's locks.
CREATE FUNCTION is_alive(_handle bigint) RETURNS boolean LANGUAGE sql AS $$
    SELECT CASE WHEN pg_is_in_recovery() THEN true
                WHEN pg_try_advisory_lock_shared(_handle) THEN NOT pg_advisory_unlock_shared(_handle)
                ELSE true END
$$;

-- Wakes those who have joined a topic, once this transaction commits.
CREATE FUNCTION signal(_topic text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_notify(
        'wink_' || left(encode(sha256(convert_to(current_schema || '/' || _topic, 'UTF8')), 'hex'), 32),
        _topic)
$$;

-- Names this server if it may have standbys that no commit waits for. Otherwise it gives null. Any
-- sender counts, as one may catch up before this transaction commits.
CREATE FUNCTION unconfirmed_on() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('synchronous_standby_names') <> '' OR current_setting('wink.durability') = 'unchecked' THEN
        RETURN NULL;
    END IF;
    PERFORM FROM pg_stat_get_wal_senders();
    RETURN CASE WHEN FOUND THEN extract(epoch FROM pg_postmaster_start_time()) END;
END $$;
