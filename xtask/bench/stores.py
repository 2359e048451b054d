"""Stores for the benchmarks: each is new, durable, in a folder of its own and on loopback."""

import contextlib
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any, Protocol

from measure import DriverError, folder_bytes, last_line

TIMEOUT_S = 60


@dataclass(frozen=True)
class Totals:
    """What a store holds and has done so far. `writes` are Redis's scripts, or commits."""

    size: float
    cpu_s: float = 0
    writes: float = 0
    log_bytes: float = 0

    def __sub__(self, earlier: "Totals") -> "Totals":
        return Totals(*(a - b for a, b in zip(astuple(self), astuple(earlier), strict=True)))


class Store(Protocol):
    @property
    def location(self) -> str: ...

    def totals(self) -> Totals: ...


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


def wait_for(server: subprocess.Popen[bytes], log: Path, condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        if server.poll() is not None or time.monotonic() > deadline:
            raise DriverError(f"the store's server is not ready: {last_line(log)}")
        time.sleep(0.05)


@dataclass(frozen=True)
class Sqlite:
    folder: Path

    @property
    def location(self) -> str:
        return str(self.folder / "runs.db")

    def totals(self) -> Totals:
        return Totals(folder_bytes(self.folder))


@contextlib.contextmanager
def sqlite() -> Iterator[Sqlite]:
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        yield Sqlite(Path(folder))


@dataclass(frozen=True)
class Redis:
    port: int

    @property
    def location(self) -> str:
        return f"redis://127.0.0.1:{self.port}"

    def info(self) -> dict[str, str]:
        command = ["redis-cli", "-h", "127.0.0.1", "-p", str(self.port), "info", "all"]
        lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
        return {name: value for name, _, value in (line.partition(":") for line in lines)}

    def totals(self) -> Totals:
        info = self.info()
        scripts = info.get("cmdstat_evalsha", "calls=0").partition(",")[0].removeprefix("calls=")
        cpu = float(info["used_cpu_sys"]) + float(info["used_cpu_user"])
        size = int(info["used_memory"]) - int(info["mem_aof_buffer"])
        return Totals(size, cpu, int(scripts), int(info["aof_current_size"]))


@contextlib.contextmanager
def redis() -> Iterator[Redis]:
    """A server that syncs every write. It never rewrites its log, so that can be measured."""
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        store, log = Redis(free_port()), Path(folder, "log")
        command = [
            *("redis-server", "--bind", "127.0.0.1", "--port", str(store.port), "--dir", folder),
            *("--appendonly", "yes", "--appendfsync", "always", "--save", ""),
            *("--auto-aof-rewrite-percentage", "0"),
        ]
        with log.open("wb") as out, subprocess.Popen(command, stdout=out) as server:
            try:
                wait_for(server, log, lambda: store.info().get("process_id") == str(server.pid))
                yield store
            finally:
                server.kill()


def postgres_programs() -> Path:
    """The folder of `initdb`, which Debian keeps off `PATH`."""
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    found = max(debian, key=lambda path: float(path.parts[-3]), default=shutil.which("initdb"))
    if found is None:
        raise DriverError("this needs PostgreSQL's server programs: install them")
    return Path(found).resolve().parent


def process_tree_cpu_s(root: int) -> float:
    """The CPU time of a process and its children, whether they live or have been reaped."""
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = path.read_text().rpartition(")")[2].split()
            if root in (int(path.parent.name), int(fields[1])):
                ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Postgres:
    port: int
    password: str
    server: subprocess.Popen[bytes]
    log: Path

    @property
    def location(self) -> str:
        return f"postgres://bench:{self.password}@127.0.0.1:{self.port}/postgres"

    def sql(self, script: str) -> list[list[str]]:
        """The rows that `script` gives."""
        command = [
            *(str(postgres_programs() / "psql"), "-h", "127.0.0.1", "-p", str(self.port)),
            *("-U", "bench", "-d", "postgres", "-XqAt", "-F", "\t", "-v", "ON_ERROR_STOP=1"),
        ]
        env = {"PGPASSWORD": self.password}
        ran = subprocess.run(command, input=script, env=env, capture_output=True, text=True)
        if ran.returncode:
            raise DriverError(ran.stderr.strip())
        return [line.split("\t") for line in ran.stdout.splitlines()]

    def totals(self) -> Totals:
        # A connection that ends while the processes are being read would be counted twice, or not.
        clients = "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'"
        wait_for(self.server, self.log, lambda: self.sql(clients) == [["1"]])
        # Only a transaction that writes takes an id.
        [[size, commits, wal]] = self.sql(
            "SELECT pg_database_size(current_database()), pg_snapshot_xmax(pg_current_snapshot()),"
            " pg_current_wal_insert_lsn() - '0/0'"
        )
        return Totals(int(size), process_tree_cpu_s(self.server.pid), int(commits), int(wal))


@contextlib.contextmanager
def postgres(*settings: str) -> Iterator[Postgres]:
    """A server with the default settings, which are durable, and then `settings`."""
    programs, port, password = postgres_programs(), free_port(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        data, log, secret = Path(folder, "data"), Path(folder, "log"), Path(folder, "password")
        secret.write_text(password)
        owner: dict[str, Any] = {"cwd": folder, "env": {}}
        # It refuses to run as root.
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            owner |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (folder, secret):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        initdb = [
            *(f"{programs}/initdb", "-D", str(data), "-U", "bench", f"--pwfile={secret}"),
            *("--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"),
        ]
        subprocess.run(initdb, stdout=subprocess.DEVNULL, check=True, **owner)
        settings += (f"port={port}", "listen_addresses=127.0.0.1", "unix_socket_directories=")
        command = [f"{programs}/postgres", "-D", str(data), *(f"--{it}" for it in settings)]
        with log.open("wb") as out, subprocess.Popen(command, stderr=out, **owner) as server:
            try:
                wait_for(server, log, lambda: "ready to accept connections" in log.read_text())
                yield Postgres(port, password, server, log)
            finally:
                server.send_signal(signal.SIGQUIT)
