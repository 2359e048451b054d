-- What agents spend. Money is in billionths of a US dollar, and a day counts from 1 January 1970.

-- `figures` are in the order of the columns of `spend_totals`. `replaced` are those that they
-- replaced, which is how one statement learns the difference.
CREATE TABLE spend_entries (
    day bigint NOT NULL,
    started_at bigint NOT NULL,
    records bigint NOT NULL,
    agent text COLLATE "C" NOT NULL,
    run text COLLATE "C" NOT NULL,
    figures bigint[] NOT NULL,
    replaced bigint[] NOT NULL DEFAULT '{0,0,0,0,0,0,0,0,0,0}',
    PRIMARY KEY (day, agent, run, started_at)
) WITH (fillfactor = 80);

-- An agent's day is the sum of its shards, of which one may be negative. A handle writes to one
-- shard, so workers seldom wait for each other's commits.
CREATE TABLE spend_totals (
    day bigint NOT NULL,
    agent text COLLATE "C" NOT NULL,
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
    cancelled numeric NOT NULL,
    PRIMARY KEY (day, agent, shard)
) WITH (fillfactor = 50);

CREATE TABLE reservations (
    day bigint NOT NULL,
    agent text COLLATE "C" NOT NULL,
    run text COLLATE "C" NOT NULL,
    amount numeric NOT NULL,
    PRIMARY KEY (day, agent, run)
);

-- The sum of an agent's reservations. Its row is the lock that makes them atomic.
CREATE TABLE reservation_totals (
    day bigint NOT NULL,
    agent text COLLATE "C" NOT NULL,
    amount numeric NOT NULL,
    PRIMARY KEY (day, agent)
) WITH (fillfactor = 50);

-- Stores the entries whose owner has a positive place in `_accepted`, and moves the sums. No two
-- have the same key. Each has 13 `_numbers`: its day, its start, its records and its figures.
CREATE FUNCTION put_entries(
    _handle bigint, _accepted bigint[], _owners integer[], _runs text[], _agents text[], _numbers bigint[]
) RETURNS void LANGUAGE plpgsql AS $$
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

-- Stores what was worked out from a run's journal.
CREATE FUNCTION count_run(
    _handle bigint, _id text, _agent text, _started_at bigint,
    _owners integer[], _runs text[], _agents text[], _numbers bigint[]
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    UPDATE runs SET is_uncounted = false, agent = coalesce(_agent, agent),
        started_at = coalesce(_started_at, started_at)
    WHERE id = _id AND is_uncounted IS NOT FALSE;
    PERFORM put_entries(_handle, '{1}', _owners, _runs, _agents, _numbers);
    RETURN true;
END $$;

-- Removes at most `_most` sums, with their reservations, that are over a week older than both `_day`
-- and the server's day. It waits for nobody.
CREATE FUNCTION clear_reservations(_day bigint, _most integer) RETURNS void LANGUAGE plpgsql AS $$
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

-- Decides on a batch of reservations. Gives for each whether it is granted, what has been spent, and
-- after a refusal at most `_most_holders` runs. Amounts come as text, since they have 64 bits.
CREATE FUNCTION reserve_spend(
    _days bigint[], _agents text[], _runs text[], _amounts text[], _limits text[], _most_holders integer
) RETURNS json[] LANGUAGE plpgsql AS $$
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
