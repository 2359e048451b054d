"""Measure `wink worker`: its memory with 10,000 runs in flight, and what a step costs.

In each step but the last, the model has the agent read another file of 1 KiB. The argument is
the `wink` program.
"""

import asyncio
import contextlib
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import DriverError, Usage, execute, folder_bytes, prepare_process
from model_server import APIS, BACKLOG, Server, Turn, chat_stream, sse_reply

CROWD = 10_000
CROWD_STEPS = 4
OPEN_FILES = CROWD + 2000
MAX_RSS = 1 << 30
RUNS = 1000
STEPS = 10
CONCURRENCY = 64
REPEATS = 3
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


class Read(Turn):
    @property
    def pieces(self) -> list[str]:
        return ["done"] if self.final else ['{"file_path":', f'"f{self.index}"}}']


class Model(Server):
    """Holds every last step's reply back until `crowd` of them wait at once."""

    def __init__(self, steps: int, crowd: int) -> None:
        super().__init__()
        self.steps, self.crowd, self.waiting = steps, crowd, 0
        self.gathered = asyncio.Event()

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
        events = chat_stream(Read("bench", results, final, body))
        return sse_reply(event.replace('"lookup"', '"read_file"') for event in events)


@contextlib.contextmanager
def served(model: Model) -> Iterator[str]:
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


def redis_info(port: int) -> dict[str, str]:
    command = ["redis-cli", "-p", str(port), "info", "all"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    return {name: value for name, _, value in (line.partition(":") for line in lines)}


@contextlib.contextmanager
def redis_server(folder: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port: int = free.getsockname()[1]
    command = [
        *("redis-server", "--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder)),
        *("--appendonly", "yes", "--appendfsync", "always", "--save", ""),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            while redis_info(port).get("process_id") != str(server.pid):
                if server.poll() is not None:
                    raise DriverError("redis-server did not start")
                time.sleep(0.05)
            yield port
        finally:
            server.kill()


@dataclass(frozen=True)
class Totals:
    """What a store holds and has done so far."""

    size: int
    cpu_s: float = 0
    scripts: int = 0
    commands: int = 0


def totals(data: Path, port: int | None) -> Totals:
    if port is None:
        return Totals(folder_bytes(data))
    info = redis_info(port)
    scripts = info.get("cmdstat_evalsha", "calls=0").partition(",")[0].removeprefix("calls=")
    cpu = float(info["used_cpu_sys"]) + float(info["used_cpu_user"])
    size = int(info["used_memory"]) - int(info["mem_aof_buffer"])
    return Totals(size, cpu, int(scripts), int(info["total_commands_processed"]))


def serve(wink: str, redis: bool, runs: int, model: Model, at_once: int) -> tuple[Usage, Totals]:
    """Submit `runs` requests and drain them. Give what the worker used, and the store's share."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        agent, data, work = folder / "agent.toml", folder / "data", folder / "work"
        agent.write_text(AGENT)
        data.mkdir()
        work.mkdir()
        for step in range(model.steps):
            (work / f"f{step}").write_text(f"{step:063}\n" * 16)
        port = stack.enter_context(redis_server(data)) if redis else None
        store = f"redis://127.0.0.1:{port}" if redis else str(data / "runs.db")
        env = {"PATH": os.environ["PATH"], "WINK_STORE": store}

        before = totals(data, port)
        submit = [wink, "submit", str(agent), "--batch", "-", "--workspace", str(work), "--quiet"]
        subprocess.run(submit, input=b"{}\n" * runs, env=env, stdout=subprocess.PIPE, check=True)
        worker = [
            *(wink, "worker", str(agent), "--drain", "--quiet", "--concurrency", str(at_once)),
            *("--model", "chat:bench", "--base-url", stack.enter_context(served(model))),
            *("--allow-folder", str(work)),
        ]
        usage, _ = execute(worker, env, folder, TIMEOUT_S)
        after = totals(data, port)

        # With no request sent twice, those that waited together were of as many live runs.
        if model.stats.requests != runs * model.steps:
            raise DriverError(f"the server counted {model.stats.requests} requests")
        stored = json.loads(subprocess.check_output([wink, "runs", "--json"], env=env))
        if [run["output"] for run in stored] != ["done"] * runs:
            raise DriverError("not every run completed")
        show = [wink, "show", stored[0]["id"], "--json"]
        if not all(c["ok"] for c in json.loads(subprocess.check_output(show, env=env))["calls"]):
            raise DriverError("a file was not read")
        return usage, Totals(
            after.size - before.size,
            after.cpu_s - before.cpu_s,
            after.scripts - before.scripts,
            after.commands - before.commands,
        )


def main() -> None:
    prepare_process()
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))
    wink, stores, peak = sys.argv[1], {"SQLite": False, "Redis": True}, 0
    print("| Store | Runs in flight | Peak RSS | For each run | Against 1 GiB |")
    print("|---|--:|--:|--:|--:|")
    for name, redis in stores.items():
        rss = serve(wink, redis, CROWD, Model(CROWD_STEPS, CROWD), CROWD)[0].peak_rss_bytes
        peak = max(peak, rss)
        sizes = f"{rss / 2**20:.0f} MiB | {rss / CROWD / 1024:.0f} KiB | {rss / MAX_RSS:.2f}"
        print(f"| {name} | {CROWD:,} | {sizes} |", flush=True)

    print("\n| Store | Worker CPU | Server CPU | Stored | Scripts | Commands | Steps a second |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    steps = RUNS * STEPS
    for name, redis in stores.items():
        samples = [serve(wink, redis, RUNS, Model(STEPS, 1), CONCURRENCY) for _ in range(REPEATS)]
        rows = [(u.cpu_s, u.wall_s, t.cpu_s, t.size, t.scripts, t.commands) for u, t in samples]
        cpu, wall, server, size, scripts, commands = (
            median(column) / steps for column in zip(*rows, strict=True)
        )
        cells = [f"{server * 1e6:.0f} µs", f"{scripts:.1f}", f"{commands:.0f}"]
        cells = cells if redis else ["", "", ""]
        print(
            f"| {name} | {cpu * 1e6:.0f} µs | {cells[0]} | {size / 1024:.1f} KiB "
            f"| {cells[1]} | {cells[2]} | {1 / wall:.0f} |",
            flush=True,
        )
    if peak >= MAX_RSS:
        raise DriverError("the worker needed 1 GiB or more")


if __name__ == "__main__":
    main()
