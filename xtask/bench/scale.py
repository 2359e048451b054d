"""Check that time and memory stay proportionate at ten times the usual size.

The argument is the `bench-scale` program. Each job is a process of its own, so its figures
include starting up and opening the store. Exits 1 if a job grew faster than it should.
"""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import Usage, execute, number, prepare_process

FACTOR = 10
# What caches and a busy machine may add. Work that is quadratic adds ten times.
SLACK = 2
REPEATS = 5
TIMEOUT_S = 900
FILES_IN_FOLDER = 100


@dataclass(frozen=True)
class Job:
    name: str
    label: str
    # Whether it has more to do at the larger size.
    grows: bool = True
    # Whether it can be repeated, because it leaves the next one the same work.
    repeats: bool = False


@dataclass(frozen=True)
class Group:
    unit: str
    size: int
    jobs: tuple[Job, ...]
    prepare: Callable[[Path, int], None] | None = None


def plant(folder: Path, files: int) -> None:
    for part in range(files // FILES_IN_FOLDER):
        (parent := folder / "tree" / f"part{part}").mkdir(parents=True)
        for file in range(FILES_IN_FOLDER):
            (parent / f"file{file}.rs").write_text(f"fn f{part}_{file}() {{}}\n")
    (folder / "tree" / "part0" / "needle.md").write_text("sought\n")


STEPS = (
    Job("long", "run, writing a file in each"),
    Job("show-long", "show", repeats=True),
    Job("resume", "resume"),
)
STORED = (
    Job("fill", "store them"),
    Job("list-newest", "list the newest 20", grows=False, repeats=True),
    Job("list-all", "list all", repeats=True),
    Job("show", "show one", grows=False, repeats=True),
    Job("resume", "resume one", grows=False),
    Job("new", "make a new run", grows=False, repeats=True),
    Job("prune", "prune 1%"),
)
FILES = (
    Job("start", "start a run", grows=False, repeats=True),
    Job("glob", "glob", repeats=True),
    Job("grep", "grep", repeats=True),
    Job("edit", "add 1%"),
    Job("diff", "diff", repeats=True),
    Job("apply", "apply"),
)
GROUPS = (
    Group("steps", 1000, STEPS),
    Group("concurrent runs", 1000, (Job("wide", "run them", repeats=True),)),
    Group("stored runs", 10_000, STORED),
    Group("files", 50_000, FILES, plant),
)


def measure(program: str, job: Job, places: list[tuple[int, Path]]) -> list[Usage]:
    """The medians at each size. The sizes take turns, so that drift hits both alike."""
    rounds = [
        [
            execute([program, job.name, str(size), str(at)], dict(os.environ), at, TIMEOUT_S)[0]
            for size, at in places
        ]
        for _ in range(REPEATS if job.repeats else 1)
    ]
    return [
        Usage(
            median(usage.wall_s for usage in samples),
            median(usage.cpu_s for usage in samples),
            int(median(usage.peak_rss_bytes for usage in samples)),
        )
        for samples in zip(*rounds, strict=True)
    ]


def report(group: Group, job: Job, usual: Usage, large: Usage) -> bool:
    """Print a job's row, and say whether it stayed proportionate."""
    cpu, rss = large.cpu_s / usual.cpu_s, large.peak_rss_bytes / usual.peak_rss_bytes
    work = FACTOR if job.grows else 1
    holds = max(cpu, rss) <= work * SLACK
    cells = [
        f"{group.size * FACTOR:,} {group.unit}",
        job.label + ("" if holds else " (TOO COSTLY)"),
        f"{work}×",
        f"{number(large.wall_s * 1000)} ms",
        f"{number(large.cpu_s * 1000)} ms",
        f"{cpu:.1f}×",
        f"{number(large.peak_rss_bytes / 1e6)} MB",
        f"{rss:.1f}×",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return holds


def main() -> int:
    prepare_process()
    print("| Size | Job | Work | Wall | CPU | Growth | Peak RSS | Growth |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    verdicts = []
    for group in GROUPS:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            places = [(size, Path(folder, str(size))) for size in (group.size, group.size * FACTOR)]
            for size, place in places:
                place.mkdir()
                if group.prepare:
                    group.prepare(place, size)
            verdicts += [
                report(group, job, *measure(sys.argv[1], job, places)) for job in group.jobs
            ]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
