"""Check that time, memory and storage stay proportionate at ten times the usual size.

Each job is a process of its own, so its figures include starting up and opening the store.
Exits 1 if a job grew faster than it should.
"""

import argparse
import os
import sys
import tempfile
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

import scale_commands
import scale_jobs
from measure import execute, number, prepare_process
from scale_jobs import Group, Job
from worker import served

FACTOR = 10
# What caches and a busy machine may add. Work that is quadratic adds ten times.
SLACK = 2
REPEATS = 5
TIMEOUT_S = 900
GROUPS = {group.name: group for group in scale_jobs.GROUPS + scale_commands.GROUPS}


@dataclass(frozen=True)
class Programs:
    driver: Path
    wink: Path
    model_url: str


@dataclass(frozen=True)
class Sample:
    wall_s: float
    cpu_s: float
    peak_rss_bytes: float
    # The size of the store after the job.
    stored_bytes: float


def take_sample(programs: Programs, job: Job, size: int, place: Path) -> Sample:
    command = [str(programs.driver), job.name, str(size), str(place)]
    env = {"PATH": os.environ["PATH"], "HOME": str(place)}
    if job.arguments:
        command = ["sh", "-c", f'exec "$0" --store runs.db {job.arguments}', str(programs.wink)]
        env |= {"SIZE": str(size), "MODEL": f"--model chat:bench --base-url {programs.model_url}"}
    usage, _ = execute(command, env, place, TIMEOUT_S, cwd=place)
    stored = sum(file.stat().st_size for file in place.glob("runs.db*") if file.is_file())
    return Sample(usage.wall_s, usage.cpu_s, usage.peak_rss_bytes, stored)


def measure(programs: Programs, group: Group) -> list[list[Sample]]:
    """Each job's medians at each size. The sizes take turns, so that drift hits both alike."""
    sizes = (group.size, group.size * FACTOR)
    samples: list[list[list[Sample]]] = [[[] for _ in sizes] for _ in group.jobs]
    for _ in range(group.trials):
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            for size in sizes:
                (place := Path(folder, str(size))).mkdir()
                if group.prepare:
                    group.prepare(place, size)
            for job, of_job in zip(group.jobs, samples, strict=True):
                for _ in range(REPEATS if job.repeats else 1):
                    for size, taken in zip(sizes, of_job, strict=True):
                        taken.append(take_sample(programs, job, size, Path(folder, str(size))))
    return [
        [Sample(*map(median, zip(*map(astuple, taken), strict=True))) for taken in of_job]
        for of_job in samples
    ]


def report(group: Group, job: Job, usual: Sample, large: Sample) -> bool:
    """Print a job's row, and say whether it stayed proportionate."""
    pairs = zip(astuple(large), astuple(usual), strict=True)
    _, cpu, rss, stored = (big / small for big, small in pairs)
    work = FACTOR if job.grows else 1
    limit = job.limit or work * SLACK
    holds: bool = max(cpu, rss) <= limit and stored <= (job.limit or FACTOR * SLACK)
    cells = [
        f"{group.size * FACTOR:,} {group.unit}",
        job.label + ("" if holds else f" (TOO COSTLY: over {limit}×)"),
        f"{work}×",
        f"{number(large.wall_s * 1000)} ms",
        f"{number(large.cpu_s * 1000)} ms",
        f"{cpu:.1f}×",
        f"{number(large.peak_rss_bytes / 1e6)} MB",
        f"{rss:.1f}×",
        f"{number(large.stored_bytes / 1e6)} MB",
        f"{stored:.1f}×",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
    return holds


def group_names(text: str) -> list[str]:
    names = text.split(",")
    if unknown := [name for name in names if name not in GROUPS]:
        raise argparse.ArgumentTypeError(f"no job `{unknown[0]}`; choose among {', '.join(GROUPS)}")
    return names


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver", type=Path, help="the `bench-scale` program")
    parser.add_argument("wink", type=Path, help="the `wink` program")
    parser.add_argument("--jobs", type=group_names, default=list(GROUPS), help=",".join(GROUPS))
    args = parser.parse_args()
    prepare_process()
    print("| Size | Job | Work | Wall | CPU | Growth | Peak RSS | Growth | Stored | Growth |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    verdicts = []
    with served(scale_commands.Model()) as url:
        programs = Programs(args.driver.resolve(), args.wink.resolve(), url)
        for group in (GROUPS[name] for name in args.jobs):
            measured = zip(group.jobs, measure(programs, group), strict=True)
            verdicts += [report(group, job, *samples) for job, samples in measured]
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
