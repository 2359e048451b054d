"""Measure `wink serve`: 1,000 clients follow live runs while submissions go on.

Every client must get exactly the records of its run's journal, as `wink export` gives them. One in
five hangs up after every few events, and goes on from `Last-Event-ID`. The argument is `wink`.
"""

import asyncio
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median, quantiles

from measure import DriverError
from model_server import Json
from worker import AGENT, Model, served

RUNS = 200
STEPS = 20
CLIENTS = 1000
REPLY_S = 0.5
SUBMISSION_PAUSE_S = 0.05
EVENTS_BEFORE_HANGUP = 7
TIMEOUT_S = 600

Event = tuple[int, str]


class SlowModel(Model):
    """Answers nothing until `started` is set, so that every client follows a run that is live."""

    def __init__(self) -> None:
        super().__init__(STEPS, 1)
        self.started = False

    async def answer(self, route: str, body: bytes) -> bytes:
        while route.startswith("POST ") and not self.started:
            await asyncio.sleep(0.05)
        await asyncio.sleep(REPLY_S)
        return await super().answer(route, body)


@dataclass
class Api:
    port: int
    token: str

    async def open(
        self, line: str, headers: str = "", body: bytes = b""
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        headers += f"Authorization: Bearer {self.token}\r\nContent-Length: {len(body)}\r\n"
        writer.write(f"{line} HTTP/1.0\r\n{headers}\r\n".encode() + body)
        head = await reader.readuntil(b"\r\n\r\n")
        if head[9:10] != b"2":
            raise DriverError(f"{line}: {head!r} {await reader.read()!r}")
        return reader, writer

    async def submit(self, run: str, agent: str) -> float:
        start, order = time.monotonic(), json.dumps({"agent": f"bench/{agent}", "id": run})
        reader, writer = await self.open("POST /v1/runs", body=order.encode())
        await reader.read()
        writer.close()
        return time.monotonic() - start


class Follower:
    def __init__(self, run: str, hangs_up: bool) -> None:
        self.run, self.hangs_up = run, hangs_up
        self.events: list[Event] = []
        self.delays_s: list[float] = []
        self.connected = asyncio.Event()

    async def follow(self, api: Api) -> None:
        while await self.read(api):
            pass

    async def read(self, api: Api) -> bool:
        """Read one stream, and say whether this client hung up on it."""
        number = self.events[-1][0] if self.events else 0
        line = f"GET /v1/runs/{self.run}/events"
        reader, writer = await api.open(line, f"Last-Event-ID: {number}\r\n")
        self.connected.set()
        try:
            async for text in reader:
                if text.startswith(b"id:"):
                    number = int(text[3:])
                elif text.startswith(b"data:"):
                    event = json.loads(text[5:])
                    self.events.append((number, event["kind"]))
                    self.delays_s.append(time.time() - event["at"] / 1000)
                    if self.hangs_up and len(self.events) % EVENTS_BEFORE_HANGUP == 0:
                        return True
            return False
        finally:
            writer.close()


async def load(api: Api, model: SlowModel, followers: list[Follower]) -> list[float]:
    """Give how long each submission took while the followed runs went on."""
    for number in range(RUNS):
        await api.submit(f"followed-{number}", "followed")
    following = asyncio.gather(*(follower.follow(api) for follower in followers))
    connected = asyncio.gather(*(follower.connected.wait() for follower in followers))
    while not connected.done() and not following.done():
        await asyncio.sleep(SUBMISSION_PAUSE_S)
    model.started = True
    times: list[float] = []
    while model.waiting < RUNS:
        times.append(await api.submit(f"other-{len(times)}", "other"))
        await asyncio.sleep(SUBMISSION_PAUSE_S)
    await following
    return times


def check(followers: list[Follower], wink: list[str]) -> None:
    journals: dict[str, list[str]] = {}
    for follower in followers:
        if follower.run not in journals:
            lines = subprocess.check_output([*wink, "export", follower.run]).splitlines()
            records: list[Json] = [json.loads(line) for line in lines]
            journals[follower.run] = [record["kind"] for record in records if "kind" in record]
        kinds = journals[follower.run]
        if kinds.count("model.replied") != STEPS or follower.events != list(enumerate(kinds, 1)):
            raise DriverError(f"a client of {follower.run} got {follower.events}, not {kinds}")


def measure(program: str, clients: int, folder: Path) -> str:
    for key, limits in [("followed", ""), ("other", "[limits]\nmax_steps = 1\n")]:
        (folder / f"{key}.toml").write_text(AGENT.replace("reader", key) + limits)
    (folder / "work").mkdir()
    for step in range(STEPS):
        (folder / "work" / f"f{step}").write_text(f"{step:063}\n" * 16)
    wink = [program, "--quiet", "--store", str(folder / "runs.db")]
    token = subprocess.check_output([*wink, "token", "create", "bench", "--role", "operator"])
    followers = [Follower(f"followed-{n % RUNS}", n // RUNS == 0) for n in range(clients)]
    model = SlowModel()
    with served(model) as url:
        command = [
            *(*wink, "serve", "followed.toml", "other.toml", "--port", "0", "--workspace", "work"),
            *("--concurrency", str(RUNS), "--model", "chat:bench", "--base-url", url),
        ]
        env = {"PATH": os.environ["PATH"]}
        with subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout
                api = Api(int(server.stdout.readline().split(b":")[-1]), token.decode().strip())
                times = asyncio.run(asyncio.wait_for(load(api, model, followers), TIMEOUT_S))
                status = Path(f"/proc/{server.pid}/status").read_text()
            finally:
                server.terminate()
    check(followers, wink)
    peak_kib = int(status.partition("VmHWM:")[2].split()[0])
    # The first three records were written before the clients had all connected.
    delays = [delay for follower in followers for delay in follower.delays_s[3:]]
    events = sum(len(follower.events) for follower in followers)
    cells = [f"{clients:,}", f"{events:,}", spread(delays), str(len(times)), spread(times)]
    return f"| {' | '.join(cells)} | {peak_kib / 1024:.0f} MiB |"


def spread(seconds: list[float]) -> str:
    if not seconds:
        return ""
    return f"{median(seconds) * 1000:.0f}, {quantiles(seconds, n=100)[98] * 1000:.0f} ms"


def main() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    print("| Clients | Events | Delay of an event | Submissions | Time to submit | Peak RSS |")
    print("|--:|--:|--:|--:|--:|--:|")
    for clients in [0, CLIENTS]:
        with tempfile.TemporaryDirectory(prefix="bench-") as folder:
            print(measure(os.path.abspath(sys.argv[1]), clients, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
