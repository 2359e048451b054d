"""Measure listing, showing and dequeuing on PostgreSQL, with a million runs against a thousand.

wink makes one run of each of two agents, and queues one request. SQL copies those rows. The
argument is the `wink` program. It fails if a job takes the server over twice the buffers.
"""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import DriverError, prepare_process
from stores import Postgres, postgres
from worker import PRICED, Model, head, row, served

SIZES = (1000, 1_000_000)
PAGE = 20
DAYS = 30
REPEATS = 15
MAX_RATIO = 2
# The second only spares the filling some checkpoints.
SETTINGS = ("shared_preload_libraries=pg_stat_statements", "max_wal_size=8GB")
FIGURES = ", ".join(f"sum(figures[{n}])" for n in range(1, 11))

# The copies start at even intervals over `DAYS`. The oldest `PAGE` of them are the rare agent's, so
# that a search from the newest would meet them last. Their records keep the original's times.
FILL = f"""
SET search_path = wink;
CREATE EXTENSION pg_stat_statements SCHEMA public;
CREATE TEMPORARY TABLE copies AS
SELECT nextval('run_keys') AS key, substr(md5(n::text), 1, 16) AS id,
    CASE WHEN n <= {PAGE} THEN 'rare' ELSE 'reader' END AS original,
    (extract(epoch FROM now()) * 1000)::bigint - (:size - n + 1) * {DAYS * 86_400_000} / :size AS at
FROM generate_series(1, :size::bigint) n;
ANALYZE copies;

INSERT INTO runs
    (key, start, length, epoch, holder, started_at, held, is_uncounted, id, agent, summary)
SELECT c.key, start, length, epoch, holder, at, held, is_uncounted, c.id, agent,
    replace(replace(summary, '"id":"' || r.id, '"id":"' || c.id), started_at::text, at::text)
FROM copies c JOIN runs r ON r.id = original;

INSERT INTO records (run, seq, at, version, checksum, required, kind, body)
SELECT c.key, seq, e.at, version, checksum, required, kind, body
FROM copies c JOIN (SELECT id, records.* FROM runs JOIN records ON run = key OFFSET 0) e
ON e.id = original;

INSERT INTO spend_entries (day, started_at, records, agent, run, figures)
SELECT at / 86400000, at, records, agent, id, figures
FROM copies JOIN spend_entries ON run = original;
DELETE FROM spend_totals;
INSERT INTO spend_totals SELECT day, agent, 0, {FIGURES} FROM spend_entries GROUP BY day, agent;

INSERT INTO messages (id, queue, due, sent_at, body)
SELECT reverse(c.id), queue, due, sent_at,
    convert_to(replace(convert_from(body, 'UTF8'), m.id, reverse(c.id)), 'UTF8')
FROM copies c, messages m;

VACUUM ANALYZE;
CHECKPOINT;
"""


@dataclass(frozen=True)
class Site:
    """A store, and a folder in which to run wink on it."""

    program: str
    folder: str
    model_url: str
    store: Postgres
    size: int

    @contextlib.contextmanager
    def start(self, *args: str) -> Iterator[subprocess.Popen[bytes]]:
        env = {"PATH": os.environ["PATH"], "WINK_STORE": self.store.location}
        command = [self.program, *args, "--json", "--quiet"]
        with subprocess.Popen(command, cwd=self.folder, env=env, stdout=subprocess.PIPE) as wink:
            try:
                yield wink
            except BaseException:
                wink.kill()
                raise
        if wink.returncode:
            raise DriverError(f"`wink {' '.join(args)}` exited with {wink.returncode}")

    def wink(self, *args: str) -> bytes:
        with self.start(*args) as wink:
            return wink.communicate()[0]

    def fill(self) -> None:
        model = ("--model", "chat:bench", "--base-url", self.model_url)
        for key in ("rare", "reader"):
            self.wink("run", f"{key}.toml", "--id", key, *model)
        self.wink("submit", "reader.toml", "--id", "original-request")
        self.store.sql(f"\\set size {self.size}\n{FILL}")
        if json.loads(self.wink("queue"))["queues"][0]["pending"] != self.size + 1:
            raise DriverError("the queue was not filled")


def listing(count: int, *flags: str) -> Callable[[Site], None]:
    def job(site: Site) -> None:
        runs = json.loads(site.wink("runs", "--limit", str(PAGE), *flags))
        if len(runs) != count:
            raise DriverError(f"`wink runs {' '.join(flags)}` listed {len(runs)} runs")

    return job


def show(site: Site) -> None:
    copy = hashlib.md5(str(site.size // 2).encode()).hexdigest()[:16]
    if json.loads(site.wink("show", copy))["output"] != "done":
        raise DriverError("a copy of a run has no output")


def spend(site: Site) -> None:
    report = json.loads(site.wink("spend", "--since", f"{DAYS + 1}d"))
    if report["total"]["completed"] != site.size + 2:
        raise DriverError("not every run was counted")


def work(site: Site) -> None:
    """Have a worker take `PAGE` requests, one at a time, and complete them."""
    model = ("--model", "chat:bench", "--base-url", site.model_url)
    with site.start("worker", "reader.toml", "--concurrency", "1", *model) as worker:
        assert worker.stdout is not None
        for _ in range(PAGE):
            if json.loads(worker.stdout.readline())["output"] != "done":
                raise DriverError("a request was not completed")
        worker.terminate()
        worker.communicate()


# Each job, and a pattern for the statements that count. `work` adds runs, so it comes last.
JOBS: dict[str, tuple[Callable[[Site], None], str]] = {
    f"`runs --limit {PAGE}`": (listing(PAGE), ""),
    "and `--agent`, whose runs are the oldest": (listing(PAGE, "--agent", "bench/rare"), ""),
    "and `--since`": (listing(PAGE, "--since", "1d"), ""),
    "and `--until`, for the oldest day": (listing(PAGE, "--until", f"{DAYS - 1}d"), ""),
    "and `--agent` with `--since`": (listing(PAGE, "--agent", "bench/reader", "--since", "1d"), ""),
    "the same, finding one run": (listing(1, "--agent", "bench/rare", "--since", "1d"), ""),
    "`show`": (show, ""),
    "`spend`": (spend, ""),
    f"dequeue and acknowledge {PAGE} requests": (work, "queue_"),
    "the same, with their runs": (work, ""),
}


def sample(site: Site, job: Callable[[Site], None], pattern: str) -> tuple[float, float, float]:
    """A job's wall time and the server's time for its statements, in ms, and their buffers."""
    site.store.sql("SELECT pg_stat_statements_reset()")
    started = time.perf_counter()
    job(site)
    wall = time.perf_counter() - started
    [[server, buffers]] = site.store.sql(
        "SELECT sum(total_exec_time), sum(shared_blks_hit + shared_blks_read)"
        f" FROM pg_stat_statements WHERE query ~ '{pattern}' AND query !~ 'pg_stat_statements'"
    )
    return wall * 1000, float(server), float(buffers)


def main() -> None:
    prepare_process()
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-"))
        for key in ("rare", "reader"):
            Path(folder, f"{key}.toml").write_text(PRICED.replace("reader", key))
        program, url = os.path.abspath(sys.argv[1]), stack.enter_context(served(Model(1, 1)))
        stores = (stack.enter_context(postgres(*SETTINGS)) for _ in SIZES)
        sites = [Site(program, folder, url, *pair) for pair in zip(stores, SIZES, strict=True)]
        for site in sites:
            site.fill()

        head(["Job"], ["Command", "Ratio", "Server", "Ratio", "Buffers", "Ratio"])
        missed = []
        for name, job in JOBS.items():
            turns = [[sample(site, *job) for site in sites] for _ in range(REPEATS)]
            small, large = (
                [median(column) for column in zip(*side, strict=True)]
                for side in zip(*turns, strict=True)
            )
            cells = []
            for form, base, figure in zip(
                ("{:,.1f} ms", "{:,.2f} ms", "{:,.0f}"), small, large, strict=True
            ):
                cells += [form.format(figure), f"{figure / base:.2f}×"]
            row(name, *cells)
            if large[-1] > MAX_RATIO * small[-1]:
                missed.append(name)
    if missed:
        raise DriverError(f"over {MAX_RATIO} times the buffers: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
