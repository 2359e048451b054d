"""Measure the CPU of the shipped `wink` program on one long run, as a ratio to the floor.

In each step the model has the agent read another file of 1 KiB. wink has its default store, and
prints its progress. Both processes count whole, start-up included, and take turns. The arguments
are the `wink` program and the floor's driver. It fails if the ratio is over `MAX_RATIO`.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from measure import (
    Driver,
    DriverError,
    Scenario,
    Usage,
    execute,
    model_server,
    prepare_process,
    server_stats,
    take_sample,
    verify_traffic,
)
from worker import AGENT, head, row

SCENARIO = Scenario("binary", steps=1000)
REPEATS = 9
MAX_RATIO = 2
TIMEOUT_S = 600


def run_wink(wink: str) -> Usage:
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch, model_server() as port:
        work = Path(scratch, "work")
        work.mkdir()
        for step in range(SCENARIO.steps):
            (work / f"f{step}").write_text(f"{step:063}\n" * 16)
        (work / "agent.toml").write_text(f"{AGENT}[limits]\nmax_steps = {SCENARIO.requests}\n")
        command = [wink, "run", "agent.toml", "--workspace", ".", "--json"]
        command += ["--model", f"openai:reads-{SCENARIO.steps}"]
        command += ["--base-url", f"http://127.0.0.1:{port}/v1"]
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "OPENAI_API_KEY": "dummy"}
        usage, report = execute(command, env, Path(scratch), TIMEOUT_S, cwd=work)
        if json.loads(report)["output"] != "done":
            raise DriverError(f"wink printed {report[:300]!r}")
        verify_traffic(SCENARIO, server_stats(port), streaming=True)
        return usage


def main() -> int:
    wink, floor = (str(Path(program).resolve()) for program in sys.argv[1:])
    prepare_process()
    driver = Driver("floor", (floor, "--stream"))
    rounds = [
        (take_sample(driver, SCENARIO, TIMEOUT_S).usage, run_wink(wink)) for _ in range(REPEATS + 1)
    ]
    # The first round fills the page cache.
    samples = dict(zip(("floor", "wink"), zip(*rounds[1:], strict=True), strict=True))
    cpu = {name: median(it.cpu_s for it in used) for name, used in samples.items()}
    head(["Program"], ["CPU ms (range)", "× floor", "Peak RSS MB"])
    for name, used in samples.items():
        least, most = (1000 * pick(it.cpu_s for it in used) for pick in (min, max))
        row(
            name,
            f"{1000 * cpu[name]:.0f} ({least:.0f}–{most:.0f})",
            f"{cpu[name] / cpu['floor']:.2f}",
            f"{median(it.peak_rss_bytes for it in used) / 1e6:.0f}",
        )
    return int(cpu["wink"] > MAX_RATIO * cpu["floor"])


if __name__ == "__main__":
    sys.exit(main())
