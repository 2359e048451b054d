"""Measure the size of a long run's store, and what it costs to resume the run.

One process takes all but the last step. Another resumes the run and takes that step, whose
request holds every message. The argument is the `bench-wink` program.
"""

import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import DriverError, execute, folder_bytes, model_server, prepare_process, server_stats

REPEATS = 5
TIMEOUT_S = 600


@dataclass(frozen=True)
class Sample:
    store_bytes: int
    message_bytes: int
    run_cpu_s: float
    resume_cpu_s: float


def take_sample(program: str, steps: int) -> Sample:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder, model_server() as port:
        scratch = Path(folder, "scratch")
        scratch.mkdir()

        def cpu_of(part: str, expected: str) -> float:
            command = [
                *(program, "--store", "sqlite", "--part", part),
                *("--base-url", f"http://127.0.0.1:{port}/v1", "--model", f"steps-{steps}"),
            ]
            env = os.environ | {"BENCH_SCRATCH": str(scratch), "NO_PROXY": "127.0.0.1"}
            usage, report = execute(command, env, Path(folder), TIMEOUT_S)
            if report != expected:
                raise DriverError(f"`--part {part}` printed {report!r}, needs {expected!r}")
            return usage.cpu_s

        run = cpu_of("most", str(steps))
        before = server_stats(port)
        resume = cpu_of("rest", "done")
        after = server_stats(port)
        if after["requests"] != steps + 1:
            raise DriverError(f"the server counted {after['requests']} requests")
        sent = after["bytes_received"] - before["bytes_received"]
        return Sample(folder_bytes(scratch), sent, run, resume)


def main() -> None:
    prepare_process()
    print("| Steps | Messages | Store | Ratio | Against 100 steps | Run | Resume | Ratio |")
    print("|--:|--:|--:|--:|--:|--:|--:|--:|")
    smallest = None
    for steps in (100, 1000):
        samples = [take_sample(sys.argv[1], steps) for _ in range(REPEATS)]
        store = median(sample.store_bytes for sample in samples)
        messages = median(sample.message_bytes for sample in samples)
        run = median(sample.run_cpu_s for sample in samples)
        resume = median(sample.resume_cpu_s for sample in samples)
        smallest = smallest or store
        print(
            f"| {steps} | {messages / 1024:.0f} KiB | {store / 1024:.0f} KiB "
            f"| {store / messages:.2f} | {store / smallest:.2f} "
            f"| {run * 1000:.0f} ms | {resume * 1000:.0f} ms | {resume / run:.3f} |"
        )


if __name__ == "__main__":
    main()
