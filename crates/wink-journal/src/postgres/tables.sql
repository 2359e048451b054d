-- The journals. A plan may have been made while its table was empty, and is kept, so every statement
-- is written to fit one index alone. There are no foreign keys, which would cost a lock a row.

CREATE SEQUENCE run_keys;

-- A run's first `start` records are those of its `base`. A row without an id is what forks still
-- need of a deleted run. An append changes no indexed column, so it writes to no index here.
CREATE TABLE runs (
    key bigint PRIMARY KEY DEFAULT nextval('run_keys'),
    base bigint,
    start bigint NOT NULL,
    length bigint NOT NULL,
    epoch bigint NOT NULL,
    holder bigint NOT NULL,
    started_at bigint,
    held boolean NOT NULL,
    is_uncounted boolean NOT NULL,
    id text COLLATE "C" UNIQUE,
    parent text COLLATE "C",
    agent text COLLATE "C",
    summary text,
    -- The number that the holder gave its claim, by which it can withdraw one whose answer it lacks.
    claim bigint
) WITH (fillfactor = 80);
CREATE INDEX runs_by_base ON runs (base, start) WHERE base IS NOT NULL;
-- A list that is ordered by `-key` cannot be planned as a walk through the primary key.
CREATE INDEX runs_by_parent ON runs (parent, (-key) DESC) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_agent ON runs (agent, (-key) DESC) WHERE agent IS NOT NULL;
CREATE INDEX runs_uncounted ON runs ((-key) DESC) WHERE is_uncounted;

-- Lists go by key, and an imported run is stored long after it started. So finding the newest runs
-- of a period is a search in two dimensions, for the points of a box that are nearest to its top.
-- Keys are stretched so far that the time, which is at most 2^48, adds nothing to a distance.
CREATE FUNCTION place(_started_at bigint, _key bigint) RETURNS point LANGUAGE sql IMMUTABLE AS $$
    SELECT pg_catalog.point(_started_at, _key * 4294967296::float8)
$$;
CREATE INDEX runs_by_time ON runs USING gist (place(started_at, key)) WHERE started_at IS NOT NULL;

CREATE TABLE records (
    run bigint NOT NULL,
    seq bigint NOT NULL,
    at bigint NOT NULL,
    version integer NOT NULL,
    checksum integer NOT NULL,
    required boolean NOT NULL,
    kind text NOT NULL,
    body text NOT NULL,
    PRIMARY KEY (run, seq)
);

CREATE TABLE blobs (digest bytea PRIMARY KEY, bytes bytea NOT NULL);

-- Which runs have a blob, and from which record on.
CREATE TABLE run_blobs (
    run bigint NOT NULL,
    seq bigint NOT NULL,
    digest bytea NOT NULL,
    PRIMARY KEY (run, digest)
);
-- On an expression, so that neither index can stand in for the other.
CREATE INDEX run_blobs_by_digest ON run_blobs (substr(digest, 1));

-- The default compression takes several times the CPU.
DO $$ BEGIN
    ALTER TABLE records ALTER body SET COMPRESSION lz4;
    ALTER TABLE blobs ALTER bytes SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL;
END $$;
