"""Measure a whole `wink cast` of a scripted fix, against running the tests as often by hand.

A cast counts from the start of its process to its exit, with default settings: the draft, the
sandbox, the baseline and the verification. A first cast, which is not timed, runs under strace to
count the runs of the tests. The argument is the `wink` program. It fails if a ratio is over
`MAX_RATIO`.
"""

import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from fix import RUN_ID, Fixer, wink_calls, wink_env, wink_flags
from measure import DriverError, execute, prepare_process
from projects import QUICK, SLOW, Checkout, checkout
from worker import head, row, served

REPEATS = {QUICK: 9, SLOW: 3}
MAX_RATIO = 1.25
TIMEOUT_S = 600
TEST_RUN = re.compile(
    r'execve\("[^"]*/python3?", \["[^"]*", "-m", "(pytest|unittest)"(?!.*--collect-only)'
)


def cast(wink: str, it: Checkout, wrapper: Sequence[str] = ()) -> float:
    it.reset()
    model = Fixer(wink_calls(it.project))
    with served(model) as url:
        command = [*wrapper, wink, "cast", it.project.task, "--yes", *wink_flags(url)]
        usage, _ = execute(command, wink_env(it), it.root.parent, TIMEOUT_S, cwd=it.root)
    model.check(it.project, "wink")
    # This refuses a run whose contract has not passed.
    it.run(wink, "apply", RUN_ID, "--quiet")
    it.check_fixed("wink")
    return usage.wall_s


def count_test_runs(wink: str, it: Checkout) -> int:
    log = it.root.parent / "programs"
    strace = ["strace", "-f", "--successful-only", "--trace=execve", "--string-limit=500"]
    cast(wink, it, [*strace, "--seccomp-bpf", f"--output={log}"])
    return len(TEST_RUN.findall(log.read_text()))


def by_hand(it: Checkout, runs: int) -> float:
    """As in a cast, half of the runs come before the fix."""
    it.reset()
    started = time.perf_counter()
    before = [it.passes() for _ in range(runs // 2)]
    it.replace(it.project.wrong, it.project.right)
    after = [it.passes() for _ in range(runs - runs // 2)]
    if any(before) or not all(after):
        raise DriverError("by hand, the tests did not fail and then pass")
    return time.perf_counter() - started


def main() -> int:
    wink = str(Path(sys.argv[1]).resolve())
    prepare_process()
    head(["Project"], ["Test runs", "By hand, s", "Cast, s", "Ratio (range)"])
    worst = 0.0
    for project, repeats in REPEATS.items():
        with checkout(project) as it:
            runs = count_test_runs(wink, it)
            rounds = [(by_hand(it, runs), cast(wink, it)) for _ in range(repeats)]
        ratios = [whole / hand for hand, whole in rounds]
        worst = max(worst, median(ratios))
        row(
            f"{project.name} {project.version}",
            str(runs),
            *(f"{median(times):.2f}" for times in zip(*rounds, strict=True)),
            f"{median(ratios):.2f} ({min(ratios):.2f}–{max(ratios):.2f})",
        )
    return int(worst > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
