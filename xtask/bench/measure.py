"""Measure what a tool loop costs its client, as a ratio to the floor. Linux only.

Drivers run one at a time, interleaved, each against a fresh scripted model.
The table goes to stdout and progress to stderr. Exits 1 if any row failed.
CPU is user plus system time, less that of one `cold` run.

To measure another client, give NAME=COMMAND. That driver must:

- take `--base-url URL --model NAME --runs N --concurrency N`, and perhaps `--stream`;
- define one tool, `lookup(key: string)`, that returns 1,000 bytes or a little more;
- resend the whole history, never retry, and keep any database in `$BENCH_SCRATCH`;
- exit 0 with `{"ok":N,"errors":{}}` as its last line, N being the runs that answered `done`.

A row fails unless the server saw exactly the requests and tool results that the scenario needs.
"""

import argparse
import contextlib
import ctypes
import http.client
import json
import os
import resource
import select
import shlex
import signal
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from itertools import cycle
from pathlib import Path
from statistics import median

# A driver is compared with the floor that streams as it does.
BASELINES = {True: "floor", False: "floor-unstreamed"}
MIN_RESULT_BYTES = 1000
OPEN_FILES = 8192
PR_SET_CHILD_SUBREAPER = 36

# Linux starts a child's peak RSS at its parent's, even across exec. So a small
# shell forks the driver, prints its pid and exits; the runner adopts the orphan
# and releases it by closing stdin.
LAUNCHER = 'exec 3<&0; { read -r _ <&3; exec "$@" 3<&-; } & echo $!'


@dataclass(frozen=True)
class Scenario:
    name: str
    steps: int
    runs: int = 1
    concurrency: int = 1
    delay_ms: int = 0
    heavy: bool = False

    @property
    def model(self) -> str:
        return f"steps-{self.steps}" + (f"-delay-{self.delay_ms}" if self.delay_ms else "")

    @property
    def requests(self) -> int:
        return self.runs * (self.steps + 1)

    @property
    def tool_results(self) -> int:
        """How many results the server sees when every request holds the whole history."""
        return self.runs * self.steps * (self.steps + 1) // 2


COLD = Scenario("cold", steps=1)
SCENARIOS = (
    COLD,
    Scenario("short", steps=5, runs=200),
    Scenario("long100", steps=100),
    Scenario("long1000", steps=1000, heavy=True),
    Scenario("wide", steps=5, runs=1000, concurrency=1000, delay_ms=100, heavy=True),
)


@dataclass(frozen=True)
class Driver:
    name: str
    command: tuple[str, ...]

    @property
    def streams(self) -> bool:
        return "--stream" in self.command


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_rss_bytes: int


@dataclass(frozen=True)
class Sample:
    usage: Usage
    scratch_bytes: int
    server: dict[str, int]


@dataclass(frozen=True)
class Figures:
    """Medians over a row's samples. For `cold`, `cpu_ms` is the whole process."""

    cpu_ms: float
    cpu_ms_min: float
    cpu_ms_max: float
    wall_s: float
    peak_rss_bytes: float
    scratch_bytes: float


@dataclass
class Row:
    scenario: Scenario
    driver: Driver
    samples: list[Sample] = field(default_factory=list)
    error: str | None = None
    figures: Figures | None = None
    ratio_to_floor: float | None = None
    rss_to_floor: float | None = None


class DriverError(Exception):
    """A driver did not do the scenario's work, so its figures mean nothing."""


def prepare_process() -> None:
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0):
        raise OSError(ctypes.get_errno(), "cannot become a child subreaper")
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))
    # Unwind on SIGTERM too, so that no driver, server or scratch folder is left.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@contextlib.contextmanager
def model_server() -> Iterator[int]:
    command = [sys.executable, str(Path(__file__).with_name("model_server.py"))]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout is not None
            yield int(server.stdout.readline())
        finally:
            server.kill()


def server_stats(port: int) -> dict[str, int]:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as client:
        client.request("GET", "/stats")
        return dict(json.load(client.getresponse()))


def last_line(path: Path) -> str:
    return path.read_text(errors="replace").strip().rpartition("\n")[2]


def execute(
    command: Sequence[str], env: dict[str, str], logs: Path, timeout: float, cwd: Path | None = None
) -> tuple[Usage, str]:
    """Run a driver to its end; give what it used and its last line of output."""
    out, err = logs / "stdout", logs / "stderr"
    with out.open("wb") as stdout, err.open("wb") as stderr:
        shell = subprocess.Popen(
            ["sh", "-c", LAUNCHER, "sh", *command],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            env=env,
            cwd=cwd,
            start_new_session=True,
        )
    assert shell.stdin is not None
    shell.wait()
    pid = int(out.read_text())
    handle = os.pidfd_open(pid)
    try:
        started = time.perf_counter()
        shell.stdin.close()
        # `select` takes no descriptor above 1,023, and the model's server may have thousands.
        poller = select.poll()
        poller.register(handle, select.POLLIN)
        finished = poller.poll(timeout * 1000)
        wall = time.perf_counter() - started
    finally:
        # The driver is not reaped yet, so the group's id is still ours.
        os.killpg(shell.pid, signal.SIGKILL)
        _, status, used = os.wait4(pid, 0)
        os.close(handle)
    if not finished:
        raise DriverError(f"timed out after {timeout:g} s")
    report = out.read_text(errors="replace").partition("\n")[2].strip().rpartition("\n")[2]
    if code := os.waitstatus_to_exitcode(status):
        raise DriverError(f"exit {code}: {(report or last_line(err))[:300]}")
    return Usage(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024), report


def verify(scenario: Scenario, report: str, stats: dict[str, int], streaming: bool) -> None:
    try:
        outcome = json.loads(report)
    except ValueError:
        outcome = None
    if outcome != {"ok": scenario.runs, "errors": {}}:
        raise DriverError(f"needs {scenario.runs} ok and no errors, printed {report[:300]!r}")
    verify_traffic(scenario, stats, streaming)


def verify_traffic(scenario: Scenario, stats: dict[str, int], streaming: bool) -> None:
    needed = {"requests": scenario.requests, "tool_results": scenario.tool_results, "rejected": 0}
    if streaming:
        needed["streamed"] = scenario.requests
    for name, count in needed.items():
        if stats[name] != count:
            raise DriverError(f"server counted {stats[name]} {name}, needs {count}")
    if stats["bytes_received"] < (least := scenario.tool_results * MIN_RESULT_BYTES):
        raise DriverError(f"server received {stats['bytes_received']} bytes, needs {least} or more")


def folder_bytes(folder: Path) -> int:
    entries = (path.lstat() for path in folder.rglob("*"))
    return sum(entry.st_size for entry in entries if stat.S_ISREG(entry.st_mode))


def take_sample(driver: Driver, scenario: Scenario, timeout: float) -> Sample:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, model_server() as port:
        scratch = Path(folder, "scratch")
        scratch.mkdir()
        url = f"http://127.0.0.1:{port}/v1"
        command = [
            *driver.command,
            *("--base-url", url, "--model", scenario.model),
            *("--runs", str(scenario.runs), "--concurrency", str(scenario.concurrency)),
        ]
        env = os.environ | {
            "BENCH_SCRATCH": str(scratch),
            "OPENAI_API_KEY": "dummy",
            "OPENAI_BASE_URL": url,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
        usage, report = execute(command, env, Path(folder), timeout)
        stats = server_stats(port)
        verify(scenario, report, stats, driver.streams)
        return Sample(usage, folder_bytes(scratch), stats)


def collect(rows: Sequence[Row], repeats: int, budget: float, timeout: float) -> None:
    cold = {row.driver: row for row in rows if row.scenario == COLD}
    for repeat in range(repeats):
        for row in rows:
            row.error = row.error or cold[row.driver].error
            if row.error or sum(sample.usage.wall_s for sample in row.samples) > budget:
                continue
            try:
                if row.scenario == COLD and not row.samples:
                    take_sample(row.driver, COLD, timeout)  # Fills the page cache.
                row.samples.append(take_sample(row.driver, row.scenario, timeout))
            except DriverError as error:
                row.error = str(error)
            note = row.error or f"{row.samples[-1].usage.wall_s:.3f} s"
            label = f"[{repeat + 1}/{repeats}] {row.scenario.name} {row.driver.name}"
            print(f"{label}: {note}", file=sys.stderr)


def figures(row: Row, cold: Row) -> Figures:
    cpu = [1000 * sample.usage.cpu_s for sample in row.samples]
    if row.scenario != COLD:
        # A whole cold run is subtracted, since first requests pay for lazy imports;
        # it is the same round's, since a machine's speed drifts.
        start_ups = (1000 * sample.usage.cpu_s for sample in cycle(cold.samples))
        requests = row.scenario.requests - COLD.requests
        cpu = [(total - next(start_ups)) / requests for total in cpu]
    return Figures(
        cpu_ms=median(cpu),
        cpu_ms_min=min(cpu),
        cpu_ms_max=max(cpu),
        wall_s=median(sample.usage.wall_s for sample in row.samples),
        peak_rss_bytes=median(sample.usage.peak_rss_bytes for sample in row.samples),
        scratch_bytes=median(sample.scratch_bytes for sample in row.samples),
    )


def summarise(rows: Sequence[Row]) -> None:
    index = {(row.scenario, row.driver.name): row for row in rows}
    for row in rows:
        if not row.error:
            row.figures = figures(row, index[COLD, row.driver.name])
    for row in rows:
        floor = index.get((row.scenario, BASELINES[row.driver.streams]))
        if not (row.figures and floor and floor.figures):
            continue
        row.rss_to_floor = row.figures.peak_rss_bytes / floor.figures.peak_rss_bytes
        if row.scenario == COLD:
            row.ratio_to_floor = row.figures.wall_s / floor.figures.wall_s
        elif floor.figures.cpu_ms > 0:
            row.ratio_to_floor = row.figures.cpu_ms / floor.figures.cpu_ms


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def cells(row: Row) -> list[str]:
    if (got := row.figures) is None:
        return [f"FAILED: {row.error}".replace("|", "\\|"), *[""] * 6]
    cpu = f"{number(got.cpu_ms)} ({number(got.cpu_ms_min)}–{number(got.cpu_ms_max)})"
    return [
        "" if row.scenario == COLD else cpu,
        "" if row.ratio_to_floor is None else number(row.ratio_to_floor),
        number(got.wall_s),
        number(got.peak_rss_bytes / 1e6),
        "" if row.rss_to_floor is None else number(row.rss_to_floor),
        f"{got.scratch_bytes:,.0f}",
        str(len(row.samples)),
    ]


def markdown(rows: Sequence[Row]) -> str:
    heads = ["CPU ms/request (range)", "× floor", "wall s", "peak RSS MB", "× floor"]
    heads += ["scratch bytes", "n"]
    lines = [["scenario", "driver", *heads], ["---", "---", *["--:"] * len(heads)]]
    lines += [[row.scenario.name, row.driver.name, *cells(row)] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def driver_argument(text: str) -> Driver:
    name, _, command = text.partition("=")
    if not (name and command.strip()):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=COMMAND")
    return Driver(name, tuple(shlex.split(command)))


def scenarios_argument(text: str) -> list[Scenario]:
    names, known = text.split(","), [scenario.name for scenario in SCENARIOS]
    if not set(names) <= set(known):
        raise argparse.ArgumentTypeError(f"choose among {','.join(known)}")
    return [scenario for scenario in SCENARIOS if scenario == COLD or scenario.name in names]


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return value


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("drivers", nargs="+", type=driver_argument, metavar="NAME=COMMAND")
    add("--scenarios", type=scenarios_argument, default=SCENARIOS, help="a,b,...; cold always runs")
    add("--slow", action="append", default=[], metavar="NAME", help="skips long1000 and wide")
    add("--repeats", type=positive, default=3, help="samples per row (3)")
    add(
        "--budget", type=positive, default=60, help="seconds after which a row stops repeating (60)"
    )
    add("--timeout", type=positive, default=600, help="seconds after which a sample fails (600)")
    add("--json", action="store_true", help="print JSON, with every sample, instead of the table")
    args = parser.parse_args()
    if len({driver.name for driver in args.drivers}) < len(args.drivers):
        parser.error("driver names must differ")

    prepare_process()
    rows = [
        Row(scenario, driver)
        for scenario in args.scenarios
        for driver in args.drivers
        if not (scenario.heavy and driver.name in args.slow)
    ]
    collect(rows, args.repeats, args.budget, args.timeout)
    summarise(rows)
    print(json.dumps([asdict(row) for row in rows], indent=1) if args.json else markdown(rows))
    return int(any(row.error for row in rows))


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
