"""Measure `wink worker` on each store.

In each step but the last, the model has the agent read another file of 1 KiB. The arguments are
the `wink` program and the parts to run, which by default are all of `PARTS`.
"""

import asyncio
import contextlib
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import DriverError, Usage, execute, prepare_process
from model_server import APIS, BACKLOG, Read, Server, chat_stream, sse_reply
from stores import Store, Totals, postgres, redis, sqlite

STORES: dict[str, Callable[[], contextlib.AbstractContextManager[Store]]] = {
    "SQLite": sqlite,
    "Redis": redis,
    "PostgreSQL": postgres,
}
CROWD = 10_000
CROWD_STEPS = 4
OPEN_FILES = CROWD + 2000
MAX_RSS = 1 << 30
STEPS = 10
# How many runs a round has, by how many are in flight.
RUNS = {1: 100, 8: 500, 64: 2000, 512: 2000}
CONCURRENCY = 64
REPEATS = 5
REPLY_S = 10
TIMEOUT_S = 600
TOOL_RESULT = APIS["POST /v1/chat/completions"].tool_result
AGENT = """\
ns = "bench"
key = "reader"

[[sections]]
key = "task"
title = "Task"
template = "Read the files."
tools = ["read_file"]
"""
PRICED = AGENT + '[prices."chat:bench"]\ninput = 3\noutput = 15\n'
LIMITED = PRICED + "[limits]\nmax_cost_usd_per_day = 1_000_000\n"
AGENTS = {"no prices": AGENT, "prices": PRICED, "a daily limit": LIMITED}


class Model(Server):
    """Holds every last step's reply back until `crowd` of them wait at once."""

    def __init__(self, steps: int, crowd: int) -> None:
        super().__init__()
        self.steps, self.crowd, self.waiting = steps, crowd, 0
        self.gathered = asyncio.Event()
        # So that the model takes little of the CPU that it shares with what is measured.
        self.replies: dict[tuple[int, int], bytes] = {}

    async def answer(self, route: str, body: bytes) -> bytes:
        if route.startswith("GET "):
            return await super().answer(route, body)
        self.stats.requests += 1
        results = len(TOOL_RESULT.findall(body))
        final = results + 1 == self.steps
        if final:
            self.waiting += 1
            if self.waiting == self.crowd:
                self.gathered.set()
            await self.gathered.wait()
        if (key := (results, len(body))) not in self.replies:
            self.replies[key] = sse_reply(chat_stream(Read("bench", results, final, body)))
        return self.replies[key]


class PacedModel(Model):
    """Takes `REPLY_S` on average for a reply, so that runs do not keep in step with each other."""

    def __init__(self) -> None:
        super().__init__(STEPS, 1)
        self.random = random.Random(0)

    async def answer(self, route: str, body: bytes) -> bytes:
        if route.startswith("POST "):
            await asyncio.sleep(self.random.uniform(0.5, 1.5) * REPLY_S)
        return await super().answer(route, body)


@contextlib.contextmanager
def served(model: Server) -> Iterator[str]:
    loop = asyncio.new_event_loop()
    start = asyncio.start_server(model.connection, "127.0.0.1", 0, backlog=BACKLOG)
    listener = loop.run_until_complete(start)
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/v1"
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        listener.close()
        if connections := asyncio.all_tasks(loop):
            loop.run_until_complete(asyncio.wait(connections, timeout=10))
        loop.close()


@dataclass(frozen=True)
class Round:
    """What the worker used for some steps, and what the store did for them and their submission."""

    steps: int
    worker: Usage
    store: Totals

    @property
    def rate(self) -> float:
        return self.steps / self.worker.wall_s


def serve(wink: str, name: str, agent_file: str, runs: int, model: Model, at_once: int) -> Round:
    """Submit `runs` requests to a new store, and drain them."""
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch, STORES[name]() as store:
        folder = Path(scratch)
        agent, work = folder / "agent.toml", folder / "work"
        agent.write_text(agent_file)
        work.mkdir()
        for step in range(model.steps):
            (work / f"f{step}").write_text(f"{step:063}\n" * 16)
        env = {"PATH": os.environ["PATH"], "WINK_STORE": store.location}

        before = store.totals()
        submit = [wink, "submit", str(agent), "--batch", "-", "--workspace", str(work), "--quiet"]
        subprocess.run(submit, input=b"{}\n" * runs, env=env, stdout=subprocess.PIPE, check=True)
        with served(model) as url:
            worker = [
                *(wink, "worker", str(agent), "--drain", "--quiet", "--concurrency", str(at_once)),
                *("--model", "chat:bench", "--base-url", url, "--allow-folder", str(work)),
            ]
            usage, _ = execute(worker, env, folder, TIMEOUT_S)
        after = store.totals()

        # With no request sent twice, those that waited together were of as many live runs.
        if model.stats.requests != runs * model.steps:
            raise DriverError(f"the server counted {model.stats.requests} requests")
        stored = json.loads(subprocess.check_output([wink, "runs", "--json"], env=env))
        if [run["output"] for run in stored] != ["done"] * runs:
            raise DriverError("not every run completed")
        show = [wink, "show", stored[0]["id"], "--json"]
        shown = json.loads(subprocess.check_output(show, env=env))
        if not all(call["ok"] for call in shown["calls"]):
            raise DriverError("a file was not read")
        if agent_file != AGENT and not shown["cost_usd"]:
            raise DriverError("a run with prices cost nothing")
        return Round(runs * model.steps, usage, after - before)


def in_turns(wink: str, names: list[str], agent: str, at_once: int) -> dict[str, list[Round]]:
    """Rounds on each store. The stores take turns, and a different one goes first each time."""
    rounds: dict[str, list[Round]] = {name: [] for name in names}
    for repeat in range(REPEATS):
        first = repeat % len(names)
        for name in names[first:] + names[:first]:
            rounds[name].append(serve(wink, name, agent, RUNS[at_once], Model(STEPS, 1), at_once))
    return rounds


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def head(labels: list[str], figures: list[str]) -> None:
    print()
    row(*labels, *figures)
    print("|" + "---|" * len(labels) + "--:|" * len(figures))


COSTS = ["Worker CPU", "Server CPU", "Writes", "Log", "Stored"]


def costs(rounds: list[Round]) -> list[str]:
    """The medians of `COSTS` for one step. A store with no server has only the first and last."""

    def cell(figure: Callable[[Round], float], form: str) -> str:
        value = median(figure(it) / it.steps for it in rounds)
        return form.format(value) if value else ""

    return [
        cell(lambda it: it.worker.cpu_s * 1e6, "{:,.0f} µs"),
        cell(lambda it: it.store.cpu_s * 1e6, "{:,.0f} µs"),
        cell(lambda it: it.store.writes, "{:.2f}"),
        cell(lambda it: it.store.log_bytes / 1024, "{:.1f} KiB"),
        cell(lambda it: it.store.size / 1024, "{:.1f} KiB"),
    ]


def memory(wink: str) -> None:
    """The worker's memory while `CROWD` runs all wait for the model."""
    head(["Store"], ["Peak RSS", "For each run", "Against the target, 1 GiB"])
    peak = 0
    for name in STORES:
        rss = serve(
            wink, name, AGENT, CROWD, Model(CROWD_STEPS, CROWD), CROWD
        ).worker.peak_rss_bytes
        peak = max(peak, rss)
        row(
            name,
            f"{rss / 2**20:,.0f} MiB",
            f"{rss / CROWD / 1024:.0f} KiB",
            f"{rss / MAX_RSS:.2f}×",
        )
    if peak >= MAX_RSS:
        raise DriverError("the worker needed 1 GiB or more")


def step(wink: str) -> None:
    """What a step costs on each store when the model answers at once."""
    head(["Store", "Agent with"], [*COSTS, "Steps a second"])
    for label, agent in AGENTS.items():
        for name, rounds in in_turns(wink, list(STORES), agent, CONCURRENCY).items():
            row(name, label, *costs(rounds), f"{median(it.rate for it in rounds):,.0f}")


def compare(wink: str, cases: list[tuple[str, int]]) -> None:
    """Steps a second on PostgreSQL, against Redis in the same turn."""
    head(["Agent with"], ["In flight", "Redis", "PostgreSQL", "Ratio", "Range"])
    for label, at_once in cases:
        sides = in_turns(wink, ["Redis", "PostgreSQL"], AGENTS[label], at_once).values()
        ratios = [ours.rate / base.rate for base, ours in zip(*sides, strict=True)]
        rates = (f"{median(it.rate for it in rounds):,.0f}" for rounds in sides)
        spread = f"{min(ratios):.2f}–{max(ratios):.2f}×"
        row(label, str(at_once), *rates, f"{median(ratios):.2f}×", spread)


def rate(wink: str) -> None:
    """The comparison, for an agent whose cost is unknown."""
    compare(wink, [("no prices", at_once) for at_once in RUNS])


def priced(wink: str) -> None:
    """The comparison, for agents whose spending is summed and limited."""
    compare(wink, [(label, at_once) for label in list(AGENTS)[1:] for at_once in (8, 512)])


def paced(wink: str) -> None:
    """What a step costs on PostgreSQL when replies are slow, with the renewals of leases."""
    head([], [*COSTS, "Peak RSS for each run"])
    done = serve(wink, "PostgreSQL", LIMITED, CROWD, PacedModel(), CROWD)
    row(*costs([done]), f"{done.worker.peak_rss_bytes / CROWD / 1024:.0f} KiB")


PARTS = {part.__name__: part for part in (step, rate, priced, paced, memory)}


def main() -> None:
    wink, *names = sys.argv[1:]
    if not set(names) <= set(PARTS):
        sys.exit(f"choose among {', '.join(PARTS)}")
    prepare_process()
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    for name in names or PARTS:
        PARTS[name](wink)


if __name__ == "__main__":
    main()
